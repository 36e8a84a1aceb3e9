/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/decide.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/observation.h"
#include "controllers/mysql/cluster/upgrade.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/storage.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Most elections are over by then, and the API server has better things to do during one than our status. */
#define ELECTION_QUIET USEC_PER_SEC

typedef struct Survey {
    const Observation *seen;
    const ClusterObservation *live;
    const ClusterSpec *spec;
    const char *name;
    Plan *plan;

    int primary;
    unsigned n_members;
    unsigned n_ready;
    Trouble fault;   /* what will not mend by itself */
    Trouble unready; /* the first member that is not ready */
    Trouble change;  /* of the spec, that has not reached every member */
    bool starting;   /* after it was stopped */
    bool relabelling;
    bool ready;
    bool healthy;
} Survey;

static bool was_phase(const Survey *s, ClusterPhase phase) {
    return streq(json_get_string(s->seen->object, "status", "phase"), cluster_phase_to_string(phase));
}

static bool was_true(const Observation *seen, const char *type) {
    return streq(json_get_string(object_get_condition(seen->object, type), "status"), "True");
}

static void trouble_adopt(Trouble *trouble, const Trouble *other) {
    if (other->reason)
        trouble_set(trouble, other->reason, "%s", other->message);
}

static void trouble_from_blocker(const Survey *s, Blocker blocker, Trouble *trouble) {
    if (blocker.cause == CAUSE_NONE)
        return;

    _cleanup_free_ char *message = blocker_message(&s->live->input, blocker);
    trouble_set(trouble, blocker_reason(blocker), "%s", message);
}

/* True with this reason and message, unless there is a trouble. */
static void survey_condition(const Survey *s, const char *type, const Trouble *trouble, const char *reason,
                             const char *message, Announce announce) {
    plan_condition(s->plan, s->seen,
                   (Condition){type, !trouble->reason, trouble->reason ?: reason, trouble->message ?: message,
                               announce});
}

static const char *member_hindrance(const MemberState *state, Json *pod) {
    if (!pod)
        return "its pod does not exist";
    if (object_is_deleted(pod))
        return "its pod is being deleted";
    if (!state->ready)
        return state->message ?: "it is starting";
    if (!pod_is_ready(pod))
        return "its pod is not ready";
    return NULL;
}

static Json *survey_member(Survey *s, int member) {
    const Contact *contact = live_contact(s->live, member);
    MemberState state = member_describe(&s->live->input, member);
    Json *pod = member_pod(s->seen, member);
    _cleanup_free_ char *name = member_name(s->name, (unsigned) member);
    _cleanup_trouble_ Trouble fault = {};

    member_diagnose(s->seen, member, s->plan, &fault);
    trouble_adopt(&s->fault, &fault);

    const char *message = fault.message ?: member_hindrance(&state, pod);
    bool ready = !message;
    if (!ready)
        trouble_set(&s->unready, "MemberNotReady", "%s is not ready: %s", name, message);

    if (state.readable != pod_is_readable(pod) && !s->live->input.paused) {
        s->relabelling = true;
        if (ready && state.readable && member != s->primary) {
            ready = false;
            message = "it is not behind the read-only Service yet";
        }
    }
    s->n_ready += ready;

    if (ready && (s->live->rollout.outdated & MEMBER_BIT(member)))
        message = "it is to be restarted";

    return JSON_OBJECT({"name", json_string(name)},
                       {"node", json_string(pod_node(pod))},
                       {"role", json_string(state.role)},
                       {"ready", json_boolean(ready)},
                       {"version", json_string(contact->connected ? contact->report.version : NULL)},
                       {"lagging", json_boolean(state.lagging)},
                       {"lastOutOfMemoryTime", member_note_oom_kill(s->seen, member, s->plan)},
                       {"message", json_string(message)});
}

static void survey_members(Survey *s) {
    Json *members = json_new_array();
    unsigned pods = 0;

    MEMBER_FOREACH (member, MEMBERS_ALL) {
        pods += member_pod(s->seen, member) != NULL;
        if ((unsigned) member < s->n_members)
            json_append(members, survey_member(s, member));
    }

    plan_status(s->plan, "members", members);
    plan_status(s->plan, "replicas", json_int(pods));
    plan_status(s->plan, "readyReplicas", json_int(s->n_ready));
}

static void survey_change(Survey *s) {
    const Rollout *rollout = &s->live->rollout;

    if (s->live->decided && rollout->step != ROLLOUT_DONE) {
        _cleanup_free_ char *message = rollout_describe(&s->live->input, rollout);

        trouble_set(rollout_has_failed(rollout->step) ? &s->fault : &s->change, rollout_reason(rollout->step),
                    "%s", message);
    }
    storage_plan_status(s->seen, s->spec, s->plan, &s->change);
}

/* It lasts until the last member is back, when nothing shows any more why it was away. */
static bool is_updating(const Survey *s) {
    return s->change.reason || was_phase(s, CLUSTER_UPDATING);
}

