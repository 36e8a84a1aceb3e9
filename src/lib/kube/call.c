/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/call.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

static const struct {
    const char *method;
    const char *content_type;
    bool named;
    bool writes;
} verbs[] = {
    [KUBE_GET] = {"GET", NULL, .named = true},
    [KUBE_LIST] = {"GET"},
    [KUBE_WATCH] = {"GET"},
    [KUBE_DISCOVER] = {"GET"},
    [KUBE_CREATE] = {"POST", "application/json", .writes = true},
    [KUBE_UPDATE] = {"PUT", "application/json", .named = true, .writes = true},
    [KUBE_MERGE_PATCH] = {"PATCH", "application/merge-patch+json", .named = true, .writes = true},
    [KUBE_JSON_PATCH] = {"PATCH", "application/json-patch+json", .named = true, .writes = true},
    [KUBE_APPLY] = {"PATCH", "application/apply-patch+yaml", .named = true, .writes = true},
    [KUBE_DELETE] = {"DELETE", "application/json", .named = true},
};

/* The API server decodes a path before it splits it, so escaping alone would not stop a name with a slash
 * from reaching another object. And with an empty name, a delete would remove the whole collection. */
static int add_segment(Buffer *path, const char *what, const char *segment, Error *error) {
    if (isempty(segment) || streq(segment, ".") || streq(segment, "..") || strpbrk(segment, "/%"))
        return error_set(error, -EINVAL, "\"%s\" is not a valid %s", strempty(segment), what);

    _cleanup_free_ char *escaped = url_escape(segment);
    buffer_printf(path, "/%s", escaped);
    return 0;
}

static int add_path(Buffer *path, const KubeCall *call, Error *error) {
    const KubeResource *resource = call->resource;
    int r;

    buffer_printf(path, "/%s/%s", strchr(resource->api_version, '/') ? "apis" : "api", resource->api_version);
    if (call->verb == KUBE_DISCOVER)
        return 0;

    if (!isempty(call->namespace)) {
        buffer_puts(path, "/namespaces");
        r = add_segment(path, "namespace", call->namespace, error);
        if (r < 0)
            return r;
    }
    buffer_printf(path, "/%s", resource->plural);

    if (verbs[call->verb].named || call->subresource) {
        r = add_segment(path, "name", call->name, error);
        if (r < 0)
            return r;
    }
    if (call->subresource)
        return add_segment(path, "subresource", call->subresource, error);
    return 0;
}

static void add_number(Buffer *path, const char *name, uint64_t value) {
    _cleanup_free_ char *text = xasprintf("%" PRIu64, value);

    url_add_query(path, name, text);
}

static void add_query(Buffer *path, const KubeCall *call, const char *field_manager) {
    if (verbs[call->verb].writes)
        url_add_query(path, "fieldManager", call->field_manager ? call->field_manager : field_manager);
    if (call->verb == KUBE_APPLY)
        url_add_query(path, "force", "true");

    if (call->verb == KUBE_LIST || call->verb == KUBE_WATCH) {
        url_add_query(path, "labelSelector", call->label_selector);
        url_add_query(path, "fieldSelector", call->field_selector);
    }

    if (call->verb == KUBE_WATCH) {
        url_add_query(path, "watch", "true");
        url_add_query(path, "allowWatchBookmarks", "true");
        url_add_query(path, "resourceVersion", call->resource_version);
        add_number(path, "timeoutSeconds",
                   MAX((call->timeout ? call->timeout : KUBE_TIMEOUT_DEFAULT) / USEC_PER_SEC, 1));
    }
}

static char *format_delete_options(const KubeCall *call) {
    _cleanup_json_ Json *options = JSON_OBJECT({"propagationPolicy", json_string("Background")},
                                               {"preconditions", JSON_OBJECT({"uid", json_string(call->uid)},
                                                                             {"resourceVersion", json_string(call->resource_version)})});

    JSON_OBJECT_FOREACH (field, call->body)
        json_set(options, field.key, json_ref(field.value));
    return json_format(options);
}

int kube_call_encode(const KubeCall *call, const char *field_manager, KubeEncodedCall *ret, Error *error) {
    _cleanup_buffer_ Buffer path = {};

    if (verbs[call->verb].writes && !call->body)
        return error_set(error, -EINVAL, "a write needs a body");

    int r = add_path(&path, call, error);
    if (r < 0)
        return r;
    add_query(&path, call, field_manager);

    *ret = (KubeEncodedCall){verbs[call->verb].method, verbs[call->verb].content_type, buffer_steal(&path)};
    if (call->verb == KUBE_DELETE)
        ret->body = format_delete_options(call);
    else if (verbs[call->verb].writes)
        ret->body = json_format(call->body);
    return 0;
}

void kube_encoded_call_done(KubeEncodedCall *encoded) {
    free(encoded->path);
    free(encoded->body);
    *encoded = (KubeEncodedCall){};
}

int kube_result_from_status(int code, Json *status) {
    static const struct {
        int code;
        int result;
    } results[] = {
        {400, -EINVAL}, {401, -EACCES}, {403, -EPERM},  {404, -ENOENT},
        {409, -ESTALE}, {410, -EIDRM},  {422, -EINVAL}, {429, -EBUSY},
    };

    if (code == 409 && streq(json_get_string(status, "reason"), "AlreadyExists"))
        return -EEXIST;
    ARRAY_FOREACH (row, results, ELEMENTSOF(results))
        if (row->code == code)
            return row->result;
    return -EREMOTEIO;
}
