/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/decide.h"

#include "api/names.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/backup/repair.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "protocol/backup.h"

#define CONDITION_STALLED "Stalled"

/* A Job that cannot start keeps the schedule from starting another, with a spec that may have been mended. */
#define STALL_MAX (30 * USEC_PER_MINUTE)

/* For the archiver to list a new backup, and for a Job to reach the cache. */
#define PATIENCE_CATALOG (10 * USEC_PER_MINUTE)
#define PATIENCE_JOB (10 * USEC_PER_SEC)

#define FAILURES_KEPT 3

const Kind kind_backup = {
    .resource = &(const KubeResource){API_GROUP_VERSION, KIND_BACKUP, PLURAL_BACKUP},
    .kept = STRV("/metadata/annotations"),
    .write_once = true,
};

typedef struct Case {
    const Observation *seen;
    const BackupObservation *prospect;
    Plan *plan;
    const char *name;
    const char *cluster;
    Json *status; /* as stored */
} Case;

_printf_(4, 5) static void report(const Case *c, BackupPhase phase, const char *reason, const char *format,
                                  ...) {
    _cleanup_free_ char *now = timestamp_format(c->seen->now, false);
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *message = xvasprintf(format, arguments);
    va_end(arguments);

    STRV_FOREACH (key, STRV("startTime", "jobUID", "sourceID", "location"))
        if (json_get(c->status, *key))
            plan_status(c->plan, *key, json_ref(json_get(c->status, *key)));
    if (phase == BACKUP_RUNNING && !json_get(c->plan->status, "startTime"))
        plan_status(c->plan, "startTime", json_string(now));
    if (backup_phase_is_final(phase))
        plan_status(c->plan, "completionTime", json_string(now));

    plan_status(c->plan, "phase", json_string(backup_phase_to_string(phase)));
    plan_status(c->plan, "reason", json_string(reason));
    plan_status(c->plan, "message", json_string(message));
    plan_condition(c->plan, c->seen,
                   (Condition){CONDITION_SUCCEEDED, phase == BACKUP_SUCCEEDED, reason, message,
                               phase == BACKUP_FAILED    ? ANNOUNCE_WARNING
                               : phase == BACKUP_PENDING ? ANNOUNCE_NOTHING
                                                         : ANNOUNCE_NORMAL});
}

static const char *known_job_uid(Json *object) {
    return json_get_string(object, "status", "jobUID")
               ?: json_get_string(object, "metadata", "annotations", ANNOTATION_JOB);
}

/* Somebody else's Job may have the same name. */
static Json *own_job(Json *object, const BackupObservation *prospect) {
    const char *uid = known_job_uid(object);
    bool own = uid ? streq(uid, kube_object_uid(prospect->job)) : child_is_owned(prospect->job, object);

    return own ? prospect->job : NULL;
}

/* Whether the cluster's archiver speaks of the store that this backup went to. */
static bool is_of_current_store(Json *object, const BackupObservation *prospect) {
    STRV_FOREACH (key, STRV("sourceID", "location"))
        if (!json_get(object, "status", *key) ||
            !json_equal(json_get(object, "status", *key),
                        json_get(prospect->cluster, "status", "backup", *key)))
            return false;
    return prospect->backups;
}

static bool catalog_is_known(const BackupObservation *prospect) {
    return prospect->backups && archive_is_known(&prospect->backups->archive);
}

static bool catalog_has(const BackupObservation *prospect, const char *name) {
    return catalog_is_known(prospect) &&
           strv_contains((const char *const *) prospect->backups->archive.backups, name);
}

static bool policy_is_delete(Json *cluster) {
    _cleanup_backup_spec_ BackupSpec spec = {};

    return backup_spec_parse(cluster, &spec, NULL) >= 0 && spec.deletion_policy == DELETION_DELETE;
}

/* Where the cluster is being deleted, that takes all its backups along. */
static bool deletion_reaches_store(Json *object, const BackupObservation *prospect) {
    return object_is_deleted(object) && is_of_current_store(object, prospect) &&
           !object_is_deleted(prospect->cluster) && policy_is_delete(prospect->cluster);
}

bool backup_object_awaits_deletion(Json *object, const BackupObservation *prospect) {
    return deletion_reaches_store(object, prospect) && catalog_has(prospect, kube_object_name(object));
}

static void decide_deletion(const Case *c) {
    Json *object = c->seen->object, *job = own_job(object, c->prospect);
    bool in_doubt = !c->prospect->cluster && !c->prospect->cluster_missing;

    if (deletion_reaches_store(object, c->prospect) && !catalog_is_known(c->prospect))
        in_doubt = backup_phase(object) != BACKUP_FAILED;

    plan_remove(c->plan, &kind_job, job, false);
    c->plan->finalized = !job && !in_doubt && !backup_object_awaits_deletion(object, c->prospect);
    plan_requeue(c->plan, USEC_PER_SEC);
}

