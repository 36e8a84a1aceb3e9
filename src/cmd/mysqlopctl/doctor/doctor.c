/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/doctor/doctor.h"

#include <netdb.h>
#include <poll.h>

#include "api/kind.h"
#include "api/names.h"
#include "client/change.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/doctor/survival.h"
#include "cmd/mysqlopctl/install/daemon-kubeconfig.h"
#include "cmd/mysqlopctl/install/images.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

/* The checks that come first: the daemon, and the caller's own access to Kubernetes. */

/* Returns the URL of the API server that the daemon on this host uses, or NULL without such a daemon. */
static char *check_daemon(Doctor *doctor) {
    _cleanup_json_ Json *daemon = NULL;
    _cleanup_error_ Error error = {};
    _cleanup_transport_ Transport *transport = NULL;

    doctor->check = "daemon";
    int r = transport_open(doctor->options, &transport, &error);
    if (r >= 0)
        r = transport->ops->get_daemon(transport, &daemon, &error);

    const char *problem = r < 0 ? error_message(&error, r) : json_get_string(daemon, "problem");
    const char *leader = json_get_string(daemon, "leader");
    doctor->leader = isempty(problem) ? xstrdup(leader) : NULL;
    doctor->daemon_is_local = !isempty(json_get_string(daemon, "version"));

    if (doctor->daemon_is_local && !isempty(problem))
        add_finding(doctor, CHECK_FAILED,
                    "mysqlopctl install renews its kubeconfig, and journalctl -u mysqlopd says more.",
                    "mysqlopd on this host cannot watch the Kubernetes API: %s.", problem);
    else if (!isempty(problem))
        add_finding(doctor, CHECK_FAILED,
                    "Run systemctl start mysqlopd on a node, or mysqlopctl install --in-cluster.",
                    "No running mysqlopd was found: %s.", problem);
    else if (!isempty(leader))
        add_finding(doctor, CHECK_OK, NULL, "%s is the leader%s.", leader,
                    doctor->daemon_is_local ? ", and mysqlopd on this host answers on D-Bus" : "");
    else if (doctor->daemon_is_local)
        add_finding(doctor, CHECK_WARNING, "If that lasts, see journalctl -u mysqlopd.",
                    "mysqlopd on this host is waiting for the Lease.");
    else
        add_finding(doctor, CHECK_SKIPPED, NULL, "You may not read the daemons' Lease.");
    return doctor->daemon_is_local ? xstrdup(json_get_string(daemon, "server")) : NULL;
}

static bool check_access(Doctor *doctor, const char *daemon_server) {
    _cleanup_error_ Error error = {};

    /* The server counts as reachable even if it refuses the request, or does not know the kind. */
    doctor->check = "access";
    int r = transport_open_api(doctor->options, &doctor->api, &error);
    if (r >= 0)
        r = api_transport_call(
            doctor->api, (KubeCall){KUBE_LIST, &api_kinds[API_KIND_CLUSTER].resource, doctor->api->namespace},
            NULL, &error);
    if (r < 0 && !kind_is_unavailable(r)) {
        add_finding(doctor, r == -ENOKEY && doctor->daemon_is_local ? CHECK_SKIPPED : CHECK_FAILED,
                    "The other checks need an administrator's kubeconfig: use sudo, or --kubeconfig.",
                    "Cannot reach Kubernetes with your kubeconfig: %s.", error_message(&error, r));
        return false;
    }

    const char *server = kube_client_server(api_transport_client(doctor->api));
    if (isempty(daemon_server) || streq(server, daemon_server))
        add_finding(doctor, CHECK_OK, NULL, "%s answers.", server);
    else
        add_finding(doctor, CHECK_WARNING,
                    "If those are different clusters, name the daemon's with --kubeconfig.",
                    "The checks below use %s, but the daemon uses %s.", server, daemon_server);
    return true;
}

/* The checks of what `install` puts in Kubernetes: the CRDs, and the daemon's rights. */

#define DAEMON_USER "system:serviceaccount:" LEASE_NAMESPACE_DEFAULT ":" DAEMON_ACCOUNT

