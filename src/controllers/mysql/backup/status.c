/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "controllers/common/pod.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/backup/plan.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define REASON_AWAITING "AwaitingFirstBackup"
#define REASON_MISSED "ScheduleMissed"

/* For an archiver that restarts, and for a daemon that has only just started. */
#define PATIENCE_ARCHIVER (30 * USEC_PER_SEC)

typedef struct Review {
    const Observation *seen;
    const BackupSpec *spec;
    const Archive *archive; /* NULL before the first decision about a cluster with backups */
    Json *before;           /* the stored condition */
    Plan *plan;
    Trouble trouble;
} Review;

static bool review_was(const Review *r, const char *key, const char *value) {
    return streq(json_get_string(r->before, key), value);
}

/* Returns whether there is nothing to say yet. */
static bool review_silence(Review *r) {
    const char *name = kube_object_name(r->seen->object);
    Json *pod = task_pod(observation_list(r->seen, &kind_pod), TASK_ARCHIVE);

    task_pod_diagnose(pod, r->seen->now, r->plan, &r->trouble);
    if (r->trouble.reason)
        return false;
    if (!r->archive || r->archive->silent_since == 0 ||
        !time_has_come(r->archive->silent_since + PATIENCE_ARCHIVER, r->seen->now, r->plan))
        return true;

    if (pod)
        trouble_set(&r->trouble, "ArchiverDown", "Binlogs may not be archived, since pod %s does not answer.",
                    kube_object_name(pod));
    else
        trouble_set(&r->trouble, "ArchiverDown",
                    "Binlogs are not archived, since there is no archiver. See kubectl describe deployment "
                    "%s-archiver.",
                    name);
    return false;
}

static void review_backups(Review *r) {
    const Archive *archive = r->archive;
    BackupHistory standing = backup_history(r->seen, r->spec, r->plan);
    const BackupEntry *stalled =
        standing.unfinished && standing.unfinished->failure ? standing.unfinished : NULL;
    _cleanup_free_ char *due = timestamp_format(standing.due, false);
    _cleanup_free_ char *next =
        stalled ? xasprintf("Backup %s does not start: %s", stalled->name, stalled->failure)
                : xstrdup("A new backup is being started.");

    if (standing.failures > 0 && standing.latest->failure)
        trouble_set(&r->trouble, "BackupFailed", "Backup %s has failed, and another will be tried: %s",
                    standing.latest->name, standing.latest->failure);
    else if (archive->needs_backup && archive->hole)
        trouble_set(&r->trouble, "ArchiveGap",
                    "The archive has a hole (%s), past which nothing can be restored. %s",
                    strempty(json_get_string(archive->hole, "message")), next);
    else if (archive->needs_backup || !archive->last_backup)
        trouble_set(&r->trouble, stalled ? "BackupFailed" : REASON_AWAITING, "There is no backup yet. %s",
                    next);
    else if (standing.overdue && (!standing.unfinished || stalled || review_was(r, "reason", REASON_MISSED)))
        trouble_set(&r->trouble, REASON_MISSED, "A backup was due by %s, and there has been none. %s", due,
                    next);
}

/* Returns whether there is nothing to say yet. */
static bool review_archive(Review *r) {
    const Archive *archive = r->archive;

    if (archive && archive->stall_reason)
        trouble_set(&r->trouble, backup_reason(archive->stall_reason), "Binlogs are not being archived: %s",
                    archive->stall_message);
    else if (!archive || !archive_is_known(archive) || archive->starting)
        return review_silence(r);
    else
        review_backups(r);
    return false;
}

static void plan_backed_up(Review *r, const ClusterSpec *cluster) {
    bool founded = ((const ClusterObservation *) r->seen->state)->record.epoch > 0;

    if (!r->spec->enabled)
        trouble_set(&r->trouble, "Disabled", "Backups are not enabled.");
    else if (!founded)
        trouble_set(&r->trouble, REASON_AWAITING, "The first backup is taken once the cluster is open.");
    else if (cluster && cluster->stopped)
        trouble_set(&r->trouble, "Stopped", "No backups are taken while the cluster is stopped.");
    else if (review_archive(r)) {
        bool stands =
            r->before && !review_was(r, "reason", "Disabled") && !review_was(r, "reason", "Stopped");

        return plan_condition(
            r->plan, r->seen,
            (Condition){CONDITION_BACKED_UP, stands && review_was(r, "status", "True"),
                        stands ? strempty(json_get_string(r->before, "reason")) : "ArchiverStarting",
                        stands ? json_get_string(r->before, "message") : "The archiver is starting."});
    }

    bool expected = strv_contains(STRV("Disabled", "Stopped", REASON_AWAITING), strempty(r->trouble.reason));
    const char *fine =
        store_is_off_site(&r->spec->store)
            ? "There is a verified backup, and binlogs are being archived."
            : "There is a verified backup, and binlogs are being archived. The only copy is on this site.";
    plan_condition(r->plan, r->seen,
                   (Condition){CONDITION_BACKED_UP, !r->trouble.reason, r->trouble.reason ?: "Current",
                               r->trouble.message ?: fine,
                               expected            ? ANNOUNCE_NOTHING
                               : r->trouble.reason ? ANNOUNCE_WARNING
                                                   : ANNOUNCE_NORMAL});
}

