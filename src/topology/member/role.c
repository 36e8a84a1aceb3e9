/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/role.h"

#include "lib/base/text.h"

/* An applier that fails is started again, then given fresh relay logs, then fresh data. */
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
    [STEP_STOP_RECEIVING] = "stopping the receiver",
    [STEP_START_APPLIER] = "starting the applier",
    [STEP_RESET_CHANNEL] = "resetting replication",
    [STEP_CLONE] = "starting a clone",
    [STEP_CANCEL_CLONE] = "cancelling the clone",
};

const char *step_to_string(Step step) {
    return step_names[step];
}

/* Stores the memory with the given assignments to next made. */
#define REMEMBER(...) (persistent_state_assign(next, &member->stored), __VA_ARGS__, STEP_STORE_STATE)

/* Under its old UUID the member could issue a GTID again that it has lost and that a replica still has. */
static void renew_uuid(const Member *member, PersistentState *next) {
    memcpy(next->uuid, member->spare_uuid, sizeof(next->uuid));
}

static Step give_up_data(const Member *member, Data data, PersistentState *next) {
    return REMEMBER(next->data = data, next->has_acked_writes = false, next->opened = 0,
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
        next->data = DATA_JOINED;
        next->has_acked_writes = true;
    } else if (entry->since > stored->record.epoch) {
        next->has_acked_writes = false; /* another volume may have acknowledged from this seat */
    }
    return STEP_STORE_STATE;
}

static bool clone_is_from_source(const Member *member) {
    const Instance *source = member_source(member);

    return source && streq(source->uuid, member->server.donor);
}

/* Crash recovery commits the binlog's tail, after which only a clone gets rid of it. So a primary that went
 * down finds out first whether it still is one. */
static Step plan_after_crash(const Member *member, PersistentState *next) {
    const Record *record = &member->stored.record;

    if (member_is(member, &record->primary)) {
        bool stands = record->state == RECORD_SERVING && (record->acks == 0 || member->confirmed);
        bool elected = record->state == RECORD_SYNCING && member_is(member, &record->candidate);

        return stands || elected ? REMEMBER(next->opened = 0) : STEP_IDLE;
    }

    /* After a forced promotion the tail may have been acknowledged, and is left alone. The UUID goes all the
     * same, since an earlier agent may have rewound and not lived to say so. */
    if (record->forced <= member->stored.opened && member->completed != STEP_REWIND)
        return STEP_REWIND;
    return REMEMBER(next->opened = 0, renew_uuid(member, next));
}

static Step plan_stopped(const Member *member, PersistentState *next) {
    const PersistentState *stored = &member->stored;

    if (stored->exposed)
        return member->completed == STEP_SYNC_RELAY ? REMEMBER(next->exposed = false) : STEP_SYNC_RELAY;
    if (member->terminating)
        return STEP_EXIT;

    if (stored->data == DATA_SWAPPING)
        return member->completed == STEP_ADOPT_CLONE ? REMEMBER(next->data = DATA_JOINED) : STEP_ADOPT_CLONE;
    if (stored->data == DATA_NONE)
        return member->completed == STEP_INITIALIZE ? REMEMBER(next->data = DATA_BLANK) : STEP_INITIALIZE;

    /* The server's last word on its clone stands until it starts again, and is to be acted on once. */
    bool just_stopped = member->completed == STEP_STOP || member->completed == STEP_SYNC_RELAY;
    Clone clone = just_stopped && clone_is_from_source(member) ? member->server.clone : CLONE_NONE;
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
    if (server->followers < record->acks)
        return STEP_IDLE;
    if (member->stored.opened == 0)
        return REMEMBER(next->opened = record->epoch, next->has_acked_writes = true, next->exposed = false);

    /* The election has shown that the voters hold base. Of anything later, an acknowledged commit behind it
     * is the proof, and no client may read it before. */
    return record->acks == 0 || gtid_set_contains(&record->base, &server->executed) ? STEP_OPEN
                                                                                    : STEP_BARRIER;
}

static Step plan_primary(const Member *member, PersistentState *next) {
    const Server *server = &member->server;

    if (server->clone != CLONE_NONE)
        return STEP_CANCEL_CLONE;
    if (server->has_channel)
        return STEP_RESET_CHANNEL;
    if (server->acks != member_acks(member))
        return STEP_SET_ACKS;

    /* Only a crash ends a commit's wait without answering OK. Recovery then commits it, and the primary stays
     * closed, with no commit to hold up a clone, until it has voters again. */
    if (member->deadlocked && access_allows_commits(server->access))
        return STEP_KILL;

    bool cut_off = member->isolated && server->acks > 0;
    switch (server->access) {
    case ACCESS_BARRIER:
        return server->acks == 0 || !gtid_set_equal(&server->executed, &server->barrier) ? STEP_OPEN
                                                                                         : STEP_IDLE;
    case ACCESS_OPEN:
        return cut_off ? STEP_DROP_CLIENTS : STEP_IDLE;
    case ACCESS_DROPPED:
        return cut_off ? STEP_IDLE : STEP_OPEN;
    default:
        return plan_opening(member, next);
    }
}

/* Whether the source is there, and has every acknowledged write. */
static bool source_is_complete(const Member *member) {
    return member_source(member) && member->source.reachable &&
           gtid_set_contains(&member->source.executed, &member->stored.record.target);
}

