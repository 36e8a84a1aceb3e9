/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/install/install.h"

#include "api/names.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/install/daemon-kubeconfig.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/admin-kubeconfig.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* An annotation on each CRD: the release of mysqlop that has installed it. */
#define ANNOTATION_RELEASE API_GROUP "/release"

#define DAEMON_PODS LABEL_NAME "=mysqlopd"

static KubeCall call_for(KubeVerb verb, Json *object) {
    return (KubeCall){verb, manifest_resource(object), kube_object_namespace(object),
                      kube_object_name(object), .body = verb == KUBE_APPLY ? object : NULL};
}

static bool is_kind(Json *object, const KubeResource *resource) {
    return manifest_resource(object) == resource;
}

/* Asks before replacing a CRD that is somebody else's or is from a newer release, because the API server
 * drops from stored objects the fields that the new schema lacks. */
static int check_definition(const Options *options, Transport *transport, Json *crd, Error *error) {
    _cleanup_json_ Json *live = NULL;

    int r = api_transport_call(transport, call_for(KUBE_GET, crd), &live, error);
    if (r < 0)
        return r == -ENOENT ? 0 : r;

    const char *release = json_get_string(live, "metadata", "annotations", ANNOTATION_RELEASE);
    if (!streq(json_get_string(live, "metadata", "labels", LABEL_NAME), MANAGER_NAME))
        output_note("The CRD %s is not mysqlop's. Its objects would lose the fields that ours lacks.",
                    kube_object_name(crd));
    else if (release && strverscmp(release, PACKAGE_VERSION) > 0)
        output_note("The CRD %s is from mysqlop %s, and this is " PACKAGE_VERSION
                    ". Its objects would lose the newer fields.",
                    kube_object_name(crd), release);
    else
        return 0;
    return output_confirm(options, "Replace it?", error);
}

static int check_daemon_kubeconfig(const Options *options, Transport *transport, const char *path,
                                   Error *error) {
    const char *server =
        option_value(options, "server") ?: kube_client_server(api_transport_client(transport));

    int r = daemon_kubeconfig_prepare(path, error);
    if (r < 0 || !path_exists(path) || daemon_kubeconfig_is_for(path, server))
        return r;

    output_note("%s exists, and was not made by install for %s.", path, server);
    return output_confirm(options, "Replace it?", error);
}

static bool node_takes_pods(Json *node) {
    Json *taints = json_get(node, "spec", "taints");

    return !json_find(taints, "effect", "NoSchedule") && !json_find(taints, "effect", "NoExecute");
}

/* The Deployment's two daemons must run on different nodes. With only one usable node, the second pod could
 * never be scheduled and would block every rollout, so the Deployment is cut down to one replica. */
static int fit_to_nodes(Transport *transport, Json *deployment, Error *error) {
    _cleanup_json_ Json *nodes = NULL;

    int r = api_transport_call(transport, (KubeCall){KUBE_LIST, &kube_nodes}, &nodes, error);
    if (r < 0)
        return r;

    size_t usable = 0;
    JSON_ARRAY_FOREACH (node, json_get(nodes, "items"))
        usable += node_takes_pods(node);
    if (usable == 1) {
        output_note("Only one node takes pods, so there is one daemon. Run this again when there are more.");
        json_set(json_get(deployment, "spec"), "replicas", json_int(1));
    }
    return 0;
}

static int prepare_object(const Options *options, Transport *transport, Json *object, Error *error) {
    Json *metadata = json_get(object, "metadata");

    if (is_kind(object, &kube_deployments))
        return fit_to_nodes(transport, object, error);
    if (!is_kind(object, &kube_custom_resource_definitions))
        return 0;

    if (!json_get(metadata, "annotations"))
        json_set(metadata, "annotations", json_new_object());
    json_set(json_get(metadata, "annotations"), ANNOTATION_RELEASE, json_string(PACKAGE_VERSION));
    return check_definition(options, transport, object, error);
}

/* Whether a CRD is being served, or a Deployment has been rolled out. */
static bool is_ready(Json *live) {
    if (is_kind(live, &kube_custom_resource_definitions))
        return conditions_hold(json_get(live, "status", "conditions"), "Established");

    STRV_FOREACH (key, STRV("replicas", "updatedReplicas", "availableReplicas"))
        if (json_get_int(live, "status", *key) != json_get_int(live, "spec", "replicas"))
            return false;
    return object_is_current(live);
}

/* Prints, as the note on the progress, Kubernetes' own message on why a daemon's pod is not running. */
static void note_pods(Transport *transport, Wait *wait) {
    KubeCall call = {KUBE_LIST, &kube_pods, LEASE_NAMESPACE_DEFAULT, .label_selector = DAEMON_PODS};
    _cleanup_json_ Json *pods = NULL;
    const char *cause = NULL;

    (void) api_transport_call(transport, call, &pods, NULL);
    JSON_ARRAY_FOREACH (pod, json_get(pods, "items")) {
        Json *scheduled = json_find(json_get(pod, "status", "conditions"), "type", "PodScheduled");

        cause = cause ?: json_get_string(scheduled, "message");
        JSON_ARRAY_FOREACH (container, json_get(pod, "status", "containerStatuses"))
            cause = cause ?: json_get_string(container, "state", "waiting", "message");
    }
    wait_note(wait, cause ?: "The daemons are starting.");
}

