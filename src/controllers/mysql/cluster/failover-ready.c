/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/failover-ready.h"

#include "controllers/common/stateful.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

static const char *member_node(const Observation *seen, int member) {
    return pod_node(member_pod(seen, member));
}

static MemberSet members_on(const Observation *seen, MemberSet among, const char *node) {
    MemberSet members = 0;

    MEMBER_FOREACH (m, among)
        if (streq(member_node(seen, m), node))
            members |= MEMBER_BIT(m);
    return members;
}

static MemberSet acknowledging_replicas(const FailoverState *failover) {
    const Record *record = failover->record;
    MemberSet members = 0;

    MEMBER_FOREACH (m, record_voters(record) & record_members_with(record, MEMBERSHIP_FULL))
        if (failover_report(failover, m) && failover_report(failover, m)->following)
            members |= MEMBER_BIT(m);
    return members;
}

static void check_primary_node(const Observation *seen, const FailoverState *failover, const char *node,
                               Trouble *trouble) {
    SiteRisk risk = site_risk(&seen->operator_info->site, node);
    if (risk == SITE_RISK_NONE)
        return;

    const char *remedy = site_risk_remedy(risk);
    if (topology_will_move_primary(&failover->input))
        remedy = "The primary is about to be moved to another node, once a replica there is current and no "
                 "long write runs.";

    trouble_set(trouble, risk == SITE_RISK_ONLY_DAEMON ? "DaemonOnPrimaryNode" : "ControlPlaneOnPrimaryNode",
                "The primary's node %s %s, so no failover could follow its loss. %s", node,
                site_risk_describe(risk), remedy);
}

/* Commits wait for fewer replicas only once a daemon has stored that in the record. */
static void check_replica_nodes(const Observation *seen, const FailoverState *failover,
                                const char *primary_node, Trouble *trouble) {
    MemberSet replicas = acknowledging_replicas(failover);

    MEMBER_FOREACH (m, replicas) {
        const char *node = member_node(seen, m);
        SiteRisk risk = site_risk(&seen->operator_info->site, node);

        if (risk != SITE_RISK_NONE &&
            member_count(replicas & ~members_on(seen, replicas, node)) < failover->record->acks)
            trouble_set(
                trouble, "WritesDependOnNode",
                "The cluster would survive the loss of the primary's node %s, but not that of %s. That "
                "node %s, so commits would wait for %s-%d until it returned. %s",
                primary_node, node, site_risk_describe(risk), failover->input.name, m,
                risk == SITE_RISK_ONLY_DAEMON ? site_risk_remedy(risk) : "Add a member on a third node.");
    }
}

void failover_ready_check(const Observation *seen, const FailoverState *failover, Trouble *trouble) {
    const DecisionInput *input = &failover->input;
    int primary = failover->record->primary.member;
    const char *node = member_node(seen, primary);

    Blocker blocker = topology_survives(input, 0);
    if (blocker.cause != CAUSE_NONE) {
        _cleanup_free_ char *message = blocker_message(input, blocker);

        trouble_set(trouble, blocker_reason(blocker), "%s", message);
    }
    if (!node)
        return;

    MemberSet neighbours = members_on(seen, MEMBERS_ALL & ~MEMBER_BIT(primary), node);
    if (neighbours && topology_survives(input, neighbours).cause != CAUSE_NONE)
        trouble_set(
            trouble, "MembersShareNode",
            "%s-%d is on the primary's node %s. If that node failed, too few members would be left for a "
            "failover.",
            input->name, __builtin_ctz(neighbours), node);

    check_primary_node(seen, failover, node, trouble);

    /* A standby's commits wait for no replica. */
    if (!record_is_standby(failover->record))
        check_replica_nodes(seen, failover, node, trouble);
}

const char *failover_ready_message(const Observation *seen) {
    if (seen->operator_info->site.state == SITE_KNOWN)
        return "The cluster would survive the loss of the primary's node.";
    return "The cluster would survive the loss of the primary's node if the control plane did. mysqlopd has "
           "not been able to check where that runs.";
}
