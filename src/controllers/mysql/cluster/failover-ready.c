/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/failover-ready.h"

#include "controllers/common/stateful.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

/* One of the two names may have a domain that the other lacks. */
static bool same_host(const char *a, const char *b) {
    if (!a || !b)
        return false;

    size_t length = MIN(strlen(a), strlen(b));
    return strncasecmp(a, b, length) == 0 && strchr(".", a[length]) && strchr(".", b[length]);
}

void failover_ready_check(const Observation *seen, const FailoverState *failover, Trouble *trouble) {
    const DecisionInput *input = &failover->input;
    const OperatorInfo *operator_info = seen->operator_info;
    const char *node = pod_node(member_pod(seen, failover->record->primary.member));
    MemberSet neighbours = 0;

    Blocker blocker = topology_survives(input, 0);
    if (blocker.cause != CAUSE_NONE) {
        _cleanup_free_ char *message = blocker_message(input, blocker);

        trouble_set(trouble, blocker_reason(blocker), "%s", message);
    }
    if (!node)
        return;

    MEMBER_FOREACH (member, MEMBERS_ALL & ~MEMBER_BIT(failover->record->primary.member))
        if (streq(pod_node(member_pod(seen, member)), node))
            neighbours |= MEMBER_BIT(member);
    if (neighbours && topology_survives(input, neighbours).cause != CAUSE_NONE)
        trouble_set(
            trouble, "MembersShareNode",
            "%s-%d is on the primary's node %s. If that node failed, too few members would be left for a "
            "failover.",
            input->name, __builtin_ctz(neighbours), node);

    if (same_host(operator_info->node, node) &&
        (!operator_info->standby_node || same_host(operator_info->standby_node, node)))
        trouble_set(
            trouble, "DaemonOnPrimaryNode",
            "mysqlopd runs on the primary's node %s, with no standby elsewhere. Start a second mysqlopd on "
            "another host, or switch over.",
            node);
}

const char *failover_ready_message(const Observation *seen) {
    return "The cluster would survive the loss of the primary's node.";
}
