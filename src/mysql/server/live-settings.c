/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/live-settings.h"

#include <errmsg.h>

#include "api/mysql/settings.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/server/options.h"
#include "mysql/server/replication.h"
#include "mysql/server/sizing.h"

#define BUFFER_POOL "innodb_buffer_pool_size"
#define CHARACTER_SET "character_set_server"
#define COLLATION "collation_server"

/* SET accepts these, but a running applier keeps the old value. */
static const char *const read_by_applier_at_start[] = {"replica_parallel_workers", "slave_parallel_workers",
                                                       "replica_pending_jobs_size_max",
                                                       "slave_pending_jobs_size_max", NULL};

/* mysqld computes the defaults of these when it starts, and SET ... = DEFAULT gives a different value. */
static const char *const sized_at_start[] = {
    "thread_cache_size",
    "innodb_io_capacity_max",
    NULL,
};

/* For these, DEFAULT means the value that mysqld was started with, so the real default is spelt out. The
 * variable that SET takes may have another name than the option. */
static const struct {
    const char *option, *variable, *value;
} explicit_defaults[] = {
    {"default_time_zone", "time_zone", "SYSTEM"},
    {"lc_messages", "lc_messages", "en_US"},
    {"lc_time_names", "lc_time_names", "en_US"},
    {"character_set_filesystem", "character_set_filesystem", "binary"},
};

static const char *strict_name(const char *option) {
    return text_skip_prefix(option, "loose_") ?: option;
}

static const char *setting_get(Json *settings, const char *name) {
    _cleanup_free_ char *loose = xasprintf("loose_%s", name);

    return json_get_string(settings, name) ?: json_get_string(settings, loose);
}

/* Returns the value as it is written in SET: a number or a boolean as it is, and anything else quoted. */
static char *literal(const char *name, const char *value) {
    const char *digits = text_skip_prefix(value, "-") ?: value;

    if ((*digits && !digits[strspn(digits, "0123456789.")]) || strcasecmp(value, "true") == 0 ||
        strcasecmp(value, "false") == 0)
        return xstrdup(value);

    /* In an option file, optimizer_switch changes flags from their defaults, but SET changes them from their
     * present values. */
    bool flags = streq(name, "optimizer_switch") && !strstr(value, "default");
    _cleanup_free_ char *text = xasprintf("%s%s", flags ? "default," : "", value);
    return sql_string(text);
}

static char *assignment(Json *settings, const char *name) {
    _cleanup_free_ char *ours = options_default(settings, name);
    const char *value = setting_get(settings, name) ?: ours, *variable = name;

    ARRAY_FOREACH (row, explicit_defaults, ELEMENTSOF(explicit_defaults))
        if (streq(row->option, name)) {
            variable = row->variable;
            value = value ?: row->value;
        }

    _cleanup_free_ char *text = value ? literal(name, value) : xstrdup("DEFAULT");
    return xasprintf("@@GLOBAL.%s = %s", variable, text);
}

char *live_settings_statement(Json *settings, const char *option) {
    const char *name = strict_name(option);

    if (streq(option, SETTING_PLUGINS) || strv_contains(read_by_applier_at_start, name) ||
        (strv_contains(sized_at_start, name) && !setting_get(settings, name)))
        return NULL;

    /* Setting the character set also resets the collation, so the two are always set together. */
    bool text = streq(name, CHARACTER_SET) || streq(name, COLLATION);
    _cleanup_free_ char *first = assignment(settings, text ? CHARACTER_SET : name);
    _cleanup_free_ char *second =
        text && setting_get(settings, COLLATION) ? assignment(settings, COLLATION) : NULL;
    return xasprintf("SET %s%s%s", first, second ? ", " : "", strempty(second));
}

static uint64_t buffer_pool_of(Json *settings) {
    uint64_t size;

    return text_to_u64(strempty(json_get_string(settings, BUFFER_POOL)), &size) < 0 ? 0 : size;
}

/* Whether the buffer pool has come out at about the wanted size. InnoDB rounds up to the chunk size and
 * number of instances that it started with, which can give far more than was asked for. */
static int buffer_pool_is_near(Sql *sql, uint64_t wanted, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SELECT @@" BUFFER_POOL " AS size", &rows, error);
    if (r < 0)
        return r;

    uint64_t size = sql_rows_next(rows) ? sql_rows_get_number(rows, "size") : 0;
    return size >= wanted && size < 2 * wanted;
}

static bool connection_has_failed(Sql *sql) {
    return sql_errno(sql) >= CR_MIN_ERROR && sql_errno(sql) <= CR_MAX_ERROR;
}

/* Returns 1 if the option has been applied, and 0 if it needs a restart. mysqld has already accepted the
 * value in an option file, so if it refuses the SET for any reason, a restart will work. Only a broken
 * connection is an error. */
static int apply_option(Sql *sql, Json *in_force, Json *wanted, const char *option, Error *error) {
    _cleanup_free_ char *statement = live_settings_statement(wanted, option);

    if (streq(option, SETTING_LOG_VALUES)) {
        json_set(in_force, option, json_string(json_get_string(wanted, option)));
        return 1;
    }
    if (!statement)
        return 0;

    REPLICATION_LOCK(USEC_INFINITY);
    int r = sql_run(sql, error, "%s", statement);
    if (r < 0)
        return connection_has_failed(sql) ? r : 0;

    if (streq(option, BUFFER_POOL)) {
        r = buffer_pool_is_near(sql, buffer_pool_of(wanted), error);
        if (r <= 0)
            return r;
    }

    json_set(in_force, option, json_string(json_get_string(wanted, option)));
    return 1;
}

/* A larger buffer pool, or more connections, leave less memory for temporary tables, so their defaults are
 * computed again. A refusal is ignored, since not every version has every option. */
static int resize_defaults(Sql *sql, Json *in_force, Error *error) {
    _cleanup_json_ Json *sized = sizing_defaults(pod_size_read(), in_force);

    STRV_FOREACH (option, sizing_dependent_options) {
        if (setting_get(in_force, *option) || !json_get(sized, *option))
            continue;

        int r = sql_run(sql, error, "SET @@GLOBAL.%s = %s", *option, json_get_string(sized, *option));
        if (r < 0 && connection_has_failed(sql))
            return error_wrap(error, r, "cannot set %s", *option);
    }
    return 0;
}

int live_settings_apply(Sql *sql, Json *in_force, Json *wanted, Error *error) {
    _cleanup_strv_ char **options = NULL;

    JSON_OBJECT_FOREACH (setting, in_force)
        if (!json_get(wanted, setting.key))
            strv_append(&options, setting.key);
    JSON_OBJECT_FOREACH (setting, wanted)
        if (!json_equal(setting.value, json_get(in_force, setting.key)))
            strv_append(&options, setting.key);

    STRV_FOREACH (option, options) {
        int r = apply_option(sql, in_force, wanted, *option, error);
        if (r < 0)
            return error_wrap(error, r, "cannot set %s", *option);
    }
    return resize_defaults(sql, in_force, error);
}

Json *live_settings_fallback(Json *known_good, Json *wanted) {
    Json *settings = json_copy(known_good);

    /* logValues always follows the spec, so that values leave the log as soon as the user turns it off. */
    json_set(settings, SETTING_LOG_VALUES, json_string(json_get_string(wanted, SETTING_LOG_VALUES)));

    if (buffer_pool_of(wanted) < buffer_pool_of(known_good))
        json_set(settings, BUFFER_POOL, json_string(json_get_string(wanted, BUFFER_POOL)));
    return settings;
}
