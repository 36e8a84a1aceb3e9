/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/status.h"

#include "api/mysql/settings.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/bootstrap/init.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/failover-ready.h"
#include "controllers/mysql/cluster/upgrade.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/storage.h"
#include "controllers/mysql/rollout/describe.h"
#include "controllers/mysql/routing/router-plan.h"
#include "controllers/mysql/routing/routers.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

/* No status is written this early in an election. Most are over by then, and until then the API server should
 * be free for the topology record. */
#define ELECTION_QUIET USEC_PER_SEC

#define REASON_STOPPING "Stopping"
#define REASON_STOPPED "Stopped"
#define REASON_STARTING "Starting"

typedef struct StatusBuilder {
    const Observation *seen;
    const ClusterObservation *cluster;
    const FailoverState *failover;
    const ClusterSpec *spec;
    const char *name;
    const char *agent_image;
    Plan *plan;
    int primary;
    unsigned n_members;

    /* The rest is filled in as the status is built. */
    unsigned n_pods;
    unsigned n_ready;
    Trouble fault;          /* what will not mend by itself */
    Trouble unready_member; /* the first member that is not ready */
    Trouble unready_router;
    Trouble change;   /* of the spec, that has not reached every member */
    Trouble init;     /* the SQL of spec.init is outstanding */
    Trouble unready;  /* why the cluster is not Ready */
    bool starting;    /* after it was stopped */
    bool relabelling; /* a pod's readable label is about to change */
    bool ready;
    bool healthy;
} StatusBuilder;

static void status_builder_done(StatusBuilder *b) {
    trouble_done(&b->fault);
    trouble_done(&b->unready_member);
    trouble_done(&b->unready_router);
    trouble_done(&b->change);
    trouble_done(&b->init);
    trouble_done(&b->unready);
}

static bool stored_phase_is(const Observation *seen, ClusterPhase phase) {
    return streq(json_get_string(seen->object, "status", "phase"), cluster_phase_to_string(phase));
}

static bool stored_condition_is_true(const Observation *seen, const char *type) {
    return streq(json_get_string(object_get_condition(seen->object, type), "status"), "True");
}

static void trouble_adopt(Trouble *trouble, const Trouble *other) {
    if (other->reason)
        trouble_set(trouble, other->reason, "%s", other->message);
}

static void trouble_from_blocker(const StatusBuilder *b, Blocker blocker, Trouble *trouble) {
    if (blocker.cause == CAUSE_NONE)
        return;

    _cleanup_free_ char *message = blocker_message(&b->failover->input, blocker);
    trouble_set(trouble, blocker_reason(blocker), "%s", message);
}

/* The condition is true, with this reason and message, unless there is a trouble. */
static void add_condition(const StatusBuilder *b, const char *type, const Trouble *trouble,
                          const char *reason, const char *message, ConditionEvent announce) {
    plan_condition(b->plan, b->seen,
                   (Condition){type, !trouble->reason, trouble->reason ?: reason, trouble->message ?: message,
                               announce});
}

static const char *why_member_is_not_ready(const MemberState *state, Json *pod) {
    if (!pod)
        return "its pod does not exist";
    if (object_is_deleted(pod))
        return "its pod is being deleted";
    if (pod_is_initializing(pod))
        return "its pod waits for its volumes, its images or its init containers";
    if (!state->ready)
        return state->message ?: "it is starting";
    if (!pod_is_ready(pod))
        return "its pod is not ready";
    return NULL;
}

static Json *build_member(StatusBuilder *b, int member) {
    const Report *report = failover_report(b->failover, member);
    MemberState state = member_describe(&b->failover->input, member);
    Json *pod = member_pod(b->seen, member);
    _cleanup_free_ char *name = member_name(b->name, (unsigned) member);
    _cleanup_trouble_ Trouble fault = {};

    member_diagnose(b->seen, b->cluster, member, b->plan, &fault);
    trouble_adopt(&b->fault, &fault);

    const char *sidecar = pod_unready_sidecar(pod);
    _cleanup_free_ char *held_back = sidecar && state.ready && !object_is_deleted(pod)
                                         ? xasprintf("its sidecar %s is not ready", sidecar)
                                         : NULL;

    const char *message = fault.message ?: held_back ?: why_member_is_not_ready(&state, pod);
    bool ready = !message;
    if (!ready)
        trouble_set(&b->unready_member, "MemberNotReady", "%s is not ready: %s", name, message);

    if (state.readable != pod_is_readable(pod) && !b->failover->input.paused) {
        b->relabelling = true;
        if (ready && state.readable && member != b->primary) {
            ready = false;
            message = "it is not behind the read-only Service yet";
        }
    }
    b->n_ready += ready;

    if (ready && (b->cluster->rollout->outdated & MEMBER_BIT(member)))
        message = "it is to be restarted";

    _cleanup_free_ char *awaited_write = member == b->primary ? switchover_describe_wait(b->failover) : NULL;
    if (ready && awaited_write)
        message = awaited_write;

    return JSON_OBJECT({"name", json_string(name)},
                       {"node", json_string(pod_node(pod))},
                       {"role", json_string(state.role)},
                       {"ready", json_boolean(ready)},
                       {"version", json_string(report ? report->version : NULL)},
                       {"lagging", json_boolean(state.lagging)},
                       {"lastOutOfMemoryTime", member_note_oom_kill(b->seen, b->cluster, member, b->plan)},
                       {"message", json_string(message)});
}

