/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "client/daemon.h"
#include "client/event.h"
#include "client/job.h"
#include "client/view.h"
#include "cmd/mysqlopctl/install/host.h"
#include "cmd/mysqlopctl/transport/link.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

typedef struct ApiLink {
    Link link;
    sd_event *event;
    KubeClient *client;
} ApiLink;

KubeClient *link_client(Link *link) {
    return ((ApiLink *) link)->client;
}

int link_call(Link *link, KubeCall request, Json **ret, Error *error) {
    request.timeout = link->timeout;

    int r = kube_client_call(link_client(link), &request, ret, error);
    if (r == -ENOENT && (request.verb == KUBE_LIST || request.verb == KUBE_CREATE))
        return error_set(error, -EOPNOTSUPP, "%s does not know the kind %s: mysqlopctl install adds it",
                         kube_client_server(link_client(link)), request.resource->kind);
    return r == -ENXIO ? -EIO : r;
}

/* Keeps the first Lease that is held in *best, or else the first. */
static int look_for_lease(Link *link, const char *namespace, Json **best, Error *error) {
    KubeCall request = {.verb = KUBE_LIST,
                        .resource = &kube_leases,
                        .namespace = namespace,
                        .field_selector = "metadata.name=" LEASE_NAME};
    _cleanup_json_ Json *list = NULL;
    usec_t now = clock_realtime();

    int r = link_call(link, request, &list, error);
    JSON_ARRAY_FOREACH (lease, json_get(list, "items"))
        if (!*best || (lease_is_held(lease, now) && !lease_is_held(*best, now))) {
            json_unref(*best);
            *best = json_ref(lease);
        }
    return r;
}

/* A daemon may keep its Lease anywhere, but one in a third namespace may well be a neighbour's: it counts
 * only where the two usual places have none. */
static int find_lease(Link *link, Json **ret, Error *error) {
    _cleanup_json_ Json *best = NULL;
    int r = 0;

    STRV_FOREACH (namespace, STRV(link->namespace, LEASE_NAMESPACE_DEFAULT)) {
        r = look_for_lease(link, *namespace, &best, error);
        if (r < 0 && r != -EPERM)
            return r;
    }
    if (!best)
        r = look_for_lease(link, NULL, &best, error);
    if (r < 0 && !best)
        return r;

    *ret = TAKE_PTR(best);
    return 0;
}

static int api_link_daemon(Link *link, Json **ret, Error *error) {
    _cleanup_json_ Json *lease = NULL;

    int r = find_lease(link, &lease, error);
    if (r < 0 && r != -EPERM)
        return r;

    const char *server = kube_client_server(link_client(link));
    *ret = r < 0 ? daemon_view_unknown(server) : daemon_view_from_lease(lease, server, clock_realtime());
    return 0;
}

