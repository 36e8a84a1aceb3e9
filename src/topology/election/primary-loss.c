/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/primary-loss.h"

#include "topology/election/candidate.h"

const char *primary_loss_reason(const MemberSets *sets) {
    const Instance *primary = &sets->record->primary;

    if (member_sets_quorum_has_lost_source(sets))
        return "the replicas do not hear the primary";

    /* Too few voters for a failover have spoken, but status should already say that the primary is gone. */
    if (!(sets->reporting & sets->primary))
        return sets->lost_source && !sets->following ? "no replica hears the primary" : NULL;

    if (!member_sets_has_instance(sets, primary))
        return "the primary has lost its data";
    if (member_sets_report(sets, primary->member)->failing)
        return "the primary's mysqld or disk has stopped working";
    if (!(sets->running & sets->primary))
        return "the primary's mysqld is down";
    return NULL;
}

Blocker failover_switched_off(const DecisionInput *input) {
    if (input->paused)
        return (Blocker){CAUSE_PAUSED};
    if (!input->failover_enabled)
        return (Blocker){CAUSE_FAILOVER_DISABLED};
    return (Blocker){};
}

static Blocker find_blocker(const MemberSets *sets) {
    Blocker blocker = failover_switched_off(sets->input);
    if (blocker.cause != CAUSE_NONE)
        return blocker;

    if (sets->input->resuming)
        return (Blocker){CAUSE_OPENING};

    /* Nobody is fenced yet, so this is a forecast. If the primary would win, it may as well just restart. */
    CandidateChoice choice = candidate_choose(sets, sets->reporting, MEMBER_NONE);
    if (choice.winner == sets->record->primary.member)
        return (Blocker){CAUSE_OPENING};
    if (choice.blocker.cause != CAUSE_NONE)
        return choice.blocker;

    if (!(sets->reporting & sets->primary) && !member_sets_quorum_has_lost_source(sets))
        return (Blocker){CAUSE_UNREACHABLE};
    return (Blocker){};
}

Blocker primary_loss_blocker(const MemberSets *sets) {
    Blocker blocker = find_blocker(sets);

    /* The primary is among the members to wait for, unless it is back without its data. */
    bool data_is_gone =
        (sets->reporting & sets->primary) && !member_sets_has_instance(sets, &sets->record->primary);
    if (blocker.cause != CAUSE_NONE && !data_is_gone)
        blocker.members |= sets->primary;
    return blocker;
}