static bool pending_agent(const Survey *s, const char *agent_image) {
    const char *newest = s->seen->site->agent_image;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (!streq(pod_agent_image(member_pod(s->seen, m)) ?: agent_image, newest))
            return true;
    return false;
}

static bool cause_passes(Cause cause) {
    return cause == CAUSE_NONE || cause == CAUSE_BOOTSTRAPPING || cause == CAUSE_ELECTING ||
           cause == CAUSE_APPLYING || cause == CAUSE_OPENING;
}

/* Until every member has a mysqld or says why not, the topology would call those that are missing lost. */
static bool is_starting(const Survey *s) {
    const char *reason = json_get_string(object_get_condition(s->seen->object, CONDITION_READY), "reason");
    bool awaited = false;

    MEMBER_FOREACH (m, (1U << s->n_members) - 1) {
        const Contact *contact = live_contact(s->live, m);

        if (contact->connected && contact->report.failing)
            return false;
        awaited |= !contact->connected || contact->report.server != SERVER_RUNNING;
    }
    return awaited && strv_contains(STRV("Stopping", "Stopped", "Starting"), strempty(reason));
}

static void survey_ready(Survey *s, Trouble *closed) {
    Blocker blocker = s->live->decision.closed;
    Route route = route_of_service(observation_get(s->seen, &kind_service, s->name), s->name);

    s->ready = s->live->decided && blocker.cause == CAUSE_NONE && s->primary != MEMBER_NONE &&
               route.member == s->primary;

    if (s->live->stopped) {
        bool gone = json_get_int(s->plan->status, "replicas") == 0;

        s->ready = false;
        trouble_set(closed, gone ? "Stopped" : "Stopping",
                    "The cluster is %s. To start it: mysqlopctl start %s", gone ? "stopped" : "stopping",
                    s->name);
        return survey_condition(s, CONDITION_READY, closed, NULL, NULL, ANNOUNCE_NORMAL);
    }

    /* Once there is a record, its obstacle names whom it awaits and the way out, which matters more. */
    if (!s->ready && (s->live->record.epoch == 0 || cause_passes(blocker.cause)))
        trouble_adopt(closed, &s->fault);
    s->starting = !s->ready && !s->fault.reason && is_starting(s);
    if (s->starting)
        trouble_set(closed, "Starting", "The members are starting.");
    if (!s->ready && s->live->decided)
        trouble_from_blocker(s, blocker, closed);
    if (!s->ready)
        trouble_set(closed, "ServicePending", "Service %s does not lead to the primary yet.", s->name);

    bool alarming = !s->ready && !s->starting &&
                    (s->fault.reason || was_true(s->seen, CONDITION_READY) ||
                     (!cause_passes(blocker.cause) && s->live->record.epoch > 0));
    survey_condition(s, CONDITION_READY, closed, "Serving", "The cluster takes writes.",
                     alarming ? ANNOUNCE_WARNING : ANNOUNCE_NORMAL);
}

static void survey_healthy(Survey *s, const Trouble *closed, const char *agent_image) {
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_free_ char *message = xstrdup("All members are as specified.");

    trouble_adopt(&trouble, &s->fault);
    trouble_adopt(&trouble, closed);
    if (s->change.reason && s->unready.reason)
        trouble_set(&trouble, s->change.reason, "%s %s", s->change.message, s->unready.message);
    trouble_adopt(&trouble, &s->change);
    trouble_adopt(&trouble, &s->unready);
    if (!trouble.reason && (!topology_is_settled(&s->live->input) ||
                            json_get_int(s->plan->status, "replicas") != s->live->input.size))
        trouble_set(&trouble, "Converging", "Members are joining or leaving.");
    if (s->relabelling)
        trouble_set(&trouble, "Converging", "The read-only Service is about to change.");
    s->healthy = !trouble.reason;

    if (pending_agent(s, agent_image)) {
        free(message);
        message = xasprintf("All members are as specified. To bring them agent %s: mysqlopctl restart %s",
                            s->seen->site->agent_image, s->name);
    }

    bool alarming =
        s->fault.reason || (s->unready.reason && !is_updating(s) && was_true(s->seen, CONDITION_HEALTHY) &&
                            json_length(json_get(s->seen->object, "status", "members")) == s->n_members);
    survey_condition(s, CONDITION_HEALTHY, &trouble, "AsSpecified", message,
                     alarming                         ? ANNOUNCE_WARNING
                     : s->healthy || s->change.reason ? ANNOUNCE_NORMAL
                                                      : ANNOUNCE_NOTHING);
}

/* One of the two names may have a domain that the other lacks. */
static bool same_host(const char *a, const char *b) {
    if (!a || !b)
        return false;

    size_t length = MIN(strlen(a), strlen(b));
    return strncasecmp(a, b, length) == 0 && strchr(".", a[length]) && strchr(".", b[length]);
}

