/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/link.h"

#include "lib/base/text.h"

#define REQUEST_TIMEOUT_USEC (20 * USEC_PER_SEC)

static usec_t request_timeout(const Options *options) {
    return MIN(options->timeout, REQUEST_TIMEOUT_USEC);
}

static int link_hand_over(Link *link, const Options *options, Link **ret) {
    if (options->namespace)
        text_replace(&link->namespace, options->namespace);
    *ret = link;
    return 0;
}

int link_open_direct(const Options *options, Link **ret, Error *error) {
    Link *link = NULL;

    int r = api_link_open(options, request_timeout(options), &link, error);
    return r < 0 ? r : link_hand_over(link, options, ret);
}

int link_open(const Options *options, Link **ret, Error *error) {
    Link *link = NULL;

    /* Whoever types kubectl means the cluster of kubectl's context. */
    if (options->kubeconfig || options->context || program_is_plugin())
        return link_open_direct(options, ret, error);

    /* A daemon that is there but does not answer is an error: the kubeconfig may lead to another cluster. */
    int r = bus_link_open(request_timeout(options), &link, error);
    if (r != -ESRCH)
        return r < 0 ? r : link_hand_over(link, options, ret);

    r = link_open_direct(options, ret, error);
    if (r < 0)
        return error_wrap(error, r,
                          "mysqlopd is not running on this host, and Kubernetes cannot be asked instead");
    return 0;
}

void link_free(Link *link) {
    if (!link)
        return;

    link->call->done(link);
    free(link->namespace);
    free(link);
}

static int compare_key(Json *a, Json *b, const char *key) {
    return strcmp(strempty(json_get_string(a, key)), strempty(json_get_string(b, key)));
}

static int compare_views(const void *left, const void *right) {
    Json *a = *(Json *const *) left, *b = *(Json *const *) right;
    int r = compare_key(a, b, "namespace");

    return r != 0 ? r : compare_key(a, b, "name");
}

int link_list(Link *link, const ViewKind *kind, const char *namespace, Json **ret, Error *error) {
    int r = view_kind_is_cluster(kind) ? link->call->clusters(link, namespace, ret, error)
                                       : link->call->resources(link, kind, namespace, ret, error);
    if (r < 0)
        return r;

    json_object_array_sort(*ret, compare_views);
    return 0;
}

int link_select(Link *link, const Options *options, const ViewKind *kind, Json **ret, Error *error) {
    return link_list(link, kind, option_is_set(options, "all-namespaces") ? NULL : link->namespace, ret,
                     error);
}

int link_get(Link *link, const ViewKind *kind, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *views = NULL;

    if (view_kind_is_cluster(kind))
        return link->call->cluster(link, name, ret, error);

    int r = link_list(link, kind, link->namespace, &views, error);
    if (r < 0)
        return r;

    Json *view = json_find(views, "name", name);
    if (!view)
        return error_set(error, -ENOENT, "there is no %s %s in namespace %s", kind->resource.kind, name,
                         link->namespace);
    *ret = json_ref(view);
    return 0;
}
