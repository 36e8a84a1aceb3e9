/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "client/event.h"
#include "lib/base/clock.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define NOON "2030-01-01T12:00:00Z"

static void take_event(Json *events, Json *subject, const char *kind, const char *name, const char *time) {
    _cleanup_json_ Json *event = JSON_OBJECT(
        {"involvedObject", JSON_OBJECT({"kind", json_string(kind)}, {"name", json_string(name)})},
        {"lastTimestamp", json_string(time)});

    event_views_add(events, subject, event);
}

START_TEST(events_of_other_and_of_deleted_resources_are_left_out) {
    static const struct {
        const char *kind;
        const char *name;
        const char *time;
        bool taken;
    } cases[] = {
        {KIND_CLUSTER, "db", NOON, true},
        {"Pod", "db-12", NOON, true},
        {"PersistentVolumeClaim", "data-db-0", NOON, true},
        {"StatefulSet", "db", NOON, true},
        {KIND_CLUSTER, "db", "2030-01-01T11:59:59Z", false},
        {"WebApp", "db", NOON, false},
        {"Pod", "db-2-0", NOON, false},
        {"Pod", "db2-0", NOON, false},
        {"PersistentVolumeClaim", "db-0", NOON, false},
    };
    _cleanup_json_ Json *subject = from_yaml("%s", "{name: db, created: '" NOON "'}");

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_json_ Json *events = json_new_array();

        take_event(events, subject, c->kind, c->name, c->time);
        ck_assert_msg(json_length(events) == c->taken, "%s %s", c->kind, c->name);
    }
}
END_TEST

START_TEST(the_events_of_a_workload_depend_on_the_kind) {
    static const struct {
        const char *subject;
        const char *kind;
        const char *name;
        bool taken;
    } cases[] = {
        {"WebApp", "Deployment", "x", true},
        {"WebApp", "StatefulSet", "x", false},
        {"WebApp", "Pod", "x-0", false},
        {"Application", "Deployment", "x", true},
        {"RedisCluster", "StatefulSet", "x", true},
        {"RedisCluster", "Pod", "x-0", true},
        {"RedisCluster", "Deployment", "x", false},
        {"MySQLUser", "MySQLUser", "x", true},
        {"MySQLUser", "Pod", "x-0", false},
    };

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_json_ Json *subject = from_yaml("{kind: %s, name: x}", c->subject),
                            *events = json_new_array();

        take_event(events, subject, c->kind, c->name, NOON);
        ck_assert_msg(json_length(events) == c->taken, "%s: %s %s", c->subject, c->kind, c->name);
    }
}
END_TEST

START_TEST(only_the_newest_events_are_kept) {
    _cleanup_json_ Json *subject = from_yaml("%s", "{name: db}"), *events = json_new_array();

    for (usec_t i = 0; i < 150; i++) {
        _cleanup_free_ char *time = timestamp_format((i * 7 % 150) * USEC_PER_SEC, false);

        take_event(events, subject, KIND_CLUSTER, "db", time);
    }
    ck_assert_uint_eq(json_length(events), EVENTS_MAX);
    ck_assert_str_eq(json_get_string(json_object_array_get_idx(events, 0), "time"),
                     "1970-01-01T00:00:50.000000Z");
    ck_assert_str_eq(json_get_string(json_object_array_get_idx(events, EVENTS_MAX - 1), "time"),
                     "1970-01-01T00:02:29.000000Z");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, events_of_other_and_of_deleted_resources_are_left_out);
    tcase_add_test(tests, the_events_of_a_workload_depend_on_the_kind);
    tcase_add_test(tests, only_the_newest_events_are_kept);
}
