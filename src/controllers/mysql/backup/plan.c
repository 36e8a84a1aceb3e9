/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/plan.h"

#include <inttypes.h>

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/decide.h"
#include "controllers/mysql/backup/drill.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/backup/source.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/compare.h"
#include "protocol/backup.h"

#define SCHEDULE_GRACE USEC_PER_MINUTE

/* Between a backup and an automatic one that follows it. The pause doubles with each of the
 * first failures. */
#define PAUSE_MIN (30 * USEC_PER_SEC)
#define PAUSE_DOUBLINGS 2

/* How long after its grace period a deleted pod is taken to be on a dead node. */
#define DEAD_NODE_GRACE (30 * USEC_PER_SEC)

void backup_findings_done(BackupFindings *findings) {
    bootstrap_done(&findings->bootstrap);
    free(TAKE_PTR(findings->source_id));
    json_unref(TAKE_PTR(findings->incomplete_drill));
}

static usec_t next_scheduled_after(const Observation *seen, const BackupSpec *spec, usec_t time) {
    if (streq(spec->time_zone, "UTC"))
        return cron_next(&spec->cron, time);

    /* The daemon has no time zone data, so it can only give a bound, which the CronJob's last run narrows. */
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_BACKUP_SCHEDULE);
    Json *cron_job = observation_get(seen, &kind_cron_job, name);
    usec_t last_run = timestamp_or_zero(json_get_string(cron_job, "status", "lastScheduleTime"));
    return cron_next_at_latest(&spec->cron, time, last_run);
}

BackupHistory backup_history(const Observation *seen, const Backups *backups, const BackupSpec *spec,
                             Plan *plan) {
    const char *source_id = backup_source_stored(seen->object);
    usec_t last_good = timestamp_or_zero(backups->archive.last_backup_time);
    BackupHistory history = {};

    ARRAY_FOREACH (item, backups->list->entries, backups->list->count) {
        const BackupEntry *entry = *item;

        if (!backup_phase_is_final(entry->phase)) {
            if (!history.unfinished || entry->stalled)
                history.unfinished = entry;
            continue;
        }
        if (!streq(entry->source_id, source_id))
            continue;

        if (entry->phase == BACKUP_FAILED && entry->ended > last_good)
            history.failures++;
        if (!history.latest || entry->ended > history.latest->ended)
            history.latest = entry;
    }

    if (last_good > 0) {
        history.due = next_scheduled_after(seen, spec, last_good);
        history.overdue = time_has_come(history.due + SCHEDULE_GRACE, seen->now, plan);
    }
    return history;
}

/* The MySQLBackup outlives the cluster, as the backup in the store does. */
static void plan_backup_object(const Observation *seen, const char *name, const char *job_uid, Plan *plan) {
    Json *object = backup_object_new(kube_object_name(seen->object), NULL);
    Json *metadata = json_get(object, "metadata");

    json_set(metadata, "generateName", NULL);
    json_set(metadata, "name", json_string(name));
    json_set(metadata, "annotations", JSON_OBJECT({ANNOTATION_JOB, json_string(job_uid)}));
    plan_child(plan, (DesiredChild){&kind_backup, object, .outlives = true});
}

static bool has_entry(const Backups *backups, const char *name) {
    ARRAY_FOREACH (entry, backups->list->entries, backups->list->count)
        if (streq((*entry)->name, name))
            return true;
    return false;
}

/* Creates a MySQLBackup for each Job that the CronJob has started. Returns whether any Job still
 * lacks one. */
static bool plan_scheduled_backups(const Observation *seen, const Backups *backups, Plan *plan) {
    bool any = false;

    JSON_ARRAY_FOREACH (job, observation_list(seen, &kind_job)) {
        bool scheduled =
            object_has_task(job, TASK_SNAPSHOT) && !json_get(job, "metadata", "labels", LABEL_BACKUP);
        if (!scheduled || object_is_deleted(job) || has_entry(backups, kube_object_name(job)))
            continue;

        plan_backup_object(seen, kube_object_name(job), kube_object_uid(job), plan);
        any = true;
    }
    return any;
}