static void build_members(StatusBuilder *b) {
    Json *members = json_new_array();

    MEMBER_FOREACH (member, MEMBERS_ALL) {
        if (member_pod(b->seen, member))
            b->n_pods++;
        if ((unsigned) member < b->n_members)
            json_append(members, build_member(b, member));
    }

    plan_status(b->plan, "members", members);
    plan_status(b->plan, "replicas", json_int(b->n_pods));
    plan_status(b->plan, "readyReplicas", json_int(b->n_ready));
}

static void find_change(StatusBuilder *b) {
    const Rollout *rollout = b->cluster->rollout;

    if (b->failover->decided && rollout->step != ROLLOUT_DONE) {
        _cleanup_free_ char *message = rollout_describe(b->failover, rollout);

        trouble_set(rollout_has_failed(rollout->step) ? &b->fault : &b->change, rollout_reason(rollout->step),
                    "%s", message);
    }

    /* The agents that cannot announce are also those that skip the plugins without a word. */
    if (b->spec && json_get(b->spec->settings, SETTING_PLUGINS) && members_not_announcing(b->failover))
        trouble_set(&b->change, "PluginsNeedRestart",
                    "The members' agents are too old to load plugins. To update them: mysqlopctl restart %s",
                    b->name);
    storage_plan_status(b->seen, b->spec, b->plan, &b->change);
    router_plan_status(b->seen, b->cluster, b->spec, b->plan, &b->change, &b->unready_router);
}

/* The rollout is done as soon as the last pod is replaced, but the phase stays Updating until that member is
 * back. */
static bool is_updating(const StatusBuilder *b) {
    return b->change.reason || stored_phase_is(b->seen, CLUSTER_UPDATING);
}

/* Whether a Restart would give any member another agent image. */
static bool agent_update_is_pending(const StatusBuilder *b) {
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const char *image = pod_agent_image(member_pod(b->seen, m)) ?: b->agent_image;

        if (!streq(image, b->seen->operator_info->agent_image))
            return true;
    }
    return false;
}

/* Whether the cluster will serve clients again without help. */
static bool cause_is_transient(Cause cause) {
    return cause == CAUSE_NONE || cause == CAUSE_BOOTSTRAPPING || cause == CAUSE_ELECTING ||
           cause == CAUSE_APPLYING || cause == CAUSE_OPENING;
}

/* Whether the cluster was stopped, and its members are still coming up. The topology decision would describe
 * those that are missing as lost. */
static bool is_starting(const StatusBuilder *b) {
    const char *reason = json_get_string(object_get_condition(b->seen->object, CONDITION_READY), "reason");
    bool any_missing = false;

    if (!strv_contains(STRV(REASON_STOPPING, REASON_STOPPED, REASON_STARTING), strempty(reason)))
        return false;

    MEMBER_FOREACH (m, (1U << b->n_members) - 1) {
        const Report *report = failover_report(b->failover, m);

        if (report && report->failing)
            return false;
        any_missing |= !report || report->server != SERVER_RUNNING;
    }
    return any_missing;
}

static void explain_unready(StatusBuilder *b) {
    Blocker blocker = b->failover->decision.closed;

    /* Once there is a record, a lasting blocker comes before a fault: it names the missing members and the
     * way out. */
    if (b->failover->record->epoch == 0 || cause_is_transient(blocker.cause))
        trouble_adopt(&b->unready, &b->fault);

    b->starting = !b->fault.reason && is_starting(b);
    if (b->starting)
        trouble_set(&b->unready, REASON_STARTING, "The members are starting.");
    if (b->failover->decided)
        trouble_from_blocker(b, blocker, &b->unready);
    trouble_adopt(&b->unready, &b->init);
    if (b->cluster->routing->reach == REACH_STUCK)
        trouble_set(&b->unready, "ServiceStuck",
                    "Service %s does not lead to the primary. Look at its selector and its EndpointSlices.",
                    b->name);
    trouble_set(&b->unready, "ServicePending", "Service %s does not lead to the primary yet.", b->name);
}

