/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/seed.h"

#include "controllers/common/stateful.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/bootstrap/restore-retry.h"
#include "controllers/mysql/bootstrap/volumes.h"
#include "controllers/mysql/cluster/timing.h"
#include "controllers/mysql/resources/source-secrets.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "protocol/backup.h"

#define REASON_SEEDING "Seeding"

#define PAUSE_FIRST (2 * USEC_PER_SEC)
#define PAUSE_DOUBLINGS_MAX 5
#define PAUSE_MAX USEC_PER_MINUTE

/* A failure that may pass by itself is shown as Failed only when there have been so many in a row. */
#define FAILURES_TOLERATED 2

/* A Job that has run for this long is taken to have got past what stopped the one before it. */
#define RETRY_PROVEN_AFTER USEC_PER_MINUTE

typedef struct Seed {
    const Observation *seen;
    const ClusterObservation *cluster;
    const BackupContext *context;
    SourceSpec spec;
    const char *attempt;
    Json *stored; /* status.seed, if it is about this attempt */

    Plan *plan;
    Trouble *trouble;
    FillProgress progress;
} Seed;

static Json *stored_status(Json *object) {
    return json_get(object, "status", "seed");
}

/* It ends in the cluster's UID, by which an earlier attempt of this very cluster is recognised. */
static char *attempt_new(Json *object, const SourceSpec *spec) {
    _cleanup_json_ Json *parts =
        JSON_ARRAY(json_string(kube_object_uid(object)), json_string(spec->host), json_int(spec->port));
    _cleanup_json_ Json *digest = digest_to_json(compare_digest(parts));

    return xasprintf("%s-%s", json_as_string(digest), strempty(kube_object_uid(object)));
}

/* No member is started on the claim before the status says Succeeded. */
bool seed_is_unfinished(const Observation *seen) {
    const char *attempt = fill_claim_attempt(member_claim(seen, 0), ANNOTATION_SEED);
    Json *stored = stored_status(seen->object);

    return attempt && text_has_suffix(attempt, strempty(kube_object_uid(seen->object))) &&
           streq(attempt, json_get_string(stored, "attempt")) && !fill_has_phase(stored, FILL_SUCCEEDED) &&
           !observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
}

bool seed_delays_bootstrap(Json *object, Json *claim, const Report *report) {
    SourceSpec spec;

    if (!cluster_has_source(object))
        return json_get(claim, "metadata", "annotations", ANNOTATION_SEED);
    if (source_spec_parse(object, &spec, NULL) < 0)
        return true;

    _cleanup_free_ char *attempt = attempt_new(object, &spec);
    return !fill_is_done(stored_status(object), attempt, claim, ANNOTATION_SEED) ||
           !fill_is_intact(stored_status(object), report);
}

static void set_status(Seed *seed, const char *phase, const char *reason, const char *message) {
    seed->progress.status =
        JSON_OBJECT({"phase", json_string(phase)},
                                        {"reason", json_string(reason)},
                                        {"message", json_string(message)},
                                        {"attempt", json_string(seed->attempt)});
}

static void set_held_up(Seed *seed, bool failed, const char *reason, const char *message) {
    set_status(seed, failed ? FILL_FAILED : FILL_RUNNING, reason, message);
    trouble_set(seed->trouble, reason, "The seed is held up, and goes on by itself once it can: %s", message);
}

static void set_succeeded(Seed *seed, Json *result) {
    const char *message = json_get_string(result, "message") ?: "The data has been copied.";
    size_t notes = json_length(json_get(result, "notes"));

    set_status(seed, FILL_SUCCEEDED, "Seeded", message);
    STRV_FOREACH (key, STRV("method", "gtids", "serverVersion", "dataSize"))
        json_set(seed->progress.status, *key, json_ref(json_get(result, *key)));
    plan_event(seed->plan, false, "Seeded", message);
    if (notes == 0)
        return;

    _cleanup_free_ char *advice =
        xasprintf("The seed has left %zu note(s). Read them before a cutover: mysqlopctl status %s -n %s",
                  notes, seed->context->name, seed->context->namespace);
    json_set(seed->progress.status, "notes", json_ref(json_get(result, "notes")));
    plan_event(seed->plan, true, "SeedNotes", advice);
}