bool role_needs_clone(const Member *member) {
    const Server *server = &member->server;

    if (member->stored.data != DATA_JOINED || member_has_diverged(member))
        return true;
    if (!source_is_complete(member))
        return false;
    return (server->applier_failures >= FAILURES_BEFORE_CLONE && !server->applying) ||
           (!server->receiving && !gtid_set_contains(&server->held, &member->source.purged));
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

    return !member_replication_source_is_allowed(member) || member->silent ||
           replication_source->syncs != wanted.syncs ||
           (member->source.reachable && !streq(replication_source->address, wanted.address));
}

/* Whoever holds more than the candidate would diverge by following it, and might win the next round. */
static bool is_ahead_of_candidate(const Member *member) {
    const Record *record = &member->stored.record;
    _cleanup_gtid_set_ GtidSet held = {};

    if (record->state != RECORD_SYNCING)
        return false;

    member_without_harmless(member, &member->server.held, &held);
    return !gtid_set_contains(&record->target, &held) && !gtid_set_contains(&member->source.executed, &held);
}

static Step plan_replication(const Member *member, PersistentState *next) {
    const PersistentState *stored = &member->stored;
    const Server *server = &member->server;

    /* First, because pointing at a new source keeps the relay logs only while the applier runs. */
    if (server->has_channel && !server->applying) {
        if (server->applier_failures < FAILURES_BEFORE_REFETCH || !source_is_complete(member))
            return STEP_START_APPLIER;
        return stored->has_acked_writes ? REMEMBER(next->has_acked_writes = false) : STEP_RESET_CHANNEL;
    }

    if (!server->receiving) {
        if (!member_source(member) || !member->source.reachable || member->silent ||
            is_ahead_of_candidate(member))
            return STEP_IDLE;

        /* Should the applier fail just now, the step discards the relay logs, and an agent that dies then has
         * no other way to know. */
        bool at_risk =
            !member_replication_source(member).syncs || !gtid_set_contains(&server->executed, &server->held);
        return at_risk && !stored->exposed ? REMEMBER(next->exposed = true) : STEP_FOLLOW;
    }

    if (stored->exposed && server->replication_source.syncs)
        return member->completed == STEP_SYNC_RELAY ? REMEMBER(next->exposed = false) : STEP_SYNC_RELAY;

    /* Whatever it has acknowledged and forgotten, the primary had by the time of the goal. */
    if (!stored->has_acked_writes && stored->record.state == RECORD_SERVING && member->source.has_goal &&
        gtid_set_contains(&server->held, &member->source.goal))
        return REMEMBER(next->has_acked_writes = true);
    return STEP_IDLE;
}

static bool admits_readers(const Member *member) {
    const Record *record = &member->stored.record;

    /* A reader's lock could keep the candidate from applying its relay log for ever. Its readers would have
     * to go at the promotion in any case. */
    if (record->state == RECORD_SYNCING && member_is(member, &record->candidate))
        return false;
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
        return REMEMBER(next->data = DATA_JOINED);
    if (server->clone != CLONE_NONE || role_needs_clone(member))
        return plan_clone(member);

    Step step = plan_replication(member, next);
    if (step != STEP_IDLE)
        return step;

    bool readable = admits_readers(member);
    if (readable != (server->access == ACCESS_READS))
        return readable ? STEP_ALLOW_READS : STEP_CLOSE;
    return STEP_IDLE;
}

/* A member that is told to stop first sees a switchover or an election through. */
static bool is_stopping(const Member *member) {
    const Record *record = &member->stored.record;
    bool needed = member_is_in_record(member) && record_voters(record) &&
                  (record->state != RECORD_SERVING || member_leads(member));

    return member->terminating && (member->handover_expired || !needed);
}

/* These can wait until there is nothing else to do. */
static Step plan_housekeeping(const Member *member, PersistentState *next) {
    _cleanup_gtid_set_ GtidSet unstored = {};

    gtid_set_assign(&unstored, &member->harmless);
    gtid_set_remove(&unstored, &member->stored.harmless);
    gtid_set_remove(&unstored, &member->stored.record.base);
    if (unstored.count > 0)
        return REMEMBER(gtid_set_add(&next->harmless, &unstored));

    return STEP_IDLE;
}

Step role_plan(const Member *member, PersistentState *next) {
    const Server *server = &member->server;

    if (member->offered.epoch > member->stored.record.epoch)
        return store_record(member, next);
    if (member->forgot && member->stored.has_acked_writes)
        return REMEMBER(next->has_acked_writes = false);

    if (server->state == SERVER_STOPPED)
        return plan_stopped(member, next);
    if (server->state == SERVER_STARTING)
        return member->terminating ? STEP_STOP : STEP_IDLE;

    /* Stopping mysqld cleanly, or ending the wait for acknowledgements, answers OK to every commit that is
     * still waiting. Neither may come before the drain. */
    bool leads = member_leads(member) && !is_stopping(member);
    if (!leads && access_allows_commits(server->access))
        return STEP_DRAIN;
    if (!leads && member->stored.opened > 0)
        return REMEMBER(next->opened = 0);
    if (is_stopping(member))
        return STEP_STOP;

    if (!member->sampled)
        return STEP_IDLE;
    if (!leads && server->acks > 0)
        return STEP_SET_ACKS;

    Step step = leads ? plan_primary(member, next) : plan_replica(member, next);
    return step != STEP_IDLE ? step : plan_housekeeping(member, next);
}