/* The daemon can work without this role, so lacking its rights is only a warning. */
#define ROLE_OPTIONAL "mysqlopd-site"

static char *install_command(const Doctor *doctor) {
    const char *controllers = option_value(doctor->options, "controllers");

    return xasprintf("Run mysqlopctl install%s%s.", controllers ? " --controllers " : "",
                     strempty(controllers));
}

/* Collects the fields of our schema that the installed schema lacks. The API server would silently drop them
 * from objects. */
static void find_missing_fields(Json *ours, Json *theirs, const char *path, char ***missing) {
    JSON_OBJECT_FOREACH (field, json_get(ours, "properties")) {
        _cleanup_free_ char *inner = xasprintf("%s.%s", path, field.key);
        Json *other = json_get(theirs, "properties", field.key);

        if (other)
            find_missing_fields(field.value, other, inner, missing);
        else
            strv_append(missing, inner);
    }
    if (json_get(ours, "items"))
        find_missing_fields(json_get(ours, "items"), json_get(theirs, "items"), path, missing);
}

static void compare_definition(Json *ours, Json *live, char ***missing) {
    const char *kind = json_get_string(ours, "spec", "names", "kind");

    if (!conditions_hold(json_get(live, "status", "conditions"), "Established")) {
        strv_append(missing, kind);
        return;
    }

    JSON_ARRAY_FOREACH (version, json_get(ours, "spec", "versions")) {
        Json *other = json_find(json_get(live, "spec", "versions"), "name", json_get_string(version, "name"));

        find_missing_fields(json_get(version, "schema", "openAPIV3Schema"),
                            json_get(other, "schema", "openAPIV3Schema"), kind, missing);
    }
}

static int check_crds(Doctor *doctor, Error *error) {
    _cleanup_strv_ char **missing = NULL;
    unsigned count = 0;

    JSON_ARRAY_FOREACH (object, doctor->manifests) {
        KubeCall call = {KUBE_GET, manifest_resource(object), .name = kube_object_name(object)};
        _cleanup_json_ Json *live = NULL;

        if (call.resource != &kube_custom_resource_definitions)
            continue;

        int r = api_transport_call(doctor->api, call, &live, error);
        if (r < 0 && r != -ENOENT)
            return r;
        compare_definition(object, live, &missing);
        count++;
    }

    _cleanup_free_ char *list = summarize_list(missing), *remedy = install_command(doctor);
    if (missing)
        add_finding(doctor, CHECK_FAILED, remedy, "Kubernetes does not know %s.", list);
    else
        add_finding(doctor, CHECK_OK, NULL, "All %u kinds are installed, with every field.", count);
    return 0;
}

/* Asks the API server whether the daemon's account has one right. Returns 1 if so, 0 if not, or an error. The
 * resource may have a subresource after a slash. */
static int review(Transport *transport, const char *namespace, const char *verb, const char *group,
                  const char *resource, const char *name, Error *error) {
    static const KubeResource reviews = {"authorization.k8s.io/v1", "SubjectAccessReview",
                                         "subjectaccessreviews"};
    _cleanup_strv_ char **parts = strv_split(resource, "/");
    _cleanup_json_ Json *answer = NULL;
    _cleanup_json_ Json *question = JSON_OBJECT(
        {"apiVersion", json_string(reviews.api_version)},
        {"kind", json_string(reviews.kind)},
        {"spec", JSON_OBJECT(
            {"user", json_string(DAEMON_USER)},
            {"groups", json_strings(STRV("system:authenticated", "system:serviceaccounts",
                                         "system:serviceaccounts:" LEASE_NAMESPACE_DEFAULT))},
            {"resourceAttributes", JSON_OBJECT(
                {"namespace", json_string(namespace)},
                {"verb", json_string(verb)},
                {"group", json_string(group)},
                {"resource", json_string(parts[0])},
                {"subresource", json_string(parts[1])},
                {"name", json_string(name)})})});

    int r =
        api_transport_call(transport, (KubeCall){KUBE_CREATE, &reviews, .body = question}, &answer, error);
    if (r < 0)
        return r;

    return json_get_bool(answer, "status", "allowed");
}