/* For a spec that names no source to go on with. The status keeps its attempt, so that the seed continues if
 * the spec is put right. Volumes that may hold a cluster are started all the same. */
static void suspend(Seed *seed, const char *reason, const char *message) {
    Json *stored = stored_status(seed->seen->object);
    int first = seed_is_unfinished(seed->seen) ? 1 : 0;

    seed->attempt = json_get_string(stored, "attempt");
    if (fill_has_phase(stored, FILL_SUCCEEDED))
        seed->progress.status = json_ref(stored);
    else
        set_status(seed, FILL_FAILED, reason, message);
    trouble_set(seed->trouble, reason, "%s", message);

    seed->progress.holds_members = volumes_examine(seed->seen, seed->cluster, first) == VOLUMES_NONE &&
                                   !volumes_have_unlabelled(seed->seen, seed->context->cluster, seed->plan);
}

/* The API server may have refused a child, as it does for a quota. The child is still asked for. */
static void set_waiting(Seed *seed, const char *message) {
    const Trouble *refusal = &seed->seen->trouble;

    if (refusal->reason)
        set_held_up(seed, true, refusal->reason, refusal->message);
    else
        set_status(seed, FILL_RUNNING, REASON_SEEDING, message);
}

static unsigned stored_failures(const Seed *seed) {
    return (unsigned) MAX(json_get_int(seed->stored, "failures"), 0);
}

static void set_failures(Seed *seed, unsigned failures) {
    json_set(seed->progress.status, "failures", failures > 0 ? json_int(failures) : NULL);
}

static void plan_after_failure(Seed *seed, FillJob *job) {
    const JobOutcome *outcome = &job->outcome;
    usec_t pause = MIN(PAUSE_FIRST << MIN(job->failures, (unsigned) PAUSE_DOUBLINGS_MAX), PAUSE_MAX);
    bool due = time_has_come(outcome->since + pause, seed->seen->now, seed->plan);

    fill_job_plan(job, seed->seen, due, seed->plan);
    set_held_up(seed, outcome->refused || job->failures >= FAILURES_TOLERATED, outcome->trouble.reason,
                outcome->trouble.message);
    set_failures(seed, job->failures + 1);
}

/* What the Job's present pod has said about its progress, or NULL. */
static const SeedProgress *job_progress(const Seed *seed, const FillJob *job) {
    const SeedProgress *progress = seed->cluster->seed;

    if (job->outcome.state != JOB_RUNNING || !progress)
        return NULL;

    Json *pod = job_pod(job->live, observation_list(seed->seen, &kind_pod));
    return streq(progress->pod_uid, kube_object_uid(pod)) ? progress : NULL;
}

/* The last Job's failure stays on show until the present one has done better, so that the status does not
 * flicker with each try. Returns whether it does stay. */
static bool keep_earlier_failure(Seed *seed, const FillJob *job) {
    const SeedProgress *progress = job_progress(seed, job);
    const char *reason = json_get_string(seed->stored, "reason");
    bool interrupted = streq(reason, REASON_INTERRUPTED);

    if (!interrupted && !streq(reason, backup_reason(reason)))
        return false;
    if (progress && (progress->method || progress->percent > 0))
        return false;
    if (job->outcome.state == JOB_RUNNING &&
        time_has_come(job->outcome.since + RETRY_PROVEN_AFTER, seed->seen->now, seed->plan))
        return false;

    set_held_up(seed, fill_has_phase(seed->stored, FILL_FAILED),
                interrupted ? REASON_INTERRUPTED : backup_reason(reason),
                strempty(json_get_string(seed->stored, "message")));
    return true;
}

static void set_copying(Seed *seed, const FillJob *job) {
    const SeedProgress *progress = job_progress(seed, job);
    _cleanup_free_ char *address = source_spec_address(&seed->spec);
    _cleanup_free_ char *message =
        xasprintf("The data is being copied from %s. See mysqlopctl logs %s -n %s.", address,
                  seed->context->name, seed->context->namespace);

    set_waiting(seed, message);
    if (!progress)
        return;

    json_set(seed->progress.status, "method", json_string(progress->method));
    json_set(seed->progress.status, "stage", json_string(progress->stage));
    json_set(seed->progress.status, "percent", progress->percent >= 0 ? json_int(progress->percent) : NULL);
}

