/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/decide.h"

#include "api/kind.h"
#include "api/names.h"
#include "controllers/common/retained.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/backup/repair.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "protocol/backup.h"

/* How long the archiver may take to list a new backup, and a new Job to reach the cache. */
#define CATALOG_GRACE (10 * USEC_PER_MINUTE)
#define JOB_GRACE (10 * USEC_PER_SEC)

#define FAILURES_KEPT 3
#define REASON_STORED "Stored"

const Kind kind_backup = {
    .resource = &api_kinds[API_KIND_BACKUP].resource,
    .kept = STRV("/metadata/annotations"),
    .write_once = true,
};

/* The arguments of one decision. */
typedef struct Context {
    const Observation *seen;
    const BackupObservation *backup;
    Plan *plan;
    const char *name;
    const char *cluster_name;
} Context;

void backup_observation_done(BackupObservation *backup) {
    json_unref(backup->cluster);
    json_unref(backup->job);
    json_unref(backup->pods);
    *backup = (BackupObservation){};
}

static ConditionEvent announce_for(BackupPhase phase) {
    if (phase == BACKUP_FAILED)
        return CONDITION_EVENT_WARNING;
    return phase == BACKUP_PENDING ? CONDITION_EVENT_NONE : CONDITION_EVENT_NORMAL;
}

_printf_(4, 5) static void set_status(const Context *c, BackupPhase phase, const char *reason,
                                      const char *format, ...) {
    _cleanup_free_ char *now = timestamp_format(c->seen->now, false);
    Json *stored = json_get(c->seen->object, "status");
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *message = xvasprintf(format, arguments);
    va_end(arguments);

    STRV_FOREACH (key, STRV("startTime", "jobUID", "sourceID", "location"))
        if (json_get(stored, *key))
            plan_status(c->plan, *key, json_ref(json_get(stored, *key)));
    if (phase == BACKUP_RUNNING && !json_get(c->plan->status, "startTime"))
        plan_status(c->plan, "startTime", json_string(now));
    if (backup_phase_is_final(phase))
        plan_status(c->plan, "completionTime", json_string(now));

    plan_status(c->plan, "phase", json_string(backup_phase_to_string(phase)));
    plan_status(c->plan, "reason", json_string(reason));
    plan_status(c->plan, "message", json_string(message));
    plan_condition(
        c->plan, c->seen,
        (Condition){CONDITION_SUCCEEDED, phase == BACKUP_SUCCEEDED, reason, message, announce_for(phase)});
}

static const char *known_job_uid(Json *object) {
    return json_get_string(object, "status", "jobUID")
               ?: json_get_string(object, "metadata", "annotations", ANNOTATION_JOB);
}

/* NULL if the Job of this name is somebody else's. */
static Json *own_job(Json *object, const BackupObservation *backup) {
    const char *uid = known_job_uid(object);
    bool own = uid ? streq(uid, kube_object_uid(backup->job)) : child_is_owned(backup->job, object);

    return own ? backup->job : NULL;
}

/* Whether this backup went to the store and the folder that the cluster's archiver reports on now. */
static bool is_in_current_store(Json *object, const BackupObservation *backup) {
    STRV_FOREACH (key, STRV("sourceID", "location")) {
        Json *value = json_get(object, "status", *key);

        if (!value || !json_equal(value, json_get(backup->cluster, "status", "backup", *key)))
            return false;
    }
    return backup->backups;
}

static bool catalog_is_known(const BackupObservation *backup) {
    return backup->backups && archive_is_known(&backup->backups->archive);
}

static bool catalog_has(const BackupObservation *backup, const char *name) {
    return catalog_is_known(backup) &&
           strv_contains((const char *const *) backup->backups->archive.backups, name);
}

static bool policy_is_delete(Json *cluster) {
    _cleanup_backup_spec_ BackupSpec spec = {};

    return backup_spec_parse(cluster, &spec, NULL) >= 0 && spec.deletion_policy == DELETION_DELETE;
}

