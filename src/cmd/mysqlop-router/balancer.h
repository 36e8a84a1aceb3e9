/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses the member for each new connection, among those that the routes allow. There is no I/O here.
 *
 * A reader goes to the replica with the fewest connections. A member that has just refused a connection, or
 * left one unanswered, is passed over for a while if there is another. For a reader, the primary is the last
 * such other. */

#include "cmd/mysqlop-router/routes.h"

/* How many connections may wait for one member's first byte. Thousands that are released at once would
 * overflow its listen queue, and each would then lose a second. */
#define ATTEMPTS_MAX 64

#define RETRY_USEC (100 * USEC_PER_MSEC)
#define AVOID_USEC (5 * USEC_PER_SEC)

typedef struct MemberLoad {
    unsigned attempts, connections;
    usec_t failed_at;   /* 0 once the member has answered again */
    uint64_t last_turn; /* breaks ties, so that short connections take turns too */
} MemberLoad;

/* Starts zeroed. The owner keeps the loads up to date. */
typedef struct Balancer {
    MemberLoad loads[MEMBERS_MAX];
    uint64_t turns;
} Balancer;

/* The members that are best for the port, whether or not they can take an attempt just now. */
MemberSet balancer_preferred(const Balancer *balancer, const Routes *routes, Port port, usec_t now);

/* Returns MEMBER_NONE if the connection has to wait. */
int balancer_choose(Balancer *balancer, const Routes *routes, Port port, usec_t now);
