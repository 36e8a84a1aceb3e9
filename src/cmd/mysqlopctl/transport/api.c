/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/api.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/change.h"
#include "client/daemon.h"
#include "client/event.h"
#include "client/job.h"
#include "client/resource.h"
#include "client/restore.h"
#include "client/view.h"
#include "cmd/mysqlopctl/transport/admin-kubeconfig.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

typedef struct ApiTransport {
    Transport transport;
    sd_event *event;
    KubeClient *client;
} ApiTransport;

KubeClient *api_transport_client(Transport *transport) {
    return ((ApiTransport *) transport)->client;
}

int api_transport_call(Transport *transport, KubeCall request, Json **ret, Error *error) {
    request.timeout = transport->timeout;

    int r = kube_client_call(api_transport_client(transport), &request, ret, error);
    if (r == -ENOENT && (request.verb == KUBE_LIST || request.verb == KUBE_CREATE))
        return error_set(error, -EOPNOTSUPP, "%s does not know the kind %s: mysqlopctl install adds it",
                         kube_client_server(api_transport_client(transport)), request.resource->kind);
    /* To a transport's callers, -ENXIO would mean that a member does not exist. */
    return r == -ENXIO ? -EIO : r;
}

/* Updates *best from the daemons' Leases in a namespace, or in all if that is NULL. The best is the first
 * Lease that is held or, if none is, the first that was found. */
static int look_for_lease(Transport *transport, const char *namespace, Json **best, Error *error) {
    KubeCall request = {.verb = KUBE_LIST,
                        .resource = &kube_leases,
                        .namespace = namespace,
                        .field_selector = "metadata.name=" LEASE_NAME};
    _cleanup_json_ Json *list = NULL;
    usec_t now = clock_realtime();

    int r = api_transport_call(transport, request, &list, error);
    JSON_ARRAY_FOREACH (lease, json_get(list, "items"))
        if (!*best || (lease_is_held(lease, now) && !lease_is_held(*best, now))) {
            json_unref(*best);
            *best = json_ref(lease);
        }
    return r;
}

/* Gives the daemon's Lease, or NULL if there is none. A daemon can be configured to keep its Lease in any
 * namespace, but a Lease elsewhere may well belong to a daemon that serves other namespaces. So all
 * namespaces are searched only if neither the transport's namespace nor the default one has a Lease. */
static int find_lease(Transport *transport, Json **ret, Error *error) {
    _cleanup_json_ Json *best = NULL;
    int r = 0;

    STRV_FOREACH (namespace, STRV(transport->namespace, LEASE_NAMESPACE_DEFAULT)) {
        r = look_for_lease(transport, *namespace, &best, error);
        if (r < 0 && r != -EPERM)
            return r;
    }
    if (!best)
        r = look_for_lease(transport, NULL, &best, error);
    if (r < 0 && !best)
        return r;

    *ret = TAKE_PTR(best);
    return 0;
}

static int api_get_daemon(Transport *transport, Json **ret, Error *error) {
    _cleanup_json_ Json *lease = NULL;

    int r = find_lease(transport, &lease, error);
    if (r < 0 && r != -EPERM)
        return r;

    const char *server = kube_client_server(api_transport_client(transport));
    *ret = r < 0 ? daemon_view_unknown(server) : daemon_view_from_lease(lease, server, clock_realtime());
    return 0;
}

