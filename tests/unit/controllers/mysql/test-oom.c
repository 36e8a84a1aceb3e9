/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/diagnose.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define KILLED_AT "2030-01-31T14:30:00Z"

static const struct {
    const char *end, *noted;
    bool announced, explained;
} containers[] = {
    {"reason: OOMKilled, exitCode: 137", "", true, true},
    {"reason: OOMKilled, exitCode: 137", "lastOutOfMemoryTime: '" KILLED_AT "'", false, true},
    {"reason: OOMKilled, exitCode: 0", ""},
    {"reason: Error, exitCode: 137", ""},
};

START_TEST(a_container_that_was_killed_whole_is_announced_once) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: db}, status: {members: [{name: db-0, %s}]}}", containers[_i].noted);
    _cleanup_json_ Json *related = from_yaml(
        "{pods: [{metadata: {name: db-0, ownerReferences: [{kind: StatefulSet, name: db, controller: true}]}, "
        "spec: {nodeName: n}, status: {containerStatuses: [{name: mysql, "
        "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {finishedAt: '" KILLED_AT
        "', %s}}}]}}]}",
        containers[_i].end);
    static const FailoverState failover;
    static const PodFacts pods[MEMBERS_MAX];
    const ClusterObservation cluster = {.pods = pods, .failover = &failover};
    Observation seen = {.object = object, .related = related};
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_(plan_done) Plan plan = {};

    ck_assert_int_eq(timestamp_parse("2030-01-31T14:31:00Z", &seen.now), 0);
    member_diagnose(&seen, &cluster, 0, &plan, &trouble);
    _cleanup_json_ Json *time = member_note_oom_kill(&seen, &cluster, 0, &plan);

    ck_assert_pstr_eq(trouble.reason, containers[_i].explained ? "OutOfMemory" : "ContainerFailing");
    ck_assert_pstr_eq(json_as_string(time), containers[_i].explained ? KILLED_AT : NULL);
    ck_assert_uint_eq(json_length(plan.events), containers[_i].announced);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_container_that_was_killed_whole_is_announced_once, 0,
                        ELEMENTSOF(containers));
}
