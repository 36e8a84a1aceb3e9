/* SPDX-License-Identifier: Apache-2.0 */
/* What a replica makes of harmless GTIDs, of being the candidate, and of the address that it had as the
 * primary. The simulator has none of these. */

#include "cmd/mysqlop-agent/replication/errant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/member/former-address.h"
#include "topology/member/role.h"
#include "unit/unit.h"

#define PRIMARY "00000000-0000-0000-0000-000000000000"
#define OWN "11111111-1111-1111-1111-111111111111"
#define OTHER "22222222-2222-2222-2222-222222222222"
#define ADDRESS "10.0.0.2"

static Member member;
static PersistentState next;
static FormerAddress former;
static usec_t now;

static void set_gtids(GtidSet *set, const char *text) {
    ck_assert_int_eq(gtid_set_parse(text, set), 0);
}

static void execute(const char *text) {
    set_gtids(&member.server.executed, text);
    set_gtids(&member.server.held, text);
}

/* Member 1, which follows member 0 and serves reads. */
static void set_up(void) {
    member = (Member){
        .ordinal = 1,
        .stored = {"1", OWN, DATA_JOINED, .has_acked_writes = true, .exposed = true},
        .server = {SERVER_RUNNING, ACCESS_READS, .has_channel = true, .receiving = true, .connected = true,
                   .applying = true, .replication_source = {PRIMARY, "10.0.0.1", true}},
        .source = {true, "10.0.0.1"},
        .sampled = true,
    };
    member.stored.record = (Record){
        .epoch = 5,
        .primary = {0, PRIMARY, "10.0.0.1"},
        .candidate = {MEMBER_NONE},
        .members = {{MEMBERSHIP_FULL, "0", 1}, {MEMBERSHIP_FULL, "1", 1}, {MEMBERSHIP_FULL, "2", 1}},
    };
    former = (FormerAddress){};
    now = USEC_PER_SEC;
    execute(PRIMARY ":1-10");
}

static void tear_down(void) {
    member_done(&member);
    persistent_state_done(&next);
}

static Step plan(void) {
    Step step = role_plan(&member, &next);

    if (step == STEP_STORE_STATE)
        persistent_state_assign(&member.stored, &next);
    return step;
}

static void assert_reports(const char *held, const char *harmless_executed) {
    _cleanup_report_ Report report = {};

    member_report(&member, &report);
    _cleanup_free_ char *found_held = gtid_set_format(&report.held);
    _cleanup_free_ char *found_harmless = gtid_set_format(&report.harmless_executed);
    ck_assert_str_eq(found_held, held);
    ck_assert_str_eq(found_harmless, harmless_executed);
}

START_TEST(a_harmless_gtid_is_no_divergence_and_is_forgotten_once_it_is_in_the_base) {
    _cleanup_gtid_set_ GtidSet harmless = {};

    execute(PRIMARY ":1-10," OWN ":1");
    ck_assert(member_has_diverged(&member));

    set_gtids(&harmless, OWN ":1");
    member_add_harmless(&member, &harmless);
    ck_assert(!member_has_diverged(&member));
    ck_assert_int_eq(plan(), STEP_STORE_STATE);
    ck_assert_int_eq(plan(), STEP_IDLE);
    assert_reports(PRIMARY ":1-10", OWN ":1");

    record_assign(&member.offered, &member.stored.record);
    member.offered.epoch++;
    set_gtids(&member.offered.base, OWN ":1");
    ck_assert_int_eq(plan(), STEP_STORE_STATE);
    ck_assert_int_eq(plan(), STEP_IDLE);
    assert_reports(PRIMARY ":1-10," OWN ":1", "");

    execute(PRIMARY ":1-10," OWN ":1-2");
    ck_assert(member_has_diverged(&member));
}
END_TEST

START_TEST(a_follower_may_get_what_the_candidate_has_logged) {
    Record *record = &member.stored.record;

    execute(PRIMARY ":1-10," OTHER ":1");
    record->candidate = (Instance){2, OTHER};
    record->state = RECORD_FENCING;
    ck_assert(member_has_diverged(&member));
    record->state = RECORD_SYNCING;
    ck_assert(!member_has_diverged(&member));
}
END_TEST

START_TEST(the_candidate_drops_its_readers) {
    member.server.receiving = false;
    member.stored.record.state = RECORD_FENCING;
    member.stored.record.election = ELECTION_FAILOVER;
    ck_assert_int_eq(plan(), STEP_IDLE);

    member.stored.record.state = RECORD_SYNCING;
    member.stored.record.candidate = (Instance){1, OWN};
    ck_assert_int_eq(plan(), STEP_CLOSE);
}
END_TEST

