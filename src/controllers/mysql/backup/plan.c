/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "api/names.h"
#include "controllers/mysql/backup/decide.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/backup/plan.h"
#include "controllers/mysql/backup/source.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/compare.h"
#include "protocol/backup.h"

#define SCHEDULE_GRACE USEC_PER_MINUTE
#define PAUSE_MIN (30 * USEC_PER_SEC)
#define PAUSE_DOUBLINGS 2
#define PATIENCE_NODE (30 * USEC_PER_SEC)

static const Backups *backups_of(const Observation *seen) {
    return ((const ClusterObservation *) seen->state)->backups;
}

BackupHistory backup_history(const Observation *seen, const BackupSpec *spec, Plan *plan) {
    const Backups *backups = backups_of(seen);
    const char *source_id = backup_source_stored(seen->object);
    usec_t good = timestamp_or_zero(backups->archive.last_backup_time);
    BackupHistory standing = {};

    ARRAY_FOREACH (item, backups->entries, backups->n_entries) {
        const BackupEntry *entry = *item;

        if (!backup_phase_is_final(entry->phase) && (!standing.unfinished || entry->failure))
            standing.unfinished = entry;
        if (!backup_phase_is_final(entry->phase) || !streq(entry->source_id, source_id))
            continue;

        standing.failures += entry->phase == BACKUP_FAILED && entry->ended > good;
        if (!standing.latest || entry->ended > standing.latest->ended)
            standing.latest = entry;
    }

    if (good > 0) {
        _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_BACKUP_SCHEDULE);
        Json *cron_job = observation_get(seen, &kind_cron_job, name);
        usec_t run = timestamp_or_zero(json_get_string(cron_job, "status", "lastScheduleTime"));

        standing.due = streq(spec->time_zone, "UTC") ? cron_next(&spec->cron, good)
                                                     : cron_next_at_latest(&spec->cron, good, run);
        standing.overdue = time_has_come(standing.due + SCHEDULE_GRACE, seen->now, plan);
    }
    return standing;
}

/* It outlives the cluster, as the backup does. */
static void plan_backup_object(const Observation *seen, const char *name, const char *job_uid, Plan *plan) {
    Json *object = backup_object_new(kube_object_name(seen->object), NULL),
         *metadata = json_get(object, "metadata");

    json_set(metadata, "generateName", NULL);
    json_set(metadata, "name", json_string(name));
    json_set(metadata, "annotations", JSON_OBJECT({ANNOTATION_JOB, json_string(job_uid)}));
    plan_child(plan, (Wanted){&kind_backup, object, .outlives = true});
}

static bool has_entry(const Backups *backups, const char *name) {
    ARRAY_FOREACH (entry, backups->entries, backups->n_entries)
        if (streq((*entry)->name, name))
            return true;
    return false;
}

/* Returns whether there is a Job whose MySQLBackup is yet to come. */
static bool plan_scheduled_backups(const Observation *seen, Plan *plan) {
    bool any = false;

    JSON_ARRAY_FOREACH (job, observation_list(seen, &kind_job))
        if (object_has_task(job, TASK_SNAPSHOT) && !json_get(job, "metadata", "labels", LABEL_BACKUP) &&
            !object_is_deleted(job) && !has_entry(backups_of(seen), kube_object_name(job))) {
            plan_backup_object(seen, kube_object_name(job), kube_object_uid(job), plan);
            any = true;
        }
    return any;
}

/* It follows from what has gone before, so that two passes cannot make two backups. One that failed before it
 * had a Job is no part of that past, and only takes up its name. */
static char *needed_backup_name(const BackupContext *context, const Backups *backups,
                                const BackupEntry *latest) {
    _cleanup_json_ Json *past = JSON_OBJECT({"source", json_string(context->source_id)},
                                            {"stored", json_string(backups->archive.last_backup)},
                                            {"ended", json_string(latest ? latest->name : NULL)});

    for (uint32_t number = (uint32_t) compare_digest(past);; number++) {
        _cleanup_free_ char *name = xasprintf("%s-auto-%08" PRIx32, context->name, number);

        if (!has_entry(backups, name))
            return TAKE_PTR(name);
    }
}

