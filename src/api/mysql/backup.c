/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/backup.h"

#include "api/field.h"
#include "api/mysql/source.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define SCHEDULE_DEFAULT "0 2 * * *"
#define RETENTION_DEFAULT "7d"
#define RETENTION_MIN USEC_PER_MINUTE
#define VOLUME_MIN (256 * MIB)
#define BANDWIDTH_MIN 16384
#define ZONEINFO "/usr/share/zoneinfo"

typedef struct TextField {
    const char *key;
    const char **value;
} TextField;

/* Reads several string fields below the path `parent`. The list ends in an entry with a NULL key. */
static int parse_texts(Json *object, const char *parent, const TextField *fields, Error *error) {
    for (; fields->key; fields++) {
        _cleanup_free_ char *path = xasprintf("%s.%s", parent, fields->key);

        int r = field_scalar(object, path, fields->value, error);
        if (r < 0)
            return r;
    }
    return 0;
}

#define PARSE_TEXTS(object, parent, error, ...) \
    parse_texts((object), (parent), (const TextField[]){__VA_ARGS__, {}}, (error))

static int parse_volume(Json *object, const char *path, const char **size, const char **class_name,
                        Error *error) {
    uint64_t bytes;

    int r = PARSE_TEXTS(object, path, error, {"size", size}, {"storageClassName", class_name});
    if (r < 0)
        return r;
    if (*size && (quantity_parse(*size, &bytes) < 0 || bytes < VOLUME_MIN))
        return error_set(error, -EINVAL, "%s.size: \"%s\" is not a quantity of 256Mi or more", path, *size);
    return 0;
}

static const char *endpoint_host(const char *endpoint) {
    return text_skip_prefix(endpoint, "https://") ?: text_skip_prefix(endpoint, "http://");
}

static int parse_s3(Json *object, const char *path, StoreSpec *store, Error *error) {
    _cleanup_free_ char *path_style = xasprintf("%s.pathStyle", path);

    int r = PARSE_TEXTS(object, path, error, {"bucket", &store->bucket}, {"endpoint", &store->endpoint},
                        {"region", &store->region}, {"prefix", &store->prefix},
                        {"credentialsSecret", &store->credentials_secret}, {"caSecret", &store->ca_secret},
                        {"proxy", &store->proxy});
    if (r < 0)
        return r;

    if (isempty(store->bucket))
        return error_set(error, -EINVAL, "%s.bucket: is required", path);
    if (isempty(store->credentials_secret))
        return error_set(error, -EINVAL, "%s.credentialsSecret: is required", path);
    if (store->endpoint && (isempty(endpoint_host(store->endpoint)) || strpbrk(store->endpoint, "@?# ")))
        return error_set(error, -EINVAL, "%s.endpoint: must be a URL such as https://s3.example.com:9000",
                         path);
    if (store->proxy && (isempty(endpoint_host(store->proxy)) || strpbrk(store->proxy, "@?# ")))
        return error_set(error, -EINVAL,
                         "%s.proxy: must be a URL such as http://proxy.example.com:3128, without credentials",
                         path);
    return field_bool(object, path_style, &store->path_style, error);
}

static int parse_encryption(Json *object, const char *section, const char **secret, Error *error) {
    _cleanup_free_ char *path = xasprintf("spec.%s.encryption.secretName", section);

    int r = field_string(object, path, secret, error);
    if (r < 0)
        return r;
    if (json_get(object, "spec", section, "encryption") && isempty(*secret))
        return error_set(error, -EINVAL, "%s: is required", path);
    return 0;
}

static int parse_store(Json *object, const char *section, StoreSpec *store, Error *error) {
    Json *given = json_get(object, "spec", section, "store");
    _cleanup_free_ char *path =
        xasprintf("spec.%s.store.%s", section, json_get(given, "s3") ? "s3" : "volume");

    *store = (StoreSpec){.cluster = json_get_string(object, "metadata", "name")};
    int r = parse_encryption(object, "backup", &store->key_secret, error);
    if (r < 0)
        return r;

    if (json_get(given, "s3") && json_get(given, "volume"))
        return error_set(error, -EINVAL, "spec.%s.store: is either a volume or s3", section);
    if (json_get(given, "s3"))
        return parse_s3(object, path, store, error);

    r = PARSE_TEXTS(object, path, error, {"claimName", &store->claim_name});
    if (r < 0)
        return r;

    return parse_volume(object, path, &store->size, &store->storage_class_name, error);
}

