/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/role.h"

#include "lib/base/text.h"
#include "topology/member/upstream.h"

/* An applier that keeps failing is first restarted. Then its relay logs are fetched again, and at last the
 * member is cloned. */
#define FAILURES_BEFORE_REFETCH 2
#define FAILURES_BEFORE_CLONE 4

static const char *const step_names[_STEP_MAX] = {
    [STEP_IDLE] = "waiting",
    [STEP_STORE_STATE] = "storing its state",
    [STEP_EXIT] = "exiting",
    [STEP_INITIALIZE] = "initialising the data directory",
    [STEP_REWIND] = "rewinding the binlog",
    [STEP_ADOPT_CLONE] = "moving the clone into place",
    [STEP_START] = "starting mysqld",
    [STEP_SYNC_RELAY] = "syncing the relay logs",
    [STEP_STOP] = "stopping mysqld",
    [STEP_KILL] = "restarting mysqld, so that a replica can clone it",
    [STEP_DRAIN] = "draining commits",
    [STEP_CLOSE] = "closing to readers",
    [STEP_ALLOW_READS] = "opening to readers",
    [STEP_BARRIER] = "asking the voters to confirm its binlog",
    [STEP_OPEN] = "opening to writers",
    [STEP_DROP_CLIENTS] = "dropping its clients",
    [STEP_SET_ACKS] = "setting the acknowledgements to wait for",
    [STEP_FOLLOW] = "connecting to the source",
    [STEP_FOLLOW_UPSTREAM] = "connecting to the server of spec.source",
    [STEP_STOP_RECEIVING] = "stopping the receiver",
    [STEP_START_APPLIER] = "starting the applier",
    [STEP_RESET_CHANNEL] = "resetting replication",
    [STEP_CLONE] = "starting a clone",
    [STEP_CANCEL_CLONE] = "cancelling the clone",
};

const char *step_to_string(Step step) {
    return step_names[step];
}

/* Copies the member's persistent state into *next, makes the given assignments to the copy, and evaluates to
 * the step that stores it. */
#define STORE_WITH(...) (persistent_state_assign(next, &member->stored), __VA_ARGS__, STEP_STORE_STATE)

/* A member that has lost transactions needs a new server UUID. Under the old one it could issue a GTID for
 * the second time, while a replica still has the first transaction with that GTID. */
static void renew_uuid(const Member *member, PersistentState *next) {
    memcpy(next->uuid, member->spare_uuid, sizeof(next->uuid));
}

static Step give_up_data(const Member *member, Data data, PersistentState *next) {
    return STORE_WITH(next->data = data, next->filled = next->has_acked_writes = false, next->opened = 0,
                      renew_uuid(member, next));
}

static bool is_primary_at(const Member *member, const Record *record, const char *address) {
    return record->primary.member == member->ordinal && streq(record->primary.address, address);
}

static Step store_record(const Member *member, PersistentState *next) {
    const PersistentState *stored = &member->stored;
    const MemberEntry *entry = &member->offered.members[member->ordinal];

    persistent_state_assign(next, stored);
    record_assign(&next->record, &member->offered);
    gtid_set_remove(&next->harmless, &member->offered.base);

    if (member->unanswered.until > 0 && is_primary_at(member, &stored->record, member->unanswered.address) &&
        !is_primary_at(member, &member->offered, member->unanswered.address))
        persistent_state_close_address(next, &member->unanswered);

    if (stored->record.epoch == 0 && entry->since == 1 && stored->data == DATA_BLANK) {
        /* A member that the cluster is bootstrapped with needs no clone, and has acknowledged nothing yet. */
        next->data = DATA_JOINED;
        next->has_acked_writes = true;
    } else if (entry->since > stored->record.epoch) {
        /* The volume has just joined. Its predecessor may have acknowledged writes as the same member. */
        next->has_acked_writes = false;
    }
    return STEP_STORE_STATE;
}

static bool clone_is_from_source(const Member *member) {
    const Instance *source = member_source(member);

    return source && streq(source->uuid, member->server.clone_source);
}

/* For a member whose mysqld went down while it took writes. Its binlog may end in commits that no replica has
 * acknowledged. Crash recovery would commit them, and then only a clone could get rid of them. So mysqld
 * stays down until the member knows whether it is still the primary. */