/* A cluster that is being deleted removes all its backups at once, by a Job of its own. */
static bool deletion_reaches_store(Json *object, const BackupObservation *backup) {
    return object_is_deleted(object) && is_in_current_store(object, backup) &&
           !object_is_deleted(backup->cluster) && policy_is_delete(backup->cluster);
}

bool backup_awaits_deletion(Json *object, const BackupObservation *backup) {
    return deletion_reaches_store(object, backup) && catalog_has(backup, kube_object_name(object));
}

static void decide_deletion(const Context *c) {
    const BackupObservation *backup = c->backup;
    Json *object = c->seen->object, *job = own_job(object, backup);
    bool cluster_unknown = !backup->cluster && !backup->cluster_missing;
    bool may_be_in_store = deletion_reaches_store(object, backup) && !catalog_is_known(backup) &&
                           backup_phase(object) != BACKUP_FAILED;

    plan_remove(c->plan, &kind_job, job, false);
    c->plan->finalized =
        !job && !cluster_unknown && !may_be_in_store && !backup_awaits_deletion(object, backup);
    plan_requeue(c->plan, USEC_PER_SEC);
}

/* A good backup that the catalog lacks has been pruned, unless it is so new that the archiver has yet to list
 * it. */
static usec_t success_obsolete_from(const BackupObservation *backup, const char *name, usec_t ended) {
    if (!catalog_is_known(backup) || catalog_has(backup, name))
        return USEC_INFINITY;
    if (timestamp_or_zero(backup->backups->archive.last_backup_time) > ended)
        return 0;
    return ended + CATALOG_GRACE;
}

static usec_t failure_obsolete_from(const BackupObservation *backup, usec_t ended) {
    const Backups *backups = backup->backups;
    _cleanup_backup_spec_ BackupSpec spec = {};
    unsigned newer = 0;

    ARRAY_FOREACH (entry, backups->list->entries, backups->list->count)
        if ((*entry)->phase == BACKUP_FAILED && (*entry)->source_id && (*entry)->ended > ended)
            newer++;
    if (newer >= FAILURES_KEPT)
        return 0;

    /* A failure stays until a good backup has followed it, since the next try is timed by it. */
    if (timestamp_or_zero(backups->archive.last_backup_time) <= ended)
        return USEC_INFINITY;
    if (backup_spec_parse(backup->cluster, &spec, NULL) < 0)
        return USEC_INFINITY;
    return ended + spec.retention_span;
}

usec_t backup_obsolete_from(Json *object, const BackupObservation *backup) {
    usec_t ended = timestamp_or_zero(json_get_string(object, "status", "completionTime"));

    if (own_job(object, backup) || !is_in_current_store(object, backup))
        return USEC_INFINITY;
    if (object_is_deleted(backup->cluster))
        return policy_is_delete(backup->cluster) ? 0 : USEC_INFINITY;
    if (backup_phase(object) == BACKUP_SUCCEEDED)
        return success_obsolete_from(backup, kube_object_name(object), ended);
    return failure_obsolete_from(backup, ended);
}

/* Follows the findings of drills, which may come and go long after the backup has ended. */
static void update_verified(const Context *c) {
    Json *object = c->seen->object;
    bool faulty = false;

    if (backup_phase(object) != BACKUP_SUCCEEDED || !is_in_current_store(object, c->backup) ||
        !catalog_has(c->backup, c->name))
        return;

    JSON_ARRAY_FOREACH (name, c->backup->backups->archive.faulty)
        faulty = faulty || streq(json_as_string(name), c->name);
    if (faulty == streq(json_get_string(object, "status", "reason"), BACKUP_REASON_DRILL))
        return;

    JSON_OBJECT_FOREACH (field, json_get(object, "status"))
        plan_status(c->plan, field.key, json_ref(field.value));
    plan_status(c->plan, "verified", json_boolean(!faulty));
    plan_status(c->plan, "reason", json_string(faulty ? BACKUP_REASON_DRILL : REASON_STORED));
    plan_status(c->plan, "message",
                json_string(faulty
                                ? "A drill has found a fault in this backup, which mysqlopctl backups names."
                                : "The backup has been verified and stored."));
}