/* For a Job that has not ended, or does not exist yet. */
static void set_status_from_job(Seed *seed, const FillJob *job) {
    if (job->outcome.trouble.reason) {
        _cleanup_restore_setback_ RestoreSetback setback =
            restore_setback_judge(&job->outcome, NULL, 0, "", seed->seen->now, seed->plan);

        set_held_up(seed, setback.failed, setback.trouble.reason, setback.trouble.message);
    } else if (seed->seen->trouble.reason || !keep_earlier_failure(seed, job))
        set_copying(seed, job);
    set_failures(seed, job->failures);
}

static void plan_job(Seed *seed, Json *claim, const Trouble *secrets) {
    const Observation *seen = seed->seen;
    _cleanup_free_ char *name = xasprintf("%s-seed-%.8s", seed->context->name, seed->attempt);
    _cleanup_fill_job_ FillJob job = fill_job_observe(
        seen, seed->context, seed_job(seed->context, name, &seed->spec),
        source_secrets_versions(seen, &seed->spec, seed->plan), stored_failures(seed), seed->plan);
    JobState state = job.outcome.state;

    /* A Job that has started has read the Secrets already. */
    if (secrets->reason && state != JOB_RUNNING && !(state == JOB_SUCCEEDED && job.outcome.result)) {
        plan_remove(seed->plan, &kind_job, job.live, false);
        return set_held_up(seed, true, secrets->reason, secrets->message);
    }
    if (fill_job_start_over(&job, seed->context, claim, seed->plan))
        return set_waiting(seed, "The seed is tried again after a change of the spec or of a Secret.");
    if (state == JOB_FAILED)
        return plan_after_failure(seed, &job);

    fill_job_plan(&job, seen, false, seed->plan);
    if (state == JOB_SUCCEEDED && job.outcome.result)
        set_succeeded(seed, job.outcome.result);
    else
        set_status_from_job(seed, &job);
}

/* The claim is NULL, or was made for this attempt. The Job is started only once the cache shows that claim,
 * so that it never writes to a volume that somebody else has made under the same name. */
static void plan_claim_and_job(Seed *seed, Json *claim, bool may_begin) {
    _cleanup_trouble_ Trouble secrets = {};

    if (seed->context->cluster->stopped)
        return set_status(seed, FILL_RUNNING, "Stopped", "The seed goes on when the cluster is started.");

    source_secrets_check(seed->seen, seed->plan, &secrets);
    if (claim)
        return plan_job(seed, claim, &secrets);
    if (secrets.reason)
        return set_held_up(seed, true, secrets.reason, secrets.message);
    if (!may_begin && seed->trouble->reason)
        return set_status(seed, FILL_FAILED, seed->trouble->reason, seed->trouble->message);
    if (!may_begin)
        return set_status(seed, FILL_RUNNING, "CheckingStore",
                          "The store is being checked for the backups of an earlier cluster.");

    plan_child(seed->plan,
               (DesiredChild){&kind_claim, first_claim(seed->context, ANNOTATION_SEED, seed->attempt),
                              .outlives = true});
    set_waiting(seed, FILL_MESSAGE_CLAIM);
}

/* Whether the first claim holds only an unfinished seed from another address. A status can be older than the
 * volume, as after a restore of etcd, and the Job then refuses the data that it finds there. */
static bool claim_is_leftover(const Seed *seed) {
    const char *reason = json_get_string(stored_status(seed->seen->object), "reason");

    return seed_is_unfinished(seed->seen) && !seed->stored && !streq(reason, BACKUP_REASON_INVALID);
}

