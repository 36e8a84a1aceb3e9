/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/install/manifests.h"

#include <ctype.h>

#include "api/kind.h"
#include "api/names.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

#define IMAGE_PLACEHOLDER "mysqlop"
#define ADMISSION_V1 "admissionregistration.k8s.io/v1"
#define RBAC_V1 "rbac.authorization.k8s.io/v1"

const KubeResource kube_custom_resource_definitions = {"apiextensions.k8s.io/v1", "CustomResourceDefinition",
                                                       "customresourcedefinitions"};

/* The kinds that the manifests may hold, in the order of applying: each comes after those that it needs. */
static const KubeResource *const resources[] = {
    &kube_custom_resource_definitions,
    &(const KubeResource){"v1", "Namespace", "namespaces"},
    &(const KubeResource){"v1", "ServiceAccount", "serviceaccounts"},
    &(const KubeResource){RBAC_V1, "ClusterRole", "clusterroles"},
    &(const KubeResource){RBAC_V1, "ClusterRoleBinding", "clusterrolebindings"},
    &(const KubeResource){RBAC_V1, "Role", "roles"},
    &(const KubeResource){RBAC_V1, "RoleBinding", "rolebindings"},
    &kube_services,
    &kube_pod_disruption_budgets,
    &(const KubeResource){"networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"},
    &(const KubeResource){ADMISSION_V1, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"},
    &(const KubeResource){ADMISSION_V1, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"},
    &kube_deployments,
};

const KubeResource *manifest_resource(Json *object) {
    ARRAY_FOREACH (resource, resources, ELEMENTSOF(resources))
        if (streq((*resource)->kind, json_get_string(object, "kind")))
            return *resource;
    return NULL;
}

static bool has(char *const *strv, const char *s) {
    return strv_contains((const char *const *) strv, s);
}

char **controllers_all(void) {
    char **names = NULL;

    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT)
        if (!has(names, kind->controller) && !kind->left_out)
            strv_append(&names, kind->controller);
    return names;
}

int controllers_chosen(const Options *options, const char *fallback, char ***ret, Error *error) {
    _cleanup_strv_ char **names = strv_split(option_value(options, "controllers") ?: fallback, ", ");
    _cleanup_strv_ char **all = controllers_all();
    _cleanup_free_ char *known = strv_join(all, ", ");

    if (strv_length(names) == 0)
        return error_set(error, -EUSAGE, "--controllers names none; there are %s, and all", known);
    STRV_FOREACH (name, names)
        if (!has(all, *name) && !streq(*name, "all"))
            return error_set(error, -EUSAGE, "there is no controller \"%s\"; there are %s, and all", *name,
                             known);

    *ret = has(names, "all") ? TAKE_PTR(all) : TAKE_PTR(names);
    return 0;
}

/* Finds the start of the next YAML document, or the end of the text. In YAML, "---" at the start of a line
 * begins a document even within a quoted string, so no parsing is needed. */
static const char *next_document(const char *text) {
    const char *dashes = text;

    while ((dashes = strstr(dashes, "\n---")) && dashes[4] && !isspace((unsigned char) dashes[4]))
        dashes++;
    return dashes ? dashes + 1 : text + strlen(text);
}

int documents_parse(const char *text, Json *objects, Error *error) {
    for (unsigned number = 1; *text; number++) {
        const char *end = next_document(text);
        Json *object = NULL;

        int r = yaml_parse(text, (size_t) (end - text), &object, error);
        if (r < 0)
            return error_wrap(error, r, "document %u", number);

        json_append(objects, object);
        text = end;
    }
    return 0;
}

/* The controller that an object belongs to, or NULL if it is shared. A CRD belongs to the controller of its
 * kind, and an object in rbac/NAME.yaml or rbac/NAME-*.yaml to the controller NAME. */
static const char *controller_of(const ManifestFile *file, Json *object) {
    const ApiKind *defined = api_kind_find(strempty(json_get_string(object, "spec", "names", "kind")));

    if (defined)
        return defined->controller;

    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        const char *rest = text_skip_prefix(file->name, kind->controller);

        if (streq(file->folder, "rbac") && rest && (!*rest || *rest == '-'))
            return kind->controller;
    }
    return NULL;
}

