/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/upstream.h"

#include "lib/base/text.h"

/* After a long seed or outage the receiver could fill the volume long before the applier catches up. So it
 * pauses above this much, until half of it is left. */
#define RELAY_SIZE_MAX (UINT64_C(512) * 1024 * 1024)

/* An applier that has failed is first restarted. Then its relay logs are fetched again. */
#define FAILURES_BEFORE_REFETCH 2

static bool has_backlog(const Server *server) {
    return !gtid_set_contains(&server->executed, &server->upstream_received);
}

static bool is_applying(const Server *server) {
    return server->applying && has_backlog(server);
}

/* What the member has once its applier is done. A stopped applier's relay logs are about to be discarded. */
static void collect_applied(const Member *member, GtidSet *ret) {
    gtid_set_assign(ret, &member->server.executed);
    if (member->server.applying)
        gtid_set_add(ret, &member->server.upstream_received);
}

void upstream_lacks(const Member *member, GtidSet *ret) {
    const Record *record = &member->stored.record;

    collect_applied(member, ret);
    gtid_set_remove(ret, &member->upstream.executed);
    gtid_set_remove(ret, &record->local);
    gtid_set_remove(ret, &member->harmless);
    gtid_set_remove(ret, &member->stored.harmless);
}

void upstream_has_purged(const Member *member, GtidSet *ret) {
    _cleanup_gtid_set_ GtidSet applied = {};

    collect_applied(member, &applied);
    gtid_set_assign(ret, &member->upstream.purged);
    gtid_set_remove(ret, &applied);
}

/* Why the upstream must not be followed, or UPSTREAM_NONE. It must have answered. */
static UpstreamState find_obstacle(const Member *member) {
    _cleanup_gtid_set_ GtidSet set = {};

    upstream_lacks(member, &set);
    if (set.count > 0)
        return UPSTREAM_DIVERGED;

    upstream_has_purged(member, &set);
    return set.count > 0 ? UPSTREAM_PURGED : UPSTREAM_NONE;
}

static bool relay_is_above(const Server *server, uint64_t size) {
    return server->relay_size > size && is_applying(server);
}

static bool receiver_is_wrong(const Member *member) {
    const Server *server = &member->server;
    const UpstreamView *upstream = &member->upstream;

    /* A receiver counts as connected a moment before it has asked for the server's UUID. */
    bool is_known = server->connected && !isempty(server->upstream_uuid);

    /* The name leads to another server by now, or spec.source has changed. */
    bool moved = upstream->epoch == 0 ||
                 (is_known && upstream->answered && !streq(server->upstream_uuid, upstream->uuid));

    /* It did so already between the look and the receiver's start, so nobody has checked this server. */
    bool unchecked = is_known && !streq(server->upstream_uuid, server->checked_uuid);

    return moved || unchecked || upstream->silent || !server->applying ||
           relay_is_above(server, RELAY_SIZE_MAX);
}

Step upstream_plan(const Member *member) {
    const Server *server = &member->server;
    const UpstreamView *upstream = &member->upstream;

    if (server->has_channel && !server->applying && server->applier_failures < FAILURES_BEFORE_REFETCH)
        return STEP_START_APPLIER;
    if (server->receiving)
        return receiver_is_wrong(member) ? STEP_STOP_RECEIVING : STEP_IDLE;

    if (!upstream->fresh || relay_is_above(server, RELAY_SIZE_MAX / 2))
        return STEP_IDLE;
    if (upstream->answered && find_obstacle(member) == UPSTREAM_NONE)
        return STEP_FOLLOW_UPSTREAM;

    /* The relay logs cannot be fetched again, and may be all that is left of their transactions. */
    return has_backlog(server) && !server->applying ? STEP_START_APPLIER : STEP_IDLE;
}

/* The upstream may be gone before the next primary has fetched the same transactions, or may have purged
 * them. Once the cluster takes writes they are of no use, and would make the member diverge. */
