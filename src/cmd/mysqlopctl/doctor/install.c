/* SPDX-License-Identifier: Apache-2.0 */
/* Whether what `install` puts in Kubernetes is there. */

#include "api/names.h"
#include "client/view.h"
#include "cmd/mysqlopctl/doctor/doctor.h"
#include "cmd/mysqlopctl/install/daemon-kubeconfig.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define DAEMON_USER "system:serviceaccount:" LEASE_NAMESPACE_DEFAULT ":" DAEMON_ACCOUNT

/* The daemon works without this role, though less well. */
#define ROLE_OPTIONAL "mysqlopd-site"

static char *install_command(const Doctor *doctor) {
    const char *controllers = option_value(doctor->options, "controllers");

    return xasprintf("Run mysqlopctl install%s%s.", controllers ? " --controllers " : "",
                     strempty(controllers));
}

/* The API server would silently drop these fields. */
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

int check_crds(Doctor *doctor, Error *error) {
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

/* Returns whether the daemon may. The resource may have a subresource after a slash. */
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
    return r < 0 ? r : json_get_bool(answer, "status", "allowed");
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

int check_rights(Doctor *doctor, Error *error) {
    _cleanup_strv_ char **denied = NULL, **optional = NULL;
    const char *namespace = doctor->api->namespace;

    JSON_ARRAY_FOREACH (role, doctor->manifests) {
        bool needed = !streq(kube_object_name(role), ROLE_OPTIONAL);

        JSON_ARRAY_FOREACH (rule, is_bound(doctor->manifests, role) ? json_get(role, "rules") : NULL) {
            int r = review_rule(doctor->api, needed ? kube_object_namespace(role) ?: namespace : NULL, rule,
                                needed ? &denied : &optional, error);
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