static bool is_selected(const Selection *selection, const ManifestFile *file, Json *object) {
    const char *controller = controller_of(file, object);

    if (streq(file->folder, "deployment") || streq(file->folder, "webhooks"))
        return selection->in_cluster;
    return controller ? has(selection->controllers, controller) : selection->shared;
}

static void set_image(Json *object, const char *image) {
    JSON_ARRAY_FOREACH (container, json_get(object, "spec", "template", "spec", "containers")) {
        if (streq(json_get_string(container, "image"), IMAGE_PLACEHOLDER))
            json_set(container, "image", json_string(image));
        JSON_ARRAY_FOREACH (variable, json_get(container, "env"))
            if (streq(json_get_string(variable, "value"), IMAGE_PLACEHOLDER))
                json_set(variable, "value", json_string(image));
    }
}

int manifests_select(const Selection *selection, Json **ret, Error *error) {
    _cleanup_json_ Json *chosen = json_new_array();

    for (const ManifestFile *file = manifest_files; file->folder; file++) {
        _cleanup_json_ Json *objects = json_new_array();

        int r = documents_parse(file->text, objects, error);
        if (r < 0)
            return error_wrap(error, r, "the built-in %s/%s.yaml", file->folder, file->name);

        JSON_ARRAY_FOREACH (object, objects) {
            if (!manifest_resource(object))
                return error_set(error, -EINVAL, "the built-in %s/%s.yaml has an object of an unknown kind",
                                 file->folder, file->name);
            set_image(object, selection->image ?: MYSQLOP_IMAGE);
            if (is_selected(selection, file, object))
                json_append(chosen, json_ref(object));
        }
    }

    *ret = json_new_array();
    ARRAY_FOREACH (resource, resources, ELEMENTSOF(resources))
        JSON_ARRAY_FOREACH (object, chosen)
            if (manifest_resource(object) == *resource)
                json_append(*ret, json_ref(object));
    return 0;
}

const char *operator_image(const Options *options) {
    return option_value(options, "image") ?: MYSQLOP_IMAGE;
}

int manifests_for_options(const Options *options, Json **ret, Error *error) {
    _cleanup_strv_ char **controllers = NULL;
    bool in_cluster = option_is_set(options, "in-cluster");

    if (option_is_set(options, "image") && !in_cluster)
        return error_set(error, -EUSAGE,
                         "--image goes with --in-cluster; on a host, set agent-image in mysqlopd.conf");
    for (const char *c = operator_image(options); *c; c++)
        if (!isgraph((unsigned char) *c))
            return error_set(error, -EUSAGE, "\"%s\" is not the name of an image", operator_image(options));

    int r = controllers_chosen(options, "mysql", &controllers, error);
    if (r < 0)
        return r;
    return manifests_select(&(Selection){controllers, true, in_cluster, operator_image(options)}, ret, error);
}

static int run_manifests(const Options *options, Error *error) {
    _cleanup_json_ Json *objects = NULL;

    int r = manifests_for_options(options, &objects, error);
    if (r < 0)
        return r;

    if (options->output == OUTPUT_JSON) {
        _cleanup_json_ Json *list = JSON_OBJECT(
            {"apiVersion", json_string("v1")}, {"kind", json_string("List")}, {"items", json_ref(objects)});

        output_data(options, list);
        return EXIT_FINE;
    }

    _cleanup_page_ Page page = output_page(options);
    JSON_ARRAY_FOREACH (object, objects) {
        _cleanup_free_ char *text = yaml_format(object);

        buffer_printf(&page.text, "---\n%s", text);
    }
    output_show(options, &page);
    return EXIT_FINE;
}

const Verb manifests_verb = {
    .name = "manifests",
    .summary = "Print what install would apply",
    .run = run_manifests,
    .options =
        OPTIONS(OPTION_CONTROLLERS("These, or all; by default mysql"),
                       OPTION_IN_CLUSTER,
                       OPTION_IMAGE),
};
