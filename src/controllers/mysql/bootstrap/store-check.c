/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/store-check.h"

#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/runtime/compare.h"

#define RETRY_PAUSE (15 * USEC_PER_SEC)

Json *store_check_digest(Json *object) {
    Json *store = json_get(object, "spec", "backup", "store");
    _cleanup_json_ Json *parts =
        JSON_OBJECT({"uid", json_string(kube_object_uid(object))}, {"store", json_ref(store)});

    return digest_to_json(compare_digest(parts));
}

bool store_check_is_needless(const Observation *seen, const BackupContext *context, Plan *plan) {
    const StoreSpec *store = &context->backup->store;
    Json *claim = NULL;

    if (store->bucket)
        return false;

    _cleanup_free_ char *name = store_claim_name(store);
    return plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) >= 0 && !claim;
}

bool store_check_run(const Observation *seen, const BackupContext *context, Plan *plan, JobOutcome *outcome,
                     Json **ret) {
    if (store_check_is_needless(seen, context, plan)) {
        *ret = NULL;
        return true;
    }

    _cleanup_json_ Json *digest = store_check_digest(seen->object);
    _cleanup_free_ char *name = xasprintf("%s-survey-%.8s", context->name, json_as_string(digest));
    Json *job = observation_get(seen, &kind_job, name);

    *outcome = job_examine(job, observation_list(seen, &kind_pod), seen->now, plan);
    bool answered = outcome->state == JOB_SUCCEEDED && json_get(outcome->result, "sources");

    /* A Job that has ended without an answer is deleted, and the next pass creates it again. */
    if (!answered && job_has_ended(outcome) && time_has_come(outcome->since + RETRY_PAUSE, seen->now, plan))
        plan_remove(plan, &kind_job, job, false);
    else
        plan_child(plan, (DesiredChild){&kind_job, store_check_job(context, name)});

    if (answered)
        *ret = json_ref(object_get_pointer(outcome->result, "/sources/0"));
    return answered;
}
