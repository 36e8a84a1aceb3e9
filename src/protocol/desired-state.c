/* SPDX-License-Identifier: Apache-2.0 */
#include "protocol/desired-state.h"

#include "lib/base/text.h"
#include "protocol/agent.h"
#include "topology/field.h"

static const char *const durability_names[] = {"Required", "Preferred", "Fsync", NULL};
static const char *const init_names[] = {"Forbidden", "MayContinue", "MayBegin", NULL};

static const Field desired_state_fields[] = {
    FIELD("durability", FIELD_ENUM, DesiredState, durability, durability_names),
    FIELD("failoverTimeoutUSec", FIELD_NUMBER, DesiredState, failover_timeout),
    FIELD("generation", FIELD_NUMBER, DesiredState, generation),
    FIELD("stopping", FIELD_BOOL, DesiredState, stopping),
    FIELD("guarded", FIELD_BOOL, DesiredState, guarded),
    FIELD("archiving", FIELD_BOOL, DesiredState, archiving),
    FIELD("addresses", FIELD_TEXTS, DesiredState, addresses),
    FIELD("init", FIELD_ENUM, DesiredState, init, init_names),
    FIELD("unreadable", FIELD_NUMBER, DesiredState, unreadable),
    FIELD("awaited", FIELD_NUMBER, DesiredState, awaited),
    FIELD("harmless", FIELD_GTIDS, DesiredState, harmless),
    FIELD("harmlessToLog", FIELD_GTIDS, DesiredState, harmless_to_log),
    {},
};

void desired_state_done(DesiredState *desired) {
    record_done(&desired->record);
    json_unref(desired->settings);
    json_unref(desired->donors);
    json_unref(desired->archived);
    json_unref(desired->addresses);
    json_unref(desired->upstream);
    gtid_set_done(&desired->harmless);
    gtid_set_done(&desired->harmless_to_log);
    *desired = (DesiredState){};
}

static int parse_fields(Json *json, DesiredState *desired, Error *error) {
    int r = format_check(json, AGENT_PROTOCOL_VERSION, error);
    if (r < 0)
        return r;

    r = fields_from_json(desired_state_fields, json, desired, error);
    if (r < 0)
        return r;

    return record_from_json(json_get(json, "record"), &desired->record, error);
}

int desired_state_from_json(Json *json, DesiredState *ret, Error *error) {
    _cleanup_desired_state_ DesiredState desired = {.failover_timeout = FAILOVER_TIMEOUT_DEFAULT_USEC};

    int r = parse_fields(json, &desired, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the desired state");

    desired.settings = json_ref(json_get(json, "settings"));
    desired.donors = json_ref(json_get(json, "donors"));
    desired.archived = json_ref(json_get(json, "archived"));
    desired.upstream = json_ref(json_get(json, "upstream"));
    desired_state_done(ret);
    *ret = TAKE_STRUCT(desired);
    return 0;
}

Json *desired_state_to_json(const DesiredState *desired) {
    Json *json = fields_to_json(desired_state_fields, desired);

    json_set(json, "version", json_int(AGENT_PROTOCOL_VERSION));
    json_set(json, "record", record_to_json(&desired->record));
    json_set(json, "settings", json_ref(desired->settings));
    json_set(json, "donors", json_ref(desired->donors));
    json_set(json, "archived", json_ref(desired->archived));
    json_set(json, "upstream", json_ref(desired->upstream));
    return json;
}

Json *desired_state_settings_for(const DesiredState *desired, const char *pod) {
    Json *values = json_get(desired->settings, "values");

    JSON_ARRAY_FOREACH (uid, json_get(desired->settings, "pods"))
        if (pod && streq(json_as_string(uid), pod))
            return json_object_is_type(values, json_type_object) ? values : NULL;
    return NULL;
}
