/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/drill.h"

#include <inttypes.h>

#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/compare.h"
#include "protocol/backup.h"

/* A Job that cannot start is given up after this long. */
#define STALL_TIMEOUT (10 * USEC_PER_MINUTE)

/* How long the archiver may take to read a verdict. */
#define VERDICT_GRACE (10 * USEC_PER_MINUTE)

#define PAUSE_INCOMPLETE (30 * USEC_PER_SEC)
#define PAUSE_FAILED (5 * USEC_PER_MINUTE)
#define PAUSE_MAX (12 * USEC_PER_HOUR)

/* A single incomplete drill is no more than a node that was drained. */
#define INCOMPLETE_TOLERATED 1

typedef struct Drills {
    const Observation *seen;
    const Archive *archive;
    const BackupContext *context;
    Plan *plan;
    char *due; /* the name of the Job that the daemon owes, or NULL */
    Json *stored, *incomplete;
} Drills;

static usec_t time_of(Json *report) {
    return timestamp_or_zero(json_get_string(report, "time"));
}

/* The first pause, times four for each repetition. */
static usec_t pause_after(usec_t first, int64_t repetitions) {
    return MIN(first << (2 * MIN(MAX(repetitions, 0), 8)), PAUSE_MAX);
}

usec_t drill_next_backup_time(const Archive *archive) {
    int64_t failures = json_get_int(archive->drills, "failures");

    if (failures < 2)
        return 0;
    return time_of(json_get(archive->drills, "failure")) + pause_after(PAUSE_FAILED, failures - 2);
}

/* With a schedule, the daemon still starts the first drill, and those that tell whether a trouble is over. */
static char *due_job_name(const Drills *d) {
    const Archive *archive = d->archive;
    bool wanted = archive->undrilled && (!d->context->backup->drill.schedule || !archive->drills ||
                                         json_get(archive->drills, "failure"));

    if (!archive_is_known(archive) || (!wanted && !d->incomplete))
        return NULL;

    _cleanup_json_ Json *parts = JSON_OBJECT({"source", json_string(d->context->source_id)},
                                             {"backup", json_string(archive->last_backup)},
                                             {"time", json_string(archive->last_backup_time)},
                                             {"after", json_ref(json_get(d->incomplete, "jobUID"))});
    return xasprintf("%s-drill-%08" PRIx32, d->context->name, (uint32_t) compare_digest(parts));
}

static bool job_is_for_operation(Json *job) {
    return json_find(json_get(job, "metadata", "ownerReferences"), "kind", KIND_OPERATION);
}

static void plan_job(const Drills *d, const char *name) {
    plan_child(d->plan, (DesiredChild){&kind_job, drill_job(d->context, name, NULL, false)});
}

/* Returns whether the stored status has the note, so that the Job is no longer needed. */
static bool note_incomplete(Drills *d, Json *job, const Trouble *trouble) {
    _cleanup_free_ char *now = timestamp_format(d->seen->now, false);

    if (streq(json_get_string(d->stored, "jobUID"), kube_object_uid(job)))
        return true;

    int64_t count = json_get_int(d->incomplete, "count") + 1;
    json_unref(d->incomplete);
    d->incomplete = JSON_OBJECT({"time", json_string(now)},
                                {"count", json_int(count)},
                                {"message", json_string(trouble->message)},
                                {"jobUID", json_string(kube_object_uid(job))});
    return false;
}

static bool job_is_done_with(Drills *d, Json *job) {
    _cleanup_job_outcome_ JobOutcome outcome =
        job_examine(job, observation_list(d->seen, &kind_pod), d->seen->now, d->plan);

    if (outcome.state == JOB_WAITING)
        return outcome.trouble.reason &&
               time_has_come(outcome.since + STALL_TIMEOUT, d->seen->now, d->plan) &&
               note_incomplete(d, job, &outcome.trouble);
    if (outcome.state == JOB_RUNNING)
        return false;
    if (outcome.state == JOB_FAILED && !streq(outcome.trouble.reason, BACKUP_REASON_DRILL))
        return note_incomplete(d, job, &outcome.trouble);

    /* A CronJob has to see its Job end. And until the archiver has read the verdict, the Job would be started
     * again. */
    if (!object_get_condition(job, "Complete") && !object_get_condition(job, "Failed"))
        return false;
    return (archive_is_known(d->archive) && !streq(d->due, kube_object_name(job))) ||
           time_has_come(outcome.since + VERDICT_GRACE, d->seen->now, d->plan);
}

