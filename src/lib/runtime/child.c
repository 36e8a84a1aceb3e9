/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/child.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "lib/runtime/names.h"

#define ARGO_SYNC_OPTIONS "argocd.argoproj.io/sync-options"
#define ARGO_COMPARE_OPTIONS "argocd.argoproj.io/compare-options"
#define FLUX_PRUNE "kustomize.toolkit.fluxcd.io/prune"
#define HELM_RESOURCE_POLICY "helm.sh/resource-policy"

static Json *section(Json *object, const char *key) {
    if (!json_get(object, key))
        json_set(object, key, json_new_object());
    return json_get(object, key);
}

static Json *owner_reference(Json *owner) {
    return JSON_OBJECT({"apiVersion", json_ref(json_get(owner, "apiVersion"))},
                       {"kind", json_ref(json_get(owner, "kind"))},
                       {"name", json_string(kube_object_name(owner))},
                       {"uid", json_string(kube_object_uid(owner))},
                       {"controller", json_boolean(true)},
                       {"blockOwnerDeletion", json_boolean(true)});
}

static bool option_is_among(const char *option, const char *const *options) {
    size_t length = strcspn(option, "=");

    STRV_FOREACH (other, options)
        if (strcspn(*other, "=") == length && strncmp(option, *other, length) == 0)
            return true;
    return false;
}

/* Returns a list such as "Replace=true,Prune=confirm": the present options, with ours in place of any that
 * have the same name. */
static Json *options_merge(const char *present, const char *const *ours) {
    _cleanup_strv_ char **given = strv_split(strempty(present), ", ");
    _cleanup_strv_ char **merged = NULL;

    STRV_FOREACH (option, given)
        if (!option_is_among(*option, ours))
            strv_append(&merged, *option);
    STRV_FOREACH (option, ours)
        strv_append(&merged, *option);

    _cleanup_free_ char *text = strv_join(merged, ",");
    return json_string(text);
}

Json *child_retention_annotations(Json *present) {
    Json *annotations =
        JSON_OBJECT({FLUX_PRUNE, json_string("disabled")},
                                    {HELM_RESOURCE_POLICY, json_string("keep")});

    /* Prune=false protects the object during a sync, and Delete=false when the Argo CD application is
     * deleted. */
    json_set(annotations, ARGO_SYNC_OPTIONS,
             options_merge(json_get_string(present, ARGO_SYNC_OPTIONS), STRV("Prune=false", "Delete=false")));

    /* Without this, an object that may not be pruned keeps the application OutOfSync. */
    json_set(annotations, ARGO_COMPARE_OPTIONS,
             options_merge(json_get_string(present, ARGO_COMPARE_OPTIONS), STRV("IgnoreExtraneous")));
    return annotations;
}

void child_mark_retained(Json *object) {
    Json *annotations = section(section(object, "metadata"), "annotations");
    _cleanup_json_ Json *marks = child_retention_annotations(annotations);

    JSON_OBJECT_FOREACH (mark, marks)
        json_set(annotations, mark.key, json_ref(mark.value));
}

Json *child_render(const DesiredChild *wanted, Json *owner, const char *label) {
    Json *object = json_copy(wanted->object);
    Json *metadata = section(object, "metadata");

    json_set(object, "apiVersion", json_string(wanted->kind->resource->api_version));
    json_set(object, "kind", json_string(wanted->kind->resource->kind));
    json_set(metadata, "namespace", json_string(kube_object_namespace(owner)));
    json_set(metadata, "ownerReferences", wanted->outlives ? NULL : JSON_ARRAY(owner_reference(owner)));
    json_set(section(metadata, "labels"), LABEL_MANAGED_BY, json_string(MANAGER_NAME));
    json_set(section(metadata, "labels"), label, json_string(kube_object_name(owner)));
    json_set(section(metadata, "annotations"), label, json_string(kube_object_name(owner)));
    if (wanted->outlives)
        child_mark_retained(object);
    json_set(section(metadata, "annotations"), ANNOTATION_FIELDS, digest_to_json(compare_shape(object)));
    return object;
}

static const char *controller_uid(Json *object) {
    JSON_ARRAY_FOREACH (reference, json_get(object, "metadata", "ownerReferences"))
        if (json_get_bool(reference, "controller"))
            return json_get_string(reference, "uid");
    return NULL;
}

bool child_is_owned(Json *live, Json *owner) {
    return live && streq(controller_uid(live), kube_object_uid(owner));
}

bool child_is_ours(Json *live, Json *owner, const char *label) {
    if (controller_uid(live))
        return child_is_owned(live, owner);
    return streq(json_get_string(live, "metadata", "annotations", label), kube_object_name(owner));
}

bool child_has_drifted(Json *live, Json *rendered) {
    STRV_FOREACH (key, STRV("labels", "annotations"))
        if (!compare_covers(json_get(live, "metadata", *key), json_get(rendered, "metadata", *key)))
            return true;

    JSON_OBJECT_FOREACH (field, rendered)
        if (!streq(field.key, "metadata") && !compare_covers(json_get(live, field.key), field.value))
            return true;

    return object_has_foreign_fields(live) || !streq(controller_uid(live), controller_uid(rendered));
}

uint64_t child_fingerprint(Json *live, Json *rendered) {
    _cleanup_json_ Json *copy = json_copy(live);

    json_set(copy, "status", NULL);
    json_set(json_get(copy, "metadata"), "resourceVersion", NULL);
    return compare_digest(copy) + 3 * compare_digest(rendered);
}
