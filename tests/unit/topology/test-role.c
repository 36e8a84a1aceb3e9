/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of a member's role that the simulator does not model: harmless GTIDs, the candidate's readers,
 * the address that a member had as the primary, and the stages of a shutdown. */

#include "cmd/mysqlop-agent/replication/errant.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/member/former-address.h"
#include "topology/member/role.h"
#include "topology/member/shutdown.h"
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
        .server = {MYSQLD_RUNNING, .access = ACCESS_READS, .has_channel = true, .receiving = true,
                   .connected = true, .applying = true, .replication_source = {PRIMARY, "10.0.0.1", true}},
        .source = {"10.0.0.1"},
        .failures.source_reachable = true,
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
    member.server.has_channel = false;
    ck_assert_int_eq(plan(), STEP_IDLE);

    member.server.has_channel = true;
    set_gtids(&member.server.held, PRIMARY ":1-11");
    ck_assert_int_eq(plan(), STEP_CLOSE);
}
END_TEST

START_TEST(the_candidate_removes_its_channel_once_it_has_executed_everything) {
    member.server.receiving = false;
    member.server.access = ACCESS_CLOSED;
    member.stored.record.state = RECORD_SYNCING;
    member.stored.record.candidate = (Instance){1, OWN};
    set_gtids(&member.server.held, PRIMARY ":1-11");
    ck_assert_int_eq(plan(), STEP_IDLE);

    execute(PRIMARY ":1-11");
    ck_assert_int_eq(plan(), STEP_RESET_CHANNEL);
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

static Record follower; /* the record from before serve_for_long() */

static void serve_for_long(void) {
    follower = member.stored.record;
    member.stored.record.primary = (Instance){1, OWN, ADDRESS};
    member.server.state = MYSQLD_RUNNING;
    former.started = true;
    pass(1000, ADDRESS);
}

/* The member hears of an election and then of its end. */
static void hear_of(Election election, uint64_t records_missed) {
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

    member.server.state = MYSQLD_RUNNING;
    member.server.access = ACCESS_CLOSED;
    pass(1, ADDRESS);
}

static void depose(Election election, MysqldState state, uint64_t records_missed) {
    serve_for_long();
    member.server.state = state;
    hear_of(election, records_missed);
}

START_TEST(a_primary_that_saw_the_crash_may_miss_records_unless_mysqld_had_hung) {
    bool hung = _i;

    member.failures.failing = hung;
    serve_for_long();
    member.failures.failing = false;
    member.server.state = MYSQLD_STOPPED;
    pass(1, ADDRESS);
    hear_of(ELECTION_FAILOVER, 1);
    ck_assert(member.at_former_address == hung && member.wants_new_pod == hung);
}
END_TEST

START_TEST(a_primary_that_answered_to_the_end_serves_reads_at_once) {
    depose(_i == 0 ? ELECTION_SWITCHOVER : ELECTION_FAILOVER, _i == 0 ? MYSQLD_RUNNING : MYSQLD_STOPPED, 0);
    ck_assert_int_eq(plan(), STEP_ALLOW_READS);
    ck_assert(!member.wants_new_pod);
}
END_TEST

START_TEST(a_primary_whose_crash_was_reported_before_the_exit_keeps_its_pod) {
    member.server.dying = true;
    depose(ELECTION_FAILOVER, MYSQLD_RUNNING, 0);
    ck_assert(!member.at_former_address && !member.wants_new_pod);
}
END_TEST

START_TEST(a_pod_is_kept_while_the_service_may_still_lead_to_it) {
    member.in_demotion_grace = true;
    depose(ELECTION_FAILOVER, MYSQLD_RUNNING, 0);
    ck_assert(member.at_former_address && !member.wants_new_pod);

    member.in_demotion_grace = false;
    pass(3, ADDRESS);
    ck_assert(member.wants_new_pod);
}
END_TEST

START_TEST(a_primary_that_left_clients_unanswered_stays_closed_until_conntrack_expires) {
    depose(ELECTION_FAILOVER, _i == 0 ? MYSQLD_RUNNING : MYSQLD_STOPPED, _i);
    pass(118, ADDRESS);
    ck_assert_int_eq(plan(), STEP_IDLE);
    ck_assert(member.wants_new_pod);

    pass(10, ADDRESS);
    ck_assert_int_eq(plan(), STEP_ALLOW_READS);
}
END_TEST

START_TEST(a_new_pod_ends_the_wait_if_it_has_a_new_address) {
    depose(ELECTION_FAILOVER, MYSQLD_RUNNING, 0);
    former = (FormerAddress){};
    pass(5, _i == 0 ? "10.0.0.9" : ADDRESS);
    ck_assert_int_eq(plan(), _i == 0 ? STEP_ALLOW_READS : STEP_IDLE);
    ck_assert(member.wants_new_pod == (_i != 0));
}
END_TEST

static void restart_at(const char *address) {
    _cleanup_json_ Json *stored = persistent_state_to_json(&member.stored);
    _cleanup_persistent_state_ PersistentState read = {};

    json_set(stored, "record", NULL); /* the fixture's record is too incomplete to be parsed */
    ck_assert_int_eq(persistent_state_from_json(stored, &read, NULL), 0);
    memcpy(member.stored.closed, read.closed, sizeof(read.closed));
    former = (FormerAddress){};
    pass(5, address);
}

/* A node that has rebooted hands out the same addresses again, in the same order. */
START_TEST(each_former_address_stays_closed_wherever_the_member_was_in_between) {
    const char *second = "10.0.0.8", *third = "10.0.0.9";

    depose(ELECTION_FAILOVER, MYSQLD_RUNNING, 0);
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

static ShutdownState shutdown_after(unsigned seconds, bool cluster_stopping, bool has_leader) {
    const usec_t requested_at = USEC_PER_MINUTE, time = requested_at + seconds * USEC_PER_SEC;
    const ShutdownInput input = {
        .now = time,
        .requested_at = requested_at,
        .leader_at = has_leader ? time : 0,
        .drain_timeout = 5 * USEC_PER_SEC,
        .cluster_stopping = cluster_stopping,
    };

    member.shutdown = shutdown_next_state(&member, &input);
    return member.shutdown;
}

static void become_open_primary(void) {
    member.stored.record.primary = (Instance){1, OWN, ADDRESS};
    member.stored.record.acks = 1;
    server_done(&member.server);
    member.server = (Server){MYSQLD_RUNNING, .access = ACCESS_OPEN, .acks = 1, .semi_sync_replicas = 2};
    member.failures = (Failures){};
}

START_TEST(a_replica_stops_at_once) {
    ck_assert_int_eq(shutdown_next_state(&member, &(ShutdownInput){.now = now}), SHUTDOWN_NONE);
    ck_assert_int_eq(shutdown_after(0, false, true), SHUTDOWN_HANDING_OVER);
    ck_assert_int_eq(plan(), STEP_STOP);
}
END_TEST

START_TEST(a_replica_of_a_stopping_cluster_outlasts_the_primary_for_a_while) {
    ck_assert_int_eq(shutdown_after(5, true, true), SHUTDOWN_AWAITING_PRIMARY);
    ck_assert_int_eq(plan(), STEP_IDLE);

    member.failures.source_reachable = _i == 0;
    ck_assert_int_eq(shutdown_after(_i == 0 ? 6 : 5, true, true), SHUTDOWN_STOPPING);
    ck_assert_int_eq(plan(), STEP_STOP);

    member.failures.source_reachable = true;
    ck_assert_int_eq(shutdown_after(5, true, true), SHUTDOWN_STOPPING);
}
END_TEST

START_TEST(a_primary_waits_for_a_switchover_only_while_one_can_come) {
    become_open_primary();
    ck_assert_int_eq(shutdown_after(14, false, true), SHUTDOWN_HANDING_OVER);
    ck_assert_int_eq(plan(), STEP_IDLE);

    member.server.semi_sync_replicas = _i == 0 ? 0 : 2;
    ck_assert_int_eq(shutdown_after(_i == 1 ? 15 : 14, _i == 2, _i != 3), SHUTDOWN_STOPPING);
    ck_assert_int_eq(plan(), STEP_DRAIN);

    member.server.semi_sync_replicas = 2;
    ck_assert_int_eq(shutdown_after(14, false, true), SHUTDOWN_STOPPING);
}
END_TEST

START_TEST(a_stopping_mysqld_is_left_alone_and_reported_as_starting) {
    _cleanup_report_ Report report = {};

    member.shutdown = SHUTDOWN_STOPPING;
    member.server.state = MYSQLD_STOPPING;
    ck_assert_int_eq(plan(), STEP_IDLE);

    member_report(&member, &report);
    ck_assert_int_eq(report.server, SERVER_STARTING);
    ck_assert(report.terminating && !report.serving && report.held.count == 0);
}
END_TEST

START_TEST(a_primary_that_has_failed_to_open_tries_again_and_must_drain_if_demoted) {
    _cleanup_report_ Report report = {};

    become_open_primary();
    member.server.access = ACCESS_CLOSED;
    member_note_step_began(&member, STEP_OPEN);
    member_note_step_ended(&member, STEP_OPEN, false);
    member.sampled = true;
    ck_assert_int_eq(member.server.access, ACCESS_OPENING);
    ck_assert_int_eq(plan(), STEP_OPEN);

    member_report(&member, &report);
    ck_assert(!report.writable && !report.serving);

    member.stored.record.state = RECORD_FENCING;
    ck_assert_int_eq(plan(), STEP_DRAIN);
}
END_TEST

START_TEST(a_dying_primary_is_reported_as_stopped_but_answers_no_fence_until_it_has_exited) {
    _cleanup_report_ Report report = {};
    Record *record = &member.stored.record;

    record->primary = (Instance){1, OWN};
    record->state = RECORD_FENCING;
    member.server.access = ACCESS_OPEN;
    member.server.receiving = false;
    member.server.dying = true;
    member_update_progress(&member, now);
    member_report(&member, &report);
    ck_assert(report.server == SERVER_STOPPED && !report.writable && report.epoch == 0);

    member_note_mysqld_exited(&member);
    member_update_progress(&member, now);
    member_report(&member, &report);
    ck_assert_uint_eq(report.epoch, record->epoch);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_dying_primary_is_reported_as_stopped_but_answers_no_fence_until_it_has_exited);
    tcase_add_test(tests, a_replica_stops_at_once);
    tcase_add_loop_test(tests, a_replica_of_a_stopping_cluster_outlasts_the_primary_for_a_while, 0, 2);
    tcase_add_loop_test(tests, a_primary_waits_for_a_switchover_only_while_one_can_come, 0, 4);
    tcase_add_test(tests, a_stopping_mysqld_is_left_alone_and_reported_as_starting);
    tcase_add_test(tests, a_primary_that_has_failed_to_open_tries_again_and_must_drain_if_demoted);
    tcase_add_test(tests, a_harmless_gtid_is_no_divergence_and_is_forgotten_once_it_is_in_the_base);
    tcase_add_test(tests, a_follower_may_get_what_the_candidate_has_logged);
    tcase_add_test(tests, the_candidate_drops_its_readers);
    tcase_add_test(tests, the_candidate_removes_its_channel_once_it_has_executed_everything);
    tcase_add_test(tests, only_maintenance_statements_are_harmless);
    tcase_add_test(tests, a_primary_whose_crash_was_reported_before_the_exit_keeps_its_pod);
    tcase_add_test(tests, a_pod_is_kept_while_the_service_may_still_lead_to_it);
    tcase_add_test(tests, each_former_address_stays_closed_wherever_the_member_was_in_between);
    tcase_add_loop_test(tests, a_primary_that_saw_the_crash_may_miss_records_unless_mysqld_had_hung, 0, 2);
    tcase_add_loop_test(tests, a_primary_that_answered_to_the_end_serves_reads_at_once, 0, 2);
    tcase_add_loop_test(tests, a_primary_that_left_clients_unanswered_stays_closed_until_conntrack_expires, 0,
                        2);
    tcase_add_loop_test(tests, a_new_pod_ends_the_wait_if_it_has_a_new_address, 0, 2);
}
