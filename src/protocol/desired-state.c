/* SPDX-License-Identifier: Apache-2.0 */
#include "protocol/desired-state.h"

#include "lib/base/text.h"
#include "protocol/agent.h"
#include "topology/field.h"

static const char *const durability_names[] = {"Required", "Preferred", "Fsync", NULL};

static const Field orders_fields[] = {
    FIELD("durability", FIELD_ENUM, Orders, durability, durability_names),
    FIELD("failoverTimeoutUSec", FIELD_NUMBER, Orders, failover_timeout),
    FIELD("generation", FIELD_NUMBER, Orders, generation),
    FIELD("stopping", FIELD_BOOL, Orders, stopping),
    FIELD("archiving", FIELD_BOOL, Orders, archiving),
    FIELD("unreadable", FIELD_NUMBER, Orders, unreadable),
    FIELD("awaited", FIELD_NUMBER, Orders, awaited),
    FIELD("harmless", FIELD_GTIDS, Orders, harmless),
    FIELD("harmlessToLog", FIELD_GTIDS, Orders, harmless_to_log),
    {},
};

void orders_done(Orders *orders) {
    record_done(&orders->record);
    json_unref(orders->settings);
    json_unref(orders->donors);
    json_unref(orders->archived);
    gtid_set_done(&orders->harmless);
    gtid_set_done(&orders->harmless_to_log);
    *orders = (Orders){};
}

int orders_from_json(Json *json, Orders *ret, Error *error) {
    _cleanup_orders_ Orders orders = {.failover_timeout = FAILOVER_TIMEOUT_DEFAULT_USEC};

    int r = format_check(json, AGENT_PROTOCOL_VERSION, error);
    if (r >= 0)
        r = fields_from_json(orders_fields, json, &orders, error);
    if (r >= 0)
        r = record_from_json(json_get(json, "record"), &orders.record, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the orders");

    orders.settings = json_ref(json_get(json, "settings"));
    orders.donors = json_ref(json_get(json, "donors"));
    orders.archived = json_ref(json_get(json, "archived"));
    orders_done(ret);
    *ret = TAKE_STRUCT(orders);
    return 0;
}

Json *orders_to_json(const Orders *orders) {
    Json *json = fields_to_json(orders_fields, orders);

    json_set(json, "version", json_int(AGENT_PROTOCOL_VERSION));
    json_set(json, "record", record_to_json(&orders->record));
    json_set(json, "settings", json_ref(orders->settings));
    json_set(json, "donors", json_ref(orders->donors));
    json_set(json, "archived", json_ref(orders->archived));
    return json;
}

Json *orders_settings_for(const Orders *orders, const char *pod) {
    Json *values = json_get(orders->settings, "values");

    JSON_ARRAY_FOREACH (uid, json_get(orders->settings, "pods"))
        if (pod && streq(json_as_string(uid), pod))
            return json_object_is_type(values, json_type_object) ? values : NULL;
    return NULL;
}
