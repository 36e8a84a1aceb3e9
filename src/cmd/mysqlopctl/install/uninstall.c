/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/install/uninstall.h"

#include "api/kind.h"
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
#include "lib/base/text.h"

#define NAMED_MAX 5

static bool is_definition(Json *object) {
    return manifest_resource(object) == &kube_custom_resource_definitions;
}

static bool includes(Json *array, Json *wanted) {
    JSON_ARRAY_FOREACH (object, array)
        if (object == wanted)
            return true;
    return false;
}

/* Fails if any resource of these kinds still exists. Deleting a CRD deletes its resources, and with them
 * their pods. Resources under a CRD that is not ours, and so stays, would be left without a daemon. Only
 * disposable kinds are not counted. */
static int check_unused(Transport *transport, Json *objects, Json *ours, Error *error) {
    _cleanup_strv_ char **names = NULL;
    size_t count = 0;

    JSON_ARRAY_FOREACH (object, objects) {
        const ApiKind *kind = api_kind_find(strempty(json_get_string(object, "spec", "names", "kind")));
        _cleanup_json_ Json *views = NULL;

        if (!kind || kind->disposable)
            continue;

        int r = transport_list(transport, kind, NULL, &views, error);
        if (r == -EOPNOTSUPP && !includes(ours, object))
            continue;
        if (r < 0)
            return error_wrap(error, r, "cannot tell whether there is a %s, so nothing was removed",
                              kind->resource.kind);

        JSON_ARRAY_FOREACH (view, views)
            if (count++ < NAMED_MAX)
                strv_take(&names,
                          xasprintf("%s %s/%s", kind->resource.kind, json_get_string(view, "namespace"),
                                    json_get_string(view, "name")));
    }
    if (count == 0)
        return 0;

    if (count > NAMED_MAX)
        strv_take(&names, xasprintf("and %zu more", count - NAMED_MAX));
    _cleanup_free_ char *list = strv_join(names, ", ");
    return error_set(error, -EBUSY, "nothing was removed, since these still exist: %s. Delete them first",
                     list);
}

/* Collects in ours the objects to remove. That leaves out a CRD that is missing or is somebody else's, and
 * the Namespace, in which users may keep anything. */
static int find_ours(Transport *transport, Json *objects, Json *ours, Error *error) {
    JSON_ARRAY_FOREACH (object, objects) {
        KubeCall call = {KUBE_GET, manifest_resource(object), .name = kube_object_name(object)};

        if (streq(call.resource->kind, "Namespace"))
            continue;

        if (is_definition(object)) {
            _cleanup_json_ Json *live = NULL;

            int r = api_transport_call(transport, call, &live, error);
            if (r < 0 && r != -ENOENT)
                return r;
            if (!streq(json_get_string(live, "metadata", "labels", LABEL_NAME), MANAGER_NAME))
                continue;
        }
        json_append(ours, json_ref(object));
    }
    return 0;
}

static int remove_one(Transport *transport, const KubeResource *resource, const char *namespace,
                      const char *name, Json *removed, Error *error) {
    int r = api_transport_call(transport, (KubeCall){KUBE_DELETE, resource, namespace, name}, NULL, error);
    if (r == -ENOENT)
        return 0;
    if (r < 0)
        return error_wrap(error, r, "cannot remove %s %s", resource->kind, name);

    json_append(removed, json_stringf("%s/%s", resource->kind, name));
    return 0;
}

/* The CRDs are first in objects, which leaves the least time for a resource to be created after
 * check_unused(). */
