/* SPDX-License-Identifier: Apache-2.0 */
/* When a member declares its source, its replicas or itself to have failed. The member is member 1 of three,
 * and the failover time-out is 2 s. Time passes in ticks of 100 ms, each with a poll of mysqld and a check of
 * the source. */

#include "topology/member/failure-detector.h"
#include "unit/unit.h"

#define PRIMARY "00000000-0000-0000-0000-000000000000"
#define OWN "11111111-1111-1111-1111-111111111111"
#define TICK_MSEC 100

static Member member;
static FailureEvidence evidence;

/* What happens at each tick. */
static MysqldSample sample;
static bool mysqld_answers, source_answers;

static FailureVerdict after(unsigned msec) {
    for (unsigned passed = 0; passed < msec; passed += TICK_MSEC) {
        evidence.now += TICK_MSEC * USEC_PER_MSEC;
        if (evidence.daemon.has_leader)
            evidence.daemon.leader_at = evidence.now;
        if (mysqld_answers)
            mysqld_history_add(&evidence.mysqld, &sample, member_acks(&member), evidence.now);
        if (member_source_to_check(&member) && failure_allows_source_check(&member, &evidence)) {
            source_history_note_asked(&evidence.source, evidence.now);
            source_history_note_result(&evidence.source, source_answers, evidence.now);
        }
    }
    return failure_detect(&member, &evidence);
}

/* A replica that hears its primary. */
static void set_up(void) {
    member = (Member){
        .ordinal = 1,
        .stored = {"1", OWN, DATA_JOINED},
        .server = {MYSQLD_RUNNING, .connected = true},
    };
    member.stored.record = (Record){
        .epoch = 5,
        .acks = 1,
        .primary = {0, PRIMARY},
        .candidate = {MEMBER_NONE},
        .members = {{MEMBERSHIP_FULL, "0", 1}, {MEMBERSHIP_FULL, "1", 1}, {MEMBERSHIP_FULL, "2", 1}},
    };
    evidence = (FailureEvidence){
        .now = USEC_PER_MINUTE,
        .failover_timeout = 2 * USEC_PER_SEC,
        .daemon.has_leader = true,
    };
    sample = (MysqldSample){.receiver_heard = true};
    mysqld_answers = source_answers = true;
    after(1000);
}

static void become_primary(void) {
    member.stored.record.primary = (Instance){1, OWN};
    sample = (MysqldSample){
        .semi_sync_replicas = 2, .has_sessions = true, .members_heard = 2, .members_with_data = 2};
    after(1000);
}

static void lose_source(void) {
    sample.receiver_heard = source_answers = false;
}

START_TEST(the_source_is_silent_after_the_time_out_and_until_it_is_heard) {
    ck_assert(after(0).failures.source_reachable);

    lose_source();
    ck_assert(!after(100).failures.source_reachable);
    ck_assert(!after(1800).failures.source_silent);
    ck_assert(after(100).failures.source_silent);

    source_answers = true;
    ck_assert(!after(100).failures.source_silent);
}
END_TEST

START_TEST(either_the_receiver_or_the_source_check_is_enough_to_hear_the_source) {
    sample.receiver_heard = _i == 0;
    source_answers = _i == 1;
    ck_assert(!after(60000).failures.source_silent);
}
END_TEST

START_TEST(a_replica_whose_own_mysqld_is_frozen_blames_only_itself) {
    lose_source();
    mysqld_answers = false;
    ck_assert(!after(9900).failures.failing);
    ck_assert(!failure_allows_source_check(&member, &evidence));
    ck_assert_int_eq(after(100).fault, MEMBER_FAULT_UNRESPONSIVE);
    ck_assert(!after(19900).mysqld_hung);

    FailureVerdict verdict = after(100);
    ck_assert(verdict.mysqld_hung && verdict.failures.failing && !verdict.failures.source_silent);
}
END_TEST

START_TEST(an_agent_that_was_held_up_asks_the_source_before_it_judges) {
    lose_source();
    evidence.now += USEC_PER_MINUTE;
    ck_assert(!after(1000).failures.source_silent);
    ck_assert(after(100).failures.source_silent);
}
END_TEST

START_TEST(a_new_source_or_a_first_link_to_a_daemon_restarts_the_time_out) {
    lose_source();
    ck_assert(after(5000).failures.source_silent);

    if (_i == 0)
        evidence.source = (SourceHistory){.began_at = evidence.now};
    else
        evidence.daemon.reconnect_at = evidence.now;
    ck_assert(!after(1900).failures.source_silent);
    ck_assert(after(100).failures.source_silent);
}
END_TEST

