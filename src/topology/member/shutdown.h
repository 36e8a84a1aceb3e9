/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides how far a member may go with stopping, once its agent has got SIGTERM.
 *
 * Stopping at once would cost clients more than it has to: a primary would be replaced by a failover rather
 * than a switchover, and when the whole cluster stops, the primary's last commits would lose their replicas.
 * So the member waits for each of those, but only as long as the wait can help, and well within the pod's
 * grace period. ShutdownState in member.h describes the states, and role_plan() acts on them. */

#include "topology/member/member.h"

/* All times are on the monotonic clock. */
typedef struct ShutdownInput {
    usec_t now;
    usec_t requested_at;   /* when the agent got the signal; 0 if it has not */
    usec_t leader_at;      /* when the daemon that leads was last linked */
    usec_t drain_timeout;  /* how long a primary may take to drain its commits */
    bool cluster_stopping; /* the daemon has said that all of the cluster's pods are being deleted */
} ShutdownInput;

/* The new value for member->shutdown. It is never an earlier state than the present one. */
ShutdownState shutdown_next_state(const Member *member, const ShutdownInput *input);
