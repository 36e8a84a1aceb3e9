/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/restore.h"

#include "api/kind.h"
#include "api/mysql/source.h"
#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/bootstrap/restore-retry.h"
#include "controllers/mysql/bootstrap/store-check.h"
#include "controllers/mysql/bootstrap/volumes.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

#define REASON_RESTORING "Restoring"
#define REASON_NO_SOURCE "SourceNotFound"

/* For looking up the MySQLCluster that spec.restore.cluster names. */
static const Kind kind_source_cluster = {
    .resource = &api_kinds[API_KIND_CLUSTER].resource,
    .kept = STRV("/spec/backup", "/spec/stopped", "/status/backup/sourceID"),
};

typedef struct Restore {
    const Observation *seen;
    const ClusterObservation *cluster;
    const BackupContext *context;
    RestoreSpec spec;
    const char *attempt;
    Json *stored; /* status.restore */

    Plan *plan;
    Trouble *trouble;
    FillProgress progress;
} Restore;

static Json *attempt_digest(Json *object) {
    Json *restore = json_get(object, "spec", "restore");
    bool own_store = !json_get(restore, "cluster") && !json_get(restore, "store");
    _cleanup_json_ Json *parts =
        JSON_OBJECT({"uid", json_string(kube_object_uid(object))},
                    {"restore", json_ref(restore)},
                    {"store", own_store ? json_ref(json_get(object, "spec", "backup", "store")) : NULL});

    return digest_to_json(compare_digest(parts));
}

bool restore_is_done(Json *object, Json *claim) {
    _cleanup_json_ Json *attempt = attempt_digest(object);

    return fill_is_done(json_get(object, "status", "restore"), json_as_string(attempt), claim,
                        ANNOTATION_RESTORE);
}

static void set_status(Restore *restore, const char *phase, const char *reason, const char *message) {
    restore->progress.status =
        JSON_OBJECT({"phase", json_string(phase)},
                                           {"reason", json_string(reason)},
                                           {"message", json_string(message)},
                                           {"attempt", json_string(restore->attempt)});
}

static void set_failed(Restore *restore, const char *reason, const char *message) {
    set_status(restore, FILL_FAILED, reason, message);
    trouble_set(restore->trouble, reason, "The restore has failed: %s", message);
}

static void set_retrying(Restore *restore, const char *reason, const char *message) {
    set_status(restore, FILL_RUNNING, reason, message);
    trouble_set(restore->trouble, reason, "The restore is held up, and will be tried again: %s", message);
}

static void set_succeeded(Restore *restore, Json *result) {
    const char *message = json_get_string(result, "message") ?: "The data has been restored.";

    set_status(restore, FILL_SUCCEEDED, "Restored", message);
    STRV_FOREACH (key, STRV("sourceID", "backup", "time", "gtids"))
        json_set(restore->progress.status, *key, json_ref(json_get(result, *key)));

    if (!json_equal(restore->progress.status, restore->stored))
        plan_event(restore->plan, false, "Restored", message);
}

static int source_from_cluster(const RestoreSpec *spec, Json *cluster, RestoreSource *ret, Error *error) {
    _cleanup_backup_spec_ BackupSpec backup = {};
    const char *id = json_get_string(cluster, "status", "backup", "sourceID");

    if (backup_spec_parse(cluster, &backup, error) < 0)
        return error_wrap(error, -EINVAL, KIND_CLUSTER " %s", spec->cluster);
    if (!id && !spec->source_id)
        return error_set(error, -ENOENT, KIND_CLUSTER " %s has never had backups.", spec->cluster);

    bool has_archiver =
        id && backup.enabled && !json_get_bool(cluster, "spec", "stopped") && !object_is_deleted(cluster);
    *ret = (RestoreSource){backup.store, spec->source_id ?: id, has_archiver ? spec->cluster : NULL};
    return 0;
}