static void decide_after_end(const Context *c) {
    Json *object = c->seen->object, *job = own_job(object, c->backup);

    /* The Job is deleted because its pod holds on to the scratch volume. A CronJob has to see it complete
     * first. */
    if (backup_phase(object) != BACKUP_SUCCEEDED || object_get_condition(job, "Complete") ||
        object_get_condition(job, "Failed"))
        plan_remove(c->plan, &kind_job, job, false);

    update_verified(c);
    backup_plan_repair(c->seen, c->backup->cluster, c->backup->backups, c->plan);

    usec_t obsolete_from = backup_obsolete_from(object, c->backup);
    if (obsolete_from == USEC_INFINITY || !time_has_come(obsolete_from, c->seen->now, c->plan))
        return;

    /* Without the note, this deletion would look like a user's. The daemon makes the note before the next
     * decision. */
    if (c->backup->obsolete)
        plan_remove(c->plan, &kind_backup, object, false);
    else
        plan_requeue(c->plan, USEC_PER_SEC);
}

static void note_store(const Context *c) {
    STRV_FOREACH (key, STRV("sourceID", "location"))
        plan_status(c->plan, *key, json_ref(json_get(c->backup->cluster, "status", "backup", *key)));
}

/* Sets status.damagedMembers. Returns a sentence about each damaged member, or NULL if there is none. */
static char *note_damage(const Context *c, Json *result) {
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

static void set_failed(const Context *c, const JobOutcome *outcome) {
    _cleanup_free_ char *damage = note_damage(c, outcome->result);

    set_status(c, BACKUP_FAILED, outcome->trouble.reason, "%s", outcome->trouble.message);
    if (damage)
        plan_event(c->plan, true, BACKUP_REASON_MEMBER_DAMAGED, damage);
}

static void set_succeeded(const Context *c, Json *result) {
    _cleanup_free_ char *damage = note_damage(c, result);

    set_status(c, BACKUP_SUCCEEDED, REASON_STORED, "The backup has been verified and stored.%s%s",
               damage ? " " : "", strempty(damage));
    if (damage)
        plan_event(c->plan, true, BACKUP_REASON_MEMBER_DAMAGED, damage);

    STRV_FOREACH (key, STRV("startTime", "completionTime", "time", "size", "dataSize", "gtids", "verified",
                            "pages", "serverVersion", "donor", "sourceID"))
        if (json_get(result, *key))
            plan_status(c->plan, *key, json_ref(json_get(result, *key)));
}

static void set_stalled(const Context *c, const Trouble *trouble) {
    set_status(c, job_stall_has_timed_out(c->seen, c->plan) ? BACKUP_FAILED : BACKUP_PENDING, trouble->reason,
               "%s", trouble->message);
    job_plan_stall(c->seen, trouble, c->plan);
}

static void decide_from_job(const Context *c, Json *job) {
    _cleanup_job_outcome_ JobOutcome outcome = job_examine(job, c->backup->pods, c->seen->now, c->plan);

    plan_status(c->plan, "jobUID", json_string(kube_object_uid(job)));
    note_store(c);

    if (outcome.state == JOB_SUCCEEDED)
        set_succeeded(c, outcome.result);
    else if (outcome.state == JOB_FAILED)
        set_failed(c, &outcome);
    else if (outcome.state == JOB_RUNNING || backup_phase(c->seen->object) == BACKUP_RUNNING)
        set_status(c, BACKUP_RUNNING, "Started", "The data is being copied, verified and stored.");
    else if (outcome.trouble.reason)
        set_stalled(c, &outcome.trouble);
    else if (outcome.queued)
        set_status(c, BACKUP_PENDING, "Queued", "Waiting for another backup to end.");
    else
        set_status(c, BACKUP_PENDING, "Starting", "The backup's pod is starting.");
}

/* The Job was deleted before its result was seen, so only the store can tell whether the backup was made. */
static void decide_without_job(const Context *c) {
    usec_t created = timestamp_or_zero(json_get_string(c->seen->object, "metadata", "creationTimestamp"));

    if (catalog_has(c->backup, c->name)) {
        note_store(c);
        set_succeeded(c, NULL);
    } else if (time_has_come(created + JOB_GRACE, c->seen->now, c->plan))
        set_status(c, BACKUP_FAILED, REASON_INTERRUPTED, "The backup's Job has been deleted.");
}

static void decide_start(const Context *c) {
    const BackupObservation *backup = c->backup;
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    _cleanup_backup_spec_ BackupSpec backup_spec = {};
    _cleanup_error_ Error error = {};

    int r = cluster_spec_parse(backup->cluster, &spec, &error);
    if (r < 0)
        return set_status(c, BACKUP_FAILED, "InvalidSpec", "%s", error_message(&error, r));

    r = backup_spec_parse(backup->cluster, &backup_spec, &error);
    if (r < 0)
        return set_status(c, BACKUP_FAILED, "InvalidSpec", "%s", error_message(&error, r));

    if (!backup_spec.enabled)
        return set_status(c, BACKUP_FAILED, "Disabled",
                          "Set spec.backup.enabled on " KIND_CLUSTER " %s first.", c->cluster_name);
    if (spec.stopped)
        return set_status(c, BACKUP_FAILED, "Stopped", KIND_CLUSTER " %s is stopped.", c->cluster_name);

    if (!catalog_is_known(backup) || !json_get(backup->cluster, "status", "backup", "sourceID")) {
        const char *stall = backup->backups ? backup->backups->archive.stall_message : NULL;

        plan_requeue(c->plan, 5 * USEC_PER_SEC);
        return set_status(c, BACKUP_PENDING, "AwaitingStore",
                          "Waiting for the archiver to read the store%s%s", stall ? ": " : ".",
                          strempty(stall));
    }
    if (catalog_has(backup, c->name))
        return set_status(c, BACKUP_FAILED, "NameTaken",
                          "The store has a backup named %s. Choose another name.", c->name);

    const BackupContext context =
        backup_context(backup->cluster, backup->pods, c->seen->operator_info, &spec, &backup_spec);
    plan_child(c->plan, (DesiredChild){&kind_job, snapshot_job(&context, c->name)});

    /* The runtime sets this if it could not create the Job. */
    const Trouble *refusal = &c->seen->trouble;
    if (!refusal->reason)
        return set_status(c, BACKUP_PENDING, "Starting", "The backup's pod is starting.");
    set_status(c, streq(refusal->reason, "NameTaken") ? BACKUP_FAILED : BACKUP_PENDING, refusal->reason, "%s",
               refusal->message);
}

void backup_decide(const Observation *seen, const BackupObservation *backup, Plan *plan) {
    Json *object = seen->object, *job = own_job(object, backup);
    const Context c = {
        .seen = seen,
        .backup = backup,
        .plan = plan,
        .name = kube_object_name(object),
        .cluster_name = strempty(json_get_string(object, "spec", "cluster")),
    };

    if (object_is_deleted(object))
        decide_deletion(&c);
    else if (backup_phase_is_final(backup_phase(object)))
        decide_after_end(&c);
    else if (backup->cluster_missing || object_is_deleted(backup->cluster))
        set_status(&c, BACKUP_FAILED, "ClusterNotFound", "There is no " KIND_CLUSTER " %s.", c.cluster_name);
    else if (!backup->cluster)
        plan_requeue(plan, USEC_PER_SEC);
    else if (job)
        decide_from_job(&c, job);
    else if (known_job_uid(object))
        decide_without_job(&c);
    else
        decide_start(&c);

    /* Only a MySQLBackup that the daemon has made is protected from deployment tools. One that a user has
     * applied is that user's to prune. */
    if (json_get(object, "metadata", "annotations", LABEL_CLUSTER))
        retained_plan_object(&kind_backup, object, plan);
}