static Step plan_after_crash(const Member *member, PersistentState *next) {
    const Record *record = &member->stored.record;

    if (member_is(member, &record->primary)) {
        bool stands =
            record->state == RECORD_SERVING && (record->acks == 0 || member->failures.record_confirmed);
        bool elected = record->state == RECORD_SYNCING && member_is(member, &record->candidate);

        return stands || elected ? STORE_WITH(next->opened = 0) : STEP_IDLE;
    }

    /* After a forced promotion those commits may have been acknowledged, so they are not cut off. The member
     * takes a new UUID in either case, since an earlier agent may have cut them off and died before it could
     * store that. */
    if (record->forced <= member->stored.opened && member->completed != STEP_REWIND)
        return STEP_REWIND;
    return STORE_WITH(next->opened = 0, renew_uuid(member, next));
}

static Step plan_relay_sync(const Member *member, PersistentState *next) {
    return member->completed == STEP_SYNC_RELAY ? STORE_WITH(next->exposed = false) : STEP_SYNC_RELAY;
}

static Step plan_stopped(const Member *member, PersistentState *next) {
    const PersistentState *stored = &member->stored;

    if (stored->exposed)
        return plan_relay_sync(member, next);
    if (member_is_terminating(member))
        return STEP_EXIT;

    if (stored->data == DATA_SWAPPING)
        return member->completed == STEP_ADOPT_CLONE ? STORE_WITH(next->data = DATA_JOINED)
                                                     : STEP_ADOPT_CLONE;
    if (stored->data == DATA_NONE)
        return member->completed == STEP_INITIALIZE ? STORE_WITH(next->data = DATA_BLANK) : STEP_INITIALIZE;

    /* server.clone keeps its value until mysqld starts again. It must be acted on only once, so it counts
     * only right after the stop that was made for it. */
    bool just_stopped = member->completed == STEP_STOP || member->completed == STEP_SYNC_RELAY;
    CloneState clone = just_stopped && clone_is_from_source(member) ? member->server.clone : CLONE_NONE;
    if (clone == CLONE_DONE)
        return give_up_data(member, DATA_SWAPPING, next);
    if (clone == CLONE_NO_ROOM && stored->data == DATA_JOINED)
        return give_up_data(member, DATA_NONE, next);

    return stored->opened > 0 ? plan_after_crash(member, next) : STEP_START;
}

static Step plan_opening(const Member *member, PersistentState *next) {
    const Record *record = &member->stored.record;
    const Server *server = &member->server;

    if (server->access == ACCESS_READS)
        return STEP_CLOSE;
    if (server->semi_sync_replicas < record->acks)
        return STEP_IDLE;
    if (member->stored.opened == 0)
        return STORE_WITH(next->opened = record->epoch, next->has_acked_writes = true, next->exposed = false);

    /* The election has shown that the voters hold the record's base. A primary that has executed more, as
     * after crash recovery, must not let clients read that until the voters have it too. The proof is their
     * acknowledgement of a later commit, the barrier. */
    if (record->acks > 0 && !gtid_set_contains(&record->base, &server->executed))
        return STEP_BARRIER;

    /* The barrier is also what lets the agent commit while clients cannot. */
    return member->confining_accounts ? STEP_BARRIER : STEP_OPEN;
}

/* Its mysqld stays read-only, so there is nothing to drain or to rewind afterwards. */
static Step plan_standby_primary(const Member *member, PersistentState *next) {
    if (!member->stored.has_acked_writes || member->stored.exposed)
        return STORE_WITH(next->has_acked_writes = true, next->exposed = false);
    return member->server.access == ACCESS_READS ? upstream_plan(member) : STEP_ALLOW_READS;
}

static Step plan_primary(const Member *member, PersistentState *next) {
    const Server *server = &member->server;

    if (server->clone != CLONE_NONE)
        return STEP_CANCEL_CLONE;
    if (server->has_channel && !server->from_upstream)
        return STEP_RESET_CHANNEL;
    if (server->acks != member_acks(member))
        return STEP_SET_ACKS;
    if (member_is_standby_primary(member))
        return plan_standby_primary(member, next);

    /* Only a crash ends a commit's wait without telling its client OK. Crash recovery then completes the
     * commit. The primary stays closed until it has voters again, so no new commit holds up their clones. */
    if (member->failures.deadlocked && access_allows_commits(server->access))
        return STEP_KILL;

    bool cut_off = member->failures.isolated && server->acks > 0;
    switch (server->access) {
    case ACCESS_BARRIER:
        /* The barrier shows up in gtid_executed once the voters have acknowledged it. */
        if (server->acks > 0 && gtid_set_equal(&server->executed, &server->barrier))
            return STEP_IDLE;
        return member->confining_accounts ? STEP_IDLE : STEP_OPEN;
    case ACCESS_OPEN:
        return cut_off ? STEP_DROP_CLIENTS : STEP_IDLE;
    case ACCESS_OPENING:
    case ACCESS_DROPPED:
        return cut_off ? STEP_IDLE : STEP_OPEN;
    default:
        return plan_opening(member, next);
    }
}

