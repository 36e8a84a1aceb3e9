/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/settings.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "api/field.h"
#include "api/mysql/reserved.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define BUFFER_POOL_SIZE "innodb_buffer_pool_size"
#define MAX_CONNECTIONS "max_connections"

#define NAME_LENGTH_MAX 80
#define VALUE_LENGTH_MAX 1024

/* mysqld's own bounds. */
#define BUFFER_POOL_MIN (5 * MIB)
#define CONNECTIONS_MAX 100000

/* Fewer would leave none for clients, once the agent and the replicas have theirs. */
#define CONNECTIONS_MIN 20

#define PLUGIN_NAME_MAX 60

#define WHY_LOADED "is managed by mysqlop"
#define WHY_REWRITES "rewrites the statements of the agent and of replication too"

/* The CRD repeats this table. The agent also checks the type of each plugin once it is loaded. */
static const struct {
    const char *pattern, *why;
} refused_plugins[] = {
    {"semisync_*", WHY_LOADED},
    {"rpl_semi_sync_*", WHY_LOADED},
    {"clone", WHY_LOADED},
    {"mysql_clone", WHY_LOADED},
    {"mysqlx", WHY_LOADED},
    {"mysqlop*", WHY_LOADED},
    {"group_replication", "cannot run beside mysqlop's replication"},
    {"ha_*", "is a storage engine, and only InnoDB's tables are cloned, backed up and rolled back"},
    {"keyring_*", "is for encrypted tables, whose keys would be in no clone and no backup"},
    {"ddl_rewriter", WHY_REWRITES},
    {"rewrite_example", WHY_REWRITES},
    {"component_*", "is a component, and not a plugin"},
};

/* Two thirds of the memory, after 512 MiB for the rest of mysqld. InnoDB rounds the size up to whole 128 MiB
 * chunks in up to eight instances, so this rounds down to a size that InnoDB will not change. */
static uint64_t default_buffer_pool_size(uint64_t memory) {
    uint64_t size = (memory - MIN(memory, 512 * MIB)) / 3 * 2;
    uint64_t step = size >= GIB ? GIB : 128 * MIB;

    return MAX(size / step * step, 64 * MIB);
}

static uint64_t default_max_connections(uint64_t memory) {
    return MIN(MAX(memory / (8 * MIB), 100), 5000);
}

/* Returns the name in lower case with underscores, or NULL if it cannot be an option's name. A dot is
 * allowed, because the options of components have one. */
static char *name_normalise(const char *key) {
    _cleanup_free_ char *name = xstrdup(key);

    for (char *p = name; *p; p++)
        *p = (char) (*p == '-' ? '_' : tolower((unsigned char) *p));

    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.");
    if (name[length] != '\0' || length > NAME_LENGTH_MAX || !islower((unsigned char) name[0]))
        return NULL;

    /* These two need no loose_, since every version has them. With it they would be set a second time, next
     * to the default that is computed here. */
    const char *strict = text_skip_prefix(name, "loose_");
    if (streq(strict, BUFFER_POOL_SIZE) || streq(strict, MAX_CONNECTIONS))
        return xstrdup(strict);
    return TAKE_PTR(name);
}

/* Writes a size in bytes, because mysqld accepts 2G, but not 1.5G, and not always 2Gi. */
static Json *value_normalise(const char *name, const char *value) {
    uint64_t bytes;

    STRV_FOREACH (word, STRV("_size", "_packet", "_capacity", "_limit", "_max_ram", "_max_mmap"))
        if (strstr(name, *word) && mysql_size_parse(value, &bytes) >= 0)
            return json_stringf("%" PRIu64, bytes);
    return json_string(value);
}

static bool has_control_character(const char *s) {
    for (; *s; s++)
        if (iscntrl((unsigned char) *s))
            return true;
    return false;
}

static int value_check(const char *name, const char *value, MemoryBudget memory, Error *error) {
    uint64_t number;

    if (!value || has_control_character(value) || strlen(value) > VALUE_LENGTH_MAX)
        return error_set(error, -EINVAL,
                         "must be a whole number, or at most %d bytes of text without control characters",
                         VALUE_LENGTH_MAX);

    if (streq(name, BUFFER_POOL_SIZE)) {
        if (mysql_size_parse(value, &number) < 0 || number < BUFFER_POOL_MIN)
            return error_set(error, -EINVAL, "\"%s\" is not a size of 5M or more, such as 2G", value);
        if (memory.limit > 0 && number >= memory.limit)
            return error_set(error, -EINVAL, "%s does not fit in the memory limit of %" PRIu64 "Mi", value,
                             memory.limit / MIB);
    }

    if (streq(name, MAX_CONNECTIONS) &&
        (text_to_u64(value, &number) < 0 || number < CONNECTIONS_MIN || number > CONNECTIONS_MAX))
        return error_set(error, -EINVAL, "must be from %d to %d", CONNECTIONS_MIN, CONNECTIONS_MAX);

    if (text_has_suffix(name, "max_allowed_packet") && mysql_size_parse(value, &number) >= 0 &&
        number < 2 * MIB)
        return error_set(error, -EINVAL, "must be 2M or more, or no member could be cloned");
    return 0;
}