static Json *hole_status(Json *hole) {
    Json *status = hole ? json_new_object() : NULL;

    STRV_FOREACH (key, STRV("from", "until", "message"))
        if (hole)
            json_set(status, *key, json_string(json_get_string(hole, *key)));
    return status;
}

/* What is known of a store stays while its archiver is away, and when backups are switched off. */
static Json *store_status(const Review *r, const Bootstrap *bootstrap) {
    Json *before = json_get(r->seen->object, "status", "backup");
    const char *source_id = bootstrap->source_id;
    const Archive *archive = r->archive;

    if (!json_get(r->seen->object, "status", "topology", "cluster"))
        return bootstrap->surveyed ? JSON_OBJECT({"surveyed", json_ref(bootstrap->surveyed)}) : NULL;
    if (!r->spec->enabled || (!source_id && !json_get(before, "sourceID")))
        return json_get(before, "sourceID") ? json_ref(before) : NULL;

    /* A decision that leaves the archiver as it is has chosen no source, and the store stays the same too. */
    _cleanup_free_ char *location =
        source_id ? store_location(&r->spec->store) : xstrdup(json_get_string(before, "location"));
    bool off_site = source_id ? store_is_off_site(&r->spec->store) : json_get_bool(before, "offSite");
    source_id = source_id ?: json_get_string(before, "sourceID");

    Json *status = JSON_OBJECT({"sourceID", json_string(source_id)},
                               {"location", json_string(location)},
                               {"offSite", json_boolean(off_site)});

    if (archive && archive_is_known(archive))
        return fields_merge(status, JSON_OBJECT({"lastBackup", json_string(archive->last_backup)},
                                                {"lastSuccessTime", json_string(archive->last_backup_time)},
                                                {"restorableFrom", json_string(archive->restorable_from)},
                                                {"hole", hole_status(archive->hole)}));
    if (streq(json_get_string(before, "location"), location) &&
        streq(json_get_string(before, "sourceID"), source_id))
        return fields_merge(json_copy(before), status);
    return status;
}

static Json *restore_status(const Observation *seen, const Bootstrap *bootstrap) {
    Json *before = json_get(seen->object, "status", "restore");
    bool wanted = json_get(seen->object, "spec", "restore");

    if (bootstrap->restore)
        return json_ref(bootstrap->restore);
    if (((const ClusterObservation *) seen->state)->record.epoch == 0)
        return wanted ? json_ref(before) : NULL;
    if (streq(json_get_string(before, "phase"), RESTORE_SUCCEEDED))
        return json_ref(before);
    if (!wanted)
        return NULL;
    return JSON_OBJECT({"phase", json_string(RESTORE_IGNORED)},
                       {"reason", json_string("HasData")},
                       {"message", json_string("The cluster has data, so spec.restore is ignored.")});
}

static bool phase_is(Json *status, ClusterPhase phase) {
    return streq(json_get_string(status, "phase"), cluster_phase_to_string(phase));
}

/* It lasts until the other members have cloned the first. */
static void plan_restoring(const Observation *seen, Plan *plan) {
    const char *phase = json_get_string(plan->status, "restore", "phase");
    bool converging = phase_is(plan->status, CLUSTER_CREATING) || phase_is(plan->status, CLUSTER_SCALING) ||
                      phase_is(plan->status, CLUSTER_DEGRADED);

    if (streq(phase, RESTORE_RUNNING) || (streq(phase, RESTORE_SUCCEEDED) && converging &&
                                          phase_is(json_get(seen->object, "status"), CLUSTER_RESTORING)))
        plan_status(plan, "phase", json_string(cluster_phase_to_string(CLUSTER_RESTORING)));
}

void backup_plan_status(const Observation *seen, const ClusterSpec *spec, const Bootstrap *bootstrap,
                        Plan *plan) {
    const Backups *backups = ((const ClusterObservation *) seen->state)->backups;
    _cleanup_backup_spec_ BackupSpec backup = {};
    _cleanup_error_ Error error = {};
    Review r = {seen, &backup, backups ? &backups->archive : NULL,
                object_get_condition(seen->object, CONDITION_BACKED_UP), plan};

    if (!plan->status)
        return;

    int result = backup_spec_admit(seen->object, &backup, &error);
    if (result < 0)
        trouble_set(&r.trouble, "InvalidSpec", "%s", error_message(&error, result));

    plan_backed_up(&r, spec);
    plan_status(plan, "backup", store_status(&r, bootstrap));
    plan_status(plan, "restore", restore_status(seen, bootstrap));
    plan_restoring(seen, plan);
    trouble_done(&r.trouble);
}
