/* SPDX-License-Identifier: Apache-2.0 */

/* The summary of a poll, and the status of a RedisCluster that is made from it. */

#include "controllers/redis/status.h"
#include "lib/base/text.h"
#include "protocol/redis.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define PENDING .pending = {"Syncing", (char *) "A replica is behind."}
#define NOT_SERVING .not_serving = {"SlotsUnserved", (char *) "A master is missing."}
#define POD_CREATED_AT (1000 * USEC_PER_SEC)

static Plan plan;

static void teardown(void) {
    plan_done(&plan);
}

static void build_status(const char *old_status, const char *pods, const RedisSummary *summary, usec_t now) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: c, namespace: ns}, status: {%s}}", old_status);
    _cleanup_json_ Json *related = from_yaml("{pods: [%s]}", pods);
    _cleanup_trouble_ Trouble trouble = {};

    plan_done(&plan);
    redis_plan_status(&(Observation){.object = object, .related = related, .now = now}, NULL, summary,
                      &trouble, &plan);
}

static const char *condition_reason(const char *type) {
    return json_get_string(json_find(json_get(plan.status, "conditions"), "type", type), "reason");
}

static const struct {
    const char *old_status;
    RedisSummary summary;
    const char *phase, *ready, *healthy;
} phases[] = {
    {"", {PENDING, NOT_SERVING}, "Creating", "SlotsUnserved", "Syncing"},
    {"phase: Creating", {PENDING, .scaling = true}, "Creating", "Serving", "Syncing"},
    {"phase: Creating", {}, "Running", "Serving", "AsSpecified"},
    {"phase: Running", {PENDING}, "Degraded", "Serving", "Syncing"},
    {"phase: Running", {PENDING, NOT_SERVING}, "Failed", "SlotsUnserved", "Syncing"},
    {"phase: Running", {PENDING, .scaling = true, .updating = true}, "Scaling", "Serving", "Syncing"},
    {"phase: Running", {PENDING, .updating = true}, "Updating", "Serving", "Syncing"},
    {"phase: Scaling", {PENDING}, "Scaling", "Serving", "Syncing"},
    {"phase: Updating", {PENDING}, "Updating", "Serving", "Syncing"},
    {"phase: Updating", {PENDING, .blocked = true}, "Degraded", "Serving", "Syncing"},
    {"phase: Creating", {PENDING, NOT_SERVING, .blocked = true}, "Failed", "Syncing", "Syncing"},
    {"phase: Unheard", {PENDING}, "Degraded", "Serving", "Syncing"},
};

START_TEST(the_phase_and_the_conditions_follow_the_summary) {
    build_status(phases[_i].old_status, "", &phases[_i].summary, 0);
    ck_assert_str_eq(json_get_string(plan.status, "phase"), phases[_i].phase);
    ck_assert_str_eq(condition_reason("Ready"), phases[_i].ready);
    ck_assert_str_eq(condition_reason("Healthy"), phases[_i].healthy);
}
END_TEST

START_TEST(shards_list_the_masters_with_slots_and_their_replicas) {
    RedisMemberSummary members[] = {
        {REDIS_ROLE_REPLICA, .master = 1},
        {REDIS_ROLE_MASTER, .n_slots = SLOTS_TOTAL, .master = NO_MEMBER},
        {REDIS_ROLE_SPARE, .master = NO_MEMBER, .why_not_ready = (char *) "it serves no slots"},
    };
    _cleanup_json_ Json *shards = from_yaml("[{master: c-1, replicas: [c-0], slots: 16384}]");

    build_status("", "", &(RedisSummary){.members = members, .n_members = ELEMENTSOF(members)}, 0);
    ck_assert(json_equal(json_get(plan.status, "shards"), shards));
    ck_assert_int_eq(json_get_int(plan.status, "readyReplicas"), 2);
}
END_TEST

START_TEST(an_unschedulable_pod_is_reported_only_after_a_while) {
    const char *pod = "{metadata: {name: c-0, creationTimestamp: '1970-01-01T00:16:40Z'},"
                      " status: {conditions: [{type: PodScheduled, reason: Unschedulable}]}}";
    RedisMemberSummary member = {.master = NO_MEMBER, .why_not_ready = (char *) "its pod has not started"};
    const RedisSummary summary = {.members = &member, .n_members = 1, PENDING};

    build_status("", pod, &summary, POD_CREATED_AT + USEC_PER_SEC);
    ck_assert(streq(condition_reason("Healthy"), "Syncing") && plan.requeue > 0);

    build_status("", pod, &summary, POD_CREATED_AT + USEC_PER_MINUTE);
    ck_assert_str_eq(condition_reason("Healthy"), "Unschedulable");
}
END_TEST

/* A field that redis_summary_equal() overlooked would never reach the status. */
START_TEST(summaries_that_differ_in_any_field_are_not_equal) {
    char text[] = "x";
    RedisMemberSummary members[] = {
        {},
        {.role = REDIS_ROLE_MASTER},
        {.n_slots = 1},
        {.master = 1},
        {.version = text},
        {.why_not_ready = text},
    };
    const RedisSummary summaries[] = {
        {},
        {.generation = 1},
        {.members = &members[0], .n_members = 1},
        {.members = &members[1], .n_members = 1},
        {.members = &members[2], .n_members = 1},
        {.members = &members[3], .n_members = 1},
        {.members = &members[4], .n_members = 1},
        {.members = &members[5], .n_members = 1},
        {.not_serving.reason = text},
        {.pending.reason = text},
        {.pending.message = text},
        {.not_failover_ready.reason = text},
        {.blocked = true},
        {.scaling = true},
        {.updating = true},
        {.all_use_tls = true},
        {.restart_pod_uid = text},
        {.scale_down = true},
    };

    ARRAY_FOREACH (a, summaries, ELEMENTSOF(summaries)) {
        ck_assert(!redis_summary_equal(a, NULL));
        ARRAY_FOREACH (b, summaries, ELEMENTSOF(summaries))
            ck_assert(redis_summary_equal(a, b) == (a == b));
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, teardown);
    tcase_add_loop_test(tests, the_phase_and_the_conditions_follow_the_summary, 0, ELEMENTSOF(phases));
    tcase_add_test(tests, shards_list_the_masters_with_slots_and_their_replicas);
    tcase_add_test(tests, an_unschedulable_pod_is_reported_only_after_a_while);
    tcase_add_test(tests, summaries_that_differ_in_any_field_are_not_equal);
}