START_TEST(only_maintenance_statements_are_harmless) {
    STRV_FOREACH (statement, STRV("REPAIR TABLE t", "analyze table t", "/* DROP */ OPTIMIZE TABLE t",
                                  "FLUSH TABLES", "-- x\n/*!50000 REPAIR */ TABLE t"))
        ck_assert_msg(statement_is_maintenance(*statement), "%s", *statement);
    STRV_FOREACH (statement, STRV("", "BEGIN", "/* REPAIR */ DROP TABLE t", "# REPAIR\nTRUNCATE t",
                                  "`REPAIR`", "ALTER TABLE repair DROP x", "/* REPAIR"))
        ck_assert_msg(!statement_is_maintenance(*statement), "%s", *statement);
}
END_TEST

static void pass(unsigned seconds, const char *address) {
    now += seconds * USEC_PER_SEC;
    former_address_update(&former, &member, address, true, now);
}

/* Member 1 has been the primary for long, and now hears of an election and then of its end. */
static void depose(Election election, ServerState state, uint64_t records_missed) {
    Record follower = member.stored.record;

    member.stored.record.primary = (Instance){1, OWN, ADDRESS};
    member.server.state = SERVER_RUNNING;
    former.started = true;
    pass(1000, ADDRESS);

    member.server.state = state;
    member.offered = member.stored.record;
    member.offered.epoch += 1 + records_missed;
    member.offered.state = RECORD_FENCING;
    member.offered.election = election;
    pass(1, ADDRESS);
    ck_assert_int_eq(plan(), STEP_STORE_STATE);

    follower.epoch = member.offered.epoch + 2;
    member.offered = follower;
    pass(1, ADDRESS);
    ck_assert_int_eq(plan(), STEP_STORE_STATE);

    member.server.state = SERVER_RUNNING;
    member.server.access = ACCESS_CLOSED;
    pass(1, ADDRESS);
}

START_TEST(a_primary_that_answered_to_the_end_serves_reads_at_once) {
    depose(_i == 0 ? ELECTION_SWITCHOVER : ELECTION_FAILOVER, _i == 0 ? SERVER_RUNNING : SERVER_STOPPED, 0);
    ck_assert_int_eq(plan(), STEP_ALLOW_READS);
    ck_assert(!member.wants_new_pod);
}
END_TEST

START_TEST(one_that_did_not_waits_until_the_kernels_have_forgotten) {
    depose(ELECTION_FAILOVER, _i == 0 ? SERVER_RUNNING : SERVER_STOPPED, _i);
    pass(118, ADDRESS);
    ck_assert_int_eq(plan(), STEP_IDLE);
    ck_assert(member.wants_new_pod);

    pass(10, ADDRESS);
    ck_assert_int_eq(plan(), STEP_ALLOW_READS);
}
END_TEST

START_TEST(a_new_pod_ends_the_wait_if_it_has_a_new_address) {
    depose(ELECTION_FAILOVER, SERVER_RUNNING, 0);
    former = (FormerAddress){};
    pass(5, _i == 0 ? "10.0.0.9" : ADDRESS);
    ck_assert_int_eq(plan(), _i == 0 ? STEP_ALLOW_READS : STEP_IDLE);
    ck_assert(member.wants_new_pod == (_i != 0));
}
END_TEST

static void restart_at(const char *address) {
    _cleanup_json_ Json *stored = persistent_state_to_json(&member.stored);
    _cleanup_persistent_state_ PersistentState read = {};

    json_set(stored, "record", NULL); /* the one here is only a sketch */
    ck_assert_int_eq(persistent_state_from_json(stored, &read, NULL), 0);
    memcpy(member.stored.closed, read.closed, sizeof(read.closed));
    former = (FormerAddress){};
    pass(5, address);
}

/* A node that has rebooted hands out the same addresses again, in the same order. */
START_TEST(each_former_address_stays_closed_wherever_the_member_was_in_between) {
    const char *second = "10.0.0.8", *third = "10.0.0.9";

    depose(ELECTION_FAILOVER, SERVER_RUNNING, 0);
    member.offered = member.stored.record;
    member.offered.epoch++;
    member.stored.record.primary = (Instance){1, OWN, "10.0.0.8"};
    restart_at(third);
    ck_assert_int_eq(plan(), STEP_STORE_STATE);

    STRV_FOREACH (address, STRV(ADDRESS, second, third)) {
        restart_at(*address);
        ck_assert(member.at_former_address == (*address != third));
    }

    /* Restarts do not prolong the wait. */
    pass(120, third);
    restart_at(second);
    ck_assert(!member.at_former_address);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_harmless_gtid_is_no_divergence_and_is_forgotten_once_it_is_in_the_base);
    tcase_add_test(tests, a_follower_may_get_what_the_candidate_has_logged);
    tcase_add_test(tests, the_candidate_drops_its_readers);
    tcase_add_test(tests, only_maintenance_statements_are_harmless);
    tcase_add_test(tests, each_former_address_stays_closed_wherever_the_member_was_in_between);
    tcase_add_loop_test(tests, a_primary_that_answered_to_the_end_serves_reads_at_once, 0, 2);
    tcase_add_loop_test(tests, one_that_did_not_waits_until_the_kernels_have_forgotten, 0, 2);
    tcase_add_loop_test(tests, a_new_pod_ends_the_wait_if_it_has_a_new_address, 0, 2);
}
