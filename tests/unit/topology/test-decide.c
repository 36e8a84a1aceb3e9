/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"
#include "topology/election/harmless.h"
#include "unit/unit.h"

#define UUID_0 "00000000-0000-0000-0000-000000000000"

static Record record;
static Report reports[MEMBERS_MAX];
static DecisionInput input;
static Decision decision;

static void hold(int member, uint64_t executed, uint64_t held) {
    gtid_set_done(&reports[member].executed);
    gtid_set_done(&reports[member].held);
    if (executed > 0)
        gtid_set_add_range(&reports[member].executed, UUID_0, 1, executed);
    if (held > 0)
        gtid_set_add_range(&reports[member].held, UUID_0, 1, held);
}

static void answer(MemberSet members) {
    MEMBER_FOREACH (m, members) {
        record_assign(&reports[m].record, &record);
        reports[m].epoch = record.epoch;
    }
}

/* A healthy cluster with member 0 as its primary, and so many writes everywhere. */
static void serve(unsigned size, uint64_t writes) {
    record = (Record){
        .epoch = 2,
        .cluster = "0",
        .primary = {0, UUID_0, "10.0.0.1"},
        .candidate = {MEMBER_NONE},
        .acks = acks_for(size - 1),
        .proven = acks_for(size - 1),
        .previous = MEMBER_NONE,
        .passed_over = MEMBER_NONE,
    };
    input = (DecisionInput){.name = "db",
                            .record = &record,
                            .size = size,
                            .failover_enabled = true,
                            .failover_timeout = USEC_PER_SEC};

    MEMBER_FOREACH (m, (1U << size) - 1) {
        reports[m] = (Report){.member = m, .uuid = UUID_0, .data = DATA_JOINED, .server = SERVER_RUNNING};
        reports[m].uuid[0] = reports[m].volume[0] = (char) ('0' + m);
        reports[m].has_acked_writes = reports[m].serving = true;
        reports[m].writable = m == 0;
        reports[m].following = m != 0;
        hold(m, writes, writes);
        record.members[m] = (MemberEntry){MEMBERSHIP_FULL, {reports[m].volume[0]}, 1};
        input.members[m] = (MemberObservation){.report = &reports[m], .address = "10.0.0.1", .claimed = true};
    }
    answer((1U << size) - 1);
}

static void clear(void) {
    ARRAY_FOREACH (report, reports, MEMBERS_MAX)
        report_done(report);
    record_done(&record);
    decision_done(&decision);
}

/* Returns whether the record changed. */
static bool decide(void) {
    decision_done(&decision);
    topology_decide(&input, &decision);
    if (decision.record.epoch > 0)
        record_assign(&record, &decision.record);
    return decision.record.epoch > 0;
}

static void lose_primary(void) {
    input.members[0].report = NULL;
    MEMBER_FOREACH (m, record_voters(&record))
        reports[m].source_silent = true;
}

static void replace_volume(int member) {
    report_done(&reports[member]);
    reports[member] = (Report){.member = member, .volume = "f", .uuid = UUID_0, .data = DATA_BLANK};
    reports[member].server = SERVER_RUNNING;
    reports[member].uuid[0] = 'f';
}

static void ask(RequestType type, int member) {
    input.request = (Request){.type = type, .member = member, .id = "abc"};
}

/* The voters answer each record of the election, until it needs more than that. */
static void elect(void) {
    while (decide()) {
        answer(record_voters(&record));
        MEMBER_FOREACH (m, record_voters(&record))
            reports[m].source_silent = false;
        if (record.state == RECORD_SERVING)
            return;
    }
}

START_TEST(a_healthy_cluster_is_left_alone) {
    serve(_i, 10);
    ck_assert(!decide() && topology_is_settled(&input));
    ck_assert(decision.closed.cause == CAUSE_NONE && decision.recheck == USEC_INFINITY);
    ck_assert_uint_eq(decision.pods, _i);
    ck_assert_int_eq(topology_survives(&input, 0).cause == CAUSE_NONE, _i >= 3);
}
END_TEST

START_TEST(a_stalled_replica_alone_is_not_promoted) {
    serve(3, 10);
    hold(1, 4, 4);
    lose_primary();
    input.members[2].report = NULL;

    ck_assert(!decide());
    _cleanup_free_ char *message = blocker_message(&input, decision.closed);
    ck_assert_str_eq(blocker_reason(decision.closed), "AwaitingMembers");
    ck_assert_ptr_nonnull(strstr(message, "Waiting for db-0 and db-2."));
    ck_assert_ptr_nonnull(strstr(message, "--accept-data-loss"));
}
END_TEST

START_TEST(the_winner_applies_its_relay_log_however_long_that_takes) {
    serve(3, 1000);
    hold(1, 1, 900);
    hold(2, 1, 1000);
    lose_primary();
    elect();
    ck_assert(record.state == RECORD_SYNCING && record.candidate.member == 2);

    input.record_age = USEC_PER_DAY;
    ck_assert(!decide() && decision.closed.cause == CAUSE_APPLYING);

    hold(1, 1, 1000);
    hold(2, 1000, 1000);
    ck_assert(decide() && record.state == RECORD_SERVING && record.primary.member == 2);
    ck_assert_uint_eq(gtid_set_size(&record.base), 1000);
}
END_TEST

