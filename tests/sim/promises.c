/* SPDX-License-Identifier: Apache-2.0 */
/* The promises that hold at every moment, checked against what is really on the volumes:
 *
 *   1. No acknowledged write is lost.
 *   2. No member acknowledges a write that its successor lacks, and no GTID stands for two writes.
 *   5. Data is erased only where another member provably has every acknowledged write of it.
 *
 * For a standby these also mean:
 *
 *   1. After a cutover that accepts no loss, the upstream's acknowledged writes count as the cluster's.
 *   2. A standby commits nothing. A cutover opens no second writer, and none at all once it has been called
 *      off. A member follows only an upstream that has all of its data.
 *
 * schedule.c checks that the cluster heals (3), and then stays as it is (6). */

#include "coverage.h"
#include "lib/base/alloc.h"
#include "world.h"

void promise_broken(int promise, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    va_end(arguments);

    trace("BROKEN: %s", text);
    if (!world.failure)
        world.failure = xasprintf("promise %d is broken: %s", promise, text);
}

void check_acknowledgement(int m, Writes writes) {
    const Record *serving = &resources[world.serving].record;
    const Mysqld *mysqld = &world.nodes[m].mysqld;
    Writes lacking = streq(mysqld->uuid, serving->primary.uuid) ? 0 : writes & ~ledger_lineage(serving);

    trace("db-%d: ACKNOWLEDGES write %u", m, writes_first(writes));
    seen[SEEN_ACKNOWLEDGED] += writes_count(writes);
    world.acknowledged |= writes & ~lacking;

    /* A forced promotion cannot fence the old primary, so the promise does not cover that one. */
    if (lacking && mysqld->epoch >= world.forced)
        promise_broken(2, "db-%d acknowledges write %u, which its successor db-%d lacks", m,
                       writes_first(lacking), serving->primary.member);
}

static void check_bootstrap(void) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (world.nodes[m].volume.stored.data == DATA_JOINED)
            promise_broken(5, "the cluster is bootstrapped again, though db-%d has data", m);
    world.acknowledged = 0;
    world.forced = 0;
}

/* The daemon stores JSON, and must be able to read back whatever it decides. */
static void check_readable(const Record *record) {
    _cleanup_json_ Json *json = record_to_json(record);
    _cleanup_record_ Record copy = {};

    if (record_from_json(json, &copy, NULL) < 0 || !record_equal(&copy, record))
        promise_broken(3, "the record cannot be read back");
}

static void check_cutover(const Record *record) {
    const Upstream *upstream = &world.upstream;
    const Cutover *cutover = &world.cutover;

    if (!streq(record->operation, cutover->id) ||
        (cutover->called_off_at > 0 && now >= cutover->called_off_at))
        promise_broken(2, "db-%d is opened by a cutover that was called off", record->primary.member);
    if (upstream->writable && !cutover->accepts_loss)
        promise_broken(2, "db-%d is opened while the upstream takes writes", record->primary.member);

    world.inherited = world.harmless;
    memcpy(world.opened_by, cutover->id, UUID_SIZE);
    world.acknowledged |=
        upstream->acknowledged & (cutover->accepts_loss ? ledger_lineage(record) : ~(Writes) 0);
}

/* GTIDs do not show whether a member has the data that is older than the first of them. */
static void check_unlogged(const Record *record) {
    const Volume *volume = &world.nodes[record->primary.member].volume;

    if (!streq(volume->stored.uuid, record->primary.uuid) || !(world.unlogged & ~volume->executed))
        return;
    if (record->forced > 0 && !record_is_standby(record))
        world.lacks_unlogged = true;
    if (!world.lacks_unlogged)
        promise_broken(1, "db-%d is made primary without the seed", record->primary.member);
}

void check_record(const Record *before, const Record *record) {
    if (world.checks_json)
        check_readable(record);
    if (world.settled)
        promise_broken(6, "the record of a settled cluster has changed");
    if (record->epoch == 1)
        check_bootstrap();
    if (record->state == RECORD_FENCING && record->forced == record->epoch) {
        const Volume *volume = &world.nodes[record->candidate.member].volume;

        world.promoted = streq(volume->stored.uuid, record->candidate.uuid) ? volume->executed : 0;

        /* A promotion that is forced while the record is lost gives up, at once, all that its
         * member lacks. */
        if (before->epoch == 0) {
            world.acknowledged &= world.promoted;
            world.forced = record->epoch;
        }
    }
    if (record->state != RECORD_SERVING)
        return;

    if (record_is_standby(before) && !record_is_standby(record))
        check_cutover(record);
    check_unlogged(record);

    Writes lineage = ledger_lineage(record);
    if (before->state == RECORD_SYNCING && record->election == ELECTION_FORCED) {
        world.acknowledged &= lineage | world.promoted;
        world.forced = record->epoch;
    }
    if (world.acknowledged & ~lineage)
        promise_broken(1, "db-%d is made primary without write %u", record->primary.member,
                       writes_first(world.acknowledged & ~lineage));
    world.serving = world.version;
}

static bool keeps_entry(const Record *record, int m) {
    return streq(world.nodes[m].volume.stored.volume, record->members[m].volume);
}

static bool is_being_forced(const Record *record) {
    return record->state != RECORD_SERVING && record->election == ELECTION_FORCED;
}

static bool claims_acked_writes(const Record *record, int m) {
    const Agent *agent = &world.nodes[m].agent;

    return agent->report && agent->report->has_acked_writes && !agent->lost_relay_logs &&
           !agent->member.lost_relay_logs && agent->member.stored.record.epoch >= record->members[m].since &&
           keeps_entry(record, m);
}

