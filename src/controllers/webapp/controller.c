/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/webapp/controller.h"

#include "api/kind.h"
#include "controllers/common/deployment-status.h"
#include "controllers/common/secret.h"
#include "controllers/webapp/children.h"

/* With an autoscaler we apply the replicas that the Deployment already has, since an apply without that field
 * would reset it to 1. The write carries the resourceVersion that the number was read from, so it never
 * undoes a newer decision of the autoscaler. */
static unsigned choose_replicas(const WebAppSpec *spec, Json *live) {
    if (!spec->autoscaling.given)
        return spec->replicas;

    int64_t current = json_get_int(live, "spec", "replicas");
    if (current > 0)
        return (unsigned) current;
    return MIN(MAX(spec->replicas, spec->autoscaling.min), spec->autoscaling.max);
}

/* Returns a new reference, or NULL. While the Secret is missing or unreadable, this keeps the Deployment's
 * digest, so that the running pods are not replaced by pods that cannot start. */
static Json *find_connection_digest(Plan *plan, const Observation *seen, const WebAppSpec *spec, Json *live,
                                    Trouble *trouble) {
    _cleanup_free_ char *name = webapp_secret_name(spec);
    Json *secret = NULL;

    if (secret_lookup(plan, seen, name, &secret, trouble) >= 0) {
        if (secret)
            return webapp_connection_digest(secret);
        trouble_set(trouble, "SecretMissing",
                    "Waiting for MySQLUser %s to write Secret %s. See: kubectl -n %s describe mysqluser %s",
                    spec->database_user, name, kube_object_namespace(seen->object), spec->database_user);
    }

    Json *annotations = json_get(live, "spec", "template", "metadata", "annotations");
    return json_ref(json_get(annotations, ANNOTATION_CONNECTION));
}

static void plan_children(Plan *plan, const Observation *seen, const WebAppSpec *spec, Json *live,
                          Trouble *trouble) {
    _cleanup_json_ Json *connection =
        spec->database_user ? find_connection_digest(plan, seen, spec, live, trouble) : NULL;

    /* A new Deployment waits for the connection Secret. */
    if (live || !trouble->reason)
        plan_child(plan, (DesiredChild){&kind_deployment,
                                        webapp_deployment(spec, choose_replicas(spec, live), connection)});
    if (spec->port > 0)
        plan_child(plan, (DesiredChild){&kind_service, webapp_service(spec)});
    if (spec->ingress.given)
        plan_child(plan, (DesiredChild){&kind_ingress, webapp_ingress(spec)});

    /* The autoscaler waits until our Deployment exists, or it could scale somebody else's of that name. */
    if (spec->autoscaling.given && live)
        plan_child(plan, (DesiredChild){&kind_autoscaler, webapp_autoscaler(spec)});
    plan->complete = true;
}

static void webapp_decide(const Observation *seen, const void *state, Plan *plan) {
    const char *name = kube_object_name(seen->object);
    Json *live = deployment_find(seen, name);
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};
    WebAppSpec spec;

    int r = webapp_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    else
        plan_children(plan, seen, &spec, live, &trouble);

    deployment_plan_status(plan, seen, live, &trouble);
    plan_status(plan, "availableReplicas", json_int(json_get_int(live, "status", "availableReplicas")));
    plan_status(plan, "selector", json_stringf(LABEL_WEBAPP "=%s", name));
}

const Controller webapp_controller = {
    .resource = &api_kinds[API_KIND_WEBAPP].resource,
    .label = LABEL_WEBAPP,
    .kinds = (const Kind *const[]){&kind_deployment, &kind_service, &kind_ingress, &kind_autoscaler, NULL},
    .decide = webapp_decide,
};