/* The name is a digest of the backups that have gone before, so that two passes choose the same and cannot
 * make two backups. A MySQLBackup that failed before it had a Job does not change the digest, and so its name
 * is skipped. */
static char *automatic_backup_name(const BackupContext *context, const Backups *backups,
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

/* The history must have a latest backup. */
static usec_t pause_after_latest(const Observation *seen, const BackupHistory *history) {
    usec_t pause = PAUSE_MIN << MIN(MAX(history->failures, 1) - 1, PAUSE_DOUBLINGS);

    if (history->failures <= PAUSE_DOUBLINGS)
        return pause;

    /* Only a few failed MySQLBackups are kept, so from here on the pause is half the time that backups have
     * been failing. */
    Json *backed_up = object_get_condition(seen->object, CONDITION_BACKED_UP);
    usec_t since = timestamp_or_zero(json_get_string(backed_up, "lastTransitionTime"));
    usec_t failing_for = history->latest->ended > since ? history->latest->ended - since : 0;
    return MAX(pause, MIN(failing_for / 2, USEC_PER_HOUR));
}

/* Outside the schedule, the daemon starts the first backup, one after a hole in the archive or a failed
 * drill, and one in place of a run that has failed or was missed. */
static void plan_automatic_backup(const Observation *seen, const ClusterObservation *cluster,
                                  const BackupContext *context, Plan *plan) {
    const Archive *archive = &cluster->backups->archive;

    if (!archive_is_known(archive) || streq(archive->stall_reason, BACKUP_REASON_STORE) ||
        streq(archive->stall_reason, BACKUP_REASON_KEY))
        return;
    if (cluster->failover->record->state != RECORD_SERVING || context->cluster->stopped)
        return;

    BackupHistory history = backup_history(seen, cluster->backups, context->backup, plan);
    bool needed = archive->needs_backup || history.overdue || history.failures > 0;
    if (!needed || history.unfinished)
        return;
    if (history.latest &&
        !time_has_come(history.latest->ended + pause_after_latest(seen, &history), seen->now, plan))
        return;
    if (!time_has_come(drill_next_backup_time(archive), seen->now, plan))
        return;

    _cleanup_free_ char *name = automatic_backup_name(context, cluster->backups, history.latest);
    plan_backup_object(seen, name, NULL, plan);
}

static bool claim_asks_for_less(Json *claim, const char *size) {
    uint64_t have = 0, want = 0;

    if (quantity_parse(strempty(json_get_string(claim, "spec", "resources", "requests", "storage")), &have) <
        0)
        return false;
    return quantity_parse(size, &want) >= 0 && want > have;
}

/* A claim that exists is used, whoever made it. Only one that the daemon has made is enlarged. */
static void plan_store_claim(const Observation *seen, const BackupContext *context, Plan *plan) {
    const StoreSpec *store = &context->backup->store;
    _cleanup_free_ char *name = store_claim_name(store);
    Json *claim = NULL;

    if (store->bucket || plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) < 0)
        return;
    if (!claim)
        return plan_child(plan, (DesiredChild){&kind_claim, store_claim(context), .outlives = true});

    if (!store->size || !child_is_ours(claim, seen->object, LABEL_CLUSTER) || claim_is_unbound(claim))
        return;
    if (!claim_asks_for_less(claim, store->size))
        return;

    Json *requests = JSON_OBJECT({"requests", JSON_OBJECT({"storage", json_string(store->size)})});
    plan_patch(plan, &kind_claim, claim, JSON_OBJECT({"spec", JSON_OBJECT({"resources", requests})}));
}

static usec_t deletion_deadline(Json *pod) {
    return timestamp_or_zero(json_get_string(pod, "metadata", "deletionTimestamp"));
}

/* On a dead node a deleted pod never ends, and its anti-affinity (backup_pod_run_alone()) would keep the next
 * archiver, backup or drill from ever being scheduled. */
static void plan_remove_abandoned_pods(const Observation *seen, Plan *plan) {
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod)) {
        if (!object_has_task(pod, TASK_ARCHIVE) && !object_has_task(pod, TASK_SNAPSHOT) &&
            !object_has_task(pod, TASK_DRILL))
            continue;

        usec_t deadline = deletion_deadline(pod);
        if (deadline > 0 && time_has_come(deadline + DEAD_NODE_GRACE, seen->now, plan))
            plan_remove(plan, &kind_pod, pod, true);
    }
}