static int api_list_clusters(Transport *transport, const char *namespace, Json **ret, Error *error) {
    _cleanup_json_ Json *list = NULL;

    int r = api_transport_call(transport,
                               (KubeCall){.verb = KUBE_LIST,
                                          .resource = &api_kinds[API_KIND_CLUSTER].resource,
                                          .namespace = namespace},
                               &list, error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    JSON_ARRAY_FOREACH (object, json_get(list, "items"))
        json_append(*ret, cluster_view_new(object, NULL));
    return 0;
}

static int get_cluster(Transport *transport, const char *name, Json **ret, Error *error) {
    KubeCall request = {.verb = KUBE_GET,
                        .resource = &api_kinds[API_KIND_CLUSTER].resource,
                        .namespace = transport->namespace,
                        .name = name};

    int r = api_transport_call(transport, request, ret, error);
    if (r != -ENOENT)
        return r;

    /* A missing CRD gives 404 as well. Listing the kind tells that apart from a missing cluster. */
    request.verb = KUBE_LIST;
    r = api_transport_call(transport, request, NULL, error);
    if (r == -EOPNOTSUPP)
        return r;
    return error_set(error, -ENOENT, "there is no cluster %s in namespace %s", name, transport->namespace);
}

static int api_get_cluster(Transport *transport, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *object = NULL;

    int r = get_cluster(transport, name, &object, error);
    if (r < 0)
        return r;

    *ret = cluster_view_new(object, NULL);
    return 0;
}

static int api_list_resources(Transport *transport, const ApiKind *kind, const char *namespace, Json **ret,
                              Error *error) {
    _cleanup_json_ Json *list = NULL;

    int r = api_transport_call(
        transport, (KubeCall){.verb = KUBE_LIST, .resource = &kind->resource, .namespace = namespace}, &list,
        error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    JSON_ARRAY_FOREACH (object, json_get(list, "items"))
        json_append(*ret, resource_view_new(object));
    return 0;
}

static int api_list_events(Transport *transport, Json *subject, Json **ret, Error *error) {
    KubeCall request = {.verb = KUBE_LIST,
                        .resource = &kube_core_events,
                        .namespace = transport->namespace,
                        .page_size = 500};
    _cleanup_json_ Json *list = NULL;

    int r = api_transport_call(transport, request, &list, error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    JSON_ARRAY_FOREACH (event, json_get(list, "items"))
        event_views_add(*ret, subject, event);
    return 0;
}

static int api_request_change(Transport *transport, Json *subject, const Change *change, char **ret_created,
                              Error *error) {
    KubeCall request = {.verb = KUBE_GET,
                        .resource = &api_kind_of(subject)->resource,
                        .namespace = transport->namespace,
                        .name = json_get_string(subject, "name")};
    _cleanup_json_ Json *object = NULL, *answer = NULL;

    int r = api_transport_call(transport, request, &object, error);
    if (r < 0)
        return r;

    r = change_prepare(change, object, NULL, &request, error);
    if (r < 0)
        return r;

    r = api_transport_call(transport, request, &answer, error);
    json_unref(request.body);
    if (r < 0)
        return r;

    *ret_created = change_creates(change->type) ? xstrdup(kube_object_name(answer)) : NULL;
    return 0;
}

static int api_get_operation(Transport *transport, const char *cluster, const char *name, Json **ret,
                             Error *error) {
    KubeCall request = {.verb = KUBE_GET,
                        .resource = &api_kinds[API_KIND_OPERATION].resource,
                        .namespace = transport->namespace,
                        .name = name};
    _cleanup_json_ Json *object = NULL;

    int r = api_transport_call(transport, request, &object, error);
    if (r < 0)
        return r;

    *ret = operation_view_new(object);
    return 0;
}

static int api_request_restore(Transport *transport, const RestoreRequest *request, Error *error) {
    _cleanup_json_ Json *source = NULL, *object = NULL;

    int r = api_transport_call(
        transport,
        (KubeCall){KUBE_GET, &api_kinds[API_KIND_CLUSTER].resource, transport->namespace, request->cluster},
        &source, error);
    if (r < 0 && r != -ENOENT) /* a cluster that has been deleted can be restored from its store */
        return r;

    r = restore_object_new(request, source, NULL, &object, error);
    if (r < 0)
        return r;

    return api_transport_call(
        transport,
        (KubeCall){KUBE_CREATE, &api_kinds[API_KIND_CLUSTER].resource, transport->namespace, .body = object},
        NULL, error);
}

static int api_get_job(Transport *transport, const char *kind, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *object = NULL;

    int r = api_transport_call(
        transport, (KubeCall){KUBE_GET, &api_kind_find(kind)->resource, transport->namespace, name}, &object,
        error);
    if (r < 0)
        return r;

    Json *job = job_view_new(object);
    if (!job)
        return error_set(error, -ENOENT, "%s is not being restored", name);

    *ret = job;
    return 0;
}

static void api_done(Transport *transport) {
    kube_client_free(api_transport_client(transport));
    sd_event_unref(((ApiTransport *) transport)->event);
}

static const TransportOps api_ops = {
    .get_daemon = api_get_daemon,
    .list_clusters = api_list_clusters,
    .get_cluster = api_get_cluster,
    .list_resources = api_list_resources,
    .list_events = api_list_events,
    .request_change = api_request_change,
    .get_operation = api_get_operation,
    .request_restore = api_request_restore,
    .get_job = api_get_job,
    .done = api_done,
};

int api_transport_new(const Options *options, usec_t timeout, Transport **ret, Error *error) {
    _cleanup_free_ char *admin = admin_kubeconfig_find(options);
    KubeClientOptions client_options = {
        .kubeconfig = admin ?: options->kubeconfig,
        .context = options->context,
        .field_manager = "mysqlopctl",
        .interactive = isatty(STDIN_FILENO),
    };
    ApiTransport *api = new0(ApiTransport, 1);
    _cleanup_transport_ Transport *transport = &api->transport;

    *transport = (Transport){.ops = &api_ops, .timeout = timeout};
    int r = sd_event_new(&api->event);
    if (r < 0)
        return r;

    r = kube_client_new(api->event, &client_options, &api->client, error);
    if (r == -ENOENT) /* no kubeconfig; callers would take -ENOENT for a missing resource */
        return -ENOKEY;
    if (r < 0)
        return r;

    transport->namespace = xstrdup(kube_client_namespace(api->client));
    *ret = TAKE_PTR(transport);
    return 0;
}