/* The first backup, the one after a hole, and one in place of a run that failed or was missed. */
static void plan_needed_backup(const Observation *seen, const BackupContext *context, Plan *plan) {
    const Archive *archive = &backups_of(seen)->archive;

    if (!archive_is_known(archive) || streq(archive->stall_reason, BACKUP_REASON_STORE) ||
        ((const ClusterObservation *) seen->state)->record.state != RECORD_SERVING ||
        context->cluster->stopped)
        return;

    BackupHistory standing = backup_history(seen, context->backup, plan);
    const BackupEntry *latest = standing.latest;
    usec_t pause = PAUSE_MIN << MIN(MAX(standing.failures, 1) - 1, PAUSE_DOUBLINGS);

    /* Only a few failures are kept, so after those the pause goes by how long it has been failing. */
    if (standing.failures > PAUSE_DOUBLINGS) {
        usec_t since = timestamp_or_zero(
            json_get_string(object_get_condition(seen->object, CONDITION_BACKED_UP), "lastTransitionTime"));

        pause = MAX(pause, MIN(latest->ended > since ? (latest->ended - since) / 2 : 0, USEC_PER_HOUR));
    }

    if (standing.unfinished || !(archive->needs_backup || standing.overdue || standing.failures > 0) ||
        (latest && !time_has_come(latest->ended + pause, seen->now, plan)))
        return;

    _cleanup_free_ char *name = needed_backup_name(context, backups_of(seen), latest);
    plan_backup_object(seen, name, NULL, plan);
}

/* A claim that exists is used, whoever made it. Only one of ours is made to grow. */
static void plan_store_claim(const Observation *seen, const BackupContext *context, Plan *plan) {
    const StoreSpec *store = &context->backup->store;
    _cleanup_free_ char *name = store_claim_name(store);
    uint64_t have = 0, want = 0;
    Json *claim = NULL;

    if (store->bucket || plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) < 0)
        return;
    if (!claim)
        return plan_child(plan, (Wanted){&kind_claim, store_claim(context), .outlives = true});

    const char *size = store->size;
    if (child_is_ours(claim, seen->object, LABEL_CLUSTER) && !claim_is_unbound(claim) && size &&
        quantity_parse(strempty(json_get_string(claim, "spec", "resources", "requests", "storage")), &have) >=
            0 &&
        quantity_parse(size, &want) >= 0 && want > have) {
        Json *requests = JSON_OBJECT({"requests", JSON_OBJECT({"storage", json_string(size)})});

        plan_patch(plan, &kind_claim, claim, JSON_OBJECT({"spec", JSON_OBJECT({"resources", requests})}));
    }
}

static bool pod_is_abandoned(const Observation *seen, Json *pod, Plan *plan) {
    usec_t deadline = timestamp_or_zero(json_get_string(pod, "metadata", "deletionTimestamp"));

    return deadline > 0 && time_has_come(deadline + PATIENCE_NODE, seen->now, plan);
}

/* On a dead node such a pod never ends, and the scheduler would never let its successor start. */
static void plan_remove_abandoned_pods(const Observation *seen, Plan *plan) {
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        if ((object_has_task(pod, TASK_ARCHIVE) || object_has_task(pod, TASK_SNAPSHOT)) &&
            pod_is_abandoned(seen, pod, plan))
            plan_remove(plan, &kind_pod, pod, true);
}

static bool has_member_pods(const Observation *seen) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (member_pod(seen, m))
            return true;
    return false;
}

static char *purge_name(const BackupContext *context) {
    return xasprintf("%s-purge-%.8s", context->name, strempty(context->source_id));
}

static void plan_machinery(const Observation *seen, const BackupContext *context, Plan *plan) {
    bool archiving = !context->cluster->stopped || has_member_pods(seen);
    _cleanup_free_ char *purge = purge_name(context);

    /* Over kept volumes we have our predecessor's folder. Its Job would delete our backups, or pass for our
     * own purge. */
    plan_remove(plan, &kind_job, observation_get(seen, &kind_job, purge), false);
    plan_store_claim(seen, context, plan);
    plan_child(plan, (Wanted){&kind_deployment, archiver_deployment(context, archiving)});
    plan_child(plan, (Wanted){&kind_service, archiver_service(context)});
    plan_child(plan, (Wanted){&kind_cron_job, snapshot_cron_job(context)});
    plan_remove_abandoned_pods(seen, plan);

    if (!backups_of(seen) || !backups_of(seen)->listed)
        plan_requeue(plan, 5 * USEC_PER_SEC);
    else if (!plan_scheduled_backups(seen, plan))
        plan_needed_backup(seen, context, plan);
}

void backup_plan(const Observation *seen, const ClusterSpec *spec, bool has_credentials, Plan *plan,
                 Trouble *trouble, Bootstrap *bootstrap) {
    bool founded = ((const ClusterObservation *) seen->state)->record.epoch > 0;
    _cleanup_backup_spec_ BackupSpec backup = {};
    _cleanup_error_ Error error = {};

    int r = backup_spec_admit(seen->object, &backup, &error);
    if (r < 0) {
        plan->complete = false; /* backups go on as they were */
        if (!founded) {
            trouble_set(trouble, "InvalidSpec", "%s", error_message(&error, r));
            bootstrap->holds_members =
                !observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
        }
        return;
    }

    BackupContext context =
        backup_context(seen->object, observation_list(seen, &kind_pod), seen->site, spec, &backup);
    if (!founded && has_credentials)
        bootstrap_plan(seen, &context, plan, trouble, bootstrap);

    /* The claims go on naming the folder while backups are switched off. */
    if (!founded || !(backup.enabled || json_get(seen->object, "status", "backup", "sourceID")))
        return;

    context.source_id = bootstrap->source_id = backup_source_plan(seen, plan);
    if (!context.source_id) {
        plan->complete = false;
        plan_requeue(plan, USEC_PER_SEC);
    } else if (backup.enabled)
        plan_machinery(seen, &context, plan);
}