/* The invariant that the record's `proven` stands for: every quorum of voters that claim to have their
 * acknowledged writes includes one with each acknowledged write. It would take several more faults for a
 * breach to lose data, which few schedules would reach, so the invariant is checked directly. */
void check_guarantee(void) {
    const Record *record = &resource()->record;
    Writes lacked_by[MEMBERS_MAX + 1] = {world.acknowledged}; /* [n]: what n or more of them lack */
    MemberSet voters = record_voters(record);

    if (record->epoch == 0 || world.latent_failure)
        return;
    MEMBER_FOREACH (m, voters)
        for (unsigned n = claims_acked_writes(record, m) ? member_count(voters) : 0; n > 0; n--)
            lacked_by[n] |= lacked_by[n - 1] & ~volume_writes(&world.nodes[m].volume);

    Writes unproven = lacked_by[member_count(voters) - record->proven + 1];
    if (unproven) {
        world.latent_failure = xasprintf("a quorum of voters lacks write %u", writes_first(unproven));
        trace("BROKEN: %s", world.latent_failure);
    }
}

/* A primary that has been replaced, and does not know that yet, may open as long as it
 * acknowledges nothing. */
void check_opening(int m) {
    const Node *node = &world.nodes[m];
    Writes lacking = world.acknowledged & ~node->volume.executed;

    if (record_is_standby(&node->volume.stored.record) || node->volume.from_upstream)
        promise_broken(2, "db-%d opens to writers on a standby", m);
    if (node->volume.unconfined)
        promise_broken(2, "db-%d opens to accounts that could write past the protocol", m);
    if (lacking && streq(node->mysqld.uuid, resources[world.serving].record.primary.uuid))
        promise_broken(1, "db-%d opens without write %u", m, writes_first(lacking));
}

void check_stream(int m, int source) {
    Writes forked =
        ledger_duplicates(volume_writes(&world.nodes[m].volume)) & volume_writes(&world.nodes[source].volume);

    if (forked)
        promise_broken(2, "db-%d follows db-%d, and has other rows under the GTID of write %u", m, source,
                       writes_first(forked));
}

/* The member's data that the server behind the name lacks. */
Writes upstream_would_lack(const Volume *volume) {
    return volume->executed & ~upstream_named()->executed & ~world.harmless & ~world.unlogged;
}

/* The name may have come to lead elsewhere since the agent's look. The agent then has to notice that later,
 * which schedule.c checks. */
void check_following(int m) {
    const Node *node = &world.nodes[m];
    Writes lacking = upstream_would_lack(&node->volume);

    if (lacking && streq(node->agent.upstream_uuid, node->mysqld.upstream_uuid))
        promise_broken(2, "db-%d follows an upstream that lacks write %u", m, writes_first(lacking));
}

void check_upstream_stream(int m, Writes writes) {
    const Node *node = &world.nodes[m];

    if (node->mysqld.commits)
        promise_broken(2, "db-%d takes write %u from the upstream, and writes of its own", m,
                       writes_first(writes));
    if (node->mysqld.acks > 0)
        promise_broken(3, "db-%d would wait for voters to apply the upstream's write %u", m,
                       writes_first(writes));
}

/* The upstream may never be heard of again. */
void check_channel_reset(int m) {
    const Node *node = &world.nodes[m];
    const Volume *volume = &node->volume;
    Writes last = volume->relay & ~world.applied;

    if (volume->from_upstream && last && node->mysqld.applier_failures == 0 &&
        record_is_standby(&volume->stored.record))
        promise_broken(5, "db-%d discards the upstream's write %u", m, writes_first(last));
}

/* From the moment that it is asked for, a forced promotion accepts the loss of what its member lacks. */
void check_erasure(int m, Writes erased, const char *how) {
    if ((erased & world.acknowledged) && !is_being_forced(&world.nodes[m].volume.stored.record))
        promise_broken(5, "db-%d %s, and with that write %u", m, how,
                       writes_first(erased & world.acknowledged));
}

/* A daemon cannot know of a fault that came after the last report. */
void check_rebuild(int m) {
    Writes elsewhere = world.destroyed;

    MEMBER_FOREACH (other, MEMBERS_ALL & ~MEMBER_BIT(m))
        elsewhere |= volume_writes(&world.nodes[other].volume);

    Writes last = world.acknowledged & volume_writes(&world.nodes[m].volume) & ~elsewhere;
    if (last && !is_being_forced(&resource()->record))
        promise_broken(5, "db-%d is rebuilt, though it alone has write %u", m, writes_first(last));
}

/* The newest record may have been on a volume that is gone. */
static bool recovery_is_unprovable(void) {
    const Record *newest = &resource()->record;

    ARRAY_FOREACH (node, world.nodes, MEMBERS_MAX)
        if (node->volume.stored.record.epoch > newest->epoch)
            newest = &node->volume.stored.record;
    MEMBER_FOREACH (m, record_members(newest))
        if (!keeps_entry(newest, m))
            return true;
    return false;
}

/* Whether so much has been lost that no member provably has every acknowledged write: the primary's data is
 * gone, and too many voters may have lost writes that they acknowledged. The cluster is then right to stay
 * closed. */
bool closing_is_justified(void) {
    const Record *record = &resource()->record;
    unsigned with_acked_writes = 0;

    if (record->epoch == 0)
        return recovery_is_unprovable();
    if (streq(world.nodes[record->primary.member].volume.stored.uuid, record->primary.uuid))
        return false;

    MEMBER_FOREACH (m, record_voters(record))
        with_acked_writes += keeps_entry(record, m) && world.nodes[m].agent.member.stored.has_acked_writes;
    return with_acked_writes + record->proven <= member_count(record_voters(record));
}