static bool has_member_pods(const Observation *seen) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (member_pod(seen, m))
            return true;
    return false;
}

static char *purge_job_name(const BackupContext *context) {
    return xasprintf("%s-purge-%.8s", context->name, strempty(context->source_id));
}

static void plan_backup_children(const Observation *seen, const ClusterObservation *cluster,
                                 const BackupContext *context, Plan *plan) {
    bool archiving = !context->cluster->stopped || has_member_pods(seen);
    _cleanup_free_ char *purge = purge_job_name(context);

    /* A cluster over retained volumes continues the folder of the deleted one. A purge Job that is left from
     * that would delete the new backups, or later be mistaken for this cluster's own purge. */
    plan_remove(plan, &kind_job, observation_get(seen, &kind_job, purge), false);

    plan_store_claim(seen, context, plan);
    plan_child(plan, (DesiredChild){&kind_deployment, archiver_deployment(context, archiving)});
    plan_child(plan, (DesiredChild){&kind_service, archiver_service(context)});
    plan_child(plan, (DesiredChild){&kind_cron_job, snapshot_cron_job(context)});
    plan_remove_abandoned_pods(seen, plan);

    if (!cluster->backups || !cluster->backups->listed)
        plan_requeue(plan, 5 * USEC_PER_SEC);
    else if (!plan_scheduled_backups(seen, cluster->backups, plan))
        plan_automatic_backup(seen, cluster, context, plan);
}

void backup_plan(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                 bool has_credentials, Plan *plan, Trouble *trouble, BackupFindings *findings) {
    bool bootstrapped = cluster->failover->record->epoch > 0;
    _cleanup_backup_spec_ BackupSpec backup = {};
    _cleanup_error_ Error error = {};

    int r = backup_spec_parse_strict(seen->object, &backup, &error);
    if (r < 0) {
        plan->complete = false; /* so backups go on as they were */
        if (!bootstrapped) {
            trouble_set(trouble, "InvalidSpec", "%s", error_message(&error, r));
            findings->bootstrap.holds_members =
                !observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
        }
        return;
    }

    BackupContext context =
        backup_context(seen->object, observation_list(seen, &kind_pod), seen->operator_info, spec, &backup);
    if (!bootstrapped) {
        if (has_credentials)
            bootstrap_plan(seen, cluster, &context, plan, trouble, &findings->bootstrap);
        return;
    }

    /* Once a cluster has a source ID, its claims are annotated with it even while backups are
     * switched off. */
    if (!backup.enabled && !json_get(seen->object, "status", "backup", "sourceID"))
        return;

    context.source_id = findings->source_id = backup_source_plan(seen, cluster, plan);
    if (!context.source_id) {
        plan->complete = false;
        plan_requeue(plan, USEC_PER_SEC);
    } else if (backup.enabled) {
        plan_backup_children(seen, cluster, &context, plan);
        findings->incomplete_drill = drill_plan(seen, cluster->backups, &context, plan);
    }
}

/* Whether the archiver, a backup or a drill may still write to the store. */
static bool store_has_writers(const Observation *seen, Plan *plan) {
    _cleanup_free_ char *archiver = child_name(kube_object_name(seen->object), CHILD_ARCHIVER);

    STRV_FOREACH (task, STRV(TASK_ARCHIVE, TASK_SNAPSHOT, TASK_DRILL)) {
        Json *pod = task_pod(observation_list(seen, &kind_pod), *task);
        usec_t deadline = deletion_deadline(pod);

        if (pod && !(deadline > 0 && time_has_come(deadline, seen->now, plan)))
            return true;
    }
    return observation_get(seen, &kind_deployment, archiver);
}

/* Whether the store is the default claim, was made for this very data, and no other cluster names it. */
static bool claim_is_private(const Backups *backups, const BackupContext *context, Json *claim) {
    return !context->backup->store.claim_name && backups && !backups->store_shared &&
           streq(json_get_string(claim, "metadata", "annotations", ANNOTATION_SOURCE_ID), context->source_id);
}

