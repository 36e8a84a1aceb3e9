/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/status.h"

#include "api/names.h"
#include "controllers/common/pod.h"
#include "controllers/mysql/backup/drill.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/bootstrap/restore.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define REASON_AWAITING "AwaitingFirstBackup"
#define REASON_MISSED "ScheduleMissed"
#define REASON_DISABLED "Disabled"
#define REASON_STOPPED "Stopped"

/* How long the archiver may be silent, as when it restarts or the daemon has only just started. */
#define ARCHIVER_GRACE (30 * USEC_PER_SEC)

typedef struct Context {
    const Observation *seen;
    const BackupSpec *spec;
    const Backups *backups; /* may be NULL */
    bool bootstrapped;
    Json *stored;           /* the condition BackedUp */
    Json *incomplete_drill; /* see drill.h */
    Plan *plan;
    Trouble trouble;
} Context;

static bool stored_reason_is(const Context *c, const char *reason) {
    return streq(json_get_string(c->stored, "reason"), reason);
}

/* For an archiver that has given no usable status. Returns false while it is too early to say anything. */
static bool check_silent_archiver(Context *c) {
    Json *pod = task_pod(observation_list(c->seen, &kind_pod), TASK_ARCHIVE);
    usec_t silent_since = c->backups ? c->backups->archive.silent_since : 0;

    task_pod_diagnose(pod, c->seen->now, c->plan, &c->trouble);
    if (c->trouble.reason)
        return true;
    if (silent_since == 0 || !time_has_come(silent_since + ARCHIVER_GRACE, c->seen->now, c->plan))
        return false;

    if (pod)
        trouble_set(&c->trouble, "ArchiverDown", "Binlogs may not be archived, since pod %s does not answer.",
                    kube_object_name(pod));
    else
        trouble_set(&c->trouble, "ArchiverDown",
                    "Binlogs are not archived, since there is no archiver. See kubectl describe deployment "
                    "%s-archiver.",
                    kube_object_name(c->seen->object));
    return true;
}

static void check_backups(Context *c) {
    const Archive *archive = &c->backups->archive;
    BackupHistory history = backup_history(c->seen, c->backups, c->spec, c->plan);
    bool stalled = history.unfinished && history.unfinished->stalled;
    _cleanup_free_ char *next = stalled ? xasprintf("Backup %s does not start: %s", history.unfinished->name,
                                                    strempty(history.unfinished->message))
                                        : xstrdup("A new backup is being started.");
    bool failed = history.failures > 0 && history.latest->phase == BACKUP_FAILED;

    /* Of a failed drill and a failed backup, the later is reported. */
    if (!failed ||
        history.latest->ended < timestamp_or_zero(json_get_string(archive->drills, "failure", "time")))
        drill_check_failure(archive, &c->spec->drill, &c->trouble);
    if (c->trouble.reason)
        return;

    if (failed)
        return trouble_set(&c->trouble, "BackupFailed", "Backup %s has failed, and another will be tried: %s",
                           history.latest->name, strempty(history.latest->message));
    if (archive->needs_backup && archive->hole)
        return trouble_set(&c->trouble, "ArchiveGap",
                           "The archive has a hole (%s), past which nothing can be restored. %s",
                           strempty(json_get_string(archive->hole, "message")), next);
    if (archive->needs_backup || !archive->last_backup)
        return trouble_set(&c->trouble, stalled ? "BackupFailed" : REASON_AWAITING,
                           "There is no backup yet. %s", next);

    /* A backup that merely takes long is no missed run. But one that makes up for a missed run does not clear
     * the condition before it has succeeded. */
    if (history.overdue && (!history.unfinished || stalled || stored_reason_is(c, REASON_MISSED))) {
        _cleanup_free_ char *due = timestamp_format(history.due, false);

        trouble_set(&c->trouble, REASON_MISSED, "A backup was due by %s, and there has been none. %s", due,
                    next);
    }
}

/* Sets the trouble, if there is one. Returns false while it is too early to say anything. */
static bool check_archive(Context *c) {
    const Archive *archive = c->backups ? &c->backups->archive : NULL;

    if (archive && archive->stall_reason) {
        trouble_set(&c->trouble, backup_reason(archive->stall_reason), "Binlogs are not being archived: %s",
                    archive->stall_message);
        return true;
    }
    if (!archive || !archive_is_known(archive) || archive->starting)
        return check_silent_archiver(c);

    check_backups(c);
    drill_check_incomplete(c->incomplete_drill, &c->trouble);
    return true;
}

/* The stored condition stays as it is until the archiver has answered, unless it is from before there was an
 * archiver. */
static void plan_backed_up_unknown(const Context *c) {
    Condition condition = {CONDITION_BACKED_UP, false, "ArchiverStarting", "The archiver is starting."};

    if (c->stored && !stored_reason_is(c, REASON_DISABLED) && !stored_reason_is(c, REASON_STOPPED)) {
        condition.status = streq(json_get_string(c->stored, "status"), "True");
        condition.reason = strempty(json_get_string(c->stored, "reason"));
        condition.message = json_get_string(c->stored, "message");
    }
    plan_condition(c->plan, c->seen, condition);
}

