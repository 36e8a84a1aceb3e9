/* SPDX-License-Identifier: Apache-2.0 */

/* The pure decision about a MySQLOperation that takes a turn. Each test starts from three healthy members. */

#include "controllers/common/stateful.h"
#include "controllers/mysql/operation/decide.h"
#include "lib/base/text.h"
#include "unit/controllers/mysql/cluster-fixture.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static void decide_rebuild(OperationObservation operation, const char *claim_uid) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: op}, spec: {cluster: db, type: Rebuild, member: db-2},"
                  " status: {phase: Running, claimUID: %s}}",
                  claim_uid);

    operation.cluster_known = true;
    operation.cluster = cluster;
    operation.claim = member_claim(&seen, 2);
    operation.pod = member_pod(&seen, 2);
    plan_done(&plan);
    operation_decide(&(Observation){object, .now = NOW}, &operation, &plan);
}

START_TEST(a_rebuild_erases_one_claim_once_and_only_with_permission) {
    decide_rebuild((OperationObservation){.outcome = OUTCOME_PENDING}, "claim2");
    ck_assert_uint_eq(plan.n_removals, 0);

    decide_rebuild((OperationObservation){.outcome = OUTCOME_SUCCEEDED}, "claim2");
    ck_assert(plan.n_removals == 1 && plan.removals[0].object == member_claim(&seen, 2));

    decide_rebuild((OperationObservation){.outcome = OUTCOME_SUCCEEDED}, "its-predecessor");
    ck_assert_uint_eq(plan.n_removals, 0);
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Succeeded");
}
END_TEST

START_TEST(a_rebuild_uses_force_only_on_a_node_that_is_gone) {
    put(member_claim(&seen, 2), "/metadata/deletionTimestamp", json_string(LONG_AGO));
    decide_rebuild((OperationObservation){.node_down = true}, "claim2");
    ck_assert(plan.removals[0].kind == &kind_pod && !plan.removals[0].force);

    contacts[2].connected = false;
    decide_rebuild((OperationObservation){}, "claim2");
    ck_assert(!plan.removals[0].force);
    decide_rebuild((OperationObservation){.node_down = true}, "claim2");
    ck_assert(plan.removals[0].force);
}
END_TEST

START_TEST(a_stalled_rebuild_gives_way_to_other_operations) {
    contacts[2].connected = false;
    decide();

    cluster.stalled_for = USEC_PER_HOUR;
    decide_rebuild((OperationObservation){}, "its-predecessor");
    ck_assert_str_eq(json_get_string(plan.status, "reason"), "Rebuilding");
    decide_rebuild((OperationObservation){.others_wait = true}, "its-predecessor");
    ck_assert_str_eq(json_get_string(plan.status, "reason"), "GaveWay");

    cluster.stalled_for = USEC_PER_SEC;
    decide_rebuild((OperationObservation){.others_wait = true, .promotion_waits = true}, "its-predecessor");
    ck_assert_str_eq(json_get_string(plan.status, "reason"), "Rebuilding");
    failover.decision.closed.cause = CAUSE_NO_QUORUM;
    decide_rebuild((OperationObservation){.others_wait = true, .promotion_waits = true}, "its-predecessor");
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Failed");
}
END_TEST

START_TEST(a_switchover_to_an_ill_placed_member_says_that_it_will_be_undone) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: op}, spec: {cluster: db, type: Switchover}, status: {phase: Running}}");
    const OperationObservation operation = {
        .cluster_known = true, .cluster = cluster, .outcome = OUTCOME_SUCCEEDED};

    /* Only with the first of these sets is there a better place for member 0. */
    failover.input.ill_placed = (MemberSet[]){MEMBER_BIT(0), MEMBER_BIT(1), MEMBERS_ALL}[_i];
    plan_done(&plan);
    operation_decide(&(Observation){object, .now = NOW}, &operation, &plan);
    ck_assert_int_eq(streq(json_get_string(plan.status, "message"), "db-0 is the primary."), _i > 0);
}
END_TEST

