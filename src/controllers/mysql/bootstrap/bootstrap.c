/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/bootstrap.h"

#include <inttypes.h>

#include "api/names.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

#define SURVEY_PAUSE (15 * USEC_PER_SEC)
#define REASON_UNCHECKED "StoreUnchecked"

void bootstrap_done(Bootstrap *bootstrap) {
    json_unref(bootstrap->restore);
    json_unref(bootstrap->surveyed);
    free(bootstrap->source_id);
    *bootstrap = (Bootstrap){};
}

static Json *store_digest(Json *object) {
    _cleanup_json_ Json *parts =
        JSON_OBJECT({"uid", json_string(kube_object_uid(object))},
                                             {"store", json_ref(json_get(object, "spec", "backup", "store"))});

    return digest_to_json(compare_digest(parts));
}

static bool is_surveyed(Json *object) {
    _cleanup_json_ Json *digest = store_digest(object);

    return !json_get_bool(object, "spec", "backup", "enabled") ||
           json_equal(digest, json_get(object, "status", "backup", "surveyed"));
}

Cause bootstrap_blocker(Json *object, Json *claim, const Report *report) {
    if (json_get(object, "spec", "restore"))
        return restore_is_done(object, claim) && restore_is_intact(object, report) ? CAUSE_NONE
                                                                                   : CAUSE_RESTORING;
    return is_surveyed(object) ? CAUSE_NONE : CAUSE_CHECKING_STORE;
}

/* A member beyond the size whose claim never got a volume has no pod to ask. */
Volumes bootstrap_volumes(const Observation *seen, int first) {
    const ClusterObservation *live = seen->state;
    Volumes volumes = VOLUMES_NONE;

    for (int m = first; m < MEMBERS_MAX; m++) {
        const Contact *contact = live_contact(live, m);
        Json *claim = member_claim(seen, m);

        if (!claim || object_is_deleted(claim) ||
            (claim_is_unbound(claim) && (unsigned) m >= live_pods(live)))
            continue;
        if (!contact->connected || contact->report.data != DATA_BLANK || contact->report.record.epoch > 0)
            return VOLUMES_UNKNOWN;
        volumes = VOLUMES_BLANK;
    }
    return volumes;
}

/* The annotation names the predecessor, so that one left in a manifest does not wave a later disaster
 * through. */
static bool survey_clears(const Observation *seen, const BackupContext *context, Json *source,
                          Trouble *trouble) {
    const char *id = strempty(json_get_string(source, "sourceID"));
    _cleanup_free_ char *location = store_location(&context->backup->store);

    if (!source ||
        streq(id, json_get_string(seen->object, "metadata", "annotations", ANNOTATION_START_AFRESH)))
        return true;

    trouble_set(
        trouble, "PredecessorFound",
        "The store %s holds %" PRId64 " backup(s) of an earlier %s, the latest from %s, so this cluster "
        "does not open empty. To restore them, set spec.restore.sourceID to \"%s\". To start afresh and "
        "leave them be: kubectl annotate -n %s mysqlcluster %s --overwrite " ANNOTATION_START_AFRESH "=%s",
        location, json_get_int(source, "backups"), context->name,
        strempty(json_get_string(source, "lastBackupTime")), id, context->namespace, context->name, id);
    return false;
}

static bool store_is_absent(const Observation *seen, const StoreSpec *store, Plan *plan) {
    _cleanup_free_ char *name = store_claim_name(store);
    Json *claim = NULL;

    return !store->bucket && plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) >= 0 && !claim;
}

bool bootstrap_find_predecessor(const Observation *seen, const BackupContext *context, Plan *plan,
                                Trouble *failure, Json **ret) {
    if (store_is_absent(seen, &context->backup->store, plan)) {
        *ret = NULL;
        return true;
    }

    _cleanup_json_ Json *digest = store_digest(seen->object);
    _cleanup_free_ char *name = xasprintf("%s-survey-%.8s", context->name, json_as_string(digest));
    Json *job = observation_get(seen, &kind_job, name);
    _cleanup_job_outcome_ JobOutcome outcome =
        job_examine(job, observation_list(seen, &kind_pod), seen->now, plan);
    bool answered = outcome.state == JOB_SUCCEEDED && json_get(outcome.result, "sources");

    if (!answered && outcome.state >= JOB_SUCCEEDED &&
        time_has_come(outcome.since + SURVEY_PAUSE, seen->now, plan))
        plan_remove(plan, &kind_job, job, false);
    else
        plan_child(plan, (Wanted){&kind_job, store_check_job(context, name)});

    if (outcome.trouble.reason)
        trouble_set(failure, outcome.trouble.reason, "%s", outcome.trouble.message);
    if (answered)
        *ret = json_ref(object_get_pointer(outcome.result, "/sources/0"));
    return answered;
}

/* Returns whether the store has been found free of a predecessor. */
static bool survey_run(const Observation *seen, const BackupContext *context, Plan *plan, Trouble *trouble) {
    Json *before = object_get_condition(seen->object, CONDITION_READY);
    _cleanup_trouble_ Trouble failure = {};
    _cleanup_json_ Json *source = NULL;

    if (bootstrap_find_predecessor(seen, context, plan, &failure, &source))
        return survey_clears(seen, context, source, trouble);
    if (failure.reason)
        trouble_set(
            trouble, REASON_UNCHECKED,
            "A new cluster opens once its store has shown that it holds no backups of an earlier one, or "
            "with spec.backup.enabled off. %s",
            failure.message);
    else if (streq(json_get_string(before, "reason"), REASON_UNCHECKED)) /* while it is tried again */
        trouble_set(trouble, REASON_UNCHECKED, "%s", strempty(json_get_string(before, "message")));
    return false;
}

/* A claim that was made by hand, as for a copied volume, has no label, and so bootstrap_volumes() misses it.
 */
static bool has_unlabelled_claim(const Observation *seen, const BackupContext *context, Plan *plan) {
    bool found = false;

    for (unsigned m = 0; m < context->cluster->replicas; m++) {
        _cleanup_free_ char *name = member_claim_name(context->name, m);
        Json *claim = NULL;

        if (plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) >= 0 && claim &&
            !object_is_deleted(claim))
            found |= !member_claim(seen, (int) m);
    }
    return found;
}

static void survey_plan(const Observation *seen, const BackupContext *context, Plan *plan, Trouble *trouble,
                        Bootstrap *bootstrap) {
    Volumes volumes = bootstrap_volumes(seen, 0);

    if (is_surveyed(seen->object) || store_is_absent(seen, &context->backup->store, plan) ||
        (volumes != VOLUMES_UNKNOWN && survey_run(seen, context, plan, trouble)))
        bootstrap->surveyed = store_digest(seen->object);
    else
        bootstrap->holds_members = volumes == VOLUMES_NONE && !has_unlabelled_claim(seen, context, plan);
}

void bootstrap_plan(const Observation *seen, const BackupContext *context, Plan *plan, Trouble *trouble,
                    Bootstrap *bootstrap) {
    if (json_get(seen->object, "spec", "restore"))
        restore_plan(seen, context, plan, trouble, bootstrap);
    else if (context->backup->enabled)
        survey_plan(seen, context, plan, trouble, bootstrap);
}