static bool unready_is_alarming(const StatusBuilder *b) {
    if (b->starting)
        return false;
    if (b->fault.reason)
        return true;

    /* After every switchover, the Service takes a moment to follow. */
    if (b->failover->decided && b->failover->decision.closed.cause == CAUSE_NONE)
        return b->cluster->routing->reach == REACH_STUCK;
    if (stored_condition_is_true(b->seen, CONDITION_READY))
        return true;
    return b->failover->record->epoch > 0 && !cause_is_transient(b->failover->decision.closed.cause);
}

static void build_ready(StatusBuilder *b) {
    bool standby = record_is_standby(b->failover->record);

    if (b->cluster->stopped) {
        bool gone = b->n_pods == 0;

        trouble_set(&b->unready, gone ? REASON_STOPPED : REASON_STOPPING,
                    "The cluster is %s. To start it: mysqlopctl start %s", gone ? "stopped" : "stopping",
                    b->name);
        return add_condition(b, CONDITION_READY, &b->unready, NULL, NULL, CONDITION_EVENT_NORMAL);
    }

    b->ready = b->failover->decided && b->failover->decision.closed.cause == CAUSE_NONE &&
               b->primary != MEMBER_NONE && b->cluster->routing->reach == REACH_PRIMARY && !b->init.reason;
    if (!b->ready)
        explain_unready(b);

    add_condition(b, CONDITION_READY, &b->unready, standby ? "ServingReads" : "Serving",
                  standby ? "The cluster is a standby: it serves reads, and refuses writes."
                          : "The cluster takes writes.",
                  !b->ready && unready_is_alarming(b) ? CONDITION_EVENT_WARNING : CONDITION_EVENT_NORMAL);
}

static ConditionEvent announce_for_healthy(const StatusBuilder *b) {
    bool same_size = json_length(json_get(b->seen->object, "status", "members")) == b->n_members;
    bool lost_a_member = b->unready_member.reason && same_size && !is_updating(b) &&
                         stored_condition_is_true(b->seen, CONDITION_HEALTHY);

    if (b->fault.reason || lost_a_member || b->unready_router.reason)
        return CONDITION_EVENT_WARNING;
    return b->healthy || b->change.reason ? CONDITION_EVENT_NORMAL : CONDITION_EVENT_NONE;
}

static void build_healthy(StatusBuilder *b) {
    const DecisionInput *input = &b->failover->input;
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_free_ char *message = NULL;

    trouble_adopt(&trouble, &b->fault);
    trouble_adopt(&trouble, &b->unready);
    if (b->change.reason && b->unready_member.reason)
        trouble_set(&trouble, b->change.reason, "%s %s", b->change.message, b->unready_member.message);
    trouble_adopt(&trouble, &b->change);
    trouble_adopt(&trouble, &b->unready_member);
    trouble_adopt(&trouble, &b->unready_router);
    if (!trouble.reason && (!topology_is_settled(input) || b->n_pods != input->size))
        trouble_set(&trouble, "Converging", "Members are joining or leaving.");
    if (b->relabelling)
        trouble_set(&trouble, "Converging", "The members behind the read-only Service are about to change.");
    b->healthy = !trouble.reason;

    if (agent_update_is_pending(b))
        message =
            xasprintf("All members are as specified. To update their agent to %s: mysqlopctl restart %s",
                      b->seen->operator_info->agent_image, b->name);
    add_condition(b, CONDITION_HEALTHY, &trouble, "AsSpecified", message ?: "All members are as specified.",
                  announce_for_healthy(b));
}

static void build_failover_ready(const StatusBuilder *b) {
    _cleanup_trouble_ Trouble trouble = {};

    if (b->failover->input.paused && !b->cluster->stopped)
        trouble_from_blocker(b, (Blocker){CAUSE_PAUSED}, &trouble);
    trouble_adopt(&trouble, &b->unready);
    if (b->ready)
        failover_ready_check(b->seen, b->failover, &trouble);

    add_condition(b, CONDITION_FAILOVER_READY, &trouble, "WouldSurvive", failover_ready_message(b->seen),
                  b->healthy && trouble.reason && b->n_members > 1 ? CONDITION_EVENT_WARNING
                                                                   : CONDITION_EVENT_NONE);
}