static int settings_add(Json *settings, const char *key, Json *json, MemoryBudget memory, Error *error) {
    _cleanup_free_ char *name = name_normalise(key);
    const char *value = scalar_text(json);

    if (!name)
        return error_set(error, -EINVAL, "is not the name of a mysqld option");

    int r = option_check_allowed(name, strempty(value), error);
    if (r < 0)
        return r;
    if (json_get(settings, name))
        return error_set(error, -EINVAL, "sets %s a second time", name);

    r = value_check(name, value, memory, error);
    if (r < 0)
        return r;

    json_set(settings, name, value_normalise(name, value));
    return 0;
}

static int plugins_add(char ***names, const char *given, Error *error) {
    size_t length = strspn(given, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    _cleanup_free_ char *name = xstrndup(given, length);

    if (length == 0 || length > PLUGIN_NAME_MAX || (given[length] && !streq(given + length, ".so")))
        return error_set(error, -EINVAL,
                         "\"%s\" is not the name of a library in the image's plugin directory, such as "
                         "connection_control",
                         given);

    ARRAY_FOREACH (row, refused_plugins, ELEMENTSOF(refused_plugins))
        if (fnmatch(row->pattern, name, 0) == 0)
            return error_set(error, -EINVAL, "%s %s", name, row->why);
    if (strv_contains((const char *const *) *names, name))
        return error_set(error, -EINVAL, "%s is given twice", name);

    strv_take(names, TAKE_PTR(name));
    return 0;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *) a, *(char *const *) b);
}

static int settings_add_plugins(Json *settings, Json *object, Error *error) {
    _cleanup_strv_ char **names = NULL;
    Json *plugins = NULL;

    int r = field_json(object, "spec.config.plugins", json_type_array, &plugins, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (plugin, plugins) {
        r = plugins_add(&names, strempty(scalar_text(plugin)), error);
        if (r < 0)
            return error_wrap(error, r, "spec.config.plugins");
    }
    if (!names)
        return 0;

    /* Sorted, so that another order restarts no member. */
    qsort(names, strv_length(names), sizeof(*names), compare_names);
    _cleanup_free_ char *text = strv_join(names, ",");
    json_set(settings, SETTING_PLUGINS, json_string(text));
    return 0;
}

int settings_from_cluster(Json *object, MemoryBudget memory, Json **ret, Error *error) {
    static const struct {
        const char *field;
        const char *option;
        uint64_t (*size_for)(uint64_t memory);
    } sized[] = {
        {"innodbBufferPoolSize", BUFFER_POOL_SIZE, default_buffer_pool_size},
        {"maxConnections", MAX_CONNECTIONS, default_max_connections},
    };
    _cleanup_json_ Json *settings = json_new_object();
    Json *parameters = NULL;

    int r = field_json(object, "spec.config.parameters", json_type_object, &parameters, error);
    if (r < 0)
        return r;

    JSON_OBJECT_FOREACH (parameter, parameters) {
        r = settings_add(settings, parameter.key, parameter.value, memory, error);
        if (r < 0)
            return error_wrap(error, r, "spec.config.parameters.%s", parameter.key);
    }

    ARRAY_FOREACH (row, sized, ELEMENTSOF(sized)) {
        Json *given = json_get(object, "spec", "config", row->field);

        if (given) {
            r = settings_add(settings, row->option, given, memory, error);
            if (r < 0)
                return error_wrap(error, r, "spec.config.%s", row->field);
        } else if (!json_get(settings, row->option))
            json_set(settings, row->option, json_stringf("%" PRIu64, row->size_for(memory.expected)));
    }

    bool log_values = false;
    r = field_bool(object, "spec.config.logValues", &log_values, error);
    if (r < 0)
        return r;
    if (log_values)
        json_set(settings, SETTING_LOG_VALUES, json_string("ON"));

    r = settings_add_plugins(settings, object, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(settings);
    return 0;
}

bool settings_log_values(Json *settings) {
    return streq(json_get_string(settings, SETTING_LOG_VALUES), "ON");
}

char **settings_plugins(Json *settings) {
    return strv_split(strempty(json_get_string(settings, SETTING_PLUGINS)), ",");
}