static int find_source(const Restore *restore, RestoreSource *ret, Error *error) {
    const RestoreSpec *spec = &restore->spec;
    RestoreSource source = {spec->store, spec->source_id};
    Json *cluster = NULL, *claim = NULL;
    int r;

    if (spec->cluster && !streq(spec->cluster, restore->context->name)) {
        r = plan_lookup(restore->plan, restore->seen, &kind_source_cluster, spec->cluster, &cluster, error);
        if (r < 0)
            return r;
        if (cluster)
            return source_from_cluster(spec, cluster, ret, error);

        /* A cluster that is gone may have left its default claim behind. */
        source.store = (StoreSpec){.cluster = spec->cluster};
    }

    if (!source.store.bucket) {
        _cleanup_free_ char *name = store_claim_name(&source.store);

        r = plan_lookup(restore->plan, restore->seen, &kind_claim, name, &claim, error);
        if (r < 0)
            return r;
        if (!claim && spec->cluster)
            return error_set(
                error, -ENOENT,
                "There is no other cluster %s and no claim %s in this namespace. Name the store in "
                "spec.restore.store.",
                spec->cluster, name);
        if (!claim)
            return error_set(error, -ENOENT,
                             "There is no claim %s in this namespace. Name the store in spec.restore.store.",
                             name);
    }

    *ret = source;
    return 0;
}

/* The stored status, if it is about the present request. */
static Json *stored_attempt(const Restore *restore) {
    return streq(json_get_string(restore->stored, "attempt"), restore->attempt) ? restore->stored : NULL;
}

static char *logs_advice(const Restore *restore) {
    return xasprintf("See mysqlopctl logs %s -n %s.", restore->context->name, restore->context->namespace);
}

/* The reason and the message are shown if nothing holds the restore up. */
static void set_status_from_setback(Restore *restore, const RestoreSetback *setback, const char *reason,
                                    const char *message) {
    const Trouble *trouble = &setback->trouble;
    _cleanup_free_ char *since =
        setback->held_up_since ? timestamp_format(setback->held_up_since, false) : NULL;

    if (!trouble->reason)
        set_status(restore, FILL_RUNNING, reason, message);
    else if (setback->failed)
        set_failed(restore, trouble->reason, trouble->message);
    else
        set_retrying(restore, trouble->reason, trouble->message);

    json_set(restore->progress.status, "failures",
             setback->failures > 0 ? json_int(setback->failures) : NULL);
    json_set(restore->progress.status, "heldUpSince", json_string(since));
}

/* Fails the restore if the API server has refused a child, as it does for a quota. The child is still asked
 * for, so the restore begins once it is allowed. */
static bool check_children_allowed(Restore *restore) {
    const Trouble *refusal = &restore->seen->trouble;

    if (refusal->reason)
        set_failed(restore, refusal->reason, refusal->message);
    return !refusal->reason;
}

static bool source_is_predecessor(const Restore *restore, const RestoreSource *source, Json *predecessor) {
    const StoreSpec *own_store = &restore->context->backup->store;

    if (source->source_id)
        return streq(source->source_id, json_get_string(predecessor, "sourceID"));

    /* Without an ID the Job takes the only source in the store, and refuses a store that has several. */
    _cleanup_free_ char *from = store_location(&source->store), *own = store_location(own_store);
    return streq(from, own) && streq(source->store.endpoint, own_store->endpoint);
}

/* Whether the restore is certain to bring back all that the predecessor's latest backup holds. */
static bool restore_reaches_latest(const Restore *restore, const RestoreSource *source, Json *predecessor) {
    const RestoreSpec *spec = &restore->spec;

    if (!source_is_predecessor(restore, source, predecessor) || spec->before_gtid)
        return false;
    if (spec->time)
        return timestamp_or_zero(spec->time) >=
               timestamp_or_zero(json_get_string(predecessor, "lastBackupTime"));
    return !spec->backup || streq(spec->backup, json_get_string(predecessor, "lastBackup"));
}

