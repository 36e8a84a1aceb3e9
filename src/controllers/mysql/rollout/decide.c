/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/rollout/decide.h"

#include "lib/base/text.h"
#include "topology/election/describe.h"

/* Clients and kube-proxy get this long to settle after an election, before endpoints change again. */
#define SETTLE_USEC (4 * USEC_PER_SEC)

/* A replica that does not follow a new source by then is not merely reconnecting. */
#define RECONNECT_USEC (10 * USEC_PER_SEC)

/* The members sorted into sets, and the result so far. Each rule below returns whether it has chosen the
 * step. */
typedef struct Planner {
    const DecisionInput *topology;
    const Record *record;
    const PodFacts *pods;
    Rollout result;

    MemberSet members; /* asked for by the spec, or still in the record */
    MemberSet primary;
    MemberSet up_to_date; /* have a pod that is to stay */
    MemberSet deleted;
    MemberSet cordoned;
    MemberSet running;       /* their mysqld is */
    MemberSet down;          /* their mysqld does not run, and will not by itself */
    MemberSet wrong_version; /* run another series than the spec, in a pod that was made from the spec */

    MemberSet settings_applying; /* to a running mysqld */
    MemberSet settings_unproven; /* being applied, or waiting for a mysqld that is starting */
    MemberSet settings_refused;
    MemberSet settings_not_in_force; /* unproven, refused, or waiting for a restart */
} Planner;

static const Report *report_of(const Planner *p, int member) {
    return p->topology->members[member].report;
}

static int first_of(MemberSet set) {
    return set ? __builtin_ctz(set) : MEMBER_NONE;
}

static SettingsState settings_state(const Report *report, const PodFacts *pod, const RolloutGoal *goal) {
    /* Nothing is known, or nothing is to be sent: the settings hold nothing up. */
    if (!report || pod->other_spec || goal->spec_refused)
        return SETTINGS_IN_FORCE;

    /* A report without a digest is about the settings that the pod was made with. */
    bool about_goal = report->settings_digest ? streq(report->settings_digest, goal->settings_digest)
                                              : !pod->other_settings;
    return about_goal ? report->settings : SETTINGS_PENDING;
}

static void classify_settings(Planner *p, int m, SettingsState settings) {
    MemberSet bit = MEMBER_BIT(m);
    bool running = p->running & bit;

    if (settings == SETTINGS_PENDING && running)
        p->settings_applying |= bit;
    if ((settings == SETTINGS_PENDING || settings == SETTINGS_AT_START) && !(p->down & bit))
        p->settings_unproven |= bit;
    if (settings == SETTINGS_REFUSED)
        p->settings_refused |= bit;
    if (settings == SETTINGS_REFUSED || settings == SETTINGS_NEED_RESTART || (p->settings_unproven & bit))
        p->settings_not_in_force |= bit;
}

static void classify_member(Planner *p, const RolloutInput *input, int m) {
    const PodFacts *pod = &p->pods[m];
    const Report *report = report_of(p, m);
    SettingsState settings = settings_state(report, pod, input->goal);
    bool running = report && report->server == SERVER_RUNNING;
    MemberSet bit = MEMBER_BIT(m);
    Version version;

    if (pod->other_spec || (input->restart_requested & bit) || settings == SETTINGS_NEED_RESTART)
        p->result.outdated |= bit;
    else
        p->up_to_date |= bit;

    /* Settings such as the buffer pool's size are worked out for the spec's resources, and may not fit
     * another pod. */
    if (!pod->other_spec)
        p->result.gets_settings |= bit;

    if (pod->deleted || (input->orphaned & bit))
        p->deleted |= bit;
    if (pod->cordoned)
        p->cordoned |= bit;

    if (running)
        p->running |= bit;
    else if (report ? report->failing : pod->stuck)
        p->down |= bit;

    if (running && !pod->other_spec && !(p->deleted & bit) &&
        version_of_server(report->version, &version) >= 0 &&
        !version_same_series(version, input->goal->version))
        p->wrong_version |= bit;

    classify_settings(p, m, settings);
}

static bool choose(Planner *p, RolloutStep step, int member) {
    p->result.step = step;
    p->result.member = member;
    return true;
}

static bool choose_first_of(Planner *p, RolloutStep step, MemberSet members) {
    if (!members)
        return false;
    return choose(p, step, first_of(members));
}

static bool record_is_older_than(Planner *p, usec_t span) {
    if (p->topology->record_age >= span)
        return true;

    p->result.recheck = span - p->topology->record_age;
    return false;
}

/* Replacing an outdated pod that is down costs nothing, and is how a change that went wrong is taken back.
 * But not while a pod with the new spec is down too: the new spec may be the worse one, and the old pod may
 * yet recover. */
static bool replace_if_down(Planner *p) {
    if (p->down & p->up_to_date)
        return false;
    return choose_first_of(p, ROLLOUT_REPLACE_POD, p->down & p->result.outdated & ~p->deleted);
}

/* A failover can make an upgraded member the primary. An older replica may then be unable to apply its
 * binlog, and cannot be cloned from it, so it will never be healthy before it is upgraded. */
static bool replace_if_left_behind(Planner *p) {
    const Instance *source = record_source(p->record);
    const Report *source_report = source ? report_of(p, source->member) : NULL;

    if (!source_report || p->deleted)
        return false;

    MEMBER_FOREACH (m, p->result.outdated & p->running & ~p->cordoned) {
        const Report *report = report_of(p, m);

        if (!report_is_older(report, source_report) ||
            version_can_clone(report->version, source_report->version))
            continue;
        if ((report->following && !report->applier_failed) || report->cloning)
            continue;
        if (record_is_older_than(p, RECONNECT_USEC))
            return choose(p, ROLLOUT_REPLACE_POD, m);
    }
    return false;
}