START_TEST(an_answer_holds_for_longer_while_the_receiver_is_connected) {
    evidence.now += USEC_PER_SEC;
    ck_assert(after(0).failures.source_reachable);
    member.server.connected = false;
    ck_assert(!after(0).failures.source_reachable);
}
END_TEST

START_TEST(a_primary_is_starved_if_its_replicas_are_gone_or_only_look_connected) {
    become_primary();
    if (_i == 0) {
        sample.semi_sync_replicas = 0;
    } else {
        sample.commits_wait = true;
        sample.members_heard = 0;
    }
    ck_assert(!after(1900).failures.starved);
    ck_assert(after(100).failures.starved);

    member.stored.record.acks = 0;
    ck_assert(!after(0).failures.starved);
}
END_TEST

START_TEST(a_large_commit_gets_much_longer) {
    become_primary();
    ck_assert(!failure_needs_sessions(&member, &evidence));

    sample.commits_wait = true;
    ck_assert(!after(19900).failures.starved);
    ck_assert(failure_needs_sessions(&member, &evidence));
    ck_assert(after(100).failures.starved);
}
END_TEST

START_TEST(a_primary_is_isolated_only_if_it_hears_neither_daemon_nor_members) {
    become_primary();
    evidence.daemon.has_leader = _i == 0;
    sample.members_heard = _i == 0 ? 0 : 1;
    ck_assert(!after(5000).failures.isolated);

    evidence.daemon.has_leader = false;
    sample.members_heard = 0;
    ck_assert(!after(1000).failures.isolated);
    ck_assert(after(100).failures.isolated);
}
END_TEST

START_TEST(a_commit_and_a_clone_are_deadlocked_only_with_no_voter_to_end_the_wait) {
    become_primary();
    sample.commits_wait = sample.donating = true;
    sample.members_needing_clone = sample.members_with_data = sample.semi_sync_replicas = 1;
    ck_assert(!after(30000).failures.deadlocked);

    sample.members_with_data = sample.semi_sync_replicas = 0;
    ck_assert(!after(10000).failures.deadlocked);
    ck_assert(after(100).failures.deadlocked);
}
END_TEST

START_TEST(a_crashed_primary_waits_for_the_time_out_and_for_the_daemon_or_its_voters) {
    become_primary();
    member.server.state = MYSQLD_STOPPED;
    mysqld_answers = false;
    evidence.mysqld_stopped_at = evidence.now;
    ck_assert(!after(1900).failures.record_confirmed);
    ck_assert(after(100).failures.record_confirmed);

    evidence.daemon.has_leader = false;
    ck_assert(!after(60000).failures.record_confirmed);
    ck_assert(!after(0).failures.failing);
    evidence.confirming_voters = 1;
    ck_assert(after(0).failures.record_confirmed);
}
END_TEST

START_TEST(the_most_basic_fault_is_named) {
    evidence.step_failures = 2;
    evidence.disk.busy_for = 9 * USEC_PER_SEC;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_NONE);

    evidence.step_failures = 3;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_STEP);
    evidence.start_failed = true;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_START);
    evidence.settings_unusable = true;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_SETTINGS);
    evidence.disk.unwritable = true;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_DISK_UNWRITABLE);
    evidence.disk.full = true;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_DISK_FULL);
    evidence.disk.busy_for = 10 * USEC_PER_SEC;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_DISK_HUNG);
    evidence.volume_unusable = true;
    ck_assert_int_eq(after(0).fault, MEMBER_FAULT_VOLUME);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, the_source_is_silent_after_the_time_out_and_until_it_is_heard);
    tcase_add_loop_test(tests, either_the_receiver_or_the_source_check_is_enough_to_hear_the_source, 0, 2);
    tcase_add_test(tests, a_replica_whose_own_mysqld_is_frozen_blames_only_itself);
    tcase_add_test(tests, an_agent_that_was_held_up_asks_the_source_before_it_judges);
    tcase_add_loop_test(tests, a_new_source_or_a_first_link_to_a_daemon_restarts_the_time_out, 0, 2);
    tcase_add_test(tests, an_answer_holds_for_longer_while_the_receiver_is_connected);
    tcase_add_loop_test(tests, a_primary_is_starved_if_its_replicas_are_gone_or_only_look_connected, 0, 2);
    tcase_add_test(tests, a_large_commit_gets_much_longer);
    tcase_add_loop_test(tests, a_primary_is_isolated_only_if_it_hears_neither_daemon_nor_members, 0, 2);
    tcase_add_test(tests, a_commit_and_a_clone_are_deadlocked_only_with_no_voter_to_end_the_wait);
    tcase_add_test(tests, a_crashed_primary_waits_for_the_time_out_and_for_the_daemon_or_its_voters);
    tcase_add_test(tests, the_most_basic_fault_is_named);
}