static bool purge_left_nothing(const Observation *seen, Json *job, Plan *plan) {
    _cleanup_job_outcome_ JobOutcome outcome =
        job_examine(job, observation_list(seen, &kind_pod), seen->now, plan);

    return json_as_int(json_get(outcome.result, "sourcesLeft"), -1) == 0;
}

/* The purge Job has no owner while it runs, so that it goes on if the finalizer gives up. Once it has
 * succeeded, it is to be garbage-collected with the cluster. */
static void plan_adopt_job(const Observation *seen, Json *job, Plan *plan) {
    Json *owner = JSON_OBJECT({"apiVersion", json_string(API_GROUP_VERSION)},
                              {"kind", json_string(KIND_CLUSTER)},
                              {"name", json_string(kube_object_name(seen->object))},
                              {"uid", json_string(kube_object_uid(seen->object))});

    plan_patch(plan, &kind_job, job,
               JSON_OBJECT({"metadata", JSON_OBJECT({"ownerReferences", JSON_ARRAY(owner)})}));
}

/* Returns whether this cluster's backups are gone. A Job deletes the cluster's folder. The store's claim is
 * deleted after that, and only if the Job has seen no other folder on it: the cluster that wrote such a
 * folder may be long gone. */
static bool plan_purge(const Observation *seen, const Backups *backups, const BackupContext *context,
                       Plan *plan) {
    const StoreSpec *store = &context->backup->store;
    _cleanup_free_ char *name = purge_job_name(context);
    Json *claim = NULL, *job = observation_get(seen, &kind_job, name);

    if (!store->bucket) {
        _cleanup_free_ char *claim_name = store_claim_name(store);

        if (plan_lookup(plan, seen, &kind_claim, claim_name, &claim, NULL) < 0)
            return false;
        if (!claim || object_is_deleted(claim))
            return true;
    }

    /* A claim that never got a volume has nothing on it to purge. */
    if (!job && claim_is_unbound(claim) && !claim_has_source(claim) &&
        claim_is_private(backups, context, claim)) {
        plan_remove(plan, &kind_claim, claim, false);
        return false;
    }

    if (!job && !store_has_writers(seen, plan))
        plan_child(plan, (DesiredChild){&kind_job, purge_job(context, name), .outlives = true});
    if (json_get_int(job, "status", "succeeded") == 0)
        return false;

    if (!json_get(job, "metadata", "ownerReferences")) {
        plan_adopt_job(seen, job, plan);
        return false;
    }

    if (!claim_is_private(backups, context, claim) || !purge_left_nothing(seen, job, plan))
        return true;

    plan_remove(plan, &kind_claim, claim, false);
    return false;
}

void backup_plan_deletion(const Observation *seen, const ClusterObservation *cluster, Plan *plan) {
    const Backups *backups = cluster->backups;
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    _cleanup_backup_spec_ BackupSpec backup = {};

    if (!plan->complete || !json_get(seen->object, "status", "backup", "sourceID"))
        return;

    /* A MySQLBackup or MySQLOperation finds its Job only through the cluster. Left behind, the Job's pod
     * would hold on to its scratch volume for as long as that resource exists. */
    JSON_ARRAY_FOREACH (job, observation_list(seen, &kind_job))
        if (object_has_task(job, TASK_SNAPSHOT) || json_get(job, "metadata", "labels", LABEL_OPERATION))
            plan_remove(plan, &kind_job, job, false);

    if (cluster_spec_parse(seen->object, &spec, NULL) < 0 ||
        backup_spec_parse(seen->object, &backup, NULL) < 0)
        return;
    if (backup.deletion_policy != DELETION_DELETE)
        return;

    const BackupContext context = backup_context(seen->object, NULL, seen->operator_info, &spec, &backup);
    if (!plan_purge(seen, backups, &context, plan))
        plan->finalized = false;
    if (!backups)
        return;

    /* Each MySQLBackup deletes itself, and needs to see the cluster and its policy for that. */
    ARRAY_FOREACH (entry, backups->list->entries, backups->list->count)
        if (streq((*entry)->source_id, context.source_id))
            plan->finalized = false;
}
