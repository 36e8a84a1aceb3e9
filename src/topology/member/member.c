/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/member.h"

#include "lib/base/text.h"

/* Until kube-proxy has caught up, clients of the primary's Service still arrive at the old primary. If it let
 * them in, their pools would keep connections to a replica. */
#define DEMOTION_GRACE_USEC (3 * USEC_PER_SEC)

void server_done(Server *server) {
    gtid_set_done(&server->executed);
    gtid_set_done(&server->held);
    gtid_set_done(&server->barrier);
    gtid_set_done(&server->upstream_received);
    *server = (Server){};
}

void source_done(Source *source) {
    gtid_set_done(&source->executed);
    gtid_set_done(&source->purged);
    gtid_set_done(&source->goal);
    *source = (Source){};
}

void upstream_view_done(UpstreamView *upstream) {
    gtid_set_done(&upstream->executed);
    gtid_set_done(&upstream->held);
    gtid_set_done(&upstream->purged);
    *upstream = (UpstreamView){};
}

void member_done(Member *member) {
    persistent_state_done(&member->stored);
    record_done(&member->offered);
    server_done(&member->server);
    source_done(&member->source);
    upstream_view_done(&member->upstream);
    gtid_set_done(&member->harmless);
    gtid_set_done(&member->mark);
}

static bool record_names(const Record *record, const Member *member) {
    return record->epoch > 0 && streq(record->members[member->ordinal].volume, member->stored.volume);
}

bool member_offer(Member *member, const Record *record) {
    const Record *stored = &member->stored.record;

    if (record->epoch <= MAX(stored->epoch, member->offered.epoch))
        return false;

    /* A new volume has no epoch to tell a delayed record from a current one. If it obeyed a delayed record,
     * it could acknowledge writes for a primary that has been replaced. A record that names the volume's
     * random ID was at least written after the volume was created. */
    if (stored->epoch == 0 && !record_names(record, member))
        return false;
    if (stored->epoch > 0 && !streq(record->cluster, stored->cluster))
        return false;

    record_assign(&member->offered, record);
    return true;
}

bool member_knows_better(const Member *member, uint64_t epoch, uint64_t generation) {
    uint64_t known = MAX(member->stored.record.epoch, member->offered.epoch);

    /* Generations start again when a cluster is re-created, so they count only within one epoch. */
    if (epoch != known)
        return epoch < known;
    return epoch > 0 && generation > 0 && generation < member->generation;
}

bool member_is(const Member *member, const Instance *instance) {
    return member->stored.record.epoch > 0 && instance->member == member->ordinal &&
           streq(instance->uuid, member->stored.uuid);
}

bool member_is_in_record(const Member *member) {
    return record_names(&member->stored.record, member);
}

bool member_is_primary(const Member *member) {
    const Record *record = &member->stored.record;

    return record->state == RECORD_SERVING && member_is(member, &record->primary) &&
           member_is_in_record(member) && member->stored.data == DATA_JOINED;
}

bool member_is_standby_primary(const Member *member) {
    return member_is_primary(member) && record_is_standby(&member->stored.record);
}

bool member_is_leaving_upstream(const Member *member) {
    return member->server.from_upstream && !member_is_standby_primary(member);
}

const Record *member_newest_record(const Member *member) {
    return member->offered.epoch > member->stored.record.epoch ? &member->offered : &member->stored.record;
}

bool member_is_demoted(const Member *member) {
    const Record *offered = &member->offered;

    return offered->epoch > member->stored.record.epoch &&
           (offered->state != RECORD_SERVING || !member_is(member, &offered->primary));
}

const Instance *member_source(const Member *member) {
    const Instance *source = record_source(&member->stored.record);

    return source && source->member != member->ordinal && member_is_in_record(member) ? source : NULL;
}

const Instance *member_source_to_check(const Member *member) {
    return member->server.state == MYSQLD_RUNNING ? member_source(member) : NULL;
}

void member_add_harmless(Member *member, const GtidSet *harmless) {
    gtid_set_add(&member->harmless, harmless);
    gtid_set_remove(&member->harmless, &member->stored.record.base);
}

void member_without_harmless(const Member *member, const GtidSet *set, GtidSet *ret) {
    _cleanup_gtid_set_ GtidSet ignored = {};

    gtid_set_assign(ret, set);
    if (member->harmless.count == 0 && member->stored.harmless.count == 0)
        return;

    gtid_set_assign(&ignored, &member->harmless);
    gtid_set_add(&ignored, &member->stored.harmless);
    record_remove_lineage(&member->stored.record, &ignored);
    gtid_set_remove(&ignored, &member->stored.record.target);
    gtid_set_remove(ret, &ignored);
}

