/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/source-status.h"

#include "api/mysql/source.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

/* The states of status.source that no report names. */
#define STATE_UNKNOWN "Unknown"
#define STATE_UNUSED "Unused"

/* The primary's own message goes on with the cause, and what to do. */
#define STATEMENT_STALLED "The cluster does not follow the source."

typedef struct StateText {
    const char *reason; /* of the condition */
    const char *statement;
} StateText;

static const StateText state_texts[] = {
    [UPSTREAM_NONE] = {"NoPrimary", "No primary reports on the source just now."},
    [UPSTREAM_CONNECTING] = {"Connecting", "The primary is connecting to the source."},
    [UPSTREAM_FOLLOWING] = {"Following", "The cluster follows the source."},
    [UPSTREAM_UNREACHABLE] = {"SourceUnreachable", STATEMENT_STALLED},
    [UPSTREAM_PURGED] = {"SourcePurged", STATEMENT_STALLED},
    [UPSTREAM_DIVERGED] = {"SourceDiverged", STATEMENT_STALLED},
    [UPSTREAM_FAILED] = {"ReplicationFailed", STATEMENT_STALLED},
};

static Json *stored_source(const Observation *seen) {
    return json_get(seen->object, "status", "source");
}

/* NULL unless spec.source is present and valid. The caller frees it. */
static char *wanted_address(const Observation *seen) {
    SourceSpec spec;

    return source_spec_parse(seen->object, &spec, NULL) >= 0 && spec.host ? source_spec_address(&spec) : NULL;
}

static void append_sentence(Buffer *text, const char *sentence) {
    buffer_printf(text, "%s%s ", sentence, text_has_suffix(sentence, ".") ? "" : ".");
}

static void plan_unused(const Observation *seen, const char *address, const Trouble *trouble, Plan *plan) {
    _cleanup_buffer_ Buffer message = {};

    if (trouble->reason)
        append_sentence(&message, trouble->message);
    buffer_printf(
        &message,
        "The cluster is no standby, so spec.source has no effect. To close the cluster to writers and "
        "follow that server: mysqlopctl demote %s",
        kube_object_name(seen->object));

    plan_status(plan, "source",
                JSON_OBJECT({"state", json_string(STATE_UNUSED)}, {"message", json_string(message.data)}, {"host", json_string(address)}));
}

/* The agents go by the last upstream that they got, so a new address counts once the primary has it. */
static const char *choose_address(const Observation *seen, const Report *report, const char *wanted,
                                  const Trouble *trouble) {
    const char *stored = json_get_string(stored_source(seen), "host");
    uint64_t generation = (uint64_t) json_get_int(seen->object, "metadata", "generation");

    if (wanted && !trouble->reason && report && report->generation >= generation)
        return wanted;
    return stored ?: wanted;
}

/* The lag is rounded down, so that a standby that keeps up causes no writes, and one that does not causes
 * few. Only its crossing of LAG_LIMIT_USEC leads to a pass by itself. */
static Json *plan_lag(const Report *report, Plan *plan) {
    if (!report || !report_knows_upstream_lag(report))
        return NULL;

    usec_t lag = report->upstream_lag, grain = lag < USEC_PER_MINUTE ? LAG_LIMIT_USEC : USEC_PER_MINUTE;
    if (lag >= LAG_LIMIT_USEC)
        plan_requeue(plan, LAG_LIMIT_USEC);
    if (lag < grain && report->upstream != UPSTREAM_FOLLOWING)
        return NULL;
    return json_int((int64_t) (lag / grain * grain / USEC_PER_SEC));
}

static char *describe(const Observation *seen, const char *statement, const Report *report,
                      const Trouble *trouble) {
    _cleanup_buffer_ Buffer text = {};

    append_sentence(&text, statement);
    if (report && report->upstream_message) {
        buffer_puts(&text, "The primary reports: ");
        append_sentence(&text, report->upstream_message);
    }

    if (trouble->reason) {
        append_sentence(&text, trouble->message);
        buffer_puts(&text, "Until that is mended, the members go by what they were last given.");
    } else if (!cluster_has_source(seen->object))
        buffer_printf(&text,
                      "spec.source has been removed, but the cluster stays a standby of the last source that "
                      "it knew. To open it to writers: mysqlopctl cutover %s",
                      kube_object_name(seen->object));
    return xstrdup(text_strip(text.data));
}

static ConditionEvent announce_for(UpstreamState state) {
    if (state == UPSTREAM_NONE || state == UPSTREAM_CONNECTING)
        return CONDITION_EVENT_NONE;
    return state == UPSTREAM_FOLLOWING ? CONDITION_EVENT_NORMAL : CONDITION_EVENT_WARNING;
}

static void plan_standby(const Observation *seen, const ClusterObservation *cluster, const char *address,
                         const Trouble *trouble, Plan *plan) {
    int primary = cluster->failover->record->primary.member;
    const Report *report =
        primary == MEMBER_NONE || cluster->stopped ? NULL : failover_report(cluster->failover, primary);
    UpstreamState state = report ? report->upstream : UPSTREAM_NONE;
    StateText text =
        cluster->stopped ? (StateText){"Stopped", "The cluster is stopped."} : state_texts[state];
    _cleanup_free_ char *message = describe(seen, text.statement, report, trouble);

    plan_status(plan, "source",
                JSON_OBJECT({"state", json_string(state == UPSTREAM_NONE ? STATE_UNKNOWN : upstream_state_names[state])},
                            {"message", json_string(message)},
                            {"lagSeconds", plan_lag(report, plan)},
                            {"host", json_string(choose_address(seen, report, address, trouble))}));
    plan_condition(plan, seen,
                   (Condition){CONDITION_FOLLOWING, state == UPSTREAM_FOLLOWING, text.reason, message,
                               announce_for(state)});

    /* Following may well stay true, and the trouble would then show only at the next failover. */
    if (trouble->reason && !streq(message, json_get_string(stored_source(seen), "message")))
        plan_event(plan, true, trouble->reason, trouble->message);
}

void source_plan_status(const Observation *seen, const ClusterObservation *cluster, const Trouble *trouble,
                        Plan *plan) {
    const Record *record = cluster->failover->record;
    bool was_standby = object_get_condition(seen->object, CONDITION_FOLLOWING);

    if (record->epoch == 0)
        return;

    _cleanup_free_ char *address = wanted_address(seen);
    if (record_is_standby(record)) {
        if (streq(json_get_string(stored_source(seen), "state"), STATE_UNUSED))
            plan_event(plan, false, "Demoted", "The cluster has become a standby, and takes no writes.");
        return plan_standby(seen, cluster, address, trouble, plan);
    }

    if (was_standby)
        plan_event(plan, false, "CutOver",
                   "The cluster is no standby any more, and has stopped following its source.");
    if (cluster_has_source(seen->object))
        plan_unused(seen, address, trouble, plan);
}
