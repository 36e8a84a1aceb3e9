/* SPDX-License-Identifier: Apache-2.0 */

/* A Job fills the first member's claim before any member exists. That member then founds the cluster, and the
 * others clone it. */

#include "api/names.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/bootstrap/bootstrap.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "protocol/backup.h"

#define REASON_RESTORING "Restoring"

#define PAUSE_INTERRUPTED (2 * USEC_PER_SEC)
#define PAUSE_STORE (15 * USEC_PER_SEC)
#define PAUSE_OTHERWISE (2 * USEC_PER_MINUTE)

/* A try that has run for this long has got past what stopped the last. */
#define PATIENCE_RETRY USEC_PER_MINUTE

static const Kind kind_source = {
    .resource = &(const KubeResource){API_GROUP_VERSION, KIND_CLUSTER, PLURAL_CLUSTER},
    .kept = STRV("/spec/backup", "/spec/stopped", "/status/backup/sourceID"),
};

typedef struct Restore {
    const Observation *seen;
    const BackupContext *context;
    RestoreSpec spec;
    const char *attempt;
    Json *before; /* the stored status.restore */
    Plan *plan;
    Trouble *trouble;
    Bootstrap *bootstrap;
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

static const char *claim_attempt(Json *claim) {
    return object_is_deleted(claim) ? NULL
                                    : json_get_string(claim, "metadata", "annotations", ANNOTATION_RESTORE);
}

static bool status_has_phase(Json *status, const char *phase) {
    return streq(json_get_string(status, "phase"), phase);
}

bool restore_is_done(Json *object, Json *claim) {
    _cleanup_json_ Json *attempt = attempt_digest(object);
    Json *status = json_get(object, "status", "restore");

    return status_has_phase(status, RESTORE_SUCCEEDED) && json_equal(json_get(status, "attempt"), attempt) &&
           streq(claim_attempt(claim), json_as_string(attempt));
}

/* A member that has not started yet cannot found anything either. */
bool restore_is_intact(Json *object, const Report *report) {
    Json *gtids = json_get(object, "status", "restore", "gtids");
    _cleanup_gtid_set_ GtidSet restored = {};

    if (!report || report->server != SERVER_RUNNING)
        return true;
    if (!gtids) /* too many to be told */
        return report->executed.count > 0;
    return gtid_set_parse(json_as_string(gtids), &restored) >= 0 &&
           gtid_set_contains(&report->executed, &restored);
}

static void report(const Restore *r, const char *phase, const char *reason, const char *message) {
    r->bootstrap->restore =
        JSON_OBJECT({"phase", json_string(phase)},
                                       {"reason", json_string(reason)},
                                       {"message", json_string(message)},
                                       {"attempt", json_string(r->attempt)});
}

static void report_trouble(const Restore *r, const char *phase, const char *reason, const char *message) {
    report(r, phase, reason, message);
    trouble_set(r->trouble, reason, "The restore %s: %s",
                streq(phase, RESTORE_FAILED) ? "has failed" : "is held up, and goes on trying", message);
}

static void report_success(const Restore *r, Json *result) {
    report(r, RESTORE_SUCCEEDED, "Restored",
           json_get_string(result, "message") ?: "The data has been restored.");
    STRV_FOREACH (key, STRV("sourceID", "backup", "time", "gtids"))
        json_set(r->bootstrap->restore, *key, json_ref(json_get(result, *key)));

    if (!json_equal(r->bootstrap->restore, r->before))
        plan_event(r->plan, false, "Restored", json_get_string(r->bootstrap->restore, "message"));
}

static int origin_of_cluster(const Restore *r, Json *cluster, RestoreSource *origin, Error *error) {
    _cleanup_backup_spec_ BackupSpec spec = {};
    const char *id = json_get_string(cluster, "status", "backup", "sourceID");

    if (backup_spec_parse(cluster, &spec, error) < 0)
        return error_wrap(error, -EINVAL, KIND_CLUSTER " %s", r->spec.cluster);
    if (!id && !r->spec.source_id)
        return error_set(error, -ENOENT, KIND_CLUSTER " %s has never had backups.", r->spec.cluster);

    bool archives =
        id && spec.enabled && !json_get_bool(cluster, "spec", "stopped") && !object_is_deleted(cluster);
    *origin = (RestoreSource){spec.store, r->spec.source_id ?: id, archives ? r->spec.cluster : NULL};
    return 0;
}

/* A cluster that is gone may have left its default claim behind. */
static int origin_find(const Restore *r, RestoreSource *origin, Error *error) {
    Json *cluster = NULL, *claim = NULL;

    *origin = (RestoreSource){r->spec.store, r->spec.source_id};
    if (r->spec.cluster && !streq(r->spec.cluster, r->context->name)) {
        int result = plan_lookup(r->plan, r->seen, &kind_source, r->spec.cluster, &cluster, error);
        if (result < 0 || cluster)
            return result < 0 ? result : origin_of_cluster(r, cluster, origin, error);
        origin->store = (StoreSpec){.cluster = r->spec.cluster};
    }
    if (origin->store.bucket)
        return 0;

    _cleanup_free_ char *name = store_claim_name(&origin->store);
    int result = plan_lookup(r->plan, r->seen, &kind_claim, name, &claim, error);
    if (result < 0 || claim)
        return result;
    return error_set(error, -ENOENT,
                     "There is no %s%s%sclaim %s in this namespace. Name the store in spec.restore.store.",
                     r->spec.cluster ? "other cluster " : "", strempty(r->spec.cluster),
                     r->spec.cluster ? " and no " : "", name);
}

static usec_t retry_pause(const char *reason) {
    if (streq(reason, REASON_INTERRUPTED))
        return PAUSE_INTERRUPTED;
    return streq(reason, BACKUP_REASON_STORE) ? PAUSE_STORE : PAUSE_OTHERWISE;
}

static void report_outcome(const Restore *r, const JobOutcome *outcome) {
    const char *earlier = json_get_string(r->before, "reason");
    bool retrying = streq(json_get_string(r->before, "attempt"), r->attempt) &&
                    status_has_phase(r->before, RESTORE_RUNNING) && streq(earlier, backup_reason(earlier));

    if (outcome->state == JOB_SUCCEEDED && outcome->result)
        report_success(r, outcome->result);
    else if (outcome->trouble.reason)
        report_trouble(r, outcome->refused ? RESTORE_FAILED : RESTORE_RUNNING, outcome->trouble.reason,
                       outcome->trouble.message);
    else if (retrying && !(outcome->state == JOB_RUNNING &&
                           time_has_come(outcome->since + PATIENCE_RETRY, r->seen->now, r->plan)))
        report_trouble(r, RESTORE_RUNNING, backup_reason(earlier),
                       strempty(json_get_string(r->before, "message")));
    else
        report(r, RESTORE_RUNNING, REASON_RESTORING, "The data is being restored.");
}

/* Without an ID the restore takes the only source in its store, and refuses a store that has several. */
static bool origin_is_source(const Restore *r, const RestoreSource *origin, Json *source) {
    _cleanup_free_ char *from = store_location(&origin->store);
    _cleanup_free_ char *own = store_location(&r->context->backup->store);

    if (origin->source_id)
        return streq(origin->source_id, json_get_string(source, "sourceID"));
    return streq(from, own) && streq(origin->store.endpoint, r->context->backup->store.endpoint);
}

/* Whether the restore is certain to bring back all that the source's latest backup holds. */
static bool restore_reaches_latest(const Restore *r, const RestoreSource *origin, Json *source) {
    if (!origin_is_source(r, origin, source) || r->spec.before_gtid)
        return false;
    if (r->spec.time)
        return timestamp_or_zero(r->spec.time) >=
               timestamp_or_zero(json_get_string(source, "lastBackupTime"));
    return !r->spec.backup || streq(r->spec.backup, json_get_string(source, "lastBackup"));
}

static void report_newer_backups(const Restore *r, Json *source) {
    const char *id = strempty(json_get_string(source, "sourceID")), *name = r->context->name;
    _cleanup_free_ char *location = store_location(&r->context->backup->store);
    _cleanup_free_ char *message = xasprintf(
        "The store %s holds backups of an earlier %s, the latest from %s, which spec.restore would pass over. To "
        "restore the latest point, replace spec.restore by {sourceID: \"%s\"}. To restore what it asks for all "
        "the same: kubectl annotate -n %s mysqlcluster %s --overwrite " ANNOTATION_RESTORE_DESPITE "=%s",
        location, name, strempty(json_get_string(source, "lastBackupTime")), id, r->context->namespace, name,
        id);

    report_trouble(r, RESTORE_FAILED, "NewerBackupsFound", message);
}

/* A spec.restore that has stayed in a manifest would take a cluster that is re-created after a disaster back
 * to that old point. The backups that the cluster has made since then give it away. The annotation names
 * their source, so that it does not wave a later disaster through if it stays in the manifest too.
 *
 * Returns whether the restore may begin, and reports why if not. */
static bool check_predecessor(const Restore *r, const RestoreSource *origin) {
    const char *waived =
        json_get_string(r->seen->object, "metadata", "annotations", ANNOTATION_RESTORE_DESPITE);
    _cleanup_trouble_ Trouble failure = {};
    _cleanup_json_ Json *source = NULL;

    if (!r->context->backup->enabled)
        return true;

    if (!bootstrap_find_predecessor(r->seen, r->context, r->plan, &failure, &source)) {
        if (failure.reason)
            report_trouble(r, RESTORE_RUNNING, failure.reason, failure.message);
        else
            report(r, RESTORE_RUNNING, "CheckingStore",
                   "The cluster's own store is being checked for newer backups.");
        return false;
    }

    if (!source || restore_reaches_latest(r, origin, source) ||
        streq(waived, json_get_string(source, "sourceID")))
        return true;

    report_newer_backups(r, source);
    return false;
}

/* The Job is started only on a claim that is seen to be ours. It is wanted until its result is in the stored
 * status, and one that has lost its result repeats it when it runs again. */
static void plan_job(const Restore *r, Json *claim) {
    _cleanup_free_ char *name = xasprintf("%s-restore-%.8s", r->context->name, r->attempt);
    Json *job = observation_get(r->seen, &kind_job, name);
    _cleanup_error_ Error error = {};
    RestoreSource origin;

    int result = origin_find(r, &origin, &error);
    if (result < 0)
        return report_trouble(r, RESTORE_FAILED, "SourceNotFound", error_message(&error, result));
    if (!claim && !check_predecessor(r, &origin))
        return;
    if (!claim) {
        plan_child(r->plan, (Wanted){&kind_claim, restore_claim(r->context, r->attempt), .outlives = true});
        return report(r, RESTORE_RUNNING, REASON_RESTORING, "The first member's volume is being claimed.");
    }

    _cleanup_job_outcome_ JobOutcome outcome =
        job_examine(job, observation_list(r->seen, &kind_pod), r->seen->now, r->plan);
    bool again = outcome.state == JOB_FAILED
                     ? !outcome.refused && time_has_come(outcome.since + retry_pause(outcome.trouble.reason),
                                                         r->seen->now, r->plan)
                     : outcome.state == JOB_SUCCEEDED && !outcome.result;

    if (again)
        plan_remove(r->plan, &kind_job, job, false);
    else if (job || !task_pod(observation_list(r->seen, &kind_pod), TASK_RESTORE))
        plan_child(r->plan, (Wanted){&kind_job, restore_job(r->context, name, &r->spec, &origin)});
    report_outcome(r, &outcome);
}

/* We made it for an earlier request that was refused, and no member has run on it. InvalidRequest is also
 * what a volume with data gets. */
static bool claim_is_spare(const Restore *r, Json *claim) {
    return claim_attempt(claim) && streq(claim_attempt(claim), json_get_string(r->before, "attempt")) &&
           status_has_phase(r->before, RESTORE_FAILED) &&
           !streq(json_get_string(r->before, "reason"), BACKUP_REASON_INVALID);
}

static void plan_volumes(const Restore *r) {
    Json *claim = member_claim(r->seen, 0);
    bool members = observation_get(r->seen, &kind_stateful_set, r->context->name);
    bool ours = !members && streq(claim_attempt(claim), r->attempt);
    bool spare = !members && !ours && claim_is_spare(r, claim);
    Volumes volumes = bootstrap_volumes(r->seen, ours || spare ? 1 : 0);

    r->bootstrap->holds_members = volumes != VOLUMES_UNKNOWN;
    if (volumes == VOLUMES_UNKNOWN)
        return report(r, RESTORE_RUNNING, "CheckingVolumes",
                      "The members have volumes already, and are started to see whether those hold data.");

    if (volumes == VOLUMES_BLANK) {
        MEMBER_FOREACH (m, MEMBERS_ALL)
            plan_remove(r->plan, &kind_claim, member_claim(r->seen, m), false);
    } else if (spare)
        plan_remove(r->plan, &kind_claim, claim, false);

    if (volumes == VOLUMES_NONE && !members && (ours || !claim))
        return plan_job(r, claim);

    if (spare && !object_is_deleted(claim)) /* the proof must last until the claim is gone */
        r->bootstrap->restore = json_ref(r->before);
    else
        report(r, RESTORE_RUNNING, REASON_RESTORING, "Volumes without data are being removed.");
}

void restore_plan(const Observation *seen, const BackupContext *context, Plan *plan, Trouble *trouble,
                  Bootstrap *bootstrap) {
    const Contact *first = live_contact(seen->state, 0);
    _cleanup_json_ Json *attempt = attempt_digest(seen->object);
    _cleanup_error_ Error error = {};
    Restore r = {
        .seen = seen,
        .context = context,
        .attempt = json_as_string(attempt),
        .before = json_get(seen->object, "status", "restore"),
        .plan = plan,
        .trouble = trouble,
        .bootstrap = bootstrap,
    };

    int result = restore_spec_parse(seen->object, &r.spec, &error);
    if (result < 0) {
        bootstrap->holds_members = bootstrap_volumes(seen, 0) == VOLUMES_NONE;
        return report_trouble(&r, RESTORE_FAILED, "InvalidSpec", error_message(&error, result));
    }
    if (!restore_is_done(seen->object, member_claim(seen, 0)))
        return plan_volumes(&r);

    bootstrap->restore = json_ref(r.before);
    if (!restore_is_intact(seen->object, first->connected ? &first->report : NULL))
        trouble_set(trouble, "RestoreLost",
                    "%s-0 does not hold the restored data. Delete its claim and its pod to restore again.",
                    context->name);
}