/* A standby's replica can be ahead of a new primary, which then gets the rest from the upstream. But if the
 * primary has gone on with other transactions, the upstream has lost those in a failover of its own. */
static bool has_forked_from_source(const Member *member, const GtidSet *held) {
    const Instance *source = member_source(member);
    _cleanup_gtid_set_ GtidSet theirs = {};

    if (!source || member->server.receiving || !member->failures.source_reachable)
        return false;

    member_without_harmless(member, &member->source.executed, &theirs);
    gtid_set_remove(&theirs, &member->stored.record.local);
    return !gtid_set_contains(&member->source.executed, held) &&
           !gtid_set_contains(&member->server.held, &theirs);
}

bool member_has_diverged(const Member *member) {
    const Record *record = &member->stored.record;
    _cleanup_gtid_set_ GtidSet held = {};

    /* A forced promotion makes a new lineage out of whatever its candidate holds. */
    if (record->epoch == 0 || member_is(member, &record->candidate) ||
        record_in_lineage(record, &member->server.held))
        return false;

    member_without_harmless(member, &member->server.held, &held);
    if (!record_admits(record, member->stored.uuid, &held))
        return true;

    gtid_set_remove(&held, &record->local);
    return record_is_standby(record) && has_forked_from_source(member, &held);
}

unsigned member_acks(const Member *member) {
    return member_is_primary(member) && !member_is_standby_primary(member) ? member->stored.record.acks : 0;
}

ReplicationSource member_replication_source(const Member *member) {
    const Instance *source = member_source(member);
    ReplicationSource replication_source = {
        .acknowledges = member->stored.record.members[member->ordinal].membership == MEMBERSHIP_FULL,
        .syncs = member->durability == DURABILITY_FSYNC,
    };

    if (source) {
        memcpy(replication_source.uuid, source->uuid, sizeof(replication_source.uuid));
        memcpy(replication_source.address, member->source.address, sizeof(replication_source.address));
    }
    return replication_source;
}

bool member_replication_source_is_allowed(const Member *member) {
    const ReplicationSource *replication_source = &member->server.replication_source;
    ReplicationSource wanted = member_replication_source(member);

    return member_source(member) && !member->server.from_upstream &&
           streq(replication_source->uuid, wanted.uuid) &&
           replication_source->acknowledges == wanted.acknowledges;
}

void member_note_step_began(Member *member, Step step) {
    Server *server = &member->server;

    member->sampled = false;
    switch (step) {
    case STEP_START:
        server->clone = CLONE_NONE;
        break;
    case STEP_BARRIER:
        server->access = ACCESS_BARRIER;
        gtid_set_assign(&server->barrier, &server->executed);
        break;
    case STEP_OPEN:
        server->access = ACCESS_OPENING;
        break;
    case STEP_FOLLOW:
        server->replication_source = member_replication_source(member);
        break;
    case STEP_FOLLOW_UPSTREAM:
        memcpy(server->checked_uuid, member->upstream.uuid, sizeof(server->checked_uuid));
        break;
    default:
        break;
    }
}

static void note_step_succeeded(Member *member, Step step) {
    Server *server = &member->server;

    switch (step) {
    case STEP_START:
        server_done(server);
        server->state = MYSQLD_STARTING;
        break;
    case STEP_DRAIN:
    case STEP_CLOSE:
        server->access = ACCESS_CLOSED;
        break;
    case STEP_ALLOW_READS:
        server->access = ACCESS_READS;
        break;
    case STEP_OPEN:
        server->access = ACCESS_OPEN;
        break;
    case STEP_DROP_CLIENTS:
        server->access = ACCESS_DROPPED;
        break;
    case STEP_SET_ACKS:
        server->acks = member_acks(member);
        break;
    case STEP_CLONE:
        server->clone = CLONE_RUNNING;
        memcpy(server->clone_source, member_replication_source(member).uuid, sizeof(server->clone_source));
        break;
    case STEP_INITIALIZE:
    case STEP_ADOPT_CLONE:
    case STEP_CANCEL_CLONE:
        server->clone = CLONE_NONE;
        break;
    default:
        break;
    }
}

/* Storing a record is a step too, and only one step runs at a time. So the record is still the one that this
 * step was planned for. */
void member_note_step_ended(Member *member, Step step, bool succeeded) {
    member->sampled = false;
    if (succeeded)
        note_step_succeeded(member, step);
    if (step != STEP_STORE_STATE)
        member->completed = succeeded ? step : STEP_IDLE;
    if (step_resets_goal(step))
        member->source.has_goal = false;
    if (step == STEP_FOLLOW_UPSTREAM || step == STEP_STOP_RECEIVING)
        member->upstream.fresh = false;
}