/* Whether the source is there, and has every acknowledged write. */
static bool source_is_complete(const Member *member) {
    return member_source(member) && member->failures.source_reachable &&
           gtid_set_contains(&member->source.executed, &member->stored.record.target);
}

bool role_needs_clone(const Member *member) {
    const Server *server = &member->server;

    if (member->stored.data != DATA_JOINED || member_has_diverged(member))
        return true;
    if (!source_is_complete(member))
        return false;
    if (server->applier_failures >= FAILURES_BEFORE_CLONE && !server->applying)
        return true;

    /* The source has purged binlogs that this replica still needs. */
    return !server->receiving && !gtid_set_contains(&server->held, &member->source.purged);
}

static Step plan_clone(const Member *member) {
    const Server *server = &member->server;

    if (server->receiving)
        return STEP_STOP_RECEIVING;
    if (server->access == ACCESS_READS)
        return STEP_CLOSE;
    if (server->clone == CLONE_NONE)
        return source_is_complete(member) ? STEP_CLONE : STEP_IDLE;
    if (!clone_is_from_source(member) ||
        (server->clone == CLONE_NO_ROOM && member->stored.data != DATA_JOINED))
        return STEP_CANCEL_CLONE;
    return server->clone == CLONE_RUNNING ? STEP_IDLE : STEP_STOP;
}

static bool receiver_is_wrong(const Member *member) {
    const ReplicationSource *replication_source = &member->server.replication_source;
    ReplicationSource wanted = member_replication_source(member);

    return !member_replication_source_is_allowed(member) || member->failures.source_silent ||
           replication_source->syncs != wanted.syncs ||
           (member->failures.source_reachable && !streq(replication_source->address, wanted.address));
}

/* A member that holds more than the candidate must not follow it. It would diverge by doing so, and it may be
 * the better candidate if the election goes back to Fencing. On a standby the same holds for the primary,
 * until that has caught up with the member from the upstream. */
bool role_is_ahead_of_source(const Member *member) {
    const Record *record = &member->stored.record;
    _cleanup_gtid_set_ GtidSet held = {};

    if (record->state != RECORD_SYNCING && !record_is_standby(record))
        return false;

    member_without_harmless(member, &member->server.held, &held);

    /* No upstream will ever give the source what a former primary of the standby has logged. */
    gtid_set_remove(&held, &record->local);
    return !gtid_set_contains(&record->target, &held) && !gtid_set_contains(&member->source.executed, &held);
}

static Step plan_replication(const Member *member, PersistentState *next) {
    const PersistentState *stored = &member->stored;
    const Server *server = &member->server;

    /* The applier comes first, because CHANGE REPLICATION SOURCE keeps the relay logs only while it runs. */
    if (server->has_channel && !server->applying) {
        if (server->applier_failures < FAILURES_BEFORE_REFETCH || !source_is_complete(member))
            return STEP_START_APPLIER;
        return stored->has_acked_writes ? STORE_WITH(next->has_acked_writes = false) : STEP_RESET_CHANNEL;
    }

    if (!server->receiving) {
        if (!member_source(member) || !member->failures.source_reachable || member->failures.source_silent ||
            role_is_ahead_of_source(member))
            return STEP_IDLE;

        /* `exposed` is stored first in two cases. One is a receiver that acknowledges without syncing. The
         * other is relay logs that are not applied yet: if the applier fails just now, STEP_FOLLOW discards
         * them, and an agent that died at that moment would have no other way to know. */
        bool at_risk =
            !member_replication_source(member).syncs || !gtid_set_contains(&server->executed, &server->held);
        return at_risk && !stored->exposed ? STORE_WITH(next->exposed = true) : STEP_FOLLOW;
    }

    if (stored->exposed && server->replication_source.syncs)
        return plan_relay_sync(member, next);

    /* The goal includes every write that this member may have acknowledged and then lost. */
    if (!stored->has_acked_writes && stored->record.state == RECORD_SERVING && member->source.has_goal &&
        gtid_set_contains(&server->held, &member->source.goal))
        return STORE_WITH(next->has_acked_writes = true);
    return STEP_IDLE;
}

static bool candidate_is_done_applying(const Member *member) {
    const Record *record = &member->stored.record;
    const Server *server = &member->server;

    return record->state == RECORD_SYNCING && member_is(member, &record->candidate) && !server->receiving &&
           gtid_set_contains(&server->executed, &server->held) &&
           gtid_set_contains(&server->executed, &record->target);
}

