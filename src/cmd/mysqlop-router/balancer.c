/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/balancer.h"

static bool failed_within(const MemberLoad *load, usec_t span, usec_t now) {
    return load->failed_at > 0 && time_since(now, load->failed_at) < span;
}

MemberSet balancer_preferred(const Balancer *balancer, const Routes *routes, Port port, usec_t now) {
    MemberSet readers = port == PORT_READ ? routes->readers : 0, sound = 0;

    MEMBER_FOREACH (m, readers | routes->writer)
        if (!failed_within(&balancer->loads[m], AVOID_USEC, now))
            sound |= MEMBER_BIT(m);

    if (sound & readers)
        return sound & readers;
    return sound ?: readers | routes->writer;
}

static bool is_lighter(const MemberLoad *a, const MemberLoad *b) {
    unsigned ours = a->attempts + a->connections, theirs = b->attempts + b->connections;

    return ours != theirs ? ours < theirs : a->last_turn < b->last_turn;
}

int balancer_choose(Balancer *balancer, const Routes *routes, Port port, usec_t now) {
    MemberSet preferred = balancer_preferred(balancer, routes, port, now);
    int best = MEMBER_NONE;

    MEMBER_FOREACH (m, preferred) {
        const MemberLoad *load = &balancer->loads[m];

        if (load->attempts >= ATTEMPTS_MAX || failed_within(load, RETRY_USEC, now))
            continue;
        if (best == MEMBER_NONE || is_lighter(load, &balancer->loads[best]))
            best = m;
    }

    if (best != MEMBER_NONE)
        balancer->loads[best].last_turn = ++balancer->turns;
    return best;
}
