/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/application/controller.h"

#include "api/apps/application.h"
#include "api/kind.h"
#include "controllers/common/deployment-status.h"
#include "lib/runtime/compare.h"

/* status.count goes up by one for each change of the spec or of the Deployment. The status records the
 * generation and a digest of the Deployment that were counted last. So a pass that is caused by our own
 * write, by a resync or by a new daemon finds nothing to count. */
static void plan_count(Plan *plan, const Observation *seen, Json *deployment) {
    Json *status = json_get(seen->object, "status"), *digest = NULL;

    if (deployment) {
        _cleanup_json_ Json *copy = json_copy(deployment);

        json_set(json_get(copy, "metadata"), "resourceVersion", NULL);
        digest = digest_to_json(compare_digest(copy));
    }

    bool changed =
        json_get_int(status, "observedGeneration") != json_get_int(seen->object, "metadata", "generation") ||
        !json_equal(json_get(status, "observedDeployment"), digest);
    int64_t count = json_get_int(status, "count");
    plan_status(plan, "count", json_int(count + (changed && count < INT64_MAX)));
    plan_status(plan, "observedDeployment", digest);
}

/* Plans the Deployment and the status. Returns the live Deployment, or NULL. */
static Json *plan_deployment(Plan *plan, const Observation *seen) {
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};
    Json *wanted = NULL;

    int r = application_spec_parse(seen->object, &wanted, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    else
        plan_child(plan, (DesiredChild){&kind_deployment, wanted});

    /* If the spec renames the Deployment, the old one keeps serving until the new one exists. */
    Json *live = deployment_find(seen, kube_object_name(wanted));
    plan->complete = wanted && live;
    deployment_plan_status(plan, seen, live, &trouble);
    return live;
}

static void application_decide(const Observation *seen, const void *state, Plan *plan) {
    Json *live = deployment_find(seen, NULL);

    plan->complete = true;
    if (object_is_deleted(seen->object)) {
        plan->finalized = !live;
        deployment_plan_idle_status(plan, seen, "Deleting", "The Application is being deleted.");
    } else if (!application_is_enabled(seen->object))
        deployment_plan_idle_status(plan, seen, "Disabled", "spec.enabled is false.");
    else
        live = plan_deployment(plan, seen);

    plan_status(plan, "ready", json_boolean(json_get_int(live, "status", "readyReplicas") > 0));
    plan_count(plan, seen, live);
}

const Controller application_controller = {
    .resource = &api_kinds[API_KIND_APPLICATION].resource,
    .label = LABEL_APPLICATION,
    .kinds = (const Kind *const[]){&kind_deployment, NULL},
    .finalizer = APPLICATION_FINALIZER,
    .finalizer_waits_forever = true,
    .decide = application_decide,
};