/* Returns the next phase, or "" if the status stays. */
static const char *decide_cutover(const char *phase, OperationObservation operation) {
    _cleanup_json_ Json *object = from_yaml(
        "{metadata: {name: op, uid: x}, spec: {cluster: db, type: Cutover}, status: {phase: %s}}", phase);

    operation.cluster_known = true;
    operation.cluster = cluster;
    plan_done(&plan);
    operation_decide(&(Observation){object, .now = NOW}, &operation, &plan);
    return strempty(json_get_string(plan.status, "phase"));
}

static OperationObservation refused(Outcome outcome) {
    return (OperationObservation){
        .outcome = outcome, .refusal = "Do this.", .others_wait = true, .promotion_waits = true};
}

START_TEST(a_cutover_that_is_done_waits_for_clients_and_never_fails) {
    const OperationObservation alone = {.outcome = OUTCOME_SUCCEEDED};
    const OperationObservation in_the_way = {.outcome = OUTCOME_SUCCEEDED, .others_wait = true};

    routing.reach = REACH_PENDING;
    ck_assert_str_eq(decide_cutover("Running", in_the_way), "Running");
    routing.reach = REACH_STUCK;
    ck_assert_str_eq(decide_cutover("Running", alone), "Running");
    ck_assert_str_eq(decide_cutover("Running", in_the_way), "Succeeded");
    ck_assert_ptr_nonnull(strstr(json_get_string(plan.status, "message"), "clients cannot write yet"));

    routing.reach = REACH_PRIMARY;
    contacts[0].report.writable = false;
    decide();
    ck_assert_str_eq(decide_cutover("Running", alone), "Running");
    ck_assert_str_eq(decide_cutover("Running", in_the_way), "Succeeded");
}
END_TEST

START_TEST(only_the_decision_fails_a_cutover_that_runs) {
    cluster.stopped = cluster.paused = true;
    cluster.stalled_for = USEC_PER_HOUR;
    ck_assert_str_eq(decide_cutover("Pending", (OperationObservation){.outcome = OUTCOME_PENDING}), "Failed");
    ck_assert_str_eq(decide_cutover("Running", (OperationObservation){.outcome = OUTCOME_PENDING}), "");
    ck_assert_str_eq(decide_cutover("Running", refused(OUTCOME_RUNNING)), "Running");
    ck_assert_str_eq(json_get_string(plan.status, "message"), "Do this.");
    ck_assert_str_eq(decide_cutover("Running", refused(OUTCOME_FAILED)), "Failed");
}
END_TEST

START_TEST(a_cutover_says_whether_it_has_changed_anything) {
    ck_assert_str_eq(decide_cutover("Running", (OperationObservation){.outcome = OUTCOME_SUCCEEDED}),
                     "Succeeded");
    ck_assert_ptr_nonnull(strstr(json_get_string(plan.status, "message"), "takes writes already"));

    record.operation[0] = 'x';
    decide_cutover("Running", (OperationObservation){.outcome = OUTCOME_SUCCEEDED});
    ck_assert_ptr_nonnull(strstr(json_get_string(plan.status, "message"), "now takes writes, on db-0"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, cluster_fixture_set_up, cluster_fixture_tear_down);
    tcase_add_test(tests, a_rebuild_erases_one_claim_once_and_only_with_permission);
    tcase_add_test(tests, a_rebuild_uses_force_only_on_a_node_that_is_gone);
    tcase_add_test(tests, a_stalled_rebuild_gives_way_to_other_operations);
    tcase_add_loop_test(tests, a_switchover_to_an_ill_placed_member_says_that_it_will_be_undone, 0, 3);
    tcase_add_test(tests, a_cutover_that_is_done_waits_for_clients_and_never_fails);
    tcase_add_test(tests, only_the_decision_fails_a_cutover_that_runs);
    tcase_add_test(tests, a_cutover_says_whether_it_has_changed_anything);
}