static void plan_volumes(Seed *seed, bool may_begin) {
    const Observation *seen = seed->seen;
    Json *claim = member_claim(seen, 0);
    bool leftover = claim_is_leftover(seed);

    if (volumes_have_unlabelled(seen, seed->context->cluster, seed->plan))
        return set_status(seed, FILL_RUNNING, "CheckingVolumes",
                          FILL_MESSAGE_UNKNOWN " Claims that were made by hand are never erased for a seed.");

    FillVolumes volumes =
        fill_clear_volumes(seen, seed->cluster, seed->attempt, ANNOTATION_SEED, leftover, seed->plan);
    if (volumes == FILL_VOLUMES_UNKNOWN)
        return set_status(seed, FILL_RUNNING, "CheckingVolumes", FILL_MESSAGE_UNKNOWN);

    seed->progress.holds_members = true;
    if (volumes == FILL_VOLUMES_CLEAR)
        return plan_claim_and_job(seed, claim, may_begin);

    /* The stored status is the only proof of what a leftover claim holds, so it stays until the claim is
     * deleted. */
    if (leftover)
        seed->progress.status = json_ref(stored_status(seen->object));
    else
        set_status(seed, FILL_RUNNING, REASON_SEEDING, FILL_MESSAGE_REMOVING);
}

FillProgress seed_plan(const Observation *seen, const ClusterObservation *cluster,
                       const BackupContext *context, bool may_begin, Plan *plan, Trouble *trouble) {
    Seed seed = {.seen = seen, .cluster = cluster, .context = context, .plan = plan, .trouble = trouble};
    Json *stored = stored_status(seen->object);
    _cleanup_error_ Error error = {};

    int r = source_spec_parse(seen->object, &seed.spec, &error);
    if (r < 0) {
        suspend(&seed, "InvalidSpec", error_message(&error, r));
        return seed.progress;
    }

    _cleanup_free_ char *attempt = attempt_new(seen->object, &seed.spec);
    seed.attempt = attempt;
    seed.stored = streq(json_get_string(stored, "attempt"), attempt) ? stored : NULL;
    if (!fill_is_done(stored, attempt, member_claim(seen, 0), ANNOTATION_SEED)) {
        plan_volumes(&seed, may_begin);
        return seed.progress;
    }

    if (!fill_is_intact(stored, failover_report(cluster->failover, 0)))
        trouble_set(trouble, "SeedLost",
                    "%s-0 does not hold the copied data. Delete its claim and its pod to seed again.",
                    context->name);
    return (FillProgress){.status = json_ref(stored)};
}

bool seed_plan_abandoned(const Observation *seen, const ClusterObservation *cluster,
                         const BackupContext *context, Plan *plan, Trouble *trouble, FillProgress *ret) {
    Seed seed = {.seen = seen, .cluster = cluster, .context = context, .plan = plan, .trouble = trouble};
    Json *claim = member_claim(seen, 0);

    /* Until its member has spoken, a claim that was once seeded may have become a cluster's since. */
    if (!fill_claim_attempt(claim, ANNOTATION_SEED) ||
        volumes_examine(seen, cluster, seed_is_unfinished(seen) ? 1 : 0) == VOLUMES_UNKNOWN)
        return false;

    _cleanup_free_ char *message = xasprintf(
        "spec.source was removed before the cluster had become a standby, so its copy of the data is "
        "not opened to writers. Put spec.source back to go on. To start empty instead, delete the "
        "claim %s, and the pod %s-0 if there is one.",
        kube_object_name(claim), context->name);
    suspend(&seed, "SourceRemoved", message);
    *ret = seed.progress;
    return true;
}

/* A pass that has not come as far as the seed, as with an invalid spec, leaves its status alone. */
static bool stored_status_stays(const Observation *seen, const ClusterObservation *cluster) {
    Json *object = seen->object;

    if (cluster->failover->record->epoch > 0)
        return fill_has_phase(stored_status(object), FILL_SUCCEEDED);
    return !json_get(object, "spec", "restore") &&
           (cluster_has_source(object) || fill_claim_attempt(member_claim(seen, 0), ANNOTATION_SEED));
}

void seed_plan_status(const Observation *seen, const ClusterObservation *cluster, Json *planned, Plan *plan) {
    Json *status = planned;

    if (!status && stored_status_stays(seen, cluster))
        status = stored_status(seen->object);
    plan_status(plan, "seed", json_ref(status));

    if (!cluster->stopped && (planned || fill_has_phase(status, FILL_SUCCEEDED)))
        fill_plan_phase(seen, status, CLUSTER_SEEDING, plan);
}