static void fail_for_newer_backups(Restore *restore, Json *predecessor) {
    const BackupContext *context = restore->context;
    const char *id = strempty(json_get_string(predecessor, "sourceID"));
    _cleanup_free_ char *location = store_location(&context->backup->store);
    _cleanup_free_ char *message = xasprintf(
        "The store %s holds backups of an earlier cluster named %s, the latest from %s, which spec.restore "
        "would skip. To restore the latest point, replace spec.restore by {sourceID: \"%s\"}. To restore "
        "what spec.restore asks for anyway: kubectl annotate -n %s mysqlcluster %s "
        "--overwrite " ANNOTATION_RESTORE_DESPITE "=%s",
        location, context->name, strempty(json_get_string(predecessor, "lastBackupTime")), id,
        context->namespace, context->name, id);

    set_failed(restore, "NewerBackupsFound", message);
}

/* A spec.restore that has stayed in a manifest would take a cluster that is re-created after a disaster back
 * to that old point. The backups that the cluster has made since then show this mistake. The annotation that
 * overrides the check names their source ID, so that it does not also cover a later disaster if it stays in
 * the manifest too.
 *
 * Returns whether the restore may begin, and sets the status if not. */
static bool check_predecessor(Restore *restore, const RestoreSource *source) {
    const char *waived =
        json_get_string(restore->seen->object, "metadata", "annotations", ANNOTATION_RESTORE_DESPITE);
    _cleanup_job_outcome_ JobOutcome outcome = {};
    _cleanup_json_ Json *predecessor = NULL;

    if (!restore->context->backup->enabled)
        return true;

    if (!store_check_run(restore->seen, restore->context, restore->plan, &outcome, &predecessor)) {
        _cleanup_restore_setback_ RestoreSetback setback =
            restore_setback_judge(&outcome, stored_attempt(restore), 0,
                                  "This is the check of the cluster's own store for newer backups.",
                                  restore->seen->now, restore->plan);

        if (outcome.state != JOB_ABSENT || check_children_allowed(restore))
            set_status_from_setback(restore, &setback, "CheckingStore",
                                    "The cluster's own store is being checked for newer backups.");
        return false;
    }

    if (!predecessor || restore_reaches_latest(restore, source, predecessor) ||
        streq(waived, json_get_string(predecessor, "sourceID")))
        return true;

    fail_for_newer_backups(restore, predecessor);
    return false;
}

/* A restore that has given up starts to count anew when somebody deletes its Job. */
static unsigned stored_failures(const Restore *restore) {
    uint64_t count = (uint64_t) json_get_int(stored_attempt(restore), "failures");

    return count < RESTORE_TRIES_MAX ? (unsigned) count : 0;
}

static void plan_job_on_claim(Restore *restore, const RestoreSource *source, Json *claim) {
    const Observation *seen = restore->seen;
    _cleanup_free_ char *name = xasprintf("%s-restore-%.8s", restore->context->name, restore->attempt);
    Json *wanted = restore_job(restore->context, name, &restore->spec, source);
    _cleanup_fill_job_ FillJob job =
        fill_job_observe(seen, restore->context, wanted, NULL, stored_failures(restore), restore->plan);

    if (fill_job_start_over(&job, restore->context, claim, restore->plan))
        return set_status(restore, FILL_RUNNING, REASON_RESTORING,
                          "The restore starts over with the changed spec.");

    _cleanup_free_ char *advice = logs_advice(restore);
    _cleanup_restore_setback_ RestoreSetback setback = restore_setback_judge(
        &job.outcome, stored_attempt(restore), job.failures, advice, seen->now, restore->plan);
    fill_job_plan(&job, seen, setback.run_again, restore->plan);

    _cleanup_free_ char *message = xasprintf("The data is being restored. %s", advice);
    if (job.outcome.state == JOB_SUCCEEDED && job.outcome.result)
        set_succeeded(restore, job.outcome.result);
    else if (job.live || check_children_allowed(restore))
        set_status_from_setback(restore, &setback, REASON_RESTORING, message);
}

/* The claim is NULL, or was made for this attempt. The Job is started only once the cache shows that claim,
 * so that it never writes to a volume that somebody else has made under the same name. */