char *store_claim_name(const StoreSpec *store) {
    return store->claim_name ? xstrdup(store->claim_name) : child_name(store->cluster, CHILD_BACKUP_CLAIM);
}

char *store_location(const StoreSpec *store) {
    if (store->bucket)
        return xasprintf("s3://%s%s%s", store->bucket, isempty(store->prefix) ? "" : "/",
                         strempty(store->prefix));

    _cleanup_free_ char *claim = store_claim_name(store);
    return xasprintf("volume:%s", claim);
}

bool store_is_off_site(const StoreSpec *store) {
    if (!store->bucket)
        return false;
    if (!store->endpoint) /* Amazon's S3 */
        return true;

    const char *start = endpoint_host(store->endpoint);
    _cleanup_free_ char *host = xstrndup(start, strcspn(start, ":/"));
    if (host[0] == '[') /* an IPv6 address */
        return true;

    /* A host without a dot, or under .svc, is a Service in this Kubernetes cluster. */
    return strchr(host, '.') && !text_has_suffix(host, ".svc") && !strstr(host, ".svc.");
}

static int parse_schedule_and_retention(Json *object, BackupSpec *spec, Error *error) {
    spec->schedule = SCHEDULE_DEFAULT;
    spec->time_zone = "UTC";
    spec->retention = RETENTION_DEFAULT;

    int r = PARSE_TEXTS(object, "spec.backup", error, {"schedule", &spec->schedule},
                        {"timeZone", &spec->time_zone}, {"retention", &spec->retention});
    if (r < 0)
        return r;

    if (cron_parse(spec->schedule, &spec->cron, error) < 0)
        return error_wrap(error, -EINVAL, "spec.backup.schedule");
    if (!time_zone_is_plausible(spec->time_zone))
        return error_set(error, -EINVAL,
                         "spec.backup.timeZone: \"%s\" is not a zone such as Europe/Berlin or UTC",
                         spec->time_zone);
    if (duration_parse(spec->retention, &spec->retention_span) < 0 || spec->retention_span < RETENTION_MIN)
        return error_set(error, -EINVAL,
                         "spec.backup.retention: \"%s\" is not a duration such as 36h, 7d or 4w",
                         spec->retention);
    return 0;
}

static int parse_bandwidth(Json *object, uint64_t *ret, Error *error) {
    const char *text = NULL;

    int r = field_scalar(object, "spec.backup.bandwidth", &text, error);
    if (r < 0)
        return r;
    if (text && (quantity_parse(text, ret) < 0 || *ret < BANDWIDTH_MIN))
        return error_set(error, -EINVAL,
                         "spec.backup.bandwidth: \"%s\" is not a quantity of 16Ki or more, in bytes a second",
                         text);
    return 0;
}

static int parse_drill(Json *object, DrillSpec *spec, Error *error) {
    Cron cron;

    spec->enabled = true;
    int r = field_bool(object, "spec.backup.drill.enabled", &spec->enabled, error);
    if (r < 0)
        return r;
    r = field_string(object, "spec.backup.drill.schedule", &spec->schedule, error);
    if (r < 0)
        return r;

    if (spec->schedule && cron_parse(spec->schedule, &cron, error) < 0)
        return error_wrap(error, -EINVAL, "spec.backup.drill.schedule");
    return 0;
}

int backup_spec_parse(Json *object, BackupSpec *ret, Error *error) {
    static const char *const policies[] = {[DELETION_RETAIN] = "Retain", [DELETION_DELETE] = "Delete"};
    _cleanup_backup_spec_ BackupSpec spec = {};
    int policy = DELETION_RETAIN;

    int r = field_bool(object, "spec.backup.enabled", &spec.enabled, error);
    if (r < 0)
        return r;
    r = parse_schedule_and_retention(object, &spec, error);
    if (r < 0)
        return r;
    r = parse_store(object, "backup", &spec.store, error);
    if (r < 0)
        return r;
    r = parse_bandwidth(object, &spec.bandwidth, error);
    if (r < 0)
        return r;
    r = parse_drill(object, &spec.drill, error);
    if (r < 0)
        return r;
    r = parse_volume(object, "spec.backup.scratch", &spec.scratch_size, &spec.scratch_class_name, error);
    if (r < 0)
        return r;
    r = pod_section_parse(object, "backup", &spec.pod, &spec.resources, error);
    if (r < 0)
        return r;
    r = field_enum(object, "spec.backup.deletionPolicy", policies, ELEMENTSOF(policies), &policy, error);
    if (r < 0)
        return r;

    spec.deletion_policy = (DeletionPolicy) policy;
    *ret = TAKE_STRUCT(spec);
    return 0;
}

