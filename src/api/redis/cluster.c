/* SPDX-License-Identifier: Apache-2.0 */
#include "api/redis/cluster.h"

#include <inttypes.h>
#include <regex.h>

#include "api/field.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define REPLICAS_DEFAULT 6
#define REPLICAS_PER_SHARD_MAX 5
#define SHARDS_MIN 3
#define MAJOR_OLDEST 7
#define STORAGE_DEFAULT "10Gi"
#define STORAGE_MIN_MIB 128
#define MEMORY_LIMIT_MIN (64 * MIB)
#define OPTIONS_MAX 100 /* as in the CRD, which a direct caller of the webhook bypasses */

/* The default maxmemory, as a share of the memory limit. The rest is for the pages that are copied after a
 * fork, and for the replicas' buffers. */
#define MAXMEMORY_PERCENT 60

const char redis_reserved_options[] =
    "^(aclfile|appenddirname|appendfilename|bind|cluster-allow-replica-migration|cluster-announce-.*|"
    "cluster-config-file|cluster-databases|cluster-enabled|cluster-port|daemonize|dbfilename|dir|include|"
    "(master|primary)(auth|user)|port|rename-command|(replica|slave)(of|-announce-.*)|requirepass|tls-.*|user)$";

static bool matches(const char *pattern, const char *text) {
    regex_t regex;

    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        abort();
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

static int parse_name(Json *object, RedisSpec *spec, Error *error) {
    return field_check_cluster_name(object, error);
}

static int parse_size(Json *object, RedisSpec *spec, Error *error) {
    spec->replicas = REPLICAS_DEFAULT;
    spec->replicas_per_shard = 1;

    int r = field_unsigned(object, "spec.replicas", 1, REDIS_MEMBERS_MAX, &spec->replicas, error);
    if (r < 0)
        return r;
    r = field_unsigned(object, "spec.replicasPerShard", 0, REPLICAS_PER_SHARD_MAX, &spec->replicas_per_shard,
                       error);
    if (r < 0)
        return r;

    unsigned shard_size = spec->replicas_per_shard + 1,
             rounded_down = spec->replicas - spec->replicas % shard_size;
    if (spec->replicas < SHARDS_MIN * shard_size)
        return error_set(error, -EINVAL,
                         "spec.replicas: is too few for three shards; the nearest valid size is %u",
                         SHARDS_MIN * shard_size);
    if (rounded_down != spec->replicas)
        return error_set(error, -EINVAL,
                         "spec.replicas: does not divide into shards; the nearest valid sizes are %u and %u",
                         rounded_down, rounded_down + shard_size);
    return 0;
}

/* Returns a number by which to compare series: 7004 for 7.4 and 7.4.1, and 7999 for 7, which stands for the
 * newest 7.x. Returns 0 for what is not a version. */
static unsigned long series_of(const char *version) {
    char *rest = NULL;

    if (!version || !matches("^[1-9][0-9]{0,2}([.](0|[1-9][0-9]{0,2})){0,2}$", version))
        return 0;

    unsigned long major = strtoul(version, &rest, 10);
    return major * 1000 + (*rest ? strtoul(rest + 1, NULL, 10) : 999);
}

static int check_version(Json *object, const char *version, Error *error) {
    unsigned long series = series_of(version);

    if (series == 0)
        return error_set(error, -EINVAL, "spec.version: \"%s\" is not a version such as \"7.4\" or \"8.2.1\"",
                         version);
    if (series / 1000 < MAJOR_OLDEST)
        return error_set(error, -EINVAL, "spec.version: must be 7.0 or later");

    JSON_ARRAY_FOREACH (member, json_get(object, "status", "members"))
        if (series_of(json_get_string(member, "version")) > series)
            return error_set(error, -EINVAL,
                             "spec.version: members run %s, and %s may be unable to read their files",
                             json_get_string(member, "version"), version);
    return 0;
}

static int parse_image(Json *object, RedisSpec *spec, Error *error) {
    const char *version = json_get_string(object, "status", "version") ?: REDIS_VERSION_DEFAULT,
               *image = NULL;
    Json *secrets = NULL;

    int r = field_json(object, "spec.imagePullSecrets", json_type_array, &secrets, error);
    if (r < 0)
        return r;
    spec->image_pull_secrets = json_ref(secrets);

    r = field_string(object, "spec.image", &image, error);
    if (r < 0)
        return r;
    if (!isempty(image)) {
        spec->image = xstrdup(image);
        spec->valkey = strstr(strrchr(image, '/') ?: image, "valkey");
        return 0;
    }

    r = field_string(object, "spec.version", &version, error);
    if (r < 0)
        return r;
    spec->version = xstrdup(version);
    spec->image = xasprintf("redis:%s", version);
    return check_version(object, version, error);
}

static int parse_storage(Json *object, RedisSpec *spec, Error *error) {
    int policy;

    int r = pod_storage_parse(object, STORAGE_DEFAULT, STORAGE_MIN_MIB, &spec->storage,
                              &spec->storage_class_name, error);
    if (r < 0)
        return r;

    return field_enum(object, "spec.deletionPolicy", STRV("Retain", "Delete"), 2, &policy, error);
}

static int parse_resources(Json *object, RedisSpec *spec, Error *error) {
    Json *given = NULL;
    uint64_t request, limit = 0;

    int r = field_json(object, "spec.resources", json_type_object, &given, error);
    if (r < 0)
        return r;

    spec->resources = json_ref(given);
    if (!spec->resources)
        spec->resources = JSON_OBJECT(
            {"requests", JSON_OBJECT({"cpu", json_string("100m")}, {"memory", json_string("256Mi")})},
            {"limits", JSON_OBJECT({"memory", json_string("1Gi")})});

    STRV_FOREACH (name, STRV("cpu", "ephemeral-storage", "memory")) {
        r = pod_resource_parse(spec->resources, *name, &request, &limit, error);
        if (r < 0)
            return r;
    }
    if (json_get(spec->resources, "limits", "memory") && limit / 1000 < MEMORY_LIMIT_MIN)
        return error_set(error, -EINVAL, "spec.resources.limits.memory: Redis needs at least 64Mi");
    return 0;
}

static int check_option(const char *name, const char *value, Error *error) {
    if (!matches("^[a-z][-a-z0-9_.]{0,79}$", name))
        return error_set(error, -EINVAL, "spec.config: %s is not the lower-case name of an option", name);
    if (matches(redis_reserved_options, name))
        return error_set(error, -EINVAL, "spec.config: %s is set by mysqlop", name);
    if (!value || matches("[[:cntrl:]]", value))
        return error_set(error, -EINVAL, "spec.config.%s: must be a whole number, or one line of text", name);
    if (streq(name, "appendonly") && !streq(value, "yes"))
        return error_set(
            error, -EINVAL,
            "spec.config: appendonly must stay \"yes\", since a member that restarts without its data empties its replicas");
    return 0;
}

/* Writes the value as one quoted argument. Redis splits it by itself for the options that take several. */
static void put_option(Buffer *text, const char *name, const char *value) {
    buffer_printf(text, "%s \"", name);
    for (const char *c = value; *c; c++)
        buffer_printf(text, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    buffer_puts(text, "\"\n");
}

static int parse_config(Json *object, RedisSpec *spec, Error *error) {
    _cleanup_buffer_ Buffer text = {};
    Json *given = NULL;
    uint64_t request, limit;

    int r = field_json(object, "spec.config", json_type_object, &given, error);
    if (r < 0)
        return r;
    if (given && json_object_object_length(given) > OPTIONS_MAX)
        return error_set(error, -EINVAL, "spec.config: must have at most %d options", OPTIONS_MAX);
    r = pod_resource_parse(spec->resources, "memory", &request, &limit, error);
    if (r < 0)
        return r;

    /* The limit is in thousandths of a byte. */
    _cleanup_json_ Json *options =
        JSON_OBJECT(
        {"appendonly", json_string("yes")},
        {"save", json_string("")},
        {"cluster-node-timeout", json_string("5000")},
        {"repl-diskless-sync-delay", json_string("0")},
        {"maxmemory", json_stringf("%" PRIu64, limit / 100000 * MAXMEMORY_PERCENT)});

    JSON_OBJECT_FOREACH (option, given) {
        r = check_option(option.key, scalar_text(option.value), error);
        if (r < 0)
            return r;
        json_set(options, option.key, json_ref(option.value));
    }

    JSON_OBJECT_FOREACH (option, options)
        put_option(&text, option.key, scalar_text(option.value));
    spec->config = buffer_steal(&text);
    return 0;
}

static int parse_pod(Json *object, RedisSpec *spec, Error *error) {
    STRV_FOREACH (map, STRV("labels", "annotations"))
        JSON_OBJECT_FOREACH (field, json_get(object, "spec", "pod", *map))
            if (text_skip_prefix(field.key, REDIS_GROUP "/"))
                return error_set(error, -EINVAL, "spec.pod.%s: %s is set by mysqlop or Kubernetes", *map,
                                 field.key);

    return pod_settings_parse(object, &spec->pod, error);
}

int redis_spec_parse(Json *object, RedisSpec *ret, Error *error) {
    static int (*const steps[])(Json *, RedisSpec *, Error *) = {
        parse_name, parse_size, parse_image, parse_storage, parse_resources, parse_config, parse_pod,
    };
    _cleanup_redis_spec_ RedisSpec spec = {};

    ARRAY_FOREACH (step, steps, ELEMENTSOF(steps)) {
        int r = (*step)(object, &spec, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(spec);
    return 0;
}

void redis_spec_done(RedisSpec *spec) {
    free(spec->version);
    free(spec->image);
    json_unref(spec->image_pull_secrets);
    free(spec->storage);
    free(spec->storage_class_name);
    json_unref(spec->resources);
    free(spec->config);
    pod_settings_done(&spec->pod);
    *spec = (RedisSpec){};
}
