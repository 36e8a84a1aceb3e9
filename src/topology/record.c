/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/record.h"

#include "lib/base/text.h"
#include "topology/field.h"

const char *const record_state_names[] = {"Serving", "Fencing", "Syncing", NULL};
const char *const election_names[] = {"Founding", "Failover", "Switchover", "Forced", NULL};
static const char *const membership_names[] = {"None", "Joining", "Full", "Retiring", "Retired", NULL};
static const char *const standby_names[] = {"None", "Entering", "Following", "Checking", "Leaving", NULL};

static const Field record_fields[] = {
    FIELD("epoch", FIELD_NUMBER, Record, epoch),
    FIELD("cluster", FIELD_ID, Record, cluster),
    FIELD("state", FIELD_ENUM, Record, state, record_state_names),
    FIELD("acks", FIELD_COUNT, Record, acks),
    FIELD("proven", FIELD_COUNT, Record, proven),
    FIELD("base", FIELD_GTIDS, Record, base),
    FIELD("target", FIELD_GTIDS, Record, target),
    FIELD("standby", FIELD_ENUM, Record, standby, standby_names),
    FIELD("local", FIELD_GTIDS, Record, local),
    FIELD("election", FIELD_ENUM, Record, election, election_names),
    FIELD("previous", FIELD_MEMBER, Record, previous),
    FIELD("passedOver", FIELD_MEMBER, Record, passed_over),
    FIELD("operation", FIELD_ID, Record, operation),
    FIELD("forced", FIELD_NUMBER, Record, forced),
    FIELD("waived", FIELD_BOOL, Record, waived),
    {},
};

static const Field instance_fields[] = {
    FIELD("member", FIELD_MEMBER, Instance, member),
    FIELD("uuid", FIELD_ID, Instance, uuid),
    FIELD("address", FIELD_ADDRESS, Instance, address),
    {},
};

static const Field entry_fields[] = {
    FIELD("standing", FIELD_ENUM, MemberEntry, membership, membership_names),
    FIELD("volume", FIELD_ID, MemberEntry, volume),
    FIELD("since", FIELD_NUMBER, MemberEntry, since),
    {},
};

const char *record_state_to_string(RecordState state) {
    return record_state_names[state];
}

const char *election_to_string(Election election) {
    return election_names[election];
}

void record_done(Record *record) {
    gtid_set_done(&record->base);
    gtid_set_done(&record->target);
    gtid_set_done(&record->local);
    *record = (Record){};
}

void record_assign(Record *record, const Record *other) {
    GtidSet base = record->base, target = record->target, local = record->local;

    if (record == other)
        return;
    gtid_set_assign(&base, &other->base);
    gtid_set_assign(&target, &other->target);
    gtid_set_assign(&local, &other->local);
    *record = *other;
    record->base = base;
    record->target = target;
    record->local = local;
}

bool record_equal(const Record *a, const Record *b) {
    if (a->epoch != b->epoch || a->epoch == 0)
        return a->epoch == b->epoch;

    MEMBER_FOREACH (m, record_members(a) | record_members(b))
        if (!fields_equal(entry_fields, &a->members[m], &b->members[m]))
            return false;

    return fields_equal(record_fields, a, b) && fields_equal(instance_fields, &a->primary, &b->primary) &&
           fields_equal(instance_fields, &a->candidate, &b->candidate);
}

int instance_from_json(Json *json, Instance *instance, Error *error) {
    return fields_from_json(instance_fields, json, instance, error);
}

Json *instance_to_json(const Instance *instance) {
    return fields_to_json(instance_fields, instance);
}

static int entries_from_json(Json *json, Record *record, Error *error) {
    JSON_ARRAY_FOREACH (item, json) {
        int64_t member = json_as_int(json_get(item, "member"), MEMBER_NONE);

        if (member < 0 || member >= MEMBERS_MAX)
            return error_set(error, -EBADMSG, "'members' is not valid");

        int r = fields_from_json(entry_fields, item, &record->members[member], error);
        if (r < 0)
            return r;
    }
    return 0;
}

static bool instance_is_in_record(const Record *record, const Instance *instance) {
    return (record_members(record) & MEMBER_BIT(instance->member)) && uuid_is_valid(instance->uuid);
}

static bool record_is_consistent(const Record *record) {
    bool needs_candidate = record->state == RECORD_SYNCING ||
                           (record->state == RECORD_FENCING && record->election != ELECTION_FAILOVER);

    if ((needs_candidate || record->candidate.member != MEMBER_NONE) &&
        !instance_is_in_record(record, &record->candidate))
        return false;
    if ((record->standby == STANDBY_ENTERING && record->state == RECORD_SERVING) ||
        (record->standby == STANDBY_LEAVING && record->state != RECORD_SYNCING))
        return false;
    return record->epoch > 0 && !isempty(record->cluster) &&
           instance_is_in_record(record, &record->primary) && record->proven <= record->acks &&
           record->acks <= member_count(record_voters(record));
}

