/* SPDX-License-Identifier: Apache-2.0 */
/* Whether the site can run members: volumes, images, and the daemon's way to them. */

#include <netdb.h>
#include <poll.h>

#include "api/names.h"
#include "cmd/mysqlopctl/doctor/doctor.h"
#include "cmd/mysqlopctl/install/images.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define ANNOTATION_DEFAULT_CLASS "storageclass.kubernetes.io/is-default-class"
#define CONNECT_TIMEOUT_MSEC 3000

/* A kubelet lists only its largest images, by default this many. */
#define NODE_IMAGES_MAX 50

/* Returns whether any cluster leaves the choice to Kubernetes. */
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

int check_storage(Doctor *doctor, Error *error) {
    _cleanup_json_ Json *classes = NULL, *clusters = NULL;
    Json *chosen = NULL;

    int r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &kube_storage_classes}, &classes, error);
    if (r >= 0)
        r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &view_clusters, doctor->options->namespace},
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

/* A node has an image under its full name, with a host and perhaps a project in front, and a tag. */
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

int check_images(Doctor *doctor, Error *error) {
    _cleanup_json_ Json *nodes = NULL, *images = image_list_new(doctor->options);
    bool complete = true;

    int r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &kube_nodes}, &nodes, error);
    if (r >= 0)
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

/* Routes differ by node, so one member on each will do. */
int check_route(Doctor *doctor, Error *error) {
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
        add_finding(doctor, CHECK_SKIPPED, NULL, "No member runs yet, so there is none to try.");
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
