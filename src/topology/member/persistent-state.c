/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/persistent-state.h"

#include "lib/base/text.h"
#include "topology/field.h"

static const Field persistent_state_fields[] = {
    FIELD("volume", FIELD_ID, PersistentState, volume),
    FIELD("uuid", FIELD_ID, PersistentState, uuid),
    FIELD("data", FIELD_ENUM, PersistentState, data, data_names),
    FIELD("filled", FIELD_BOOL, PersistentState, filled),
    FIELD("witness", FIELD_BOOL, PersistentState, has_acked_writes), /* the stored key cannot change */
    FIELD("exposed", FIELD_BOOL, PersistentState, exposed),
    FIELD("opened", FIELD_NUMBER, PersistentState, opened),
    FIELD("harmless", FIELD_GTIDS, PersistentState, harmless),
    {},
};

static const Field closed_fields[] = {
    FIELD("address", FIELD_ADDRESS, ClosedAddress, address),
    FIELD("untilUSec", FIELD_NUMBER, ClosedAddress, until),
    {},
};

void persistent_state_done(PersistentState *stored) {
    record_done(&stored->record);
    gtid_set_done(&stored->harmless);
    *stored = (PersistentState){};
}

void persistent_state_assign(PersistentState *stored, const PersistentState *other) {
    Record record = stored->record;
    GtidSet harmless = stored->harmless;

    record_assign(&record, &other->record);
    gtid_set_assign(&harmless, &other->harmless);
    *stored = *other;
    stored->record = record;
    stored->harmless = harmless;
}

void persistent_state_close_address(PersistentState *stored, const ClosedAddress *address) {
    ClosedAddress *first = stored->closed;

    ARRAY_FOREACH (entry, stored->closed, CLOSED_ADDRESSES_MAX)
        if (entry->until < first->until)
            first = entry;
    *first = *address;
}

void persistent_state_after_restart(PersistentState *stored) {
    if (stored->exposed)
        stored->has_acked_writes = false;
}

int persistent_state_from_json(Json *json, PersistentState *ret, Error *error) {
    _cleanup_persistent_state_ PersistentState stored = {};

    int r = format_check(json, PERSISTENT_STATE_VERSION, error);
    if (r < 0)
        return r;

    r = fields_from_json(persistent_state_fields, json, &stored, error);
    if (r < 0)
        return r;

    r = record_from_json(json_get(json, "record"), &stored.record, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (entry, json_get(json, "closedAddresses")) {
        ClosedAddress address = {};

        r = fields_from_json(closed_fields, entry, &address, error);
        if (r < 0)
            return r;
        persistent_state_close_address(&stored, &address);
    }

    /* A missing 'data' would read as DATA_NONE, and the agent would then erase the data directory. */
    if (isempty(stored.volume) || !uuid_is_valid(stored.uuid) || !json_get(json, "data"))
        return error_set(error, -EBADMSG, "it is incomplete");

    persistent_state_done(ret);
    *ret = TAKE_STRUCT(stored);
    return 0;
}

Json *persistent_state_to_json(const PersistentState *stored) {
    Json *json = fields_to_json(persistent_state_fields, stored);
    _cleanup_json_ Json *closed = json_new_array();

    ARRAY_FOREACH (entry, stored->closed, CLOSED_ADDRESSES_MAX)
        if (entry->until > 0)
            json_append(closed, fields_to_json(closed_fields, entry));

    json_set(json, "closedAddresses", json_length(closed) > 0 ? TAKE_PTR(closed) : NULL);
    json_set(json, "version", json_int(PERSISTENT_STATE_VERSION));
    json_set(json, "record", record_to_json(&stored->record));
    return json;
}