void member_note_stored(Member *member, const PersistentState *stored) {
    if (!stored->has_acked_writes)
        member->lost_relay_logs = false;
    persistent_state_assign(&member->stored, stored);
}

void member_note_mysqld_exited(Member *member) {
    Server *server = &member->server;

    /* The result of a clone outlasts the process, since a clone is adopted while mysqld is stopped. */
    Server stopped = {.clone = server->clone == CLONE_RUNNING ? CLONE_NONE : server->clone};
    memcpy(stopped.clone_source, server->clone_source, sizeof(stopped.clone_source));

    server_done(server);
    *server = stopped;
}

/* Whether mysqld is known to neither receive nor commit anything that the record forbids. */
static bool member_obeys(const Member *member) {
    const Server *server = &member->server;

    if (server->state != MYSQLD_RUNNING)
        return true;
    if (!member->sampled)
        return false;
    if (!server->from_upstream && server->receiving && !member_replication_source_is_allowed(member))
        return false;
    return !access_allows_commits(server->access) ||
           (member_is_primary(member) && !member_is_standby_primary(member) &&
            server->acks == member_acks(member));
}

void member_update_progress(Member *member, usec_t now) {
    uint64_t epoch = member->stored.record.epoch;
    bool running = member->server.state == MYSQLD_RUNNING;

    if (running && member_is(member, &member->stored.record.primary))
        member->primary_at = now;
    member->in_demotion_grace =
        member->primary_at > 0 && time_since(now, member->primary_at) < DEMOTION_GRACE_USEC;

    /* The receiver can stop by itself at any time, with more than the upstream had at the last look. */
    if (member->server.receiving)
        member->upstream.fresh = false;

    /* It may have answered while mysqld was down, and the channel shows only now. */
    if (member_is_leaving_upstream(member))
        member->acted = 0;
    else if (member->acted != epoch && member_obeys(member)) {
        member->acted = epoch;
        member->has_mark = false;
    }

    /* The mark holds for one run of mysqld only. A crash can take a waiting commit out of the binlog, and no
     * replica would ever reach a mark that includes that commit. */
    if (!running || member->acted != epoch || !member_is_primary(member)) {
        member->has_mark = false;
        gtid_set_done(&member->mark);
    } else if (!member->has_mark) {
        member->has_mark = true;
        gtid_set_assign(&member->mark, &member->server.held);
    }
}

/* A Report has no state for a mysqld that is stopping. Like one that is starting, it exists and cannot be
 * asked for its GTIDs, which is all that the daemon has to know. */
static ServerState mysqld_state_for_report(MysqldState state) {
    switch (state) {
    case MYSQLD_RUNNING:
        return SERVER_RUNNING;
    case MYSQLD_STARTING:
    case MYSQLD_STOPPING:
        return SERVER_STARTING;
    default:
        return SERVER_STOPPED;
    }
}

void member_report(const Member *member, Report *report) {
    static const GtidSet nothing;
    const PersistentState *stored = &member->stored;
    const Server *server = &member->server;
    bool running = server->state == MYSQLD_RUNNING && !server->dying;

    report->member = member->ordinal;
    memcpy(report->volume, stored->volume, sizeof(report->volume));
    memcpy(report->uuid, stored->uuid, sizeof(report->uuid));
    record_assign(&report->record, &stored->record);
    report->epoch = member->acted == stored->record.epoch ? member->acted : 0;
    report->generation = member->generation;
    report->data = stored->data;
    report->filled = stored->filled;
    report->server = server->dying ? SERVER_STOPPED : mysqld_state_for_report(server->state);
    member_without_harmless(member, running ? &server->executed : &nothing, &report->executed);
    member_without_harmless(member, running ? &server->held : &nothing, &report->held);
    member_without_harmless(member, &member->mark, &report->mark);
    gtid_set_assign(&report->harmless, &stored->harmless);
    gtid_set_assign(&report->harmless_executed, &stored->harmless);
    gtid_set_keep(&report->harmless_executed, running ? &server->executed : &nothing, NULL);

    report->has_acked_writes = stored->has_acked_writes && !member->lost_relay_logs;
    report->can_stand_by = true;
    report->terminating = member_is_terminating(member);
    report->failing = member->failures.failing;
    report->starved = member->failures.starved;
    report->writable = running && server->access == ACCESS_OPEN;
    report->serving = report->writable || (running && server->access == ACCESS_READS);
    report->following = running && server->connected && member_replication_source_is_allowed(member) &&
                        !member->failures.source_silent;
    report->source_silent = member->failures.source_silent && member_source(member);
    report->applier_failed = running && server->has_channel && server->applier_failures > 0 &&
                             !gtid_set_contains(&server->executed, &server->held);
    report->wants_new_pod = member->wants_new_pod;
    report->cloning = server->clone != CLONE_NONE;
}