static int review_rule(Transport *transport, const char *namespace, Json *rule, char ***denied,
                       Error *error) {
    Json *names = json_get(rule, "resourceNames");
    const char *name = json_length(names) > 0 ? json_as_string(json_object_array_get_idx(names, 0)) : NULL;

    JSON_ARRAY_FOREACH (group, json_get(rule, "apiGroups"))
        JSON_ARRAY_FOREACH (resource, json_get(rule, "resources"))
            JSON_ARRAY_FOREACH (verb, json_get(rule, "verbs")) {
                int r = review(transport, namespace, json_as_string(verb), json_as_string(group),
                               json_as_string(resource), name, error);
                if (r < 0)
                    return r;
                if (r == 0)
                    strv_take(denied, xasprintf("%s %s", json_as_string(verb), json_as_string(resource)));
            }
    return 0;
}

static bool is_bound(Json *manifests, Json *role) {
    JSON_ARRAY_FOREACH (binding, manifests)
        if (streq(json_get_string(binding, "roleRef", "name"), kube_object_name(role)) &&
            json_find(json_get(binding, "subjects"), "name", DAEMON_ACCOUNT))
            return true;
    return false;
}

static int check_rights(Doctor *doctor, Error *error) {
    _cleanup_strv_ char **denied = NULL, **optional = NULL;
    const char *namespace = doctor->api->namespace;

    JSON_ARRAY_FOREACH (role, doctor->manifests) {
        if (!is_bound(doctor->manifests, role))
            continue;

        /* The optional role is checked across all namespaces. */
        bool needed = !streq(kube_object_name(role), ROLE_OPTIONAL);
        const char *scope = NULL;
        if (needed)
            scope = kube_object_namespace(role) ?: namespace;

        JSON_ARRAY_FOREACH (rule, json_get(role, "rules")) {
            int r = review_rule(doctor->api, scope, rule, needed ? &denied : &optional, error);
            if (r < 0)
                return r;
        }
    }

    _cleanup_free_ char *list = summarize_list(denied ?: optional), *remedy = install_command(doctor);
    if (denied || optional)
        add_finding(doctor, denied ? CHECK_FAILED : CHECK_WARNING, remedy, "The daemon's account may not %s.",
                    list);
    else
        add_finding(doctor, CHECK_OK, NULL, "The daemon's account has all that it needs in namespace %s.",
                    namespace);
    return 0;
}

/* The checks of what members need: volumes, images, and a route from the daemon to their pods. */

#define ANNOTATION_DEFAULT_CLASS "storageclass.kubernetes.io/is-default-class"
#define CONNECT_TIMEOUT_MSEC 3000

/* A kubelet lists only its largest images, by default this many. */
#define NODE_IMAGES_MAX 50

/* Warns of each storage class that a cluster names and that does not exist. Returns whether any cluster
 * relies on the default class. */
static bool check_named_classes(Doctor *doctor, Json *clusters, Json *classes) {
    bool defaulted = false;

    JSON_ARRAY_FOREACH (cluster, clusters) {
        const char *wanted = json_get_string(cluster, "spec", "storageClassName");
        bool found = isempty(wanted);

        JSON_ARRAY_FOREACH (class, classes)
            found |= streq(kube_object_name(class), wanted);
        if (!found)
            add_finding(doctor, CHECK_WARNING, "Create it, unless its volumes are made by hand.",
                        "There is no storage class %s, which %s/%s names.", wanted,
                        kube_object_namespace(cluster), kube_object_name(cluster));
        defaulted |= !wanted;
    }
    return defaulted;
}

