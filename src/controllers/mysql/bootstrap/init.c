/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/init.h"

#include "api/mysql/source.h"
#include "lib/base/text.h"

/* INIT_UNKNOWN if there is no status.init. */
static InitState stored_state(Json *object) {
    const char *phase = strempty(json_get_string(object, "status", "init", "phase"));

    for (InitState state = INIT_PENDING; init_state_names[state]; state++)
        if (streq(init_state_names[state], phase))
            return state;
    return INIT_UNKNOWN;
}

static const char *stored_data_id(Json *object) {
    return json_get_string(object, "status", "init", "dataID");
}

static bool is_outstanding(InitState state) {
    return state == INIT_PENDING || state == INIT_RUNNING || state == INIT_FAILED;
}

InitPermission init_permission(Json *object, const Record *record) {
    if (!json_get(object, "spec", "init") || record->standby != STANDBY_NONE ||
        !is_outstanding(stored_state(object)))
        return INIT_FORBIDDEN;
    return record->epoch > 0 && streq(stored_data_id(object), record->cluster) ? INIT_MAY_BEGIN
                                                                               : INIT_MAY_CONTINUE;
}

/* The ID that a first record would take from the first member, or NULL unless that member is empty. A
 * restored member also counts as blank, but has GTIDs. */
static const char *blank_volume(const Report *report) {
    if (!report || report->data != DATA_BLANK || report->server != SERVER_RUNNING)
        return NULL;
    return report->record.epoch == 0 && report->executed.count == 0 ? report->volume : NULL;
}

bool init_delays_bootstrap(Json *object, const Report *report) {
    return json_get(object, "spec", "init") && !cluster_has_source(object) && blank_volume(report) &&
           !streq(blank_volume(report), stored_data_id(object));
}

/* It borrows its strings. */
typedef struct InitOutcome {
    InitState state;
    const char *message;
    const char *data_id;
} InitOutcome;

static InitOutcome find_outcome(Json *object, const FailoverState *failover) {
    const Record *record = failover->record;
    InitOutcome outcome = {stored_state(object), json_get_string(object, "status", "init", "message"),
                           stored_data_id(object)};

    if (record->epoch == 0) {
        if (json_get(object, "spec", "restore"))
            return (InitOutcome){INIT_IGNORED, "the data comes from a backup"};
        if (cluster_has_source(object))
            return (InitOutcome){INIT_IGNORED, "the data comes from the source"};
        return (InitOutcome){INIT_PENDING, "waiting for the primary",
                             blank_volume(failover_report(failover, 0)) ?: outcome.data_id};
    }
    if (outcome.state == INIT_UNKNOWN)
        return (InitOutcome){INIT_IGNORED, "the cluster existed before spec.init was set"};
    if (!is_outstanding(outcome.state) || record->primary.member == MEMBER_NONE)
        return outcome;

    const Report *report = failover_report(failover, record->primary.member);
    if (!report || !report->writable || report->init == INIT_UNKNOWN)
        return outcome;
    if (report->init == INIT_IGNORED)
        return (InitOutcome){INIT_IGNORED, "the volumes already had data"};
    return (InitOutcome){report->init, report->init_message, outcome.data_id};
}

void init_plan_status(const Observation *seen, const FailoverState *failover, Plan *plan, Trouble *fault,
                      Trouble *wait) {
    if (!json_get(seen->object, "spec", "init"))
        return;

    InitOutcome outcome = find_outcome(seen->object, failover);
    plan_status(
        plan, "init",
        JSON_OBJECT({"phase", json_string(init_state_names[outcome.state])},
                            {"message", json_string(outcome.message)},
                            {"dataID", json_string(is_outstanding(outcome.state) ? outcome.data_id : NULL)}));

    if (outcome.state == INIT_FAILED)
        trouble_set(fault, "InitFailed",
                    "The SQL of spec.init has stopped: %s. To go without the rest, remove spec.init.",
                    strempty(outcome.message));
    if (is_outstanding(outcome.state))
        trouble_set(wait, "Initializing", "The SQL of spec.init has not finished: %s.",
                    strempty(outcome.message));
}
