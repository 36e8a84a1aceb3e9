/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/options.h"

#include <ctype.h>
#include <inttypes.h>

#include "api/mysql/reserved.h"
#include "api/mysql/settings.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/guard.h"
#include "mysql/server/paths.h"
#include "mysql/server/plugins.h"
#include "mysql/server/process.h"
#include "mysql/server/sizing.h"
#include "mysql/server/tls.h"

/* The user's settings can override these unless they are reserved. loose_ marks an option that some supported
 * version lacks. */
static const char *const defaults[] = {
    "character_set_server = utf8mb4",
    "skip_name_resolve = ON",
    "host_cache_size = 0",
    "secure_file_priv = NULL",
    /* A clone copies only InnoDB tables, and only InnoDB can roll back an unacknowledged commit. MEMORY
     * tables also log a DELETE of their own at each start. */
    "disabled_storage_engines = MyISAM,MRG_MYISAM,MEMORY,CSV,ARCHIVE,BLACKHOLE,FEDERATED",
    /* MySQL's default without NO_ENGINE_SUBSTITUTION, so that a table of those engines becomes InnoDB. */
    "sql_mode = ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO",
    /* The check that this turns off matters only to statement-based replication. With it, root could create
     * no function, since it lacks SUPER. */
    "loose_log_bin_trust_function_creators = ON",
    /* Small files, because a demoted primary reads the whole last file to cut off its unacknowledged
     * commits. */
    "max_binlog_size = 134217728",
    "slow_query_log = ON",
    NULL,
};

/* For every mysqld, after the user's settings. */
static const char *const fixed[] = {
    "datadir = " PATH_DATA,
    "socket = " PATH_SOCKET,
    "pid_file = " AGENT_RUN_DIR "/mysqld.pid",
    "tmpdir = " PATH_TEMP,
    "partial_revokes = OFF", /* mysqld turns it on for data that has any: see mysql/accounts/migration.h */
    "persisted_globals_load = OFF",
    NULL,
};

/* An interrupted initialisation starts over, so nothing in it has to be durable until it ends. */
static const char *const initializing[] = {
    "skip_log_bin",
    "default_time_zone = SYSTEM", /* the time zone tables are still empty */
    "innodb_buffer_pool_size = 128M",
    "innodb_flush_log_at_trx_commit = 0",
    "innodb_doublewrite = OFF",
    "loose_innodb_redo_log_capacity = 16M",
    "performance_schema = OFF",
    "auto_generate_certs = OFF",
    "caching_sha2_password_auto_generate_rsa_keys = OFF",
    "loose_sha256_password_auto_generate_rsa_keys = OFF",
    NULL,
};

static const char *const serving[] = {
    "init_file = " PATH_INIT_SQL,
    "loose_mysqlx = OFF",
    "slow_query_log_file = " PATH_SLOW_LOG,
    /* The agent looks for sessions that block the applier, for open transactions, and at the applier's
     * progress. These outrank a user's pattern such as %=OFF. */
    "performance_schema_instrument = wait/lock/metadata/sql/mdl=ON",
    "performance_schema_instrument = transaction=ON",
    "performance_schema_instrument = wait/io/file/sql/io_cache=ON",
    "performance_schema_consumer_events_transactions_current = ON",

    /* mysqld starts read-only and offline, and the agent then enables what the topology record allows. */
    "super_read_only = ON",
    "offline_mode = ON",
    "skip_replica_start = ON",
    "event_scheduler = OFF",

    "gtid_mode = ON",
    "enforce_gtid_consistency = ON",
    "log_bin = " BINLOG_NAME,
    "relay_log = " RELAY_LOG_NAME,
    "sync_binlog = 1",
    "innodb_flush_log_at_trx_commit = 1",
    "relay_log_recovery = OFF", /* ON would discard what has been acknowledged and not yet applied */
    "replica_preserve_commit_order = ON",
    "loose_replica_parallel_type = LOGICAL_CLOCK", /* needed for that; not the default in 8.0.26 */

    "plugin_load_add = semisync_source.so",
    "plugin_load_add = semisync_replica.so",
    "rpl_semi_sync_source_wait_point = AFTER_SYNC",
    "rpl_semi_sync_source_wait_no_replica = ON",    /* OFF would commit without any replica */
    "rpl_semi_sync_source_timeout = 1000000000000", /* 31 years: never fall back to asynchronous */

    "caching_sha2_password_private_key_path = " PATH_RSA_PRIVATE_KEY,
    "caching_sha2_password_public_key_path = " PATH_RSA_PUBLIC_KEY,
    "loose_sha256_password_private_key_path = " PATH_RSA_PRIVATE_KEY,
    "loose_sha256_password_public_key_path = " PATH_RSA_PUBLIC_KEY,

    "plugin_load_add = mysql_clone.so",
    "clone_ssl_ca = " PATH_TLS_CA,
    "clone_ssl_cert = " PATH_TLS_CERTIFICATE,
    "clone_ssl_key = " PATH_TLS_KEY,
    "clone_donor_timeout_after_network_failure = 0", /* a donor serves one clone at a time */
    NULL,
};

/* Loaded after the semi-synchronous plugins, as cmd/mysqlop-agent/guard/readers.h needs it. mysqld does not
 * start without it. */
#define GUARD_OPTIONS "plugin_load_add = " GUARD_PLUGIN "=\n" GUARD_PLUGIN " = FORCE_PLUS_PERMANENT\n"

static char *pod_time_zone;

void options_take_time_zone(void) {
    const char *zone = getenv("TZ");

    if (!isempty(zone))
        text_replace(&pod_time_zone, text_skip_prefix(zone, ":") ?: zone);
    unsetenv("TZ");
}