START_TEST(of_two_members_the_one_that_wrote_alone_is_awaited) {
    serve(2, 10);
    input.durability = DURABILITY_PREFERRED;
    input.members[1].report = NULL;
    reports[0].starved = true;
    ck_assert(decide() && record.acks == 0 && record.proven == 0);

    input.members[1].report = &reports[1];
    input.record_age = USEC_PER_DAY;
    answer(MEMBER_BIT(1));
    lose_primary();
    ck_assert(!decide());
    ck_assert(decision.closed.cause == CAUSE_NO_QUORUM && decision.closed.members == MEMBER_BIT(0));
}
END_TEST

START_TEST(the_daemons_own_lack_of_a_route_decides_nothing) {
    serve(3, 10);
    input.members[0] = (MemberObservation){.leaving = true};
    input.record_age = USEC_PER_DAY;
    ck_assert(!decide() && decision.closed.cause == CAUSE_NONE);
}
END_TEST

START_TEST(a_cluster_without_data_fails_over) {
    serve(3, 0);
    lose_primary();
    elect();
    ck_assert(record.state == RECORD_SERVING && record.primary.member != 0);
}
END_TEST

START_TEST(a_replica_ahead_of_the_primarys_report_has_not_diverged) {
    serve(3, 10);
    hold(1, 15, 20);
    ck_assert(!decide() && member_describe(&input, 1).ready);

    gtid_set_add_range(&reports[1].held, reports[1].uuid, 1, 1);
    ck_assert(!member_describe(&input, 1).ready && !member_describe(&input, 1).readable);
}
END_TEST

START_TEST(a_switchover_goes_back_if_the_candidate_does_not_catch_up) {
    serve(3, 10);
    hold(2, 8, 8);
    ask(REQUEST_SWITCHOVER, 2);
    ck_assert(decide() && record.state == RECORD_FENCING && decision.outcome == OUTCOME_RUNNING);
    answer(0x7);
    ck_assert(!decide() && decision.recheck < USEC_PER_MINUTE);

    input.record_age = decision.recheck;
    ck_assert(decide() && record.state == RECORD_SYNCING && record.candidate.member == 0);
    answer(0x7);
    ck_assert(decide() && record.state == RECORD_SERVING && record.primary.member == 0);
    ck_assert(!decide() && decision.outcome == OUTCOME_FAILED && decision.refusal.cause == CAUSE_GAVE_UP);
}
END_TEST

START_TEST(an_emptied_member_is_neither_ready_nor_a_witness) {
    serve(3, 10);
    replace_volume(1);
    ck_assert(decide() && streq(record.members[1].volume, "f"));
    answer(0x7);
    ck_assert(!member_describe(&input, 1).ready);

    lose_primary();
    ck_assert(!decide() && decision.closed.cause == CAUSE_NO_QUORUM);
    ask(REQUEST_PROMOTE, 1);
    ck_assert(!decide() && decision.outcome == OUTCOME_FAILED && decision.refusal.cause == CAUSE_EMPTY);
    ask(REQUEST_REBUILD, 2);
    ck_assert(!decide() && decision.outcome == OUTCOME_PENDING && decision.refusal.cause == CAUSE_UNPROVEN);
}
END_TEST

START_TEST(a_cloning_member_does_not_delay_a_failover) {
    serve(5, 10);
    reports[4].cloning = true;
    reports[4].has_acked_writes = reports[4].following = false;
    lose_primary();
    elect();
    ck_assert(record.state == RECORD_SERVING && record.primary.member == 1);
}
END_TEST

START_TEST(a_lost_record_is_recovered_once_every_member_has_shown_its_copy) {
    serve(3, 10);
    record_done(&record);
    input.members[2].report = NULL;
    ck_assert(!decide());
    ck_assert(decision.closed.cause == CAUSE_RECOVERING && decision.closed.members == MEMBER_BIT(2));

    input.members[2].report = &reports[2];
    ck_assert(decide() && record.state == RECORD_SERVING && record.epoch > 2);
}
END_TEST

START_TEST(a_lost_record_is_not_recovered_if_its_successor_could_be_lost_too) {
    serve(3, 10);
    record_done(&record);
    replace_volume(1);
    replace_volume(2);
    ck_assert(!decide() && decision.closed.cause == CAUSE_RECOVERING);

    ask(REQUEST_PROMOTE, 0);
    ck_assert(decide() && record.election == ELECTION_FORCED);
}
END_TEST

START_TEST(a_lost_primarys_last_report_does_not_count_towards_the_next_failover) {
    serve(3, 10);
    reports[1].source_silent = reports[2].source_silent = true;
    ck_assert(decide());
    reports[1].source_silent = reports[2].source_silent = false;
    do
        answer(MEMBER_BIT(1) | MEMBER_BIT(2));
    while (record.state != RECORD_SERVING && decide());

    Blocker blocker = topology_survives(&input, 0);
    ck_assert(blocker.cause == CAUSE_NO_QUORUM && blocker.members == MEMBER_BIT(0));
}
END_TEST