Step upstream_plan_leaving(const Member *member) {
    const Server *server = &member->server;

    if (!record_is_standby(&member->stored.record))
        return STEP_RESET_CHANNEL;
    if (server->receiving)
        return STEP_STOP_RECEIVING;
    if (!has_backlog(server) || gtid_set_contains(&member->source.executed, &server->upstream_received))
        return STEP_RESET_CHANNEL;
    if (!server->applying)
        return server->applier_failures < FAILURES_BEFORE_REFETCH ? STEP_START_APPLIER : STEP_RESET_CHANNEL;

    /* A reader's lock could hold the applier up. */
    return server->access == ACCESS_READS ? STEP_CLOSE : STEP_IDLE;
}

/* The count of failures stays until the applier executes something, which may never be needed. */
static bool applier_has_recovered(const Member *member) {
    const Server *server = &member->server;

    return server->applying && !has_backlog(server) && member->upstream.answered &&
           gtid_set_contains(&server->executed, &member->upstream.executed);
}

UpstreamState upstream_state(const Member *member) {
    const Server *server = &member->server;
    const UpstreamView *upstream = &member->upstream;

    if (!member_is_standby_primary(member) || server->state != MYSQLD_RUNNING)
        return UPSTREAM_NONE;

    bool applier_fails =
        server->from_upstream && server->applier_failures > 0 && !applier_has_recovered(member);
    if (applier_fails && has_backlog(server))
        return UPSTREAM_FAILED;

    /* An earlier look may simply have come before the last transactions that were received. */
    bool comparable = upstream->answered && upstream->fresh && !server->receiving;
    UpstreamState obstacle = comparable ? find_obstacle(member) : UPSTREAM_NONE;
    if (obstacle != UPSTREAM_NONE)
        return obstacle;

    if (applier_fails)
        return UPSTREAM_FAILED;
    if (server->from_upstream && server->connected && !upstream->silent)
        return UPSTREAM_FOLLOWING;
    if (upstream->epoch > 0 && !upstream->answered)
        return UPSTREAM_UNREACHABLE;
    if (server->from_upstream && server->receiver_failed)
        return UPSTREAM_FAILED;
    return relay_is_above(server, RELAY_SIZE_MAX / 2) ? UPSTREAM_FOLLOWING : UPSTREAM_CONNECTING;
}

static CutoverFinding find_for_cutover(const Member *member) {
    const UpstreamView *upstream = &member->upstream;

    if (upstream->epoch != member->stored.record.epoch)
        return CUTOVER_UNCHECKED;
    if (!upstream->answered)
        return CUTOVER_UNREACHABLE;
    if (!upstream->read_only)
        return CUTOVER_WRITABLE;
    if (upstream->replicates)
        return CUTOVER_REPLICATES;
    if (!gtid_set_contains(&member->server.executed, &upstream->executed))
        return CUTOVER_BEHIND;

    /* What it has not applied of its own relay logs, no amount of following will fetch. */
    if (!gtid_set_contains(&member->server.executed, &upstream->held))
        return CUTOVER_REPLICATES;
    if (!upstream->steady)
        return CUTOVER_UNCHECKED;

    /* Not even super_read_only stops an XA COMMIT. The member has the same prepared transactions by now. */
    return member->server.has_prepared ? CUTOVER_PREPARED : CUTOVER_COMPLETE;
}

bool upstream_cutover_waits(const Member *member) {
    return member->stored.record.standby == STANDBY_CHECKING && member->upstream.read_only;
}

void upstream_report(const Member *member, Report *report) {
    report->upstream = report->server == SERVER_RUNNING ? upstream_state(member) : UPSTREAM_NONE;
    report->cutover = report->upstream != UPSTREAM_NONE ? find_for_cutover(member) : CUTOVER_UNCHECKED;
    report->upstream_applying = report->upstream != UPSTREAM_NONE && is_applying(&member->server);
}