static bool is_pruned(const Case *c) {
    const Archive *archive = &c->prospect->backups->archive;
    usec_t ended = timestamp_or_zero(json_get_string(c->status, "completionTime"));

    if (!catalog_is_known(c->prospect) || catalog_has(c->prospect, c->name))
        return false;
    return timestamp_or_zero(archive->last_backup_time) > ended ||
           time_has_come(ended + PATIENCE_CATALOG, c->seen->now, c->plan);
}

static bool is_old_failure(const Case *c) {
    const Backups *backups = c->prospect->backups;
    usec_t ended = timestamp_or_zero(json_get_string(c->status, "completionTime"));
    _cleanup_backup_spec_ BackupSpec spec = {};
    unsigned newer = 0;

    ARRAY_FOREACH (entry, backups->entries, backups->n_entries)
        newer += (*entry)->phase == BACKUP_FAILED && (*entry)->source_id && (*entry)->ended > ended;
    if (newer >= FAILURES_KEPT)
        return true;

    /* The latest failure stays, since the next try is timed by it. */
    return timestamp_or_zero(backups->archive.last_backup_time) > ended &&
           backup_spec_parse(c->prospect->cluster, &spec, NULL) >= 0 &&
           c->seen->now > ended + spec.retention_span;
}

/* The Job goes, because its pod holds on to the scratch volume. A CronJob wants to see it complete first. */
static void decide_afterwards(const Case *c) {
    Json *object = c->seen->object, *job = own_job(object, c->prospect);
    bool succeeded = backup_phase(object) == BACKUP_SUCCEEDED;

    if (!succeeded || object_get_condition(job, "Complete") || object_get_condition(job, "Failed"))
        plan_remove(c->plan, &kind_job, job, false);
    backup_plan_repair(c->seen, c->prospect->cluster, c->prospect->backups, c->plan);
    if (job || !is_of_current_store(object, c->prospect))
        return;

    if (object_is_deleted(c->prospect->cluster) ? policy_is_delete(c->prospect->cluster)
        : succeeded                             ? is_pruned(c)
                                                : is_old_failure(c))
        plan_remove(c->plan, &kind_backup, object, false);
}

static void note_store(const Case *c) {
    STRV_FOREACH (key, STRV("sourceID", "location"))
        plan_status(c->plan, *key, json_ref(json_get(c->prospect->cluster, "status", "backup", *key)));
}

/* Returns a sentence about each damaged member, or NULL. */
static char *note_damage(const Case *c, Json *result) {
    _cleanup_strv_ char **sentences = NULL;
    _cleanup_json_ Json *members = json_new_array();

    JSON_ARRAY_FOREACH (finding, json_get(result, "damagedMembers")) {
        const char *name = json_get_string(finding, "name"), *message = json_get_string(finding, "message");
        if (!name)
            continue;

        json_append(members, JSON_OBJECT({"name", json_string(name)},
                                         {"volume", json_string(json_get_string(finding, "volume"))},
                                         {"message", json_string(message)}));
        strv_take(&sentences, message ? xasprintf("%s was found damaged (%s).", name, message)
                                      : xasprintf("%s was found damaged.", name));
    }
    if (!sentences)
        return NULL;

    plan_status(c->plan, "damagedMembers", TAKE_PTR(members));
    return strv_join(sentences, " ");
}

static void report_failure(const Case *c, const JobOutcome *outcome) {
    _cleanup_free_ char *damage = note_damage(c, outcome->result);

    report(c, BACKUP_FAILED, outcome->trouble.reason, "%s", outcome->trouble.message);
    if (damage)
        plan_event(c->plan, true, BACKUP_REASON_MEMBER_DAMAGED, damage);
}

static void report_success(const Case *c, Json *result) {
    _cleanup_free_ char *damage = note_damage(c, result);

    report(c, BACKUP_SUCCEEDED, "Stored", "The backup has been verified and stored.%s%s", damage ? " " : "",
           strempty(damage));
    if (damage)
        plan_event(c->plan, true, BACKUP_REASON_MEMBER_DAMAGED, damage);

    STRV_FOREACH (key, STRV("startTime", "completionTime", "time", "size", "dataSize", "gtids", "verified",
                            "pages", "serverVersion", "donor", "sourceID"))
        if (json_get(result, *key))
            plan_status(c->plan, *key, json_ref(json_get(result, *key)));
}