static bool has_writers(const Observation *seen, Plan *plan) {
    _cleanup_free_ char *archiver = child_name(kube_object_name(seen->object), CHILD_ARCHIVER);

    STRV_FOREACH (task, STRV(TASK_ARCHIVE, TASK_SNAPSHOT)) {
        Json *pod = task_pod(observation_list(seen, &kind_pod), *task);
        usec_t deadline = timestamp_or_zero(json_get_string(pod, "metadata", "deletionTimestamp"));

        if (pod && !(deadline > 0 && time_has_come(deadline, seen->now, plan)))
            return true;
    }
    return observation_get(seen, &kind_deployment, archiver);
}

/* Whether the store is the default claim, was made for this very data, and no other cluster names it. */
static bool claim_is_private(const Observation *seen, const BackupContext *context, Json *claim) {
    const Backups *backups = backups_of(seen);

    return !context->backup->store.claim_name && backups && !backups->store_shared &&
           streq(json_get_string(claim, "metadata", "annotations", ANNOTATION_SOURCE_ID), context->source_id);
}

static bool purge_left_nothing(const Observation *seen, Json *job, Plan *plan) {
    _cleanup_job_outcome_ JobOutcome outcome =
        job_examine(job, observation_list(seen, &kind_pod), seen->now, plan);

    return json_as_int(json_get(outcome.result, "sourcesLeft"), -1) == 0;
}

/* Returns whether this cluster's backups are gone. A Job deletes its folder. The claim goes after that, and
 * only if the Job has seen no other folder on it: the cluster that wrote one may be long gone. */
static bool plan_purge(const Observation *seen, const BackupContext *context, Plan *plan) {
    const StoreSpec *store = &context->backup->store;
    _cleanup_free_ char *claim_name = store_claim_name(store);
    _cleanup_free_ char *name = purge_name(context);
    Json *claim = NULL, *job = observation_get(seen, &kind_job, name);

    if (!store->bucket && plan_lookup(plan, seen, &kind_claim, claim_name, &claim, NULL) < 0)
        return false;
    if (!store->bucket && (!claim || object_is_deleted(claim)))
        return true;
    if (!job && claim_is_unbound(claim) && !claim_has_source(claim) &&
        claim_is_private(seen, context, claim)) {
        plan_remove(plan, &kind_claim, claim, false);
        return false;
    }

    if (!job && !has_writers(seen, plan))
        plan_child(plan, (Wanted){&kind_job, purge_job(context, name), .outlives = true});
    if (json_get_int(job, "status", "succeeded") == 0)
        return false;
    if (json_get(job, "metadata", "ownerReferences")) {
        if (!claim_is_private(seen, context, claim) || !purge_left_nothing(seen, job, plan))
            return true;

        plan_remove(plan, &kind_claim, claim, false);
        return false;
    }

    /* It has done its work, and may now go with the cluster. */
    Json *owner = JSON_OBJECT({"apiVersion", json_string(API_GROUP_VERSION)},
                              {"kind", json_string(KIND_CLUSTER)},
                              {"name", json_string(context->name)},
                              {"uid", json_string(kube_object_uid(seen->object))});
    plan_patch(plan, &kind_job, job,
               JSON_OBJECT({"metadata", JSON_OBJECT({"ownerReferences", JSON_ARRAY(owner)})}));
    return false;
}

void backup_plan_deletion(const Observation *seen, Plan *plan) {
    const Backups *backups = backups_of(seen);
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    _cleanup_backup_spec_ BackupSpec backup = {};

    if (!plan->complete || !json_get(seen->object, "status", "backup", "sourceID") ||
        cluster_spec_parse(seen->object, &spec, NULL) < 0 ||
        backup_spec_parse(seen->object, &backup, NULL) < 0 || backup.deletion_policy != DELETION_DELETE)
        return;

    const BackupContext context = backup_context(seen->object, NULL, seen->site, &spec, &backup);
    if (!plan_purge(seen, &context, plan))
        plan->finalized = false;

    /* Each removes itself while it can still see why. */
    if (backups)
        ARRAY_FOREACH (entry, backups->entries, backups->n_entries)
            if (streq((*entry)->source_id, context.source_id))
                plan->finalized = false;
}