static int check_storage(Doctor *doctor, Error *error) {
    _cleanup_json_ Json *classes = NULL, *clusters = NULL;
    Json *chosen = NULL;

    int r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &kube_storage_classes}, &classes, error);
    if (r >= 0)
        r = api_transport_call(
            doctor->api,
            (KubeCall){KUBE_LIST, &api_kinds[API_KIND_CLUSTER].resource, doctor->options->namespace},
            &clusters, error);
    if (r < 0 && r != -EOPNOTSUPP)
        return r;

    JSON_ARRAY_FOREACH (class, json_get(classes, "items"))
        if (streq(json_get_string(class, "metadata", "annotations", ANNOTATION_DEFAULT_CLASS), "true"))
            chosen = class;

    bool needed = check_named_classes(doctor, json_get(clusters, "items"), json_get(classes, "items"));
    if (chosen)
        add_finding(doctor, CHECK_OK, NULL, "The default storage class is %s%s.", kube_object_name(chosen),
                    json_get_bool(chosen, "allowVolumeExpansion") ? "" : ", whose volumes cannot grow");
    else
        add_finding(
            doctor, needed ? CHECK_FAILED : CHECK_WARNING,
            "Set spec.storageClassName, or run kubectl annotate storageclass NAME " ANNOTATION_DEFAULT_CLASS
            "=true",
            "There is no default storage class, so a cluster that names none gets no volumes.");
    return 0;
}

/* A node lists an image under its full name, with the registry and perhaps a project in front, and with a
 * tag. A spec may leave all of those out. */
static bool node_has_image(Json *node, const char *image) {
    const char *last = strrchr(image, '/') ?: image;
    _cleanup_free_ char *ending = xasprintf("/%s%s", image, strpbrk(last, ":@") ? "" : ":latest");

    JSON_ARRAY_FOREACH (held, json_get(node, "status", "images"))
        JSON_ARRAY_FOREACH (name, json_get(held, "names"))
            if (streq(json_as_string(name), ending + 1) ||
                text_has_suffix(strempty(json_as_string(name)), ending))
                return true;
    return false;
}

static int check_images(Doctor *doctor, Error *error) {
    _cleanup_json_ Json *nodes = NULL, *images = image_list_new(doctor->options);
    bool complete = true;

    int r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &kube_nodes}, &nodes, error);
    if (r < 0)
        return r;

    r = image_list_add_resources(images, doctor->api, doctor->options->namespace, error);
    if (r < 0)
        return r;

    JSON_OBJECT_FOREACH (image, images) {
        _cleanup_strv_ char **lacking = NULL;
        bool unsure = false;

        JSON_ARRAY_FOREACH (node, json_get(nodes, "items"))
            if (!node_has_image(node, image.key)) {
                strv_append(&lacking, kube_object_name(node));
                unsure |= json_length(json_get(node, "status", "images")) >= NODE_IMAGES_MAX;
            }
        if (!lacking)
            continue;

        _cleanup_free_ char *list = summarize_list(lacking);
        add_finding(doctor, CHECK_WARNING,
                    "Unless the nodes can pull it, import it on each: ctr -n k8s.io images import FILE",
                    "%s is not %s %s.", image.key, unsure ? "among the images listed by" : "on", list);
        complete = false;
    }

    if (complete)
        add_finding(doctor, CHECK_OK, NULL, "Every node has every image.");
    return 0;
}

static int try_connect(const char *address) {
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    _cleanup_free_ char *port = xasprintf("%d", AGENT_PORT);
    struct addrinfo *found;

    if (getaddrinfo(address, port, &hints, &found) != 0)
        return -EINVAL;

    _cleanup_close_ int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int r = fd < 0 || connect(fd, found->ai_addr, found->ai_addrlen) < 0 ? errno_negative() : 0;
    freeaddrinfo(found);
    if (r != -EINPROGRESS)
        return r;

    int cause = 0;
    if (poll(&(struct pollfd){fd, POLLOUT}, 1, CONNECT_TIMEOUT_MSEC) <= 0)
        return -ETIMEDOUT;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof(cause)}) < 0 ? errno_negative()
                                                                                         : -cause;
}

static bool runs_an_agent(Json *pod) {
    Json *container = json_find(json_get(pod, "status", "containerStatuses"), "name", CONTAINER_MYSQL);

    return json_get(pod, "metadata", "labels", LABEL_POD_NAME) && json_get(container, "state", "running") &&
           json_get_string(pod, "status", "podIP") && json_get_string(pod, "spec", "nodeName");
}

