/* SPDX-License-Identifier: Apache-2.0 */
#include "client/restore.h"

#include "api/mysql/backup.h"
#include "api/mysql/cluster.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static Json *given(const char *s) {
    return isempty(s) ? NULL : json_string(s);
}

static Json *encryption_new(const char *secret) {
    return isempty(secret) ? NULL : JSON_OBJECT({"secretName", json_string(secret)});
}

static int s3_take_field(Json *s3, char *field, Error *error) {
    char *value = strchr(field, '=');

    if (value)
        *value++ = '\0';

    if (streq(field, "pathStyle") && (!value || streq(value, "true") || streq(value, "false")))
        json_set(s3, field, json_boolean(!streq(value, "false")));
    else if (!isempty(value) &&
             strv_contains(STRV("endpoint", "region", "credentialsSecret", "caSecret", "proxy"), field))
        json_set(s3, field, json_string(value));
    else
        return error_set(
            error, -EINVAL,
            "the store's \"%s\" is not one of endpoint=URL, region=NAME, credentialsSecret=NAME, "
            "caSecret=NAME, proxy=URL and pathStyle=true",
            field);
    return 0;
}

static int store_parse(const char *text, Json **ret, Error *error) {
    const char *claim = text_skip_prefix(text, "volume:"), *url = text_skip_prefix(text, "s3://");

    if (!isempty(claim)) {
        *ret = JSON_OBJECT({"volume", JSON_OBJECT({"claimName", json_string(claim)})});
        return 0;
    }
    if (!url)
        return error_set(error, -EINVAL,
                         "a store is volume:CLAIM or s3://BUCKET/PREFIX?credentialsSecret=NAME");

    _cleanup_free_ char *bucket = xstrndup(url, strcspn(url, "/?"));
    const char *rest = url + strlen(bucket) + (url[strlen(bucket)] == '/');
    _cleanup_free_ char *prefix = xstrndup(rest, strcspn(rest, "?"));
    _cleanup_strv_ char **fields = strv_split(rest + strlen(prefix), "?&");
    _cleanup_json_ Json *s3 = JSON_OBJECT({"bucket", given(bucket)}, {"prefix", given(prefix)});

    STRV_FOREACH (field, fields) {
        int r = s3_take_field(s3, *field, error);
        if (r < 0)
            return r;
    }

    *ret = JSON_OBJECT({"s3", TAKE_PTR(s3)});
    return 0;
}

/* Copies the source's spec, except for what must not be shared or inherited: whether it is paused or stopped,
 * how its Services are exposed, the claim that holds its backups, and spec.source, which would make the new
 * cluster a standby that moves on from the restored point. A source without spec.version passes on
 * the version that it runs. */
static Json *spec_like(Json *source) {
    Json *spec = json_get(source, "spec") ? json_copy(json_get(source, "spec")) : json_new_object();
    Json *volume = json_get(spec, "backup", "store", "volume");

    STRV_FOREACH (key, STRV("paused", "stopped", "service", "readService", "source"))
        json_set(spec, *key, NULL);
    if (volume)
        json_set(volume, "claimName", NULL);
    if (!json_get(spec, "version"))
        json_set(spec, "version", given(json_get_string(source, "status", "version")));
    return spec;
}

/* The source's settings for backups stay in the spec even while they are switched off. So switching them on
 * later does not lose the off-site store or the encryption. */
static void set_backups(Json *spec, const RestoreRequest *request) {
    if (!json_get(spec, "backup") && (request->with_backups || !isempty(request->key_secret)))
        json_set(spec, "backup", json_new_object());

    Json *backup = json_get(spec, "backup");
    if (!json_object_is_type(backup, json_type_object))
        return;

    json_set(backup, "enabled", json_boolean(request->with_backups));

    /* Data that was stored encrypted is not to be stored in the clear by default. */
    if (!json_get(backup, "encryption"))
        json_set(backup, "encryption", encryption_new(request->key_secret));
}

static int check_object(Json *object, Error *error) {
    _cleanup_cluster_spec_ ClusterSpec cluster = {};
    RestoreSpec restore;

    int r = cluster_spec_parse(object, &cluster, error);
    if (r < 0)
        return -EINVAL;

    return restore_spec_parse(object, &restore, error);
}

int restore_object_new(const RestoreRequest *request, Json *source, const char *requested_by, Json **ret,
                       Error *error) {
    Json *store = NULL;

    if (!cluster_name_is_valid(request->name))
        return error_set(error, -EINVAL, "\"%s\" is not the name of a cluster", strempty(request->name));

    if (!isempty(request->store)) {
        int r = store_parse(request->store, &store, error);
        if (r < 0)
            return r;
    } else if (!source)
        return error_set(error, -ENOENT,
                         "there is no cluster %s; if it is gone, name its store, such as volume:%s-backups",
                         strempty(request->cluster), strempty(request->cluster));
    else if (!json_get(source, "status", "backup", "sourceID"))
        return error_set(error, -EINVAL, "%s has never had backups", request->cluster);

    Json *spec = spec_like(source);
    if (request->replicas > 0)
        json_set(spec, "replicas", json_int(request->replicas));
    if (!isempty(request->storage))
        json_set(spec, "storage", json_string(request->storage));
    set_backups(spec, request);

    Json *annotations =
        requested_by ? JSON_OBJECT({ANNOTATION_REQUESTED_BY, json_string(requested_by)}) : NULL;
    json_set(spec, "restore",
             JSON_OBJECT({"cluster", store ? NULL : given(request->cluster)},
                         {"store", store},
                         {"encryption", encryption_new(request->key_secret)},
                         {"sourceID", given(request->source_id)},
                         {"backup", given(request->backup)},
                         {"time", given(request->time)},
                         {"beforeGTID", given(request->before_gtid)}));

    _cleanup_json_ Json *object = JSON_OBJECT({"apiVersion", json_string(API_GROUP_VERSION)},
                    {"kind", json_string(KIND_CLUSTER)},
                    {"metadata", JSON_OBJECT({"name", json_string(request->name)}, {"annotations", annotations})},
                    {"spec", spec});
    int r = check_object(object, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(object);
    return 0;
}
