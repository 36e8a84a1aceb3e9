/* SPDX-License-Identifier: Apache-2.0 */
#include "client/restore.h"

#include "api/mysql/backup.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static Json *given(const char *s) {
    return isempty(s) ? NULL : json_string(s);
}

static int s3_take_field(Json *s3, char *field, Error *error) {
    char *value = strchr(field, '=');

    if (value)
        *value++ = '\0';

    if (streq(field, "pathStyle") && (!value || streq(value, "true") || streq(value, "false")))
        json_set(s3, field, json_boolean(!streq(value, "false")));
    else if (!isempty(value) &&
             strv_contains(STRV("endpoint", "region", "credentialsSecret", "caSecret"), field))
        json_set(s3, field, json_string(value));
    else
        return error_set(
            error, -EINVAL,
            "the store's \"%s\" is not one of endpoint=URL, region=NAME, credentialsSecret=NAME, "
            "caSecret=NAME and pathStyle=true",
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
 * how its Service is exposed, and the claim that holds its backups. A source without spec.version passes on
 * the version that it runs. */
static Json *spec_like(Json *source) {
    Json *spec = json_get(source, "spec") ? json_copy(json_get(source, "spec")) : json_new_object();
    Json *volume = json_get(spec, "backup", "store", "volume");

    STRV_FOREACH (key, STRV("paused", "stopped", "service"))
        json_set(spec, *key, NULL);
    if (volume)
        json_set(volume, "claimName", NULL);
    if (!json_get(spec, "version"))
        json_set(spec, "version", given(json_get_string(source, "status", "version")));
    return spec;
}

int restore_object_new(const RestoreRequest *request, Json *source, const char *requested_by, Json **ret,
                       Error *error) {
    Json *store = NULL;
    RestoreSpec checked;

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
    Json *annotations =
        requested_by ? JSON_OBJECT({ANNOTATION_REQUESTED_BY, json_string(requested_by)}) : NULL;
    json_set(spec, "restore",
             JSON_OBJECT({"cluster", store ? NULL : given(request->cluster)},
                         {"store", store},
                         {"sourceID", given(request->source_id)},
                         {"backup", given(request->backup)},
                         {"time", given(request->time)},
                         {"beforeGTID", given(request->before_gtid)}));

    _cleanup_json_ Json *object = JSON_OBJECT({"apiVersion", json_string(API_GROUP_VERSION)},
                    {"kind", json_string(KIND_CLUSTER)},
                    {"metadata", JSON_OBJECT({"name", json_string(request->name)}, {"annotations", annotations})},
                    {"spec", spec});
    int r = restore_spec_parse(object, &checked, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(object);
    return 0;
}