/* The replica could not open without it, and it cannot follow the replica. */
START_TEST(of_two_members_a_primary_with_a_recovered_tail_wins_though_it_answers_last) {
    serve(2, 10);
    hold(0, 11, 11);
    reports[1].source_silent = true;
    ck_assert(decide() && record.state == RECORD_FENCING);

    answer(MEMBER_BIT(1));
    ck_assert(!decide());

    reports[0].writable = false;
    answer(MEMBER_BIT(0));
    ck_assert(decide() && record.state == RECORD_SYNCING);
    ck_assert_int_eq(record.candidate.member, 0);
}
END_TEST

START_TEST(a_harmless_gtid_is_logged_once_all_know_of_it_and_joins_the_base_once_the_voters_have_it) {
    _cleanup_gtid_set_ GtidSet harmless = {}, found = {};

    serve(3, 10);
    gtid_set_add_range(&harmless, reports[2].uuid, 1, 1);
    gtid_set_assign(&reports[2].harmless, &harmless);
    gtid_set_assign(&reports[2].harmless_executed, &harmless);
    harmless_known_to_any(&input, &found);
    ck_assert(gtid_set_equal(&found, &harmless));

    MEMBER_FOREACH (m, 3) {
        harmless_known_to_all(&input, &found);
        ck_assert_uint_eq(found.count, 0);
        gtid_set_assign(&reports[m].harmless, &harmless);
    }
    harmless_known_to_all(&input, &found);
    ck_assert(gtid_set_equal(&found, &harmless));

    MEMBER_FOREACH (m, 3) {
        ck_assert(!decide());
        gtid_set_assign(&reports[m].harmless_executed, &harmless);
    }
    ck_assert(decide() && gtid_set_equal(&record.base, &harmless));
    answer(7);
    ck_assert(!decide());
}
END_TEST

START_TEST(a_pod_is_replaced_for_its_address_only_if_no_write_would_wait) {
    serve(3, 10);
    reports[1].wants_new_pod = true;
    ck_assert(!decide() && decision.new_pods == MEMBER_BIT(1));

    input.members[1].keeps_address = true;
    ck_assert(!decide() && decision.new_pods == 0);

    input.members[1].keeps_address = false;
    input.members[1].leaving = true;
    ck_assert(!decide() && decision.new_pods == 0);

    input.members[1].leaving = reports[2].following = false;
    ck_assert(!decide() && decision.new_pods == 0);
}
END_TEST

START_TEST(readers_give_way_only_to_a_switchover_that_waits) {
    serve(3, 10);
    reports[1].lag = reports[2].lag = LAG_LIMIT_USEC;
    ck_assert(!decide() && decision.awaited == 0);

    input.members[0].leaving = true;
    ck_assert(!decide() && decision.awaited == (MEMBER_BIT(1) | MEMBER_BIT(2)));

    input.members[0].leaving = false;
    ask(REQUEST_SWITCHOVER, 2);
    ck_assert(!decide() && decision.awaited == MEMBER_BIT(2));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, clear);
    tcase_add_loop_test(tests, a_healthy_cluster_is_left_alone, 1, MEMBERS_MAX + 1);
    tcase_add_test(tests, a_stalled_replica_alone_is_not_promoted);
    tcase_add_test(tests, a_lost_primarys_last_report_does_not_count_towards_the_next_failover);
    tcase_add_test(tests, of_two_members_a_primary_with_a_recovered_tail_wins_though_it_answers_last);
    tcase_add_test(tests, the_winner_applies_its_relay_log_however_long_that_takes);
    tcase_add_test(tests, of_two_members_the_one_that_wrote_alone_is_awaited);
    tcase_add_test(tests, the_daemons_own_lack_of_a_route_decides_nothing);
    tcase_add_test(tests, a_cluster_without_data_fails_over);
    tcase_add_test(tests, a_replica_ahead_of_the_primarys_report_has_not_diverged);
    tcase_add_test(tests, a_switchover_goes_back_if_the_candidate_does_not_catch_up);
    tcase_add_test(tests, an_emptied_member_is_neither_ready_nor_a_witness);
    tcase_add_test(tests, a_cloning_member_does_not_delay_a_failover);
    tcase_add_test(tests, a_lost_record_is_recovered_once_every_member_has_shown_its_copy);
    tcase_add_test(tests, a_lost_record_is_not_recovered_if_its_successor_could_be_lost_too);
    tcase_add_test(tests,
                   a_harmless_gtid_is_logged_once_all_know_of_it_and_joins_the_base_once_the_voters_have_it);
    tcase_add_test(tests, a_pod_is_replaced_for_its_address_only_if_no_write_would_wait);
    tcase_add_test(tests, readers_give_way_only_to_a_switchover_that_waits);
}
