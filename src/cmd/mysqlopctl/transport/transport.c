/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/transport.h"

#include "lib/base/text.h"

void transport_free(Transport *transport) {
    if (!transport)
        return;

    transport->ops->done(transport);
    free(transport->namespace);
    free(transport);
}

static int compare_key(Json *a, Json *b, const char *key) {
    return strcmp(strempty(json_get_string(a, key)), strempty(json_get_string(b, key)));
}

static int compare_views(const void *left, const void *right) {
    Json *a = *(Json *const *) left, *b = *(Json *const *) right;
    int r = compare_key(a, b, "namespace");

    return r != 0 ? r : compare_key(a, b, "name");
}

int transport_list(Transport *transport, const ApiKind *kind, const char *namespace, Json **ret,
                   Error *error) {
    int r = api_kind_is_cluster(kind)
                ? transport->ops->list_clusters(transport, namespace, ret, error)
                : transport->ops->list_resources(transport, kind, namespace, ret, error);
    if (r < 0)
        return r;

    json_object_array_sort(*ret, compare_views);
    return 0;
}

int transport_list_selected(Transport *transport, const Options *options, const ApiKind *kind, Json **ret,
                            Error *error) {
    return transport_list(transport, kind,
                          option_is_set(options, "all-namespaces") ? NULL : transport->namespace, ret, error);
}

int transport_get(Transport *transport, const ApiKind *kind, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *views = NULL;

    if (api_kind_is_cluster(kind))
        return transport->ops->get_cluster(transport, name, ret, error);

    int r = transport_list(transport, kind, transport->namespace, &views, error);
    if (r < 0)
        return r;

    Json *view = json_find(views, "name", name);
    if (!view)
        return error_set(error, -ENOENT, "there is no %s %s in namespace %s", kind->resource.kind, name,
                         transport->namespace);
    *ret = json_ref(view);
    return 0;
}