/* Routes to pods differ only from node to node, so it is enough to connect to one member on each node. */
static int check_route(Doctor *doctor, Error *error) {
    KubeCall call = {KUBE_LIST, &kube_pods, doctor->options->namespace, .label_selector = LABEL_CLUSTER};
    _cleanup_json_ Json *pods = NULL;
    _cleanup_strv_ char **tried = NULL, **failures = NULL;

    int r = api_transport_call(doctor->api, call, &pods, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (pod, json_get(pods, "items")) {
        const char *node = json_get_string(pod, "spec", "nodeName"),
                   *address = json_get_string(pod, "status", "podIP");

        if (!runs_an_agent(pod) || strv_contains((const char *const *) tried, node))
            continue;

        strv_append(&tried, node);
        r = try_connect(address);
        if (r < 0)
            strv_take(&failures,
                      xasprintf("%s on %s (%s: %s)", kube_object_name(pod), node, address, strerror(-r)));
    }

    _cleanup_free_ char *list = summarize_list(failures ?: tried);
    if (!tried)
        add_finding(doctor, CHECK_SKIPPED, NULL, "No member is running yet, so the route cannot be tested.");
    else if (!failures)
        add_finding(doctor, CHECK_OK, NULL, "This host reaches members on %s.", list);
    else
        add_finding(
            doctor, doctor->daemon_is_local ? CHECK_FAILED : CHECK_WARNING,
            "A daemon needs a route to the pods, and firewalls and NetworkPolicies that let it through. Run it "
            "on a node, or use mysqlopctl install --in-cluster.",
            "This host%s cannot reach port %d of %s.",
            doctor->daemon_is_local ? "" : ", which matters only if it is to run the daemon,", AGENT_PORT,
            list);
    return 0;
}

/* A check adds findings. If it cannot run, it returns an error, which then becomes its finding. */
static const struct {
    const char *name;
    int (*run)(Doctor *doctor, Error *error);
} checks[] = {
    {"crds", check_crds},   {"rights", check_rights}, {"storage", check_storage},  {"images", check_images},
    {"route", check_route}, {"site", check_site},     {"cluster", check_clusters},
};

static void run_checks(Doctor *doctor) {
    _cleanup_free_ char *daemon_server = check_daemon(doctor);

    if (!check_access(doctor, daemon_server))
        return;

    ARRAY_FOREACH (check, checks, ELEMENTSOF(checks)) {
        _cleanup_error_ Error error = {};

        doctor->check = check->name;
        int r = check->run(doctor, &error);
        if (r == -EPERM)
            add_finding(doctor, CHECK_SKIPPED, "Use an administrator's kubeconfig.", "%s.",
                        error_message(&error, r));
        else if (r < 0)
            add_finding(doctor, CHECK_FAILED, NULL, "The check could not run: %s.", error_message(&error, r));
    }
}

static int run_doctor(const Options *options, Error *error) {
    _cleanup_json_ Json *manifests = NULL, *findings = json_new_array();
    _cleanup_page_ Page page = output_line_page(options);
    _cleanup_strv_ char **controllers = NULL;

    int r = controllers_chosen(options, "mysql", &controllers, error);
    if (r < 0)
        return r;

    r = manifests_select(&(Selection){controllers, .shared = true}, &manifests, error);
    if (r < 0)
        return r;

    Doctor doctor = {.options = options, .manifests = manifests, .findings = findings};
    run_checks(&doctor);
    transport_free(doctor.api);
    free(doctor.leader);

    JSON_ARRAY_FOREACH (finding, findings)
        render_finding(&page, finding);
    if (output_is_data(options))
        output_data(options, findings);
    else
        output_show(options, &page);
    return findings_have_failure(findings) ? EXIT_NOT_HEALTHY : EXIT_FINE;
}

const Verb doctor_verb = {
    .name = "doctor",
    .summary = "Check the installation, and suggest fixes",
    .run = run_doctor,
    .options = OPTIONS(OPTION_CONTROLLERS("Check these, or all; by default mysql"),
                       OPTION_IMAGE),
};