static bool lacks_donor(const Planner *p, int member) {
    if (!(p->running & p->up_to_date & MEMBER_BIT(member)) || !report_of(p, member)->needs_clone)
        return false;

    MEMBER_FOREACH (m, p->running & ~MEMBER_BIT(member))
        if (!report_of(p, m)->needs_clone &&
            version_can_clone(report_of(p, m)->version, report_of(p, member)->version))
            return false;
    return true;
}

/* Whether this member is well enough for the cluster to do without another for a while. */
static bool is_healthy(const Planner *p, int m) {
    const Report *report = report_of(p, m);
    MemberSet bit = MEMBER_BIT(m);

    if (!report || report->terminating || (p->deleted & bit) || (unsigned) m >= p->topology->size)
        return false;
    if (p->settings_unproven & ~p->primary & bit)
        return false;

    /* The new spec may be what cures a sidecar, and every pod may have the broken one. */
    bool pod_ready = p->pods[m].ready || (p->pods[m].sidecar_unready && (p->result.outdated & bit));
    if (pod_ready && member_describe(p->topology, m).ready)
        return true;

    /* An outdated replica that lags still acknowledges writes, and the new spec may be what cures its lag. */
    return (p->result.outdated & bit) && p->record->members[m].membership == MEMBERSHIP_FULL &&
           report->following && report->has_acked_writes && !report->failing && !report->applier_failed;
}

static bool replace_once_settled(Planner *p, int member) {
    if (p->cordoned & MEMBER_BIT(member))
        return choose(p, ROLLOUT_NODE_CORDONED, member);
    if (!record_is_older_than(p, SETTLE_USEC))
        return choose(p, ROLLOUT_WAITING, MEMBER_NONE);
    return choose(p, ROLLOUT_REPLACE_POD, member);
}

static bool wait_for_unhealthy(Planner *p) {
    MemberSet unhealthy = 0, without_donor = 0;

    MEMBER_FOREACH (m, p->members) {
        if (!is_healthy(p, m))
            unhealthy |= MEMBER_BIT(m);
        if (lacks_donor(p, m))
            without_donor |= MEMBER_BIT(m);
    }

    /* A new member that waits for a donor of its version gets one only if the rollout goes on. */
    unhealthy &= ~(without_donor & ~record_voters(p->record));
    if (!unhealthy)
        return false;

    /* If the only unhealthy member is an outdated replica, it goes next: the cluster already does
     * without it. */
    int m = first_of(unhealthy);
    MemberSet replaceable = p->result.outdated & p->running & ~p->primary & ~p->deleted;
    if (member_count(unhealthy) == 1 && (unhealthy & replaceable) && !report_of(p, m)->cloning &&
        (unsigned) m < p->topology->size)
        return replace_once_settled(p, m);

    if (choose_first_of(p, ROLLOUT_NO_DONOR, unhealthy & without_donor))
        return true;
    return choose(p, ROLLOUT_WAITING, m);
}

static bool replace_next(Planner *p) {
    const Record *record = p->record;
    MemberSet voters = record_voters(record), replicas = p->result.outdated & ~p->primary;

    if (record->epoch == 0 || record->state != RECORD_SERVING || p->topology->request.type != REQUEST_NONE)
        return choose(p, ROLLOUT_WAITING, MEMBER_NONE);
    if (wait_for_unhealthy(p))
        return true;
    if (record->proven < acks_for(member_count(voters)))
        return choose(p, ROLLOUT_WAITING, MEMBER_NONE);

    if (replicas & ~p->cordoned)
        return replace_once_settled(p, first_of(replicas & ~p->cordoned));
    if (replicas)
        return replace_once_settled(p, first_of(replicas));
    if (voters)
        return choose(p, ROLLOUT_SWITCH_OVER, record->primary.member);
    return replace_once_settled(p, record->primary.member);
}

static bool choose_step(Planner *p) {
    if (p->topology->paused)
        return choose_first_of(p, ROLLOUT_PAUSED, p->result.outdated);

    if (replace_if_down(p))
        return true;
    if (choose_first_of(p, ROLLOUT_SETTINGS_REFUSED, p->settings_refused))
        return true;
    if (choose_first_of(p, ROLLOUT_WRONG_VERSION, p->wrong_version))
        return true;
    if (replace_if_left_behind(p))
        return true;

    if (p->result.outdated)
        return replace_next(p);
    return choose_first_of(p, ROLLOUT_APPLYING_SETTINGS, p->settings_applying);
}

Rollout rollout_decide(const RolloutInput *input) {
    const RolloutGoal *goal = input->goal;
    const Record *record = input->topology->record;
    Planner p = {
        .topology = input->topology,
        .record = record,
        .pods = input->pods,
        .result = {.step = ROLLOUT_DONE, .member = MEMBER_NONE},
        .members = ((1U << input->topology->size) - 1) | record_members(record),
        .primary = record->epoch > 0 ? MEMBER_BIT(record->primary.member) : 0,
    };

    MEMBER_FOREACH (m, p.members)
        if (input->pods[m].exists)
            classify_member(&p, input, m);

    /* The primary gets settings only once they work on the replicas. */
    if (p.settings_not_in_force & ~p.primary)
        p.result.gets_settings &= ~p.primary;
    if (goal->spec_refused || input->topology->paused)
        p.result.gets_settings = 0;

    /* A version that the spec does not name only stops a rollout. It is no fault in a cluster that is up to
     * date. */
    if (goal->spec_refused || (!goal->version_given && !p.result.outdated))
        p.wrong_version = 0;

    choose_step(&p);
    return p.result;
}
