/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/bootstrap.h"

#include <inttypes.h>

#include "api/mysql/source.h"
#include "api/names.h"
#include "controllers/mysql/bootstrap/init.h"
#include "controllers/mysql/bootstrap/restore.h"
#include "controllers/mysql/bootstrap/seed.h"
#include "controllers/mysql/bootstrap/store-check.h"
#include "controllers/mysql/bootstrap/volumes.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define REASON_UNCHECKED "StoreUnchecked"

void bootstrap_done(Bootstrap *bootstrap) {
    json_unref(bootstrap->restore);
    json_unref(bootstrap->seed);
    json_unref(bootstrap->checked_store);
    *bootstrap = (Bootstrap){};
}

static bool store_has_passed(Json *object) {
    if (!json_get_bool(object, "spec", "backup", "enabled"))
        return true;

    _cleanup_json_ Json *digest = store_check_digest(object);
    return json_equal(digest, json_get(object, "status", "backup", "surveyed"));
}

Cause bootstrap_blocker(Json *object, Json *claim, const Report *report) {
    if (json_get(object, "spec", "restore")) {
        bool restored = restore_is_done(object, claim) && restore_is_intact(object, report);

        return restored ? CAUSE_NONE : CAUSE_RESTORING;
    }
    if (!store_has_passed(object))
        return CAUSE_CHECKING_STORE;
    if (seed_delays_bootstrap(object, claim, report))
        return CAUSE_SEEDING;
    return init_delays_bootstrap(object, report) ? CAUSE_BOOTSTRAPPING : CAUSE_NONE;
}

/* The annotation has to name the predecessor's source ID. So one that is left in a manifest does not let the
 * cluster start empty after a later disaster too. */
static bool may_ignore_predecessor(const Observation *seen, const BackupContext *context, Json *predecessor,
                                   Trouble *trouble) {
    const char *id = strempty(json_get_string(predecessor, "sourceID"));

    if (streq(id, json_get_string(seen->object, "metadata", "annotations", ANNOTATION_START_AFRESH)))
        return true;

    _cleanup_free_ char *location = store_location(&context->backup->store);
    bool seeds = cluster_has_source(seen->object);
    trouble_set(trouble, "PredecessorFound",
                "The store %s holds %" PRId64
                " backup(s) of an earlier cluster named %s, the latest from %s, "
                "so this cluster is not %s. To restore them, set spec.restore.sourceID to \"%s\"%s. "
                "To %s and leave them in the store: "
                "kubectl annotate -n %s mysqlcluster %s --overwrite " ANNOTATION_START_AFRESH "=%s",
                location, json_get_int(predecessor, "backups"), context->name,
                strempty(json_get_string(predecessor, "lastBackupTime")), seeds ? "seeded" : "started empty",
                id, seeds ? ", and remove spec.source unless the cluster is to be a standby" : "",
                seeds ? "seed it" : "start empty", context->namespace, context->name, id);
    return false;
}

/* Returns whether the cluster may start empty. */
static bool run_store_check(const Observation *seen, const BackupContext *context, Plan *plan,
                            Trouble *trouble) {
    _cleanup_job_outcome_ JobOutcome outcome = {};
    _cleanup_json_ Json *predecessor = NULL;

    if (store_check_run(seen, context, plan, &outcome, &predecessor))
        return !predecessor || may_ignore_predecessor(seen, context, predecessor, trouble);

    if (outcome.trouble.reason) {
        trouble_set(trouble, REASON_UNCHECKED,
                    "The backup store cannot be checked for backups of an earlier cluster of this name, so "
                    "this cluster is not started. Repair the store, or turn spec.backup.enabled off. %s",
                    outcome.trouble.message);
        return false;
    }

    /* The failed Job has been deleted for another try. Its error stays on show until that try has
     * a result. */
    Json *stored = object_get_condition(seen->object, CONDITION_READY);
    if (streq(json_get_string(stored, "reason"), REASON_UNCHECKED))
        trouble_set(trouble, REASON_UNCHECKED, "%s", strempty(json_get_string(stored, "message")));
    return false;
}

/* Returns whether the cluster may start without the backups in its store. */
static bool check_store(const Observation *seen, const BackupContext *context, Volumes volumes, Plan *plan,
                        Trouble *trouble, Bootstrap *bootstrap) {
    if (!context->backup->enabled)
        return true;

    /* Volumes that may hold a cluster are tried first, since they would make the check needless. */
    bool passed = store_has_passed(seen->object) || store_check_is_needless(seen, context, plan) ||
                  (volumes != VOLUMES_UNKNOWN && run_store_check(seen, context, plan, trouble));
    if (passed)
        bootstrap->checked_store = store_check_digest(seen->object);
    return passed;
}

void bootstrap_plan(const Observation *seen, const ClusterObservation *cluster, const BackupContext *context,
                    Plan *plan, Trouble *trouble, Bootstrap *bootstrap) {
    FillProgress progress = {};

    if (json_get(seen->object, "spec", "restore")) {
        progress = restore_plan(seen, cluster, context, plan, trouble);
        bootstrap->holds_members = progress.holds_members;
        bootstrap->restore = progress.status;
        return;
    }

    Volumes volumes = volumes_examine(seen, cluster, seed_is_unfinished(seen) ? 1 : 0);
    bool passed = check_store(seen, context, volumes, plan, trouble, bootstrap);

    if (cluster_has_source(seen->object))
        progress = seed_plan(seen, cluster, context, passed, plan, trouble);
    else if (!seed_plan_abandoned(seen, cluster, context, plan, trouble, &progress) && !passed)
        progress.holds_members =
            volumes == VOLUMES_NONE && !volumes_have_unlabelled(seen, context->cluster, plan);

    bootstrap->holds_members = progress.holds_members;
    bootstrap->seed = progress.status;
}
