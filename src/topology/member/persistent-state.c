/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/persistent-state.h"

#include "lib/base/text.h"
#include "topology/field.h"

static const Field memory_fields[] = {
    FIELD("volume", FIELD_ID, Memory, volume),           FIELD("uuid", FIELD_ID, Memory, uuid),
    FIELD("data", FIELD_ENUM, Memory, data, data_names), FIELD("witness", FIELD_BOOL, Memory, witness),
    FIELD("exposed", FIELD_BOOL, Memory, exposed),       FIELD("opened", FIELD_NUMBER, Memory, opened),
    FIELD("harmless", FIELD_GTIDS, Memory, harmless),    {},
};

static const Field closed_fields[] = {
    FIELD("address", FIELD_ADDRESS, ClosedAddress, address),
    FIELD("untilUSec", FIELD_NUMBER, ClosedAddress, until),
    {},
};

void memory_done(Memory *memory) {
    record_done(&memory->record);
    gtid_set_done(&memory->harmless);
    *memory = (Memory){};
}

void memory_assign(Memory *memory, const Memory *other) {
    Record record = memory->record;
    GtidSet harmless = memory->harmless;

    record_assign(&record, &other->record);
    gtid_set_assign(&harmless, &other->harmless);
    *memory = *other;
    memory->record = record;
    memory->harmless = harmless;
}

void memory_close_address(Memory *memory, const ClosedAddress *address) {
    ClosedAddress *first = memory->closed;

    ARRAY_FOREACH (entry, memory->closed, CLOSED_ADDRESSES_MAX)
        if (entry->until < first->until)
            first = entry;
    *first = *address;
}

void memory_wake(Memory *memory) {
    if (memory->exposed)
        memory->witness = false;
}

int memory_from_json(Json *json, Memory *ret, Error *error) {
    _cleanup_memory_ Memory memory = {};

    int r = format_check(json, MEMORY_VERSION, error);
    if (r >= 0)
        r = fields_from_json(memory_fields, json, &memory, error);
    if (r >= 0)
        r = record_from_json(json_get(json, "record"), &memory.record, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (entry, json_get(json, "closedAddresses")) {
        ClosedAddress address = {};

        r = fields_from_json(closed_fields, entry, &address, error);
        if (r < 0)
            return r;
        memory_close_address(&memory, &address);
    }

    /* An absent 'data' would read as permission to initialise. */
    if (isempty(memory.volume) || !uuid_is_valid(memory.uuid) || !json_get(json, "data"))
        return error_set(error, -EBADMSG, "it is incomplete");

    memory_done(ret);
    *ret = TAKE_STRUCT(memory);
    return 0;
}

Json *memory_to_json(const Memory *memory) {
    Json *json = fields_to_json(memory_fields, memory);
    _cleanup_json_ Json *closed = json_new_array();

    ARRAY_FOREACH (entry, memory->closed, CLOSED_ADDRESSES_MAX)
        if (entry->until > 0)
            json_append(closed, fields_to_json(closed_fields, entry));

    json_set(json, "closedAddresses", json_length(closed) > 0 ? TAKE_PTR(closed) : NULL);
    json_set(json, "version", json_int(MEMORY_VERSION));
    json_set(json, "record", record_to_json(&memory->record));
    return json;
}