static void survey_failover(const Survey *s, const Trouble *closed) {
    const Site *site = s->seen->site;
    const char *node = s->ready ? pod_node(member_pod(s->seen, s->primary)) : NULL;
    _cleanup_trouble_ Trouble trouble = {};
    MemberSet neighbours = 0;

    MEMBER_FOREACH (member, MEMBERS_ALL & ~MEMBER_BIT(s->primary))
        if (node && streq(pod_node(member_pod(s->seen, member)), node))
            neighbours |= MEMBER_BIT(member);

    if (s->live->input.paused && !s->live->stopped)
        trouble_from_blocker(s, (Blocker){CAUSE_PAUSED}, &trouble);
    trouble_adopt(&trouble, closed);
    if (s->ready)
        trouble_from_blocker(s, topology_survives(&s->live->input, 0), &trouble);
    if (neighbours && topology_survives(&s->live->input, neighbours).cause != CAUSE_NONE)
        trouble_set(&trouble, "MembersShareNode",
                    "%s-%d is on the primary's node %s, and too few members would be left without it.",
                    s->name, __builtin_ctz(neighbours), node);
    if (same_host(site->node, node) && (!site->standby_node || same_host(site->standby_node, node)))
        trouble_set(
            &trouble, "DaemonOnPrimaryNode",
            "mysqlopd runs on the primary's node %s, with no standby elsewhere. Start a second one, or "
            "switch over.",
            node);

    survey_condition(s, CONDITION_FAILOVER_READY, &trouble, "WouldSurvive",
                     "The cluster would survive the loss of the primary's node.",
                     s->healthy && trouble.reason && s->n_members > 1 ? ANNOUNCE_WARNING : ANNOUNCE_NOTHING);
}

static ClusterPhase survey_phase(const Survey *s) {
    Json *earlier = json_get(s->seen->object, "status", "members");

    if (s->live->stopped)
        return json_get_int(s->plan->status, "replicas") == 0 ? CLUSTER_STOPPED : CLUSTER_UPDATING;
    if (s->healthy)
        return CLUSTER_RUNNING;
    if (s->fault.reason)
        return s->ready ? CLUSTER_DEGRADED : CLUSTER_FAILED;
    if (s->live->record.epoch == 0 || was_phase(s, CLUSTER_CREATING))
        return CLUSTER_CREATING;
    if (s->starting)
        return CLUSTER_UPDATING;
    if (!s->ready && !cause_passes(s->live->decision.closed.cause))
        return CLUSTER_FAILED;
    if (is_updating(s))
        return CLUSTER_UPDATING;
    if (!s->ready)
        return CLUSTER_DEGRADED;
    if (was_phase(s, CLUSTER_SCALING) || s->n_members != s->live->input.size ||
        (earlier && json_length(earlier) != s->n_members))
        return CLUSTER_SCALING;
    return CLUSTER_DEGRADED;
}

static bool status_must_wait(const Observation *seen, const Trouble *trouble, Plan *plan) {
    const ClusterObservation *live = seen->state;

    if (!live->decided || !live->warm)
        return !trouble->reason;

    if (live->decision.closed.cause == CAUSE_NONE || live->input.record_age >= ELECTION_QUIET ||
        !was_true(seen, CONDITION_READY))
        return false;

    plan_requeue(plan, ELECTION_QUIET - live->input.record_age);
    return true;
}

void cluster_decide_status(const Observation *seen, const ClusterSpec *spec, const char *agent_image,
                           const Trouble *trouble, Plan *plan) {
    const ClusterObservation *live = seen->state;
    _cleanup_trouble_ Trouble closed = {};
    Survey s = {
        .seen = seen,
        .live = live,
        .spec = spec,
        .name = kube_object_name(seen->object),
        .plan = plan,
        .primary = live->record.epoch > 0 ? live->record.primary.member : MEMBER_NONE,
        .n_members = live->decided && !live->stopped ? MAX(live->input.size, live->decision.pods) : 0,
    };

    if (status_must_wait(seen, trouble, plan))
        return;

    trouble_adopt(&s.fault, trouble);
    survey_members(&s);
    survey_change(&s);
    survey_ready(&s, &closed);
    survey_healthy(&s, &closed, agent_image);
    survey_failover(&s, &closed);

    plan_status(plan, "phase", json_string(cluster_phase_to_string(survey_phase(&s))));
    plan_status(plan, "primary", s.primary == MEMBER_NONE ? NULL : json_stringf("%s-%d", s.name, s.primary));
    plan_status(plan, "selector", json_stringf(LABEL_APP "=%s," LABEL_CLUSTER "=%s", s.name, s.name));
    plan_status(plan, "agentImage", json_string(agent_image));
    plan_status(plan, "pendingAgentImage",
                json_string(pending_agent(&s, agent_image) ? seen->site->agent_image : NULL));
    upgrade_plan_status(seen, spec, plan);

    trouble_done(&s.fault);
    trouble_done(&s.unready);
    trouble_done(&s.change);
}