static int record_read(Json *json, Record *record, Error *error) {
    bool is_later = json_get_int(json, "version") > RECORD_VERSION;

    int r = format_check(json, is_later ? RECORD_VERSION_STANDBY : RECORD_VERSION, error);
    if (r < 0)
        return r;

    r = fields_from_json(record_fields, json, record, error);
    if (r < 0)
        return r;

    r = instance_from_json(json_get(json, "primary"), &record->primary, error);
    if (r < 0)
        return r;

    r = instance_from_json(json_get(json, "candidate"), &record->candidate, error);
    if (r < 0)
        return r;

    r = entries_from_json(json_get(json, "members"), record, error);
    if (r < 0)
        return r;

    if (!record_is_consistent(record))
        return error_set(error, -EBADMSG, "it contradicts itself");
    return 0;
}

int record_from_json(Json *json, Record *ret, Error *error) {
    _cleanup_record_ Record record = {};

    int r = json ? record_read(json, &record, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "cannot read the topology record");

    record_done(ret);
    *ret = TAKE_STRUCT(record);
    return 0;
}

Json *record_to_json(const Record *record) {
    if (record->epoch == 0)
        return NULL;

    Json *members = json_new_array();
    MEMBER_FOREACH (m, record_members(record)) {
        Json *entry = fields_to_json(entry_fields, &record->members[m]);

        json_set(entry, "member", json_int(m));
        json_append(members, entry);
    }

    Json *json = fields_to_json(record_fields, record);
    json_set(json, "version",
             json_int(record->standby == STANDBY_NONE ? RECORD_VERSION : RECORD_VERSION_STANDBY));
    if (record->standby == STANDBY_NONE)
        json_set(json, "standby", NULL);
    json_set(json, "primary", instance_to_json(&record->primary));
    if (record->candidate.member != MEMBER_NONE)
        json_set(json, "candidate", instance_to_json(&record->candidate));
    json_set(json, "members", members);
    return json;
}

MemberSet record_members_with(const Record *record, Membership membership) {
    MemberSet set = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (record->members[m].membership == membership)
            set |= MEMBER_BIT(m);
    return set;
}

MemberSet record_members(const Record *record) {
    return MEMBERS_ALL & ~record_members_with(record, MEMBERSHIP_NONE);
}

MemberSet record_voters(const Record *record) {
    return record_members(record) & ~record_members_with(record, MEMBERSHIP_JOINING) &
           ~MEMBER_BIT(record->primary.member);
}

unsigned record_quorum(const Record *record) {
    return member_count(record_voters(record)) - record->proven + 1;
}

const Instance *record_source(const Record *record) {
    if (record->epoch == 0)
        return NULL;
    if (record->state == RECORD_SYNCING)
        return &record->candidate;
    if (record->state == RECORD_SERVING || record->election == ELECTION_SWITCHOVER)
        return &record->primary;
    return NULL;
}

/* Takes out of the set all of `other`, and every GTID with this UUID. */
static void remove_with_uuid(GtidSet *set, const GtidSet *other, const char *uuid) {
    _cleanup_gtid_set_ GtidSet common = {};

    gtid_set_assign(&common, set);
    gtid_set_keep(&common, other, uuid);
    gtid_set_remove(set, &common);
}

void record_remove_lineage(const Record *record, GtidSet *set) {
    remove_with_uuid(set, &record->base, record->primary.uuid);
    if (record->state == RECORD_SYNCING)
        remove_with_uuid(set, &record->base, record->candidate.uuid);
}

bool record_in_lineage(const Record *record, const GtidSet *set) {
    _cleanup_gtid_set_ GtidSet foreign = {};

    if (gtid_set_contains_with(&record->base, record->primary.uuid, set))
        return true;

    gtid_set_assign(&foreign, set);
    record_remove_lineage(record, &foreign);
    return foreign.count == 0;
}

bool record_admits(const Record *record, const char *uuid, const GtidSet *set) {
    _cleanup_gtid_set_ GtidSet own = {};

    if (!record_is_standby(record))
        return record_in_lineage(record, set);

    gtid_set_assign(&own, set);
    gtid_set_keep(&own, &(GtidSet){}, uuid);
    gtid_set_remove(&own, &record->local);
    return record_in_lineage(record, &own);
}

/* A member's GTIDs spread to others only while it is their source, so they are noted from the moment that it
 * becomes that. Later they could not be told from the upstream's. */
void record_update_local(Record *record) {
    const Instance *source = record_source(record);
    _cleanup_gtid_set_ GtidSet future = {};

    if (!record_is_standby(record)) {
        gtid_set_done(&record->local);
        return;
    }

    if (source)
        gtid_set_add_range(&future, source->uuid, 1, INT64_MAX - 1);
    gtid_set_remove(&future, &record->base);
    gtid_set_remove(&future, &record->target);
    gtid_set_add(&record->local, &future);
}

bool record_allows_donor(const Record *record, const GtidSet *goal, const GtidSet *executed) {
    return record->state == RECORD_SERVING && gtid_set_contains(executed, goal) &&
           record_in_lineage(record, executed);
}