static void report_stall(const Case *c, const Trouble *trouble) {
    Json *stalled = object_get_condition(c->seen->object, CONDITION_STALLED);
    usec_t since = timestamp_or_zero(json_get_string(stalled, "lastTransitionTime"));
    bool hopeless = stalled && time_has_come(since + STALL_MAX, c->seen->now, c->plan);

    report(c, hopeless ? BACKUP_FAILED : BACKUP_PENDING, trouble->reason, "%s", trouble->message);
    plan_condition(c->plan, c->seen,
                   (Condition){CONDITION_STALLED, true, trouble->reason, trouble->message, ANNOUNCE_WARNING});
}

static void decide_progress(const Case *c, Json *job) {
    _cleanup_job_outcome_ JobOutcome outcome = job_examine(job, c->prospect->pods, c->seen->now, c->plan);

    plan_status(c->plan, "jobUID", json_string(kube_object_uid(job)));
    note_store(c);

    if (outcome.state == JOB_SUCCEEDED)
        report_success(c, outcome.result);
    else if (outcome.state == JOB_FAILED)
        report_failure(c, &outcome);
    else if (outcome.state == JOB_RUNNING || backup_phase(c->seen->object) == BACKUP_RUNNING)
        report(c, BACKUP_RUNNING, "Started", "The data is being copied, verified and stored.");
    else if (outcome.trouble.reason)
        report_stall(c, &outcome.trouble);
    else if (outcome.queued)
        report(c, BACKUP_PENDING, "Queued", "Waiting for another backup to end.");
    else
        report(c, BACKUP_PENDING, "Starting", "Its pod is starting.");
}

/* The store has the last word on a backup whose Job went unseen. */
static void decide_without_job(const Case *c) {
    usec_t created = timestamp_or_zero(json_get_string(c->seen->object, "metadata", "creationTimestamp"));

    if (catalog_has(c->prospect, c->name)) {
        note_store(c);
        report_success(c, NULL);
    } else if (time_has_come(created + PATIENCE_JOB, c->seen->now, c->plan))
        report(c, BACKUP_FAILED, REASON_INTERRUPTED, "Its Job has been deleted.");
}

static void decide_start(const Case *c) {
    Json *cluster = c->prospect->cluster;
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    _cleanup_backup_spec_ BackupSpec backup = {};
    _cleanup_error_ Error error = {};

    int r = cluster_spec_parse(cluster, &spec, &error);
    if (r >= 0)
        r = backup_spec_parse(cluster, &backup, &error);
    if (r < 0)
        return report(c, BACKUP_FAILED, "InvalidSpec", "%s", error_message(&error, r));
    if (!backup.enabled)
        return report(c, BACKUP_FAILED, "Disabled", "Set spec.backup.enabled on " KIND_CLUSTER " %s first.",
                      c->cluster);
    if (spec.stopped)
        return report(c, BACKUP_FAILED, "Stopped", KIND_CLUSTER " %s is stopped.", c->cluster);

    if (!catalog_is_known(c->prospect) || !json_get(cluster, "status", "backup", "sourceID")) {
        const char *stall = c->prospect->backups ? c->prospect->backups->archive.stall_message : NULL;

        plan_requeue(c->plan, 5 * USEC_PER_SEC);
        return report(c, BACKUP_PENDING, "AwaitingStore", "Waiting for the archiver to read the store%s%s",
                      stall ? ": " : ".", strempty(stall));
    }
    if (catalog_has(c->prospect, c->name))
        return report(c, BACKUP_FAILED, "NameTaken", "The store has a backup named %s. Choose another name.",
                      c->name);

    const BackupContext context = backup_context(cluster, c->prospect->pods, c->seen->site, &spec, &backup);
    const Trouble *refusal = &c->seen->trouble;

    plan_child(c->plan, (Wanted){&kind_job, snapshot_job(&context, c->name)});
    report(c, streq(refusal->reason, "NameTaken") ? BACKUP_FAILED : BACKUP_PENDING,
           refusal->reason ?: "Starting", "%s", refusal->message ?: "Its pod is starting.");
}

void backup_object_decide(const Observation *seen, Plan *plan) {
    const BackupObservation *prospect = seen->state;
    Json *object = seen->object, *job = own_job(object, prospect);
    const Case c = {
        .seen = seen,
        .prospect = prospect,
        .plan = plan,
        .name = kube_object_name(object),
        .cluster = strempty(json_get_string(object, "spec", "cluster")),
        .status = json_get(object, "status"),
    };

    if (object_is_deleted(object))
        decide_deletion(&c);
    else if (backup_phase_is_final(backup_phase(object)))
        decide_afterwards(&c);
    else if (prospect->cluster_missing || object_is_deleted(prospect->cluster))
        report(&c, BACKUP_FAILED, "ClusterNotFound", "There is no " KIND_CLUSTER " %s.", c.cluster);
    else if (!prospect->cluster)
        plan_requeue(plan, USEC_PER_SEC);
    else if (job)
        decide_progress(&c, job);
    else if (known_job_uid(object))
        decide_without_job(&c);
    else
        decide_start(&c);
}