static int remove_all(Transport *transport, Json *objects, bool shared, Json *removed, Error *error) {
    JSON_ARRAY_FOREACH (object, objects) {
        int r = remove_one(transport, manifest_resource(object), kube_object_namespace(object),
                           kube_object_name(object), removed, error);
        if (r < 0)
            return r;
    }
    if (!shared)
        return 0;

    /* These are in no manifest: `install` or the daemons have created them. */
    STRV_FOREACH (secret, STRV(TOKEN_SECRET, "mysqlopd-webhook")) {
        int r = remove_one(transport, &kube_secrets, LEASE_NAMESPACE_DEFAULT, *secret, removed, error);
        if (r < 0)
            return r;
    }
    STRV_FOREACH (lease, STRV(LEASE_NAME, LEASE_NAME "-standby")) {
        int r = remove_one(transport, &kube_leases, LEASE_NAMESPACE_DEFAULT, *lease, removed, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Waits until the CRDs are gone. If `install` ran while a CRD was still terminating, the CRD would vanish
 * after it had been applied. */
static int await_gone(const Options *options, Transport *transport, Json *objects, Error *error) {
    _cleanup_wait_ Wait wait = wait_begin(options, "the removal");

    JSON_ARRAY_FOREACH (object, objects) {
        KubeCall call = {KUBE_GET, manifest_resource(object), .name = kube_object_name(object)};
        int r;

        while (is_definition(object) && (r = api_transport_call(transport, call, NULL, error)) != -ENOENT) {
            r = wait_pause(&wait, r, error);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

static int remove_kubeconfig(const Options *options, const char *server, Json *removed, Error *error) {
    _cleanup_free_ char *path = daemon_kubeconfig_path(options);

    if (!daemon_kubeconfig_is_for(path, server))
        return 0;
    if (unlink(path) < 0)
        return error_set(error, -EIO, "cannot remove %s: %s", path, strerror(errno));

    json_append(removed, view_string(path));
    return 0;
}

static int select_objects(const Options *options, bool *ret_shared, Json **ret, Error *error) {
    _cleanup_strv_ char **controllers = NULL;

    if (options->namespace)
        return error_set(error, -EUSAGE, "uninstall does not take --namespace: it concerns all of them");

    int r = controllers_chosen(options, "all", &controllers, error);
    if (r < 0)
        return r;

    /* The shared objects, such as the ServiceAccount, stay as long as any controller does. */
    *ret_shared = streq(option_value(options, "controllers") ?: "all", "all");
    return manifests_select(&(Selection){controllers, *ret_shared, *ret_shared}, ret, error);
}

static int run_uninstall(const Options *options, Error *error) {
    _cleanup_json_ Json *objects = NULL, *ours = json_new_array(), *removed = json_new_array();
    _cleanup_transport_ Transport *transport = NULL;
    bool shared = false;

    int r = select_objects(options, &shared, &objects, error);
    if (r < 0)
        return r;

    r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    r = find_ours(transport, objects, ours, error);
    if (r < 0)
        return r;

    r = check_unused(transport, objects, ours, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *server = xstrdup(kube_client_server(api_transport_client(transport)));
    if (!options->yes) {
        output_note("This removes %s from %s.", shared ? "mysqlop" : "those controllers' kinds and rights",
                    server);
        r = output_confirm(options, "Uninstall?", error);

        if (r < 0)
            return r;

        /* A resource may have been created while the user was answering. */
        r = check_unused(transport, objects, ours, error);
        if (r < 0)
            return r;
    }

    r = remove_all(transport, ours, shared, removed, error);
    if (r < 0)
        return r;

    if (shared) {
        r = remove_kubeconfig(options, server, removed, error);
        if (r < 0)
            return r;
    }

    if (options->block) {
        r = await_gone(options, transport, ours, error);
        if (r < 0)
            return r;
    }

    _cleanup_json_ Json *result =
        JSON_OBJECT({"server", view_string(server)}, {"removed", json_ref(removed)});
    output_result(
        options, result, "Removed %zu objects.%s", json_length(removed),
        shared ? " Namespace " LEASE_NAMESPACE_DEFAULT " stays, and so does every volume and backup." : "");
    return EXIT_FINE;
}

const Verb uninstall_verb = {
    .name = "uninstall",
    .summary = "Undo install, unless resources still exist",
    .run = run_uninstall,
    .options = OPTIONS(OPTION_CONTROLLERS("Only these"),
                       OPTION_ROOT),
};