/* Returns whether there is any Job. */
static bool plan_existing_jobs(Drills *d) {
    bool any = false;

    JSON_ARRAY_FOREACH (job, observation_list(d->seen, &kind_job)) {
        if (!object_has_task(job, TASK_DRILL) || object_is_deleted(job))
            continue;

        any = true;
        if (job_is_for_operation(job))
            continue;
        if (job_is_done_with(d, job))
            plan_remove(d->plan, &kind_job, job, false);
        else if (child_is_owned(job, d->seen->object))
            plan_job(d, kube_object_name(job));
    }
    return any;
}

/* The backup's own Job goes first, so that a small site needs room for only one scratch volume. */
static bool may_start(const Drills *d) {
    const Archive *archive = d->archive;
    usec_t pause = pause_after(PAUSE_INCOMPLETE, json_get_int(d->incomplete, "count") - 1);

    if (archive->needs_backup || archive->starting || archive->stall_reason ||
        observation_get(d->seen, &kind_job, strempty(archive->last_backup)))
        return false;
    return !d->incomplete || time_has_come(time_of(d->incomplete) + pause, d->seen->now, d->plan);
}

/* The backups are in order again by then, so no condition tells of it. */
static void announce_divergence(const Drills *d) {
    Json *success = json_get(d->archive->drills, "success");
    Json *told = json_get(d->seen->object, "status", "backup", "drill", "lastSuccessTime");

    if (json_get(success, "divergedMember") && !json_equal(json_get(success, "time"), told))
        plan_event(d->plan, true, "MemberDiverged", strempty(json_get_string(success, "message")));
}

Json *drill_plan(const Observation *seen, const Backups *backups, const BackupContext *context, Plan *plan) {
    static const Archive unknown = {};
    const DrillSpec *spec = &context->backup->drill;
    Drills d = {seen, backups ? &backups->archive : &unknown, context, plan};

    if (!spec->enabled)
        return NULL;
    if (spec->schedule)
        plan_child(plan, (DesiredChild){&kind_cron_job, drill_cron_job(context)});

    d.stored = json_get(seen->object, "status", "backup", "drill", "incomplete");
    usec_t verdict =
        MAX(time_of(json_get(d.archive->drills, "success")), time_of(json_get(d.archive->drills, "failure")));
    d.incomplete = verdict > time_of(d.stored) ? NULL : json_ref(d.stored);
    announce_divergence(&d);
    if (context->cluster->stopped)
        return d.incomplete;

    d.due = due_job_name(&d);
    if (!plan_existing_jobs(&d) && d.due && may_start(&d))
        plan_job(&d, d.due);

    free(d.due);
    return d.incomplete;
}

Json *drill_status(const Archive *archive, Json *incomplete) {
    Json *success = json_get(archive->drills, "success"), *failure = json_get(archive->drills, "failure");

    if (!success && !failure && !incomplete)
        return NULL;

    return JSON_OBJECT(
        {"lastSuccessTime", json_string(json_get_string(success, "time"))},
        {"restoreMilliseconds", success ? json_int(json_get_int(success, "milliseconds")) : NULL},
        {"message", json_string(json_get_string(success, "message"))},
        {"failure", failure ? JSON_OBJECT({"time", json_string(json_get_string(failure, "time"))},
                                          {"message", json_string(json_get_string(failure, "message"))}) : NULL},
        {"incomplete", json_ref(incomplete)});
}

/* Without drills, nothing would ever clear a failure, so a fresh backup does. */
void drill_check_failure(const Archive *archive, const DrillSpec *spec, Trouble *trouble) {
    const char *message = json_get_string(archive->drills, "failure", "message");

    if (message && (spec->enabled || archive->needs_backup))
        trouble_set(trouble, BACKUP_REASON_DRILL, "A drill has found that %s. %s", message,
                    archive->needs_backup ? "A fresh backup follows."
                                          : "There is a fresh backup, whose drill follows.");
}

void drill_check_incomplete(Json *incomplete, Trouble *trouble) {
    if (json_get_int(incomplete, "count") > INCOMPLETE_TOLERATED)
        trouble_set(trouble, "DrillIncomplete",
                    "Drills do not get to their end, and another will be tried: %s",
                    strempty(json_get_string(incomplete, "message")));
}