void backup_spec_done(BackupSpec *spec) {
    pod_settings_done(&spec->pod);
    *spec = (BackupSpec){};
}

int restore_point_check(const RestoreSpec *spec, const char *path, Error *error) {
    _cleanup_gtid_set_ GtidSet gtids = {};
    usec_t time;

    if (spec->time && spec->before_gtid)
        return error_set(error, -EINVAL, "%s: takes a time or a beforeGTID, not both", path);
    if (spec->backup && !namespace_name_is_valid(spec->backup))
        return error_set(error, -EINVAL, "%s.backup: \"%s\" is not the name of a backup", path, spec->backup);
    if (spec->time && timestamp_parse(spec->time, &time) < 0)
        return error_set(error, -EINVAL,
                         "%s.time: \"%s\" is not a time with its offset, such as 2030-01-31T14:30:00+01:00",
                         path, spec->time);
    if (spec->before_gtid && (gtid_set_parse(spec->before_gtid, &gtids) < 0 || gtid_set_size(&gtids) != 1))
        return error_set(error, -EINVAL, "%s.beforeGTID: \"%s\" is not one GTID, which is UUID:NUMBER", path,
                         spec->before_gtid);
    return 0;
}

static bool source_id_is_valid(const char *id) {
    return strlen(id) == VOLUME_ID_SIZE - 1 && !id[strspn(id, "0123456789abcdef")];
}

int restore_spec_parse(Json *object, RestoreSpec *ret, Error *error) {
    Json *store = json_get(object, "spec", "restore", "store");
    RestoreSpec spec = {.wanted = json_get(object, "spec", "restore"),
                        .for_standby = cluster_has_source(object)};

    int r =
        PARSE_TEXTS(object, "spec.restore", error, {"cluster", &spec.cluster}, {"sourceID", &spec.source_id},
                    {"backup", &spec.backup}, {"time", &spec.time}, {"beforeGTID", &spec.before_gtid});
    if (r < 0)
        return r;
    r = parse_store(object, store ? "restore" : "backup", &spec.store, error);
    if (r < 0)
        return r;
    r = parse_encryption(object, "restore", &spec.key_secret, error);
    if (r < 0)
        return r;
    r = restore_point_check(&spec, "spec.restore", error);
    if (r < 0)
        return r;

    if (spec.cluster && store)
        return error_set(error, -EINVAL, "spec.restore: takes a cluster or a store, not both");
    if (spec.cluster && !cluster_name_is_valid(spec.cluster))
        return error_set(error, -EINVAL, "spec.restore.cluster: \"%s\" is not the name of a cluster",
                         spec.cluster);
    if (spec.source_id && !source_id_is_valid(spec.source_id))
        return error_set(error, -EINVAL, "spec.restore.sourceID: \"%s\" is not 16 hexadecimal digits",
                         spec.source_id);

    *ret = spec;
    return 0;
}

int backup_spec_parse_strict(Json *object, BackupSpec *ret, Error *error) {
    _cleanup_backup_spec_ BackupSpec backup = {};

    int r = backup_spec_parse(object, &backup, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *zone = xasprintf(ZONEINFO "/%s", backup.time_zone);
    if (path_exists(ZONEINFO "/UTC") && !path_exists(zone))
        return error_set(error, -EINVAL, "spec.backup.timeZone: there is no zone %s", backup.time_zone);

    *ret = TAKE_STRUCT(backup);
    return 0;
}

int backup_and_restore_check(Json *object, Error *error) {
    _cleanup_backup_spec_ BackupSpec backup = {};
    RestoreSpec restore;

    int r = backup_spec_parse_strict(object, &backup, error);
    if (r < 0)
        return r;

    return restore_spec_parse(object, &restore, error);
}