static ClusterPhase choose_phase(const StatusBuilder *b) {
    Json *stored_members = json_get(b->seen->object, "status", "members");

    if (b->cluster->stopped)
        return b->n_pods == 0 ? CLUSTER_STOPPED : CLUSTER_UPDATING;
    if (b->healthy)
        return record_is_standby(b->failover->record) ? CLUSTER_STANDBY : CLUSTER_RUNNING;
    if (b->fault.reason)
        return b->ready ? CLUSTER_DEGRADED : CLUSTER_FAILED;
    if (b->failover->record->epoch == 0 || b->init.reason || stored_phase_is(b->seen, CLUSTER_CREATING) ||
        stored_phase_is(b->seen, CLUSTER_SEEDING))
        return CLUSTER_CREATING;
    if (b->starting)
        return CLUSTER_UPDATING;
    if (!b->ready && !cause_is_transient(b->failover->decision.closed.cause))
        return CLUSTER_FAILED;
    if (is_updating(b))
        return CLUSTER_UPDATING;
    if (!b->ready)
        return CLUSTER_DEGRADED;
    if (stored_phase_is(b->seen, CLUSTER_SCALING) || b->n_members != b->failover->input.size ||
        (stored_members && json_length(stored_members) != b->n_members))
        return CLUSTER_SCALING;
    return CLUSTER_DEGRADED;
}

/* The stored list stays until a primary has looked for such tables, which a new one does only once it is
 * open. */
static void build_tables_without_key(const StatusBuilder *b) {
    const Report *report = b->primary == MEMBER_NONE ? NULL : failover_report(b->failover, b->primary);
    Json *tables = NULL;

    if (!report || !report->keyless_tables)
        tables = json_ref(json_get(b->seen->object, "status", "tablesWithoutKey"));
    else if (report->keyless_count > 0)
        tables = JSON_OBJECT({"count", json_int((int64_t) MIN(report->keyless_count, (uint64_t) INT32_MAX))},
                             {"names", json_ref(report->keyless_tables)});
    plan_status(b->plan, "tablesWithoutKey", tables);
}

static bool status_must_wait(const Observation *seen, const ClusterObservation *cluster,
                             const Trouble *trouble, Plan *plan) {
    const FailoverState *failover = cluster->failover;

    /* Nothing is known about the members yet, so only a trouble is worth writing. */
    if (!failover->decided || !failover->links_tried || !cluster->routing->known)
        return !trouble->reason;

    if (failover->decision.closed.cause == CAUSE_NONE || failover->input.record_age >= ELECTION_QUIET ||
        !stored_condition_is_true(seen, CONDITION_READY))
        return false;

    plan_requeue(plan, ELECTION_QUIET - failover->input.record_age);
    return true;
}

bool cluster_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                         const char *agent_image, const Trouble *trouble, Plan *plan) {
    const FailoverState *failover = cluster->failover;

    if (status_must_wait(seen, cluster, trouble, plan))
        return false;

    _cleanup_(status_builder_done) StatusBuilder b = {
        .seen = seen,
        .cluster = cluster,
        .failover = failover,
        .spec = spec,
        .name = kube_object_name(seen->object),
        .agent_image = agent_image,
        .plan = plan,
        .primary = failover->record->epoch > 0 ? failover->record->primary.member : MEMBER_NONE,
    };
    if (failover->decided && !cluster->stopped)
        b.n_members = MAX(failover->input.size, failover->decision.pods);

    /* Each of these uses what the ones before it have found. */
    trouble_adopt(&b.fault, trouble);
    init_plan_status(seen, failover, plan, &b.fault, &b.init);
    build_members(&b);
    find_change(&b);
    build_ready(&b);
    build_healthy(&b);
    build_failover_ready(&b);
    build_tables_without_key(&b);

    plan_status(plan, "phase", json_string(cluster_phase_to_string(choose_phase(&b))));
    plan_status(plan, "primary", b.primary == MEMBER_NONE ? NULL : json_stringf("%s-%d", b.name, b.primary));
    plan_status(plan, "selector", json_stringf(LABEL_APP "=%s," LABEL_CLUSTER "=%s", b.name, b.name));
    plan_status(plan, "agentImage", json_string(agent_image));
    plan_status(plan, "pendingAgentImage",
                json_string(agent_update_is_pending(&b) ? seen->operator_info->agent_image : NULL));
    upgrade_plan_status(seen, cluster, spec, plan);
    return true;
}