static void plan_backed_up(Context *c, const ClusterSpec *cluster_spec) {
    if (!c->spec->enabled)
        trouble_set(&c->trouble, REASON_DISABLED, "Backups are not enabled.");
    else if (!c->bootstrapped)
        trouble_set(&c->trouble, REASON_AWAITING, "The first backup is taken once the cluster takes writes.");
    else if (cluster_spec && cluster_spec->stopped)
        trouble_set(&c->trouble, REASON_STOPPED, "No backups are taken while the cluster is stopped.");
    else if (!check_archive(c))
        return plan_backed_up_unknown(c);

    if (c->trouble.reason) {
        bool expected =
            strv_contains(STRV(REASON_DISABLED, REASON_STOPPED, REASON_AWAITING), c->trouble.reason);

        return plan_condition(c->plan, c->seen,
                              (Condition){CONDITION_BACKED_UP, false, c->trouble.reason, c->trouble.message,
                                          expected ? CONDITION_EVENT_NONE : CONDITION_EVENT_WARNING});
    }

    const char *message =
        store_is_off_site(&c->spec->store)
            ? "There is a verified backup, and binlogs are being archived."
            : "There is a verified backup, and binlogs are being archived. The only copy is on this site.";
    plan_condition(c->plan, c->seen,
                   (Condition){CONDITION_BACKED_UP, true, "Current", message, CONDITION_EVENT_NORMAL});
}

static Json *hole_status(Json *hole) {
    if (!hole)
        return NULL;

    Json *status = json_new_object();
    STRV_FOREACH (key, STRV("from", "until", "message"))
        json_set(status, *key, json_string(json_get_string(hole, *key)));
    return status;
}

/* Where the backups go. A decision that has chosen no source ID has left the archiver as it is, so the stored
 * values still hold. NULL if there are none. */
static Json *store_identity(const Context *c, const char *source_id, Json *stored) {
    if (source_id) {
        _cleanup_free_ char *location = store_location(&c->spec->store);

        return JSON_OBJECT({"sourceID", json_string(source_id)},
                           {"location", json_string(location)},
                           {"offSite", json_boolean(store_is_off_site(&c->spec->store))});
    }

    if (!json_get(stored, "sourceID"))
        return NULL;
    return JSON_OBJECT({"sourceID", json_string(json_get_string(stored, "sourceID"))},
                       {"location", json_string(json_get_string(stored, "location"))},
                       {"offSite", json_boolean(json_get_bool(stored, "offSite"))});
}

/* status.backup. What is known of a store stays there while its archiver is away, and when backups are
 * switched off. */
static Json *store_status(const Context *c, const BackupFindings *findings) {
    Json *stored = json_get(c->seen->object, "status", "backup");
    Json *checked_store = findings->bootstrap.checked_store;

    if (!json_get(c->seen->object, "status", "topology", "cluster"))
        return checked_store ? JSON_OBJECT({"surveyed", json_ref(checked_store)}) : NULL;
    if (!c->spec->enabled)
        return json_get(stored, "sourceID") ? json_ref(stored) : NULL;

    Json *status = store_identity(c, findings->source_id, stored);
    if (!status)
        return NULL;

    const Archive *archive = c->backups ? &c->backups->archive : NULL;
    if (archive && archive_is_known(archive))
        return fields_merge(status, JSON_OBJECT({"lastBackup", json_string(archive->last_backup)},
                                                {"lastSuccessTime", json_string(archive->last_backup_time)},
                                                {"restorableFrom", json_string(archive->restorable_from)},
                                                {"hole", hole_status(archive->hole)},
 {"drill", drill_status(archive, c->incomplete_drill)}));

    bool same_store = streq(json_get_string(stored, "location"), json_get_string(status, "location")) &&
                      streq(json_get_string(stored, "sourceID"), json_get_string(status, "sourceID"));
    return same_store ? fields_merge(json_copy(stored), status) : status;
}

static Json *restore_status(const Context *c, const Bootstrap *bootstrap) {
    Json *stored = json_get(c->seen->object, "status", "restore");
    bool wanted = json_get(c->seen->object, "spec", "restore");

    if (bootstrap->restore)
        return json_ref(bootstrap->restore);
    if (!c->bootstrapped)
        return wanted ? json_ref(stored) : NULL;
    if (streq(json_get_string(stored, "phase"), FILL_SUCCEEDED))
        return json_ref(stored);
    if (!wanted)
        return NULL;
    return JSON_OBJECT({"phase", json_string(RESTORE_IGNORED)},
                       {"reason", json_string("HasData")},
                       {"message", json_string("The cluster has data, so spec.restore is ignored.")});
}

void backup_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                        const BackupFindings *findings, Plan *plan) {
    _cleanup_backup_spec_ BackupSpec backup = {};
    _cleanup_error_ Error error = {};
    Context c = {
        .seen = seen,
        .spec = &backup,
        .backups = cluster->backups,
        .bootstrapped = cluster->failover->record->epoch > 0,
        .stored = object_get_condition(seen->object, CONDITION_BACKED_UP),
        .incomplete_drill = findings->source_id
                                ? findings->incomplete_drill
                                : json_get(seen->object, "status", "backup", "drill", "incomplete"),
        .plan = plan,
    };

    int r = backup_spec_parse_strict(seen->object, &backup, &error);
    if (r < 0)
        trouble_set(&c.trouble, "InvalidSpec", "%s", error_message(&error, r));

    plan_backed_up(&c, spec);
    plan_status(plan, "backup", store_status(&c, findings));
    plan_status(plan, "restore", restore_status(&c, &findings->bootstrap));
    fill_plan_phase(seen, json_get(plan->status, "restore"), CLUSTER_RESTORING, plan);
    trouble_done(&c.trouble);
}
