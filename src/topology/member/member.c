/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/member.h"

#include "lib/base/text.h"

void server_done(Server *server) {
    gtid_set_done(&server->executed);
    gtid_set_done(&server->held);
    gtid_set_done(&server->barrier);
    *server = (Server){};
}

void source_done(Source *source) {
    gtid_set_done(&source->executed);
    gtid_set_done(&source->purged);
    gtid_set_done(&source->goal);
    *source = (Source){};
}

void member_done(Member *member) {
    persistent_state_done(&member->stored);
    record_done(&member->offered);
    server_done(&member->server);
    source_done(&member->source);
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

    /* A new volume cannot tell a late record from a current one, unless that was written after the volume
     * came to be. Obeying a late one, it would acknowledge for a primary that has been deposed. */
    if (stored->epoch == 0 ? !record_names(record, member) : !streq(record->cluster, stored->cluster))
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

bool member_leads(const Member *member) {
    const Record *record = &member->stored.record;

    return record->state == RECORD_SERVING && member_is(member, &record->primary) &&
           member_is_in_record(member) && member->stored.data == DATA_JOINED;
}

const Instance *member_source(const Member *member) {
    const Instance *source = record_source(&member->stored.record);

    return source && source->member != member->ordinal && member_is_in_record(member) ? source : NULL;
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

bool member_has_diverged(const Member *member) {
    const Record *record = &member->stored.record;
    _cleanup_gtid_set_ GtidSet held = {};

    /* A forced promotion makes a new lineage out of whatever its candidate holds. */
    if (record->epoch == 0 || member_is(member, &record->candidate) ||
        record_in_lineage(record, &member->server.held))
        return false;

    member_without_harmless(member, &member->server.held, &held);
    return !record_in_lineage(record, &held);
}

unsigned member_acks(const Member *member) {
    return member_leads(member) ? member->stored.record.acks : 0;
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

    return member_source(member) && streq(replication_source->uuid, wanted.uuid) &&
           replication_source->acknowledges == wanted.acknowledges;
}

static bool member_obeys(const Member *member) {
    const Server *server = &member->server;

    if (server->state != SERVER_RUNNING)
        return true;
    if (!member->sampled || (server->receiving && !member_replication_source_is_allowed(member)))
        return false;
    return !access_allows_commits(server->access) ||
           (member_leads(member) && server->acks == member_acks(member));
}

static void member_update_progress(Member *member) {
    uint64_t epoch = member->stored.record.epoch;
    bool running = member->server.state == SERVER_RUNNING;

    if (member->acted != epoch && member_obeys(member)) {
        member->acted = epoch;
        member->has_mark = false;
    }

    /* A crash can take a waiting commit out of the binlog, and nobody would ever reach that mark. */
    if (!running || member->acted != epoch || !member_leads(member)) {
        member->has_mark = false;
        gtid_set_done(&member->mark);
    } else if (!member->has_mark) {
        member->has_mark = true;
        gtid_set_assign(&member->mark, &member->server.held);
    }
}

void member_report(Member *member, Report *report) {
    static const GtidSet nothing;
    const PersistentState *stored = &member->stored;
    const Server *server = &member->server;
    bool running = server->state == SERVER_RUNNING;

    member_update_progress(member);

    report->member = member->ordinal;
    memcpy(report->volume, stored->volume, sizeof(report->volume));
    memcpy(report->uuid, stored->uuid, sizeof(report->uuid));
    record_assign(&report->record, &stored->record);
    report->epoch = member->acted == stored->record.epoch ? member->acted : 0;
    report->generation = member->generation;
    report->data = stored->data;
    report->server = server->state;
    member_without_harmless(member, running ? &server->executed : &nothing, &report->executed);
    member_without_harmless(member, running ? &server->held : &nothing, &report->held);
    member_without_harmless(member, &member->mark, &report->mark);
    gtid_set_assign(&report->harmless, &stored->harmless);
    gtid_set_assign(&report->harmless_executed, &stored->harmless);
    gtid_set_intersect(&report->harmless_executed, running ? &server->executed : &nothing);

    report->has_acked_writes = stored->has_acked_writes && !member->forgot;
    report->terminating = member->terminating;
    report->writable = running && server->access == ACCESS_OPEN;
    report->serving = report->writable || (running && server->access == ACCESS_READS);
    report->following =
        running && server->connected && member_replication_source_is_allowed(member) && !member->silent;
    report->silent = member->silent && member_source(member);
    report->broken =
        running && server->applier_failures > 0 && !gtid_set_contains(&server->executed, &server->held);
    report->wants_new_pod = member->wants_new_pod;
    report->cloning = server->clone != CLONE_NONE;
}
