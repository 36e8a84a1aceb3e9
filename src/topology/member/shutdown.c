/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/shutdown.h"

/* A quarter of the pod's grace period is for the switchover, and the rest is for mysqld to shut down. */
#define HANDOVER_USEC (15 * USEC_PER_SEC)

/* A link that has just broken may come back within this time. */
#define DAEMON_GONE_USEC USEC_PER_SEC

static bool awaits_primary(const Member *member, const ShutdownInput *input) {
    /* By the end of that time the primary has drained its commits, or has been killed. */
    return input->cluster_stopping && member->failures.source_reachable &&
           time_since(input->now, input->requested_at) < input->drain_timeout + USEC_PER_SEC;
}

static bool handover_can_come(const Member *member, const ShutdownInput *input) {
    if (input->cluster_stopping)
        return false;
    if (time_since(input->now, input->leader_at) >= DAEMON_GONE_USEC)
        return false;
    if (member_is_primary(member) && member->sampled && member->server.semi_sync_replicas == 0)
        return false;
    return time_since(input->now, input->requested_at) < HANDOVER_USEC;
}

ShutdownState shutdown_next_state(const Member *member, const ShutdownInput *input) {
    if (input->requested_at == 0)
        return SHUTDOWN_NONE;
    if (!member_is_terminating(member) && awaits_primary(member, input))
        return SHUTDOWN_AWAITING_PRIMARY;
    if (member->shutdown != SHUTDOWN_STOPPING && handover_can_come(member, input))
        return SHUTDOWN_HANDING_OVER;
    return SHUTDOWN_STOPPING;
}