static int await_object(const Options *options, Transport *transport, Json *object, Error *error) {
    _cleanup_wait_ Wait wait = wait_begin(options, "the installation");
    int r;

    do {
        _cleanup_json_ Json *live = NULL;

        r = api_transport_call(transport, call_for(KUBE_GET, object), &live, error);
        if (r >= 0 && is_ready(live))
            return 0;
        if (is_kind(object, &kube_deployments))
            note_pods(transport, &wait);
    } while ((r = wait_pause(&wait, r, error)) >= 0);
    return r;
}

static int apply_all(const Options *options, Transport *transport, Json *objects, Json *applied,
                     Error *error) {
    int r;

    /* All questions to the user come before the first change. */
    JSON_ARRAY_FOREACH (object, objects) {
        r = prepare_object(options, transport, object, error);
        if (r < 0)
            return r;
    }

    JSON_ARRAY_FOREACH (object, objects) {
        const char *kind = json_get_string(object, "kind");

        r = api_transport_call(transport, call_for(KUBE_APPLY, object), NULL, error);
        if (r < 0)
            return error_wrap(error, r == -ENOENT ? -EIO : r, "cannot apply %s %s", kind,
                              kube_object_name(object));
        json_append(applied, json_stringf("%s/%s", kind, kube_object_name(object)));
    }
    return 0;
}

static int await_all(const Options *options, Transport *transport, Json *objects, Error *error) {
    JSON_ARRAY_FOREACH (object, objects) {
        if (!is_kind(object, &kube_custom_resource_definitions) && !is_kind(object, &kube_deployments))
            continue;

        int r = await_object(options, transport, object, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int write_kubeconfig(const Options *options, Transport *transport, const char *path, Error *error) {
    _cleanup_free_ char *text = NULL;

    int r = daemon_kubeconfig_new(options, transport, &text, error);
    if (r < 0)
        return r;

    return daemon_kubeconfig_write(path, text, error);
}

/* --print-kubeconfig is for adding a daemon on another host. It applies no manifests, because that host's
 * mysqlopctl may be older than the release that is installed. */
static int print_kubeconfig(const Options *options, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_free_ char *text = NULL;

    STRV_FOREACH (other, STRV("in-cluster", "controllers", "image"))
        if (option_is_set(options, *other))
            return error_set(error, -EUSAGE, "--print-kubeconfig installs nothing, and does not go with --%s",
                             *other);

    int r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    r = daemon_kubeconfig_new(options, transport, &text, error);
    if (r < 0)
        return r;

    fputs(text, stdout);
    return EXIT_FINE;
}

static void report(const Options *options, Transport *transport, Json *applied, const char *path) {
    const char *server = kube_client_server(api_transport_client(transport));
    _cleanup_json_ Json *result = JSON_OBJECT(
        {"server", view_string(server)}, {"applied", json_ref(applied)}, {"kubeconfig", view_string(path)});

    output_result(options, result, "Installed mysqlop " PACKAGE_VERSION " at %s: %zu objects.", server,
                  json_length(applied));
    if (output_is_data(options))
        return;

    if (path)
        output_result(options, NULL, "Wrote %s, with which mysqlopd on this host starts by itself.", path);
    else
        output_result(options, NULL, "mysqlopd %s in namespace " LEASE_NAMESPACE_DEFAULT ".",
                      options->block ? "runs" : "will run");
    output_result(options, NULL, "Next: %s doctor", program_name());
}

static int run_install(const Options *options, Error *error) {
    bool in_cluster = option_is_set(options, "in-cluster");
    _cleanup_free_ char *path = in_cluster ? NULL : daemon_kubeconfig_path(options);
    _cleanup_free_ char *admin = admin_kubeconfig_find(options);
    _cleanup_json_ Json *objects = NULL, *applied = json_new_array();
    _cleanup_transport_ Transport *transport = NULL;
    const char *server = option_value(options, "server");

    if (options->namespace)
        return error_set(error, -EUSAGE,
                         "install does not take --namespace: it uses " LEASE_NAMESPACE_DEFAULT);
    if (server && (in_cluster || !text_skip_prefix(server, "https://")))
        return error_set(error, -EUSAGE, "--server takes the https:// address for a daemon on a host");
    if (admin)
        output_note("Using %s.", admin);
    if (option_is_set(options, "print-kubeconfig"))
        return print_kubeconfig(options, error);

    int r = manifests_for_options(options, &objects, error);
    if (r < 0)
        return r;

    r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    if (path) {
        r = check_daemon_kubeconfig(options, transport, path, error);
        if (r < 0)
            return r;
    }

    r = apply_all(options, transport, objects, applied, error);
    if (r < 0)
        return r;

    if (path) {
        r = write_kubeconfig(options, transport, path, error);
        if (r < 0)
            return r;
    }

    if (options->block) {
        r = await_all(options, transport, objects, error);
        if (r < 0)
            return r;
    }

    report(options, transport, applied, path);
    return EXIT_FINE;
}

const Verb install_verb = {
    .name = "install",
    .summary = "Add mysqlop's kinds and rights to Kubernetes",
    .run = run_install,
    .options = OPTIONS(OPTION_CONTROLLERS("These, or all; by default mysql"),
                       OPTION_IN_CLUSTER,
                       OPTION_IMAGE,
                       OPTION_ROOT,
                       {"print-kubeconfig", NULL, "Only print a kubeconfig for another host"},
                       {"server", "URL", "The API server's address for the daemon"}),
};