static void plan_job(Restore *restore, Json *claim) {
    _cleanup_error_ Error error = {};
    RestoreSource source = {};

    int r = find_source(restore, &source, &error);
    if (r < 0)
        return set_failed(restore, REASON_NO_SOURCE, error_message(&error, r));

    if (claim)
        return plan_job_on_claim(restore, &source, claim);
    if (!check_predecessor(restore, &source))
        return;

    plan_child(restore->plan,
               (DesiredChild){&kind_claim,
                              first_claim(restore->context, ANNOTATION_RESTORE, restore->attempt),
                              .outlives = true});
    if (check_children_allowed(restore))
        set_status(restore, FILL_RUNNING, REASON_RESTORING, FILL_MESSAGE_CLAIM);
}

/* Whether the claim was made for an earlier attempt that has failed, and is known to hold nothing. */
static bool claim_is_leftover(const Restore *restore, Json *claim) {
    const char *attempt = fill_claim_attempt(claim, ANNOTATION_RESTORE),
               *reason = json_get_string(restore->stored, "reason");

    return attempt && streq(attempt, json_get_string(restore->stored, "attempt")) &&
           fill_has_phase(restore->stored, FILL_FAILED) &&
           (restore_reason_proves_empty(reason) || streq(reason, REASON_NO_SOURCE) ||
            streq(reason, "InvalidSpec") || claim_is_unbound(claim));
}

static void plan_volumes(Restore *restore) {
    const Observation *seen = restore->seen;
    Json *claim = member_claim(seen, 0);
    bool leftover = !observation_get(seen, &kind_stateful_set, restore->context->name) &&
                    !stored_attempt(restore) && claim_is_leftover(restore, claim);

    FillVolumes volumes = fill_clear_volumes(seen, restore->cluster, restore->attempt, ANNOTATION_RESTORE,
                                             leftover, restore->plan);
    if (volumes == FILL_VOLUMES_UNKNOWN)
        return set_status(restore, FILL_RUNNING, "CheckingVolumes", FILL_MESSAGE_UNKNOWN);

    restore->progress.holds_members = true;
    if (volumes == FILL_VOLUMES_CLEAR)
        return plan_job(restore, claim);

    /* The stored status is the only proof that a leftover claim is empty, so it stays until the claim is
     * deleted. */
    if (leftover && !object_is_deleted(claim))
        restore->progress.status = json_ref(restore->stored);
    else
        set_status(restore, FILL_RUNNING, REASON_RESTORING, FILL_MESSAGE_REMOVING);
}

/* Only a standby can begin with data that has no GTIDs. The other members of any other cluster would take
 * their blank volumes for its equal. The Job sees to that, but spec.source may have been removed since. */
bool restore_is_intact(Json *object, const Report *report) {
    if (report && report->server == SERVER_RUNNING && report->executed.count == 0 &&
        !cluster_has_source(object))
        return false;
    return fill_is_intact(json_get(object, "status", "restore"), report);
}

FillProgress restore_plan(const Observation *seen, const ClusterObservation *cluster,
                          const BackupContext *context, Plan *plan, Trouble *trouble) {
    _cleanup_json_ Json *attempt = attempt_digest(seen->object);
    _cleanup_error_ Error error = {};
    Restore restore = {
        .seen = seen,
        .cluster = cluster,
        .context = context,
        .attempt = json_as_string(attempt),
        .stored = json_get(seen->object, "status", "restore"),
        .plan = plan,
        .trouble = trouble,
    };

    int r = restore_spec_parse(seen->object, &restore.spec, &error);
    if (r < 0) {
        restore.progress.holds_members = volumes_examine(seen, cluster, 0) == VOLUMES_NONE;
        set_failed(&restore, "InvalidSpec", error_message(&error, r));
        return restore.progress;
    }

    if (!restore_is_done(seen->object, member_claim(seen, 0))) {
        plan_volumes(&restore);
        return restore.progress;
    }

    if (!restore_is_intact(seen->object, failover_report(cluster->failover, 0)))
        trouble_set(trouble, "RestoreLost",
                    "%s-0 does not hold the restored data. Delete its claim and its pod to restore again.",
                    context->name);
    return (FillProgress){.status = json_ref(restore.stored)};
}