static bool admits_readers(const Member *member) {
    const Record *record = &member->stored.record;

    /* A reader's lock could keep the candidate from ever applying its relay log. The candidate's readers
     * would be disconnected at the promotion in any case. With nothing to apply they stay until then, because
     * offline_mode also ends the handshakes of the members that are just connecting to the candidate. */
    if (record->state == RECORD_SYNCING && member_is(member, &record->candidate))
        return member->server.access == ACCESS_READS && candidate_is_done_applying(member);
    return member_is_in_record(member) && !member_is(member, &record->primary) &&
           !member->in_demotion_grace && !member->at_former_address;
}

static Step plan_replica(const Member *member, PersistentState *next) {
    const Record *record = &member->stored.record;
    const Server *server = &member->server;

    if (server->receiving && receiver_is_wrong(member))
        return STEP_STOP_RECEIVING;
    if (member->stored.data == DATA_BLANK && record->election == ELECTION_FORCED &&
        member_is(member, &record->candidate))
        return STORE_WITH(next->data = DATA_JOINED);
    if (server->clone != CLONE_NONE || role_needs_clone(member))
        return plan_clone(member);

    Step step = plan_replication(member, next);
    if (step != STEP_IDLE)
        return step;

    bool readable = admits_readers(member);
    if (readable != (server->access == ACCESS_READS))
        return readable ? STEP_ALLOW_READS : STEP_CLOSE;

    /* A primary has no channel, and removing it takes as long as the rest of a promotion. So the candidate
     * does that while the others connect to it. */
    return server->has_channel && candidate_is_done_applying(member) ? STEP_RESET_CHANNEL : STEP_IDLE;
}

/* Whether mysqld is to be stopped now. A terminating member keeps it running for a switchover or
 * an election. */
static bool is_stopping(const Member *member) {
    const Record *record = &member->stored.record;
    bool needed = member_is_in_record(member) && record_voters(record) &&
                  (record->state != RECORD_SERVING || member_is_primary(member));

    return member->shutdown == SHUTDOWN_STOPPING || (member->shutdown == SHUTDOWN_HANDING_OVER && !needed);
}

bool role_stays_primary(const Member *member) {
    return member_is_primary(member) && !is_stopping(member);
}

/* Storing harmless GTIDs can wait until there is nothing else to do. */
static Step plan_harmless(const Member *member, PersistentState *next) {
    _cleanup_gtid_set_ GtidSet unstored = {};

    gtid_set_assign(&unstored, &member->harmless);
    gtid_set_remove(&unstored, &member->stored.harmless);
    gtid_set_remove(&unstored, &member->stored.record.base);
    if (unstored.count > 0)
        return STORE_WITH(gtid_set_add(&next->harmless, &unstored));

    return STEP_IDLE;
}

Step role_plan(const Member *member, PersistentState *next) {
    const Server *server = &member->server;

    if (member->offered.epoch > member->stored.record.epoch)
        return store_record(member, next);
    if (member->lost_relay_logs && member->stored.has_acked_writes)
        return STORE_WITH(next->has_acked_writes = false);

    if (server->state == MYSQLD_STOPPED)
        return plan_stopped(member, next);
    if (server->state == MYSQLD_STARTING)
        return member_is_terminating(member) ? STEP_STOP : STEP_IDLE;
    if (server->state == MYSQLD_STOPPING)
        return STEP_IDLE;

    /* Stopping mysqld cleanly, or ending the wait for acknowledgements, answers OK to every commit that is
     * still waiting, though no replica has it. So neither may come before the drain. */
    bool stays_primary = role_stays_primary(member);
    bool takes_writes = stays_primary && !member_is_standby_primary(member);
    if (!takes_writes && access_allows_commits(server->access))
        return STEP_DRAIN;
    if (!takes_writes && member->stored.opened > 0)
        return STORE_WITH(next->opened = 0);
    if (is_stopping(member))
        return STEP_STOP;

    /* The rest depends on what mysqld is doing, so it needs a poll that has seen the last step's effects. */
    if (!member->sampled)
        return STEP_IDLE;
    if (!stays_primary && server->acks > 0)
        return STEP_SET_ACKS;

    /* A clone of a standby's primary has this channel too. */
    if (member_is_leaving_upstream(member))
        return upstream_plan_leaving(member);

    Step step = stays_primary ? plan_primary(member, next) : plan_replica(member, next);
    return step != STEP_IDLE ? step : plan_harmless(member, next);
}