static int api_link_clusters(Link *link, const char *namespace, Json **ret, Error *error) {
    _cleanup_json_ Json *list = NULL;

    int r = link_call(link, (KubeCall){.verb = KUBE_LIST, .resource = &view_clusters, .namespace = namespace},
                      &list, error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    JSON_ARRAY_FOREACH (object, json_get(list, "items"))
        json_append(*ret, cluster_view_new(object, NULL));
    return 0;
}

static int get_cluster(Link *link, const char *name, Json **ret, Error *error) {
    KubeCall request = {
        .verb = KUBE_GET, .resource = &view_clusters, .namespace = link->namespace, .name = name};

    int r = link_call(link, request, ret, error);
    if (r != -ENOENT)
        return r;

    /* A missing CRD is a 404 as well, and only a list tells the two apart. */
    request.verb = KUBE_LIST;
    r = link_call(link, request, NULL, error);
    if (r == -EOPNOTSUPP)
        return r;
    return error_set(error, -ENOENT, "there is no cluster %s in namespace %s", name, link->namespace);
}

static int api_link_cluster(Link *link, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *object = NULL;

    int r = get_cluster(link, name, &object, error);
    if (r < 0)
        return r;

    *ret = cluster_view_new(object, NULL);
    return 0;
}

static int api_link_resources(Link *link, const ViewKind *kind, const char *namespace, Json **ret,
                              Error *error) {
    _cleanup_json_ Json *list = NULL;

    int r =
        link_call(link, (KubeCall){.verb = KUBE_LIST, .resource = &kind->resource, .namespace = namespace},
                  &list, error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    JSON_ARRAY_FOREACH (object, json_get(list, "items"))
        json_append(*ret, resource_view_new(object));
    return 0;
}

static int api_link_events(Link *link, Json *subject, Json **ret, Error *error) {
    KubeCall request = {
        .verb = KUBE_LIST, .resource = &kube_core_events, .namespace = link->namespace, .page_size = 500};
    _cleanup_json_ Json *list = NULL;

    int r = link_call(link, request, &list, error);
    if (r < 0)
        return r;

    *ret = json_new_array();
    JSON_ARRAY_FOREACH (event, json_get(list, "items"))
        events_take(*ret, subject, event);
    return 0;
}

static int api_link_change(Link *link, Json *subject, const Change *change, char **ret_created,
                           Error *error) {
    KubeCall request = {.verb = KUBE_GET,
                        .resource = &view_kind_of(subject)->resource,
                        .namespace = link->namespace,
                        .name = json_get_string(subject, "name")};
    _cleanup_json_ Json *object = NULL, *answer = NULL;

    int r = link_call(link, request, &object, error);
    if (r >= 0)
        r = change_prepare(change, object, NULL, &request, error);
    if (r < 0)
        return r;

    r = link_call(link, request, &answer, error);
    json_unref(request.body);
    if (r < 0)
        return r;

    *ret_created = change_creates(change->type) ? xstrdup(kube_object_name(answer)) : NULL;
    return 0;
}

static int api_link_operation(Link *link, const char *cluster, const char *name, Json **ret, Error *error) {
    KubeCall request = {
        .verb = KUBE_GET, .resource = &view_operations, .namespace = link->namespace, .name = name};
    _cleanup_json_ Json *object = NULL;

    int r = link_call(link, request, &object, error);
    if (r < 0)
        return r;

    *ret = operation_view_new(object);
    return 0;
}

static int api_link_restore(Link *link, const RestoreRequest *request, Error *error) {
    _cleanup_json_ Json *source = NULL, *object = NULL;

    int r = link_call(link, (KubeCall){KUBE_GET, &view_clusters, link->namespace, request->cluster}, &source,
                      error);
    if (r >= 0 || r == -ENOENT)
        r = restore_object_new(request, source, NULL, &object, error);
    if (r < 0)
        return r;

    return link_call(link, (KubeCall){KUBE_CREATE, &view_clusters, link->namespace, .body = object}, NULL,
                     error);
}

static int api_link_job(Link *link, const char *kind, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *object = NULL;

    int r = link_call(link, (KubeCall){KUBE_GET, &view_kind_find(kind)->resource, link->namespace, name},
                      &object, error);
    if (r < 0)
        return r;

    Json *job = job_view_new(object);
    if (!job)
        return error_set(error, -ENOENT, "%s is not being restored", name);

    *ret = job;
    return 0;
}

static void api_link_done(Link *link) {
    kube_client_free(link_client(link));
    sd_event_unref(((ApiLink *) link)->event);
}

static const LinkClass api_link_class = {
    .daemon = api_link_daemon,
    .clusters = api_link_clusters,
    .cluster = api_link_cluster,
    .resources = api_link_resources,
    .events = api_link_events,
    .change = api_link_change,
    .operation = api_link_operation,
    .restore = api_link_restore,
    .job = api_link_job,
    .done = api_link_done,
};

int api_link_open(const Options *options, usec_t timeout, Link **ret, Error *error) {
    _cleanup_free_ char *admin = host_admin_kubeconfig(options);
    KubeClientOptions client_options = {
        .kubeconfig = admin ?: options->kubeconfig,
        .context = options->context,
        .field_manager = "mysqlopctl",
        .interactive = isatty(STDIN_FILENO),
    };
    ApiLink *api_link = new0(ApiLink, 1);
    _cleanup_link_ Link *link = &api_link->link;

    *link = (Link){.call = &api_link_class, .timeout = timeout};
    int r = sd_event_new(&api_link->event);
    if (r >= 0)
        r = kube_client_new(api_link->event, &client_options, &api_link->client, error);
    if (r == -ENOENT) /* which would read as a missing cluster */
        return -ENOKEY;
    if (r < 0)
        return r;

    link->namespace = xstrdup(kube_client_namespace(api_link->client));
    *ret = TAKE_PTR(link);
    return 0;
}
