/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/rollout/decide.h"

#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

/* Clients and kube-proxy get this long to settle after an election, before endpoints change again. */
#define SETTLE_USEC (4 * USEC_PER_SEC)

/* A replica that does not follow a new source by then is not merely reconnecting. */
#define RECONNECT_USEC (10 * USEC_PER_SEC)

typedef struct Roll {
    const DecisionInput *input;
    const Record *record;
    const PodFacts *pods;
    Rollout out;

    MemberSet members; /* asked for, or still in the record */
    MemberSet primary;
    MemberSet current; /* have a pod that is to stay */
    MemberSet running, pending, tuning, refusing, mismatched;
    MemberSet trying;  /* have been sent settings that are not in force */
    MemberSet useless; /* mysqld does not run, and will not by itself */
    MemberSet deleted, cordoned;
} Roll;

PodFacts pod_facts(Json *pod, const ClusterSpec *spec) {
    const char *text = strempty(json_get_string(pod, "metadata", "annotations", ANNOTATION_SETTINGS));
    _cleanup_json_ Json *settings = NULL;

    if (!pod)
        return (PodFacts){};

    PodFacts facts = {
        .exists = true,
        .ready = pod_is_ready(pod),
        .deleted = object_is_deleted(pod),
        .stuck = pod_is_unschedulable(pod) || pod_missing_image(pod) || pod_is_failing(pod),
    };
    if (!spec)
        return facts;

    (void) json_parse_within(text, strlen(text), JSON_COST_OF_MESSAGE, &settings, NULL);
    ClusterSpec as_made = *spec; /* borrows */
    as_made.settings = settings;
    _cleanup_json_ Json *hash = spec_hash(&as_made);

    facts.other_spec = !streq(pod_spec_hash(pod), json_as_string(hash));
    facts.other_settings = !json_equal(settings, spec->settings);
    return facts;
}

static const Report *report_of(const Roll *roll, int member) {
    return roll->input->members[member].report;
}

static int first_of(MemberSet set) {
    return set ? __builtin_ctz(set) : MEMBER_NONE;
}

static SettingsState settings_state(const Report *report, const PodFacts *pod, const RolloutGoal *goal) {
    if (!report || pod->other_spec || goal->frozen)
        return SETTINGS_IN_FORCE;

    bool same =
        report->settings_digest ? streq(report->settings_digest, goal->settings) : !pod->other_settings;
    return same ? report->settings : SETTINGS_PENDING;
}

static void roll_add(Roll *roll, const RolloutGoal *goal, int m) {
    const PodFacts *pod = &roll->pods[m];
    const Report *report = report_of(roll, m);
    SettingsState settings = settings_state(report, pod, goal);
    bool running = report && report->server == SERVER_RUNNING;
    bool outdated = pod->other_spec || pod->asked || settings == SETTINGS_NEED_RESTART;
    bool unproven = settings == SETTINGS_PENDING || settings == SETTINGS_AT_START;
    MemberSet bit = MEMBER_BIT(m);
    Version version;

    roll->out.outdated |= outdated ? bit : 0;
    roll->out.gets_settings |= pod->other_spec ? 0 : bit;
    roll->current |= outdated ? 0 : bit;
    roll->running |= running ? bit : 0;
    roll->tuning |= settings == SETTINGS_PENDING && running ? bit : 0;
    roll->pending |= unproven && (running || !report->failing) ? bit : 0;
    roll->refusing |= settings == SETTINGS_REFUSED ? bit : 0;
    roll->useless |= (report ? report->failing && !running : pod->stuck) ? bit : 0;
    roll->deleted |= pod->deleted ? bit : 0;
    roll->cordoned |= pod->cordoned ? bit : 0;

    if (running && !pod->other_spec && !pod->deleted && version_of_server(report->version, &version) >= 0 &&
        !version_same_series(version, goal->version))
        roll->mismatched |= bit;

    bool trying = settings == SETTINGS_REFUSED || settings == SETTINGS_NEED_RESTART || (roll->pending & bit);
    roll->trying |= trying ? bit : 0;
}

static bool roll_set(Roll *roll, RolloutStep step, int member) {
    roll->out.step = step;
    roll->out.member = member;
    return true;
}

static bool roll_set_any(Roll *roll, RolloutStep step, MemberSet members) {
    return members && roll_set(roll, step, first_of(members));
}

static bool record_has_stood(Roll *roll, usec_t span) {
    if (roll->input->record_age < span)
        roll->out.recheck = span - roll->input->record_age;
    return roll->input->record_age >= span;
}

/* It costs nothing, and is how a change that went wrong is taken back. But not while the new spec is seen to
 * fail too: the old pod may yet recover. */
static bool replace_useless(Roll *roll) {
    return !(roll->useless & roll->current) &&
           roll_set_any(roll, ROLLOUT_REPLACE_POD, roll->useless & roll->out.outdated & ~roll->deleted);
}

/* A failover can make an upgraded member the primary. An older one may then be unable to apply its binlog,
 * and cannot be cloned from it, so waiting for it would be waiting for ever. */
