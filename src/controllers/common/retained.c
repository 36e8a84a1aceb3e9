/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/common/retained.h"

#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/compare.h"

static bool is_same_object(const Kind *kind, Json *object, const Kind *other_kind, Json *other) {
    return kind == other_kind && streq(kube_object_name(object), kube_object_name(other));
}

/* Whether the plan writes or removes the object already. Each write carries the resourceVersion that the plan
 * was based on, so the second write to an object in one pass would fail. */
static bool plan_writes(const Plan *plan, const Kind *kind, Json *object) {
    ARRAY_FOREACH (child, plan->children, plan->n_children)
        if (is_same_object(kind, object, child->kind, child->object))
            return true;
    ARRAY_FOREACH (patch, plan->patches, plan->n_patches)
        if (is_same_object(kind, object, patch->kind, patch->object))
            return true;
    ARRAY_FOREACH (removal, plan->removals, plan->n_removals)
        if (is_same_object(kind, object, removal->kind, removal->object))
            return true;
    return false;
}

static bool is_marked(Json *object) {
    Json *present = json_get(object, "metadata", "annotations");
    _cleanup_json_ Json *wanted = child_retention_annotations(present);

    return compare_covers(present, wanted);
}

void retained_plan_object(const Kind *kind, Json *object, Plan *plan) {
    if (object_is_deleted(object) || is_marked(object) || plan_writes(plan, kind, object))
        return;

    Json *annotations = child_retention_annotations(json_get(object, "metadata", "annotations"));
    plan_patch(plan, kind, object, JSON_OBJECT({"metadata", JSON_OBJECT({"annotations", annotations})}));
}

static bool has_owner(Json *object) {
    return json_length(json_get(object, "metadata", "ownerReferences")) > 0;
}

void retained_plan(const Observation *seen, const char *label, Plan *plan) {
    JSON_ARRAY_FOREACH (claim, observation_list(seen, &kind_claim))
        if (!has_owner(claim))
            retained_plan_object(&kind_claim, claim, plan);

    JSON_ARRAY_FOREACH (secret, observation_list(seen, &kind_secret))
        if (!has_owner(secret) && child_is_ours(secret, seen->object, label))
            retained_plan_object(&kind_secret, secret, plan);
}

void retained_mark_claim_templates(Json *wanted, Json *live) {
    JSON_ARRAY_FOREACH (template, json_get(live, "spec", "volumeClaimTemplates"))
        if (!is_marked(template))
            return;

    JSON_ARRAY_FOREACH (template, json_get(wanted, "spec", "volumeClaimTemplates"))
        child_mark_retained(template);
}