static void append_lines(Buffer *buffer, const char *const *lines) {
    STRV_FOREACH (line, lines)
        buffer_printf(buffer, "%s\n", *line);
}

static int append_setting(Buffer *buffer, const char *name, const char *value, bool loose, Error *error) {
    if (isempty(name) || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.")])
        return error_set(error, -EINVAL, "'%s' is not the name of an option", name);

    buffer_printf(buffer, "%s%s = \"", loose && !text_skip_prefix(name, "loose_") ? "loose_" : "", name);
    for (; *value; value++) {
        if (iscntrl((unsigned char) *value))
            return error_set(error, -EINVAL, "the value of %s has a control character", name);
        buffer_printf(buffer, "%s%c", *value == '\\' || *value == '"' ? "\\" : "", *value);
    }
    buffer_puts(buffer, "\"\n");
    return 0;
}

static int append_common(Buffer *buffer, Json *settings, bool loose, Error *error) {
    _cleanup_json_ Json *sized = sizing_defaults(pod_size_read(), settings);

    buffer_puts(buffer, "[mysqld]\n");
    append_lines(buffer, defaults);
    JSON_OBJECT_FOREACH (option, sized)
        buffer_printf(buffer, "loose_%s = %s\n", option.key, json_as_string(option.value));

    if (pod_time_zone) {
        int r = append_setting(buffer, "default_time_zone", pod_time_zone, false, error);
        if (r < 0)
            return error_wrap(error, r, "TZ");
    }

    JSON_OBJECT_FOREACH (setting, settings) {
        int r = append_setting(buffer, setting.key, strempty(json_as_string(setting.value)), loose, error);
        if (r < 0)
            return r;
    }

    append_lines(buffer, fixed);
    return 0;
}

int options_with_lines(Json *settings, const char *const *lines, char **ret, Error *error) {
    _cleanup_buffer_ Buffer buffer = {};

    /* This mysqld may lack plugins, and then does not know their options, so every setting gets loose_. */
    int r = append_common(&buffer, settings, true, error);
    if (r < 0)
        return r;

    buffer_puts(&buffer, "slow_query_log = OFF\n"); /* the file would be in the data directory */
    append_lines(&buffer, lines);
    plugins_append_options(&buffer, settings);
    *ret = buffer_steal(&buffer);
    return 0;
}

int options_for_initializing(Json *settings, char **ret, Error *error) {
    return options_with_lines(settings, initializing, ret, error);
}

/* A replica skips events that carry its own ID, so the ID has to change whenever the UUID does. */
uint32_t options_server_id(const char *uuid) {
    return (uint32_t) (strtoul(uuid, NULL, 16) % INT32_MAX) + 1;
}

static int options_without_guard(Json *settings, const char *uuid, const char *address, char **ret,
                                 Error *error) {
    _cleanup_json_ Json *allowed = json_copy(settings);
    _cleanup_buffer_ Buffer buffer = {};

    /* A member may fall back on settings that it has stored before one of their options became reserved. */
    JSON_OBJECT_FOREACH (setting, allowed)
        if (option_check_allowed(setting.key, strempty(json_as_string(setting.value)), NULL) < 0)
            json_set(allowed, setting.key, NULL);

    int r = append_common(&buffer, allowed, false, error);
    if (r < 0)
        return r;

    append_lines(&buffer, serving);
    plugins_append_options(&buffer, settings);
    tls_append_options(&buffer);
    buffer_printf(&buffer, "server_id = %" PRIu32 "\nport = %d\nadmin_address = %s\nadmin_port = %d\n",
                  options_server_id(uuid), MYSQL_CLIENT_PORT, address, MYSQL_MEMBER_PORT);
    *ret = buffer_steal(&buffer);
    return 0;
}

int options_for_serving(Json *settings, const char *uuid, const char *address, char **ret, Error *error) {
    _cleanup_free_ char *options = NULL;

    int r = options_without_guard(settings, uuid, address, &options, error);
    if (r < 0)
        return r;

    *ret = xasprintf("%s" GUARD_OPTIONS, options);
    return 0;
}

int options_validate(Json *settings, const char *uuid, const char *address, Error *error) {
    _cleanup_free_ char *options = NULL, *cause = NULL;

    /* This mysqld has no library preloaded, and so could not load the guard. */
    int r = options_without_guard(settings, uuid, address, &options, error);
    if (r < 0)
        return r;

    r = file_write_atomic(PATH_VALIDATE_OPTIONS, options, strlen(options), 0600);
    if (r < 0)
        return error_set(error, -EIO, "cannot write " PATH_VALIDATE_OPTIONS ": %s", strerror(-r));

    int status = process_wait(STRV("mysqld", "--defaults-file=" PATH_VALIDATE_OPTIONS, "--validate-config"),
                              STDERR_FILENO, &cause, error);

    /* mysqld logs an error for a plugin that it cannot load, and carries on. */
    if (status == 0 && cause && json_get(settings, SETTING_PLUGINS))
        return error_set(error, -EINVAL, "spec.config.plugins: %s", cause);
    if (status <= 0)
        return status;
    if (cause)
        return error_set(error, -EINVAL, "%s", cause);

    _cleanup_free_ char *end = process_describe_exit(status);
    return error_set(error, -EIO, "mysqld %s", end);
}

char *options_default(Json *settings, const char *name) {
    if (streq(name, "default_time_zone"))
        return xstrdup(pod_time_zone);

    STRV_FOREACH (line, defaults) {
        const char *rest = text_skip_prefix(text_skip_prefix(*line, "loose_") ?: *line, name);

        if (rest && text_skip_prefix(rest, " = "))
            return xstrdup(text_skip_prefix(rest, " = "));
    }

    _cleanup_json_ Json *sized = sizing_defaults(pod_size_read(), settings);
    return xstrdup(json_get_string(sized, name));
}