static bool replace_left_behind(Roll *roll) {
    const Instance *source = record_source(roll->record);
    const Report *lead = source ? report_of(roll, source->member) : NULL;

    MEMBER_FOREACH (m, lead && !roll->deleted ? roll->out.outdated & roll->running & ~roll->cordoned : 0) {
        const Report *report = report_of(roll, m);

        if (report_is_older(report, lead) && !version_can_clone(report->version, lead->version) &&
            (!report->following || report->broken) && !report->cloning &&
            record_has_stood(roll, RECONNECT_USEC))
            return roll_set(roll, ROLLOUT_REPLACE_POD, m);
    }
    return false;
}

static bool lacks_donor(const Roll *roll, int member) {
    if (!(roll->running & roll->current & MEMBER_BIT(member)) || !report_of(roll, member)->needs_clone)
        return false;

    MEMBER_FOREACH (m, roll->running & ~MEMBER_BIT(member))
        if (!report_of(roll, m)->needs_clone &&
            version_can_clone(report_of(roll, m)->version, report_of(roll, member)->version))
            return false;
    return true;
}

static bool is_in_order(const Roll *roll, int m) {
    const PodFacts *pod = &roll->pods[m];
    const Report *report = report_of(roll, m);

    if (!report || pod->deleted || report->terminating || (unsigned) m >= roll->input->size ||
        (roll->pending & ~roll->primary & MEMBER_BIT(m)))
        return false;
    if (pod->ready && member_describe(roll->input, m).ready)
        return true;

    /* One that lags still acknowledges, and the change may be what cures it. */
    return (roll->out.outdated & MEMBER_BIT(m)) && roll->record->members[m].membership == MEMBERSHIP_FULL &&
           report->following && report->has_acked_writes && !report->failing && !report->broken;
}

static bool replace_settled(Roll *roll, int member) {
    if (roll->cordoned & MEMBER_BIT(member))
        return roll_set(roll, ROLLOUT_NODE_CORDONED, member);
    return record_has_stood(roll, SETTLE_USEC) ? roll_set(roll, ROLLOUT_REPLACE_POD, member)
                                               : roll_set(roll, ROLLOUT_WAITING, MEMBER_NONE);
}

static bool attend_to_awaited(Roll *roll) {
    MemberSet awaited = 0, stranded = 0;

    MEMBER_FOREACH (m, roll->members) {
        awaited |= is_in_order(roll, m) ? 0 : MEMBER_BIT(m);
        stranded |= lacks_donor(roll, m) ? MEMBER_BIT(m) : 0;
    }

    /* A newcomer that waits for a donor of its version gets one only if the change goes on. */
    awaited &= ~(stranded & ~record_voters(roll->record));
    if (!awaited)
        return false;

    /* The cluster already does without it. */
    int m = first_of(awaited);
    if (member_count(awaited) == 1 &&
        (awaited & roll->out.outdated & roll->running & ~roll->primary & ~roll->deleted) &&
        !report_of(roll, m)->cloning && (unsigned) m < roll->input->size)
        return replace_settled(roll, m);

    return roll_set_any(roll, ROLLOUT_NO_DONOR, awaited & stranded) || roll_set(roll, ROLLOUT_WAITING, m);
}

static bool roll_advance(Roll *roll) {
    const Record *record = roll->record;
    MemberSet voters = record_voters(record), replicas = roll->out.outdated & ~roll->primary;

    if (record->epoch == 0 || record->state != RECORD_SERVING || roll->input->request.type != REQUEST_NONE)
        return roll_set(roll, ROLLOUT_WAITING, MEMBER_NONE);
    if (attend_to_awaited(roll))
        return true;
    if (record->proven < acks_for(member_count(voters)))
        return roll_set(roll, ROLLOUT_WAITING, MEMBER_NONE);
    if (replicas)
        return replace_settled(roll, first_of(replicas & ~roll->cordoned ?: replicas));
    return voters ? roll_set(roll, ROLLOUT_SWITCH_OVER, record->primary.member)
                  : replace_settled(roll, record->primary.member);
}

Rollout rollout_decide(const DecisionInput *input, const RolloutGoal *goal,
                       const PodFacts pods[static MEMBERS_MAX]) {
    const Record *record = input->record;
    Roll roll = {
        .input = input,
        .record = record,
        .pods = pods,
        .out.member = MEMBER_NONE,
        .members = ((1U << input->size) - 1) | record_members(record),
        .primary = record->epoch > 0 ? MEMBER_BIT(record->primary.member) : 0,
    };

    MEMBER_FOREACH (m, roll.members)
        if (pods[m].exists)
            roll_add(&roll, goal, m);

    /* The primary gets settings only once they work on the replicas. */
    if (roll.trying & ~roll.primary)
        roll.out.gets_settings &= ~roll.primary;
    if (!goal->version_given && !roll.out.outdated)
        roll.mismatched = 0;
    if (goal->frozen)
        roll.out.gets_settings = roll.mismatched = 0;

    if (input->paused) {
        roll.out.gets_settings = 0;
        roll_set_any(&roll, ROLLOUT_PAUSED, roll.out.outdated);
        return roll.out;
    }

    if (replace_useless(&roll) || roll_set_any(&roll, ROLLOUT_SETTINGS_REFUSED, roll.refusing) ||
        roll_set_any(&roll, ROLLOUT_WRONG_VERSION, roll.mismatched) || replace_left_behind(&roll))
        return roll.out;

    if (roll.out.outdated)
        roll_advance(&roll);
    else
        roll_set_any(&roll, ROLLOUT_APPLYING_SETTINGS, roll.tuning);
    return roll.out;
}
