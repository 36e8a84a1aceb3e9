/* SPDX-License-Identifier: Apache-2.0 */
/* Single decisions of the daemon. Each test sets up a healthy cluster, changes the agents' reports by hand,
 * and calls topology_decide(). The simulator in tests/sim covers sequences of faults. */

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"
#include "topology/election/harmless.h"
#include "unit/unit.h"

#define UUID_0 "00000000-0000-0000-0000-000000000000" /* member 0's server UUID */
#define ALL_THREE (MEMBER_BIT(0) | MEMBER_BIT(1) | MEMBER_BIT(2))

static Record record; /* as stored in the API server */
static Report reports[MEMBERS_MAX];
static DecisionInput input;
static Decision decision;

/* The member has executed, and holds, that many of member 0's transactions. */
static void set_positions(int member, uint64_t executed, uint64_t held) {
    gtid_set_done(&reports[member].executed);
    gtid_set_done(&reports[member].held);
    if (executed > 0)
        gtid_set_add_range(&reports[member].executed, UUID_0, 1, executed);
    if (held > 0)
        gtid_set_add_range(&reports[member].held, UUID_0, 1, held);
}

/* These members' agents have stored the current record, and have finished acting on it. */
static void answer_record(MemberSet members) {
    MEMBER_FOREACH (m, members) {
        record_assign(&reports[m].record, &record);
        reports[m].epoch = record.epoch;
    }
}

/* A healthy cluster with member 0 as its primary, in which every member has executed that many writes. */
static void set_up_cluster(unsigned size, uint64_t writes) {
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
        set_positions(m, writes, writes);
        record.members[m] = (MemberEntry){MEMBERSHIP_FULL, {reports[m].volume[0]}, 1};
        input.members[m] = (MemberObservation){.report = &reports[m], .address = "10.0.0.1", .claimed = true};
    }
    answer_record((1U << size) - 1);
}

static void tear_down(void) {
    ARRAY_FOREACH (report, reports, MEMBERS_MAX)
        report_done(report);
    record_done(&record);
    decision_done(&decision);
}

/* Makes one decision, and stores the record that it yields, if any. Returns whether the record changed. */
static bool decide(void) {
    decision_done(&decision);
    topology_decide(&input, &decision);
    if (decision.record.epoch > 0)
        record_assign(&record, &decision.record);
    return decision.record.epoch > 0;
}

/* Neither the daemon nor the replicas hear member 0 any more. */
static void lose_primary(void) {
    input.members[0].report = NULL;
    MEMBER_FOREACH (m, record_voters(&record))
        reports[m].source_silent = true;
}

/* The member's volume is lost, and the member has started on a blank one. */
static void replace_volume(int member) {
    report_done(&reports[member]);
    reports[member] = (Report){.member = member, .volume = "f", .uuid = UUID_0, .data = DATA_BLANK};
    reports[member].server = SERVER_RUNNING;
    reports[member].uuid[0] = 'f';
}

static void make_request(RequestType type, int member) {
    input.request = (Request){.type = type, .member = member, .id = "abc"};
}

/* Decides again and again, and lets the voters answer each new record, until the election has ended or waits
 * for something else. */
static void run_election(void) {
    while (decide()) {
        answer_record(record_voters(&record));
        MEMBER_FOREACH (m, record_voters(&record))
            reports[m].source_silent = false;
        if (record.state == RECORD_SERVING)
            return;
    }
}

START_TEST(a_healthy_cluster_is_left_alone) {
    set_up_cluster(_i, 10);
    ck_assert(!decide() && topology_is_settled(&input));
    ck_assert(decision.closed.cause == CAUSE_NONE && decision.recheck == USEC_INFINITY);
    ck_assert_uint_eq(decision.pods, _i);
    ck_assert_int_eq(topology_survives(&input, 0).cause == CAUSE_NONE, _i >= 3);
}
END_TEST

START_TEST(one_replica_of_two_is_no_quorum) {
    set_up_cluster(3, 10);
    set_positions(1, 4, 4);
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
    set_up_cluster(3, 1000);
    set_positions(1, 1, 900);
    set_positions(2, 1, 1000);
    lose_primary();
    run_election();
    ck_assert(record.state == RECORD_SYNCING && record.candidate.member == 2);

    input.record_age = USEC_PER_DAY;
    ck_assert(!decide() && decision.closed.cause == CAUSE_APPLYING);

    set_positions(1, 1, 1000);
    set_positions(2, 1000, 1000);
    ck_assert(decide() && record.state == RECORD_SERVING && record.primary.member == 2);
    ck_assert_uint_eq(gtid_set_size(&record.base), 1000);
}
END_TEST

START_TEST(a_primary_that_took_writes_without_its_replica_is_waited_for) {
    set_up_cluster(2, 10);
    input.durability = DURABILITY_PREFERRED;
    input.members[1].report = NULL;
    reports[0].starved = true;
    ck_assert(decide() && record.acks == 0 && record.proven == 0);

    input.members[1].report = &reports[1];
    input.record_age = USEC_PER_DAY;
    answer_record(MEMBER_BIT(1));
    lose_primary();
    ck_assert(!decide());
    ck_assert(decision.closed.cause == CAUSE_NO_QUORUM && decision.closed.members == MEMBER_BIT(0));
}
END_TEST

START_TEST(a_primary_that_only_the_daemon_cannot_reach_is_left_alone) {
    set_up_cluster(3, 10);
    input.members[0] = (MemberObservation){.leaving = true};
    input.record_age = USEC_PER_DAY;
    ck_assert(!decide() && decision.closed.cause == CAUSE_NONE);
}
END_TEST

START_TEST(a_cluster_without_data_fails_over) {
    set_up_cluster(3, 0);
    lose_primary();
    run_election();
    ck_assert(record.state == RECORD_SERVING && record.primary.member != 0);
}
END_TEST

START_TEST(a_replica_ahead_of_the_primarys_report_has_not_diverged) {
    set_up_cluster(3, 10);
    set_positions(1, 15, 20);
    ck_assert(!decide() && member_describe(&input, 1).ready);

    gtid_set_add_range(&reports[1].held, reports[1].uuid, 1, 1);
    ck_assert(!member_describe(&input, 1).ready && !member_describe(&input, 1).readable);
}
END_TEST

START_TEST(a_switchover_goes_back_if_the_candidate_does_not_catch_up) {
    set_up_cluster(3, 10);
    set_positions(2, 8, 8);
    make_request(REQUEST_SWITCHOVER, 2);
    ck_assert(decide() && record.state == RECORD_FENCING && decision.outcome == OUTCOME_RUNNING);
    answer_record(ALL_THREE);
    ck_assert(!decide() && decision.recheck < USEC_PER_MINUTE);

    input.record_age = decision.recheck;
    ck_assert(decide() && record.state == RECORD_SYNCING && record.candidate.member == 0);
    answer_record(ALL_THREE);
    ck_assert(decide() && record.state == RECORD_SERVING && record.primary.member == 0);
    ck_assert(!decide() && decision.outcome == OUTCOME_FAILED && decision.refusal.cause == CAUSE_GAVE_UP);
}
END_TEST

START_TEST(a_member_on_a_new_volume_is_not_ready_and_counts_towards_no_quorum) {
    set_up_cluster(3, 10);
    replace_volume(1);
    ck_assert(decide() && streq(record.members[1].volume, "f"));
    answer_record(ALL_THREE);
    ck_assert(!member_describe(&input, 1).ready);

    lose_primary();
    ck_assert(!decide() && decision.closed.cause == CAUSE_NO_QUORUM);
    make_request(REQUEST_PROMOTE, 1);
    ck_assert(!decide() && decision.outcome == OUTCOME_FAILED && decision.refusal.cause == CAUSE_EMPTY);
    make_request(REQUEST_REBUILD, 2);
    ck_assert(!decide() && decision.outcome == OUTCOME_PENDING && decision.refusal.cause == CAUSE_UNPROVEN);
}
END_TEST

START_TEST(a_cloning_member_does_not_delay_a_failover) {
    set_up_cluster(5, 10);
    reports[4].cloning = true;
    reports[4].has_acked_writes = reports[4].following = false;
    lose_primary();
    run_election();
    ck_assert(record.state == RECORD_SERVING && record.primary.member == 1);
}
END_TEST

START_TEST(a_lost_record_is_recovered_once_every_member_has_reported) {
    set_up_cluster(3, 10);
    record_done(&record);
    input.members[2].report = NULL;
    ck_assert(!decide());
    ck_assert(decision.closed.cause == CAUSE_RECOVERING && decision.closed.members == MEMBER_BIT(2));

    input.members[2].report = &reports[2];
    ck_assert(decide() && record.state == RECORD_SERVING && record.epoch > 2);
}
END_TEST

START_TEST(a_lost_record_is_not_recovered_without_the_replicas_volumes) {
    set_up_cluster(3, 10);
    record_done(&record);
    replace_volume(1);
    replace_volume(2);
    ck_assert(!decide() && decision.closed.cause == CAUSE_VOLUMES_LOST);

    make_request(REQUEST_PROMOTE, 0);
    ck_assert(decide() && record.election == ELECTION_FORCED);
}
END_TEST

/* After this copy the daemon may have raised `proven` to 1 and failed over to member 1, all without member 0.
 */
START_TEST(a_lost_record_is_not_recovered_if_a_failover_may_have_followed_the_copy) {
    set_up_cluster(2, 10);
    input.durability = DURABILITY_PREFERRED;
    record.proven = 0;
    answer_record(MEMBER_BIT(0));
    record_done(&record);
    replace_volume(1);
    ck_assert(!decide());

    _cleanup_free_ char *message = blocker_message(&input, decision.closed);
    ck_assert_str_eq(blocker_reason(decision.closed), "RecoveringTopology");
    ck_assert_ptr_nonnull(strstr(message, "the former volumes of db-1. The last known primary is db-0."));
    ck_assert_ptr_nonnull(strstr(message, "--accept-data-loss"));

    make_request(REQUEST_SWITCHOVER, MEMBER_NONE);
    ck_assert(!decide() && decision.outcome == OUTCOME_PENDING);
    make_request(REQUEST_PROMOTE, 0);
    ck_assert(decide() && record.election == ELECTION_FORCED);
}
END_TEST

/* Any one member may have been promoted by force while the others were off, even one that was not a voter. */
START_TEST(a_lost_record_is_not_recovered_without_any_one_of_its_volumes) {
    set_up_cluster(5, 10);
    record.members[4].membership = MEMBERSHIP_JOINING;
    answer_record(record_members(&record));
    record_done(&record);
    replace_volume(_i);
    ck_assert(!decide());
    ck_assert(decision.closed.cause == CAUSE_VOLUMES_LOST && decision.closed.members == MEMBER_BIT(_i));
}
END_TEST

/* For each size, first with the MySQLCluster created again, and then with etcd restored to an older record.
 */
START_TEST(a_lost_record_is_recovered_unattended_over_all_of_its_volumes) {
    set_up_cluster(1 + _i / 2, 10);
    record.epoch = 9;
    record.proven = 0;
    answer_record(record_members(&record));
    if (_i % 2 == 0)
        record_done(&record);
    else
        record.epoch = 2;
    ck_assert(decide() && record.state == RECORD_SERVING && record.primary.member == 0);
    ck_assert_uint_gt(record.epoch, RECOVERY_LEAP);
}
END_TEST

/* Member 0 has crashed, and has heard only the start of the failover to member 1. Then the record and member
 * 1's volume were lost. */
static void set_up_crashed_former_primary(void) {
    set_up_cluster(3, 10);
    lose_primary();
    ck_assert(decide() && record.state == RECORD_FENCING);
    answer_record(ALL_THREE);
    reports[1].source_silent = reports[2].source_silent = false;
    while (record.state != RECORD_SERVING && decide())
        answer_record(MEMBER_BIT(1) | MEMBER_BIT(2));
    ck_assert(record.state == RECORD_SERVING && record.primary.member == 1);

    input.members[0].report = &reports[0];
    reports[0].server = SERVER_STOPPED;
    reports[0].writable = reports[0].serving = false;
    set_positions(0, 0, 0);
    record_done(&record);
    replace_volume(1);
}

START_TEST(a_crashed_former_primary_can_be_promoted_while_the_record_is_lost) {
    set_up_crashed_former_primary();
    make_request(REQUEST_PROMOTE, 0);
    ck_assert(decide() && record.election == ELECTION_FORCED && record.candidate.member == 0);

    /* That record lets its agent start mysqld, under a new UUID. Crash recovery may take any time. */
    answer_record(MEMBER_BIT(0) | MEMBER_BIT(2));
    reports[0].uuid[0] = 'a';
    reports[0].server = SERVER_STARTING;
    input.record_age = USEC_PER_DAY;
    ck_assert(!decide() && decision.outcome == OUTCOME_RUNNING);

    reports[0].server = SERVER_RUNNING;
    set_positions(0, 11, 11);
    ck_assert(decide() && record.state == RECORD_SYNCING);
    answer_record(MEMBER_BIT(0));
    ck_assert(decide() && record.state == RECORD_SERVING && record.primary.member == 0);
    ck_assert_uint_eq(gtid_set_size(&record.base), 11);
}
END_TEST

START_TEST(an_old_report_with_another_uuid_does_not_end_a_forced_promotion) {
    set_up_crashed_former_primary();
    make_request(REQUEST_PROMOTE, 0);
    ck_assert(decide());
    answer_record(MEMBER_BIT(0) | MEMBER_BIT(2));
    reports[0].uuid[0] = 'a';
    reports[0].server = SERVER_RUNNING;
    ck_assert(decide() && record.state == RECORD_SYNCING);

    /* A second daemon has the new record, and still the report from before the UUID changed. */
    reports[0].uuid[0] = '0';
    while (decide())
        ck_assert(record.state == RECORD_SYNCING);

    /* Once the candidate has stored the record, another UUID does mean other data. */
    answer_record(MEMBER_BIT(0));
    ck_assert(decide() && record.state == RECORD_FENCING && record.passed_over == 0);
}
END_TEST

START_TEST(a_member_whose_mysqld_does_not_start_is_not_promoted) {
    int member = _i == 0 ? 0 : 2;

    set_up_crashed_former_primary();
    reports[member].server = SERVER_STOPPED;
    reports[member].failing = member == 0;
    make_request(REQUEST_PROMOTE, member);
    input.request.age = USEC_PER_MINUTE;
    ck_assert(!decide() && decision.outcome == OUTCOME_FAILED && decision.refusal.cause == CAUSE_MYSQLD_DOWN);
}
END_TEST

START_TEST(a_lost_primarys_last_report_does_not_count_towards_the_next_failover) {
    set_up_cluster(3, 10);
    reports[1].source_silent = reports[2].source_silent = true;
    ck_assert(decide());
    reports[1].source_silent = reports[2].source_silent = false;
    do
        answer_record(MEMBER_BIT(1) | MEMBER_BIT(2));
    while (record.state != RECORD_SERVING && decide());

    Blocker blocker = topology_survives(&input, 0);
    ck_assert(blocker.cause == CAUSE_NO_QUORUM && blocker.members == MEMBER_BIT(0));
}
END_TEST

/* Crash recovery has committed a transaction that the replica lacks, so the primary could not replicate from
 * the replica. The replica would then have no voter, and could take no writes. */
START_TEST(of_two_members_a_primary_that_holds_more_is_re_elected_though_it_answers_last) {
    set_up_cluster(2, 10);
    set_positions(0, 11, 11);
    reports[1].source_silent = true;
    ck_assert(decide() && record.state == RECORD_FENCING);

    answer_record(MEMBER_BIT(1));
    ck_assert(!decide());

    reports[0].writable = false;
    answer_record(MEMBER_BIT(0));
    ck_assert(decide() && record.state == RECORD_SYNCING);
    ck_assert_int_eq(record.candidate.member, 0);
}
END_TEST

START_TEST(a_harmless_gtid_is_logged_and_then_joins_the_base) {
    _cleanup_gtid_set_ GtidSet harmless = {}, found = {};

    set_up_cluster(3, 10);
    gtid_set_add_range(&harmless, reports[2].uuid, 1, 1);
    gtid_set_assign(&reports[2].harmless, &harmless);
    gtid_set_assign(&reports[2].harmless_executed, &harmless);
    harmless_known_to_any(&input, &found);
    ck_assert(gtid_set_equal(&found, &harmless));

    MEMBER_FOREACH (m, MEMBER_BIT(0) | MEMBER_BIT(1)) {
        harmless_known_to_all(&input, &found);
        ck_assert_uint_eq(found.count, 0);
        gtid_set_assign(&reports[m].harmless, &harmless);
    }
    harmless_known_to_all(&input, &found);
    ck_assert(gtid_set_equal(&found, &harmless));

    MEMBER_FOREACH (m, MEMBER_BIT(0) | MEMBER_BIT(1)) {
        ck_assert(!decide());
        gtid_set_assign(&reports[m].harmless_executed, &harmless);
    }
    ck_assert(decide() && gtid_set_equal(&record.base, &harmless));
    answer_record(ALL_THREE);
    ck_assert(!decide());
}
END_TEST

START_TEST(a_pod_is_replaced_for_a_new_address_only_if_that_helps_and_no_write_would_wait) {
    set_up_cluster(3, 10);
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

START_TEST(lagging_replicas_end_blocking_sessions_only_for_a_switchover) {
    set_up_cluster(3, 10);
    reports[1].lag = reports[2].lag = LAG_LIMIT_USEC;
    ck_assert(!decide() && decision.awaited == 0);

    input.members[0].leaving = true;
    ck_assert(!decide() && decision.awaited == (MEMBER_BIT(1) | MEMBER_BIT(2)));

    input.members[0].leaving = false;
    make_request(REQUEST_SWITCHOVER, 2);
    ck_assert(!decide() && decision.awaited == MEMBER_BIT(2));
}
END_TEST

#define SECONDS(count) ((count) *USEC_PER_SEC)

static void set_up_long_write(void) {
    set_up_cluster(3, 10);
    input.switchover_wait = SECONDS(60);
    reports[0].long_write = xstrdup("session 7 of app@10.0.0.9");
}

START_TEST(a_switchover_waits_for_a_long_write_up_to_its_limit) {
    set_up_long_write();
    if (_i)
        make_request(REQUEST_SWITCHOVER, MEMBER_NONE);
    else
        input.members[0].leaving = true;

    input.request.age = input.waited_for_writes = SECONDS(59);
    ck_assert(!decide() && decision.switchover == SWITCHOVER_AWAITS_WRITE);
    ck_assert(decision.outcome == OUTCOME_PENDING && decision.recheck == SECONDS(1));
    _cleanup_free_ char *message = blocker_message(&input, (Blocker){CAUSE_LONG_WRITE});
    ck_assert_ptr_nonnull(strstr(message, "session 7 of app@10.0.0.9"));

    input.request.age = input.waited_for_writes = SECONDS(60);
    ck_assert(decide() && record.election == ELECTION_SWITCHOVER);
}
END_TEST

START_TEST(a_switchover_begins_once_the_replica_has_applied_the_long_write) {
    set_up_long_write();
    make_request(REQUEST_SWITCHOVER, 1);
    input.request.age = input.waited_for_writes = SECONDS(50);
    free(TAKE_PTR(reports[0].long_write));

    reports[1].backlog = SECONDS(5);
    ck_assert(!decide() && decision.outcome == OUTCOME_PENDING && decision.switchover == SWITCHOVER_DUE);

    reports[1].backlog = 0;
    ck_assert(decide() && record.candidate.member == 1);
}
END_TEST

START_TEST(a_primary_that_is_told_to_stop_waits_for_no_write) {
    set_up_long_write();
    reports[0].terminating = true;
    ck_assert(decide() && record.election == ELECTION_SWITCHOVER);
}
END_TEST

START_TEST(the_first_primary_is_well_placed_unless_it_has_restored_data) {
    set_up_cluster(3, 0);
    record_done(&record);
    record = (Record){};
    MEMBER_FOREACH (m, ALL_THREE)
        reports[m].data = DATA_BLANK;
    answer_record(ALL_THREE);
    set_positions(0, (uint64_t) _i, (uint64_t) _i);
    input.ill_placed = MEMBER_BIT(0);

    ck_assert(decide());
    ck_assert_int_eq(record.candidate.member, _i ? 0 : 1);
}
END_TEST

START_TEST(a_failover_takes_an_ill_placed_replica_only_if_that_holds_more) {
    set_up_cluster(3, 10);
    input.ill_placed = MEMBER_BIT(1);
    set_positions(1, 10, 10 + (uint64_t) _i);
    set_positions(2, 9, 10);
    lose_primary();

    run_election();
    ck_assert_int_eq(record.candidate.member, _i ? 1 : 2);
}
END_TEST

START_TEST(a_switchover_takes_a_well_placed_replica_though_another_is_ahead) {
    set_up_cluster(3, 10);
    input.ill_placed = MEMBER_BIT(1);
    set_positions(2, 9, 9);
    make_request(REQUEST_SWITCHOVER, MEMBER_NONE);
    ck_assert(decide() && record.candidate.member == 2);
}
END_TEST

START_TEST(an_ill_placed_primary_moves_when_nothing_speaks_against_it) {
    set_up_cluster(3, 10);
    input.ill_placed = MEMBER_BIT(0) | MEMBER_BIT(1);
    input.ill_placed_for = input.record_age = SECONDS(30);

    switch (_i) {
    case 0:
        ck_assert(decide() && record.election == ELECTION_SWITCHOVER && record.candidate.member == 2);
        return;
    case 1:
        input.ill_placed_for = SECONDS(29);
        ck_assert(!decide() && decision.recheck == SECONDS(1));
        return;
    case 2:
        input.record_age = 0;
        break;
    case 3:
        record.passed_over = 2;
        answer_record(ALL_THREE);
        ck_assert(!decide() && decision.switchover == SWITCHOVER_NONE);
        input.record_age = SECONDS(60);
        ck_assert(decide() && record.candidate.member == 2);
        return;
    case 4:
        reports[2].lag = SECONDS(2);
        break;
    case 5:
        reports[0].long_write = xstrdup("a session");
        break;
    case 6:
        input.failover_enabled = false;
        break;
    case 7:
        input.paused = true;
        break;
    case 8:
        input.ill_placed = ALL_THREE;
        break;
    default:
        reports[1].version = xstrdup("8.0.33");
        reports[2].version = xstrdup("8.4.2");
    }
    ck_assert(!decide() && decision.switchover == SWITCHOVER_NONE);
}
END_TEST

START_TEST(a_backlog_on_any_voter_makes_a_failover_slow) {
    set_up_cluster(3, 10);
    reports[2].backlog = BACKLOG_LIMIT_USEC;
    ck_assert(topology_survives(&input, 0).cause == CAUSE_NONE);

    reports[2].backlog = SECONDS(100);
    Blocker blocker = topology_survives(&input, 0);
    _cleanup_free_ char *message = blocker_message(&input, blocker);
    ck_assert_str_eq(blocker_reason(blocker), "ReplicaBacklog");
    ck_assert_ptr_nonnull(strstr(message, "db-2. It could take about 2m."));
}
END_TEST

START_TEST(a_primary_that_returns_wins_only_over_a_long_backlog) {
    set_up_cluster(3, 10);
    MEMBER_FOREACH (m, record_voters(&record)) {
        set_positions(m, 9, 10);
        reports[m].backlog = SECONDS(_i ? 100 : 2);
    }
    lose_primary();
    run_election();
    ck_assert(record.state == RECORD_SYNCING && record.candidate.member == 1);

    input.members[0].report = &reports[0];
    reports[0].server = SERVER_STOPPED;
    answer_record(ALL_THREE);
    ck_assert_int_eq(decide() && strstr(decision.change, "can open sooner"), _i);
    while (answer_record(ALL_THREE), decide())
        ;
    ck_assert(record.state == RECORD_SYNCING);
    ck_assert_int_eq(record.candidate.member, _i ? 0 : 1);

    /* A slow crash recovery keeps its turn for as long as the replicas would be no quicker. */
    input.record_age = SECONDS(60);
    ck_assert(!decide());
    reports[1].backlog = reports[2].backlog = 0;
    ck_assert_int_eq(decide(), _i);
}
END_TEST

START_TEST(a_lost_primarys_last_report_wins_over_no_backlog) {
    set_up_cluster(3, 10);
    set_positions(1, 9, 10);
    set_positions(2, 9, 10);
    reports[1].source_silent = reports[2].source_silent = true;
    run_election();
    ck_assert(record.state == RECORD_SYNCING && record.candidate.member == 1);

    reports[1].backlog = reports[2].backlog = SECONDS(100);
    ck_assert(!decide());
}
END_TEST

START_TEST(a_primary_that_returns_wins_though_it_answers_last) {
    set_up_cluster(3, 10);
    MEMBER_FOREACH (m, record_voters(&record)) {
        set_positions(m, 9, 10);
        reports[m].backlog = SECONDS(100);
    }
    lose_primary();
    run_election();

    input.members[0].report = &reports[0];
    reports[0].server = SERVER_STOPPED;
    answer_record(ALL_THREE);
    ck_assert(decide() && record.state == RECORD_FENCING);

    answer_record(record_voters(&record));
    ck_assert(!decide());
    answer_record(ALL_THREE);
    ck_assert(decide() && record.candidate.member == 0);
}
END_TEST

START_TEST(a_crashed_primary_just_restarts_while_its_replicas_have_a_long_backlog) {
    set_up_cluster(3, 10);
    reports[0].server = SERVER_STOPPED;
    reports[1].backlog = reports[2].backlog = SECONDS(100);
    ck_assert(!decide() && decision.closed.cause == CAUSE_OPENING);

    reports[0].failing = true;
    ck_assert(decide() && record.election == ELECTION_FAILOVER);
}
END_TEST

START_TEST(a_primary_that_is_cut_off_from_its_replicas_is_replaced_despite_their_backlog) {
    set_up_cluster(3, 10);
    reports[1].backlog = reports[2].backlog = SECONDS(100);
    reports[1].source_silent = reports[2].source_silent = true;
    ck_assert(decide() && record.election == ELECTION_FAILOVER);
}
END_TEST

START_TEST(a_switchover_takes_the_replica_with_nothing_to_apply) {
    set_up_cluster(3, 10);
    set_positions(1, 5, 10);
    set_positions(2, 9, 9);
    reports[1].lag = 900 * USEC_PER_MSEC;
    make_request(REQUEST_SWITCHOVER, MEMBER_NONE);
    ck_assert(decide() && record.candidate.member == 2);
}
END_TEST

/* A standby of three whose cutover has begun, and whose primary has made this finding. */
static void begin_cutover(CutoverFinding finding, UpstreamState upstream, bool accepts_loss) {
    set_up_cluster(3, 10);
    record.standby = STANDBY_FOLLOWING;
    reports[0].writable = false;
    reports[0].upstream = upstream;
    reports[0].cutover = finding;
    answer_record(ALL_THREE);

    make_request(REQUEST_CUTOVER, MEMBER_NONE);
    input.request.accepts_loss = accepts_loss;
    ck_assert(decide() && record.standby == STANDBY_CHECKING);
    ck_assert(!decide()); /* the finding was made under the epoch before */
    answer_record(ALL_THREE);
}

static const struct {
    CutoverFinding finding;
    UpstreamState upstream;
    bool accepts_loss;
    Cause cause;
} cutovers[] = {
    {CUTOVER_COMPLETE, UPSTREAM_FOLLOWING, false, CAUSE_NONE},
    {CUTOVER_WRITABLE, UPSTREAM_FOLLOWING, false, CAUSE_UPSTREAM_WRITABLE},
    {CUTOVER_WRITABLE, UPSTREAM_FOLLOWING, true, CAUSE_UPSTREAM_WRITABLE},
    {CUTOVER_UNREACHABLE, UPSTREAM_UNREACHABLE, false, CAUSE_UPSTREAM_UNREACHABLE},
    {CUTOVER_UNREACHABLE, UPSTREAM_UNREACHABLE, true, CAUSE_NONE},
    {CUTOVER_UNREACHABLE, UPSTREAM_FOLLOWING, true, CAUSE_UPSTREAM_UNREACHABLE},
    {CUTOVER_REPLICATES, UPSTREAM_FOLLOWING, false, CAUSE_UPSTREAM_REPLICATES},
    {CUTOVER_PREPARED, UPSTREAM_FOLLOWING, false, CAUSE_UPSTREAM_PREPARED},
    {CUTOVER_PREPARED, UPSTREAM_FOLLOWING, true, CAUSE_NONE},
    {CUTOVER_BEHIND, UPSTREAM_PURGED, false, CAUSE_NOT_FOLLOWING},
    {CUTOVER_BEHIND, UPSTREAM_PURGED, true, CAUSE_NONE},
};

START_TEST(a_cutover_goes_on_or_is_withdrawn_before_it_fails) {
    begin_cutover(cutovers[_i].finding, cutovers[_i].upstream, cutovers[_i].accepts_loss);
    input.record_age = REQUEST_DEADLINE_USEC;
    ck_assert(decide() && decision.outcome == OUTCOME_RUNNING);
    answer_record(ALL_THREE);

    if (cutovers[_i].cause == CAUSE_NONE) {
        ck_assert(record.standby == STANDBY_LEAVING);
        ck_assert(decide() && record.standby == STANDBY_NONE && record.local.count == 0);
    } else {
        ck_assert(record.standby == STANDBY_FOLLOWING);
        ck_assert(!decide() && decision.outcome == OUTCOME_FAILED);
        ck_assert_int_eq(decision.refusal.cause, cutovers[_i].cause);
    }
}
END_TEST

START_TEST(a_cutover_waits_for_a_backlog_however_long_that_takes) {
    begin_cutover(CUTOVER_BEHIND, UPSTREAM_FOLLOWING, _i);
    input.record_age = input.request.age = 100 * REQUEST_DEADLINE_USEC;
    ck_assert(!decide() && decision.outcome == OUTCOME_RUNNING);
    ck_assert_int_eq(decision.refusal.cause, CAUSE_UPSTREAM_AHEAD);
}
END_TEST

START_TEST(a_cutover_without_the_source_waits_for_a_former_primary_that_has_more) {
    begin_cutover(CUTOVER_UNREACHABLE, UPSTREAM_UNREACHABLE, true);
    record.previous = 2;
    answer_record(ALL_THREE);
    reports[2].following = false;
    reports[2].server = SERVER_STARTING;
    input.record_age = input.request.age = 100 * REQUEST_DEADLINE_USEC;
    ck_assert(!decide() && decision.refusal.cause == CAUSE_APPLYING);

    reports[2].server = SERVER_RUNNING;
    reports[2].epoch = 0;
    ck_assert(!decide() && decision.outcome == OUTCOME_RUNNING);
    ck_assert_int_eq(decision.refusal.cause, CAUSE_APPLYING);

    set_positions(2, 12, 12);
    reports[2].epoch = record.epoch;
    ck_assert(decide() && record.standby == STANDBY_LEAVING && record.candidate.member == 2);
}
END_TEST

START_TEST(a_cutover_whose_record_is_lost_does_not_say_that_nothing_happened) {
    begin_cutover(CUTOVER_COMPLETE, UPSTREAM_FOLLOWING, false);
    record_done(&record);
    input.members[0].report = NULL;
    ck_assert(!decide() && decision.outcome == OUTCOME_RUNNING);

    input.record_age = input.request.age = REQUEST_DEADLINE_USEC;
    ck_assert(!decide() && decision.outcome == OUTCOME_FAILED);
    ck_assert_str_eq(blocker_reason(decision.refusal), "OutcomeUnknown");
}
END_TEST

START_TEST(a_standby_is_not_promoted_without_its_seed) {
    set_up_cluster(1, 0);
    record.standby = STANDBY_FOLLOWING;
    replace_volume(0);
    make_request(REQUEST_PROMOTE, 0);
    decide();
    ck_assert(decision.outcome == OUTCOME_FAILED && record.state == RECORD_SERVING);
    ck_assert_str_eq(blocker_reason(decision.refusal), "NotSeeded");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, a_healthy_cluster_is_left_alone, 1, MEMBERS_MAX + 1);
    tcase_add_test(tests, one_replica_of_two_is_no_quorum);
    tcase_add_test(tests, a_lost_primarys_last_report_does_not_count_towards_the_next_failover);
    tcase_add_test(tests, of_two_members_a_primary_that_holds_more_is_re_elected_though_it_answers_last);
    tcase_add_test(tests, the_winner_applies_its_relay_log_however_long_that_takes);
    tcase_add_test(tests, a_primary_that_took_writes_without_its_replica_is_waited_for);
    tcase_add_test(tests, a_primary_that_only_the_daemon_cannot_reach_is_left_alone);
    tcase_add_test(tests, a_cluster_without_data_fails_over);
    tcase_add_test(tests, a_replica_ahead_of_the_primarys_report_has_not_diverged);
    tcase_add_test(tests, a_switchover_goes_back_if_the_candidate_does_not_catch_up);
    tcase_add_test(tests, a_member_on_a_new_volume_is_not_ready_and_counts_towards_no_quorum);
    tcase_add_test(tests, a_cloning_member_does_not_delay_a_failover);
    tcase_add_test(tests, a_lost_record_is_recovered_once_every_member_has_reported);
    tcase_add_test(tests, a_lost_record_is_not_recovered_without_the_replicas_volumes);
    tcase_add_test(tests, a_lost_record_is_not_recovered_if_a_failover_may_have_followed_the_copy);
    tcase_add_loop_test(tests, a_lost_record_is_not_recovered_without_any_one_of_its_volumes, 0, 5);
    tcase_add_loop_test(tests, a_lost_record_is_recovered_unattended_over_all_of_its_volumes, 0,
                        2 * MEMBERS_MAX);
    tcase_add_test(tests, a_crashed_former_primary_can_be_promoted_while_the_record_is_lost);
    tcase_add_test(tests, an_old_report_with_another_uuid_does_not_end_a_forced_promotion);
    tcase_add_loop_test(tests, a_member_whose_mysqld_does_not_start_is_not_promoted, 0, 2);
    tcase_add_test(tests, a_harmless_gtid_is_logged_and_then_joins_the_base);
    tcase_add_test(tests, a_pod_is_replaced_for_a_new_address_only_if_that_helps_and_no_write_would_wait);
    tcase_add_test(tests, lagging_replicas_end_blocking_sessions_only_for_a_switchover);
    tcase_add_loop_test(tests, a_switchover_waits_for_a_long_write_up_to_its_limit, 0, 2);
    tcase_add_test(tests, a_switchover_begins_once_the_replica_has_applied_the_long_write);
    tcase_add_test(tests, a_primary_that_is_told_to_stop_waits_for_no_write);
    tcase_add_loop_test(tests, the_first_primary_is_well_placed_unless_it_has_restored_data, 0, 2);
    tcase_add_loop_test(tests, a_failover_takes_an_ill_placed_replica_only_if_that_holds_more, 0, 2);
    tcase_add_test(tests, a_switchover_takes_a_well_placed_replica_though_another_is_ahead);
    tcase_add_test(tests, a_switchover_takes_the_replica_with_nothing_to_apply);
    tcase_add_loop_test(tests, an_ill_placed_primary_moves_when_nothing_speaks_against_it, 0, 10);
    tcase_add_loop_test(tests, a_cutover_goes_on_or_is_withdrawn_before_it_fails, 0, ELEMENTSOF(cutovers));
    tcase_add_loop_test(tests, a_cutover_waits_for_a_backlog_however_long_that_takes, 0, 2);
    tcase_add_test(tests, a_cutover_without_the_source_waits_for_a_former_primary_that_has_more);
    tcase_add_test(tests, a_cutover_whose_record_is_lost_does_not_say_that_nothing_happened);
    tcase_add_test(tests, a_standby_is_not_promoted_without_its_seed);
    tcase_add_test(tests, a_backlog_on_any_voter_makes_a_failover_slow);
    tcase_add_loop_test(tests, a_primary_that_returns_wins_only_over_a_long_backlog, 0, 2);
    tcase_add_test(tests, a_lost_primarys_last_report_wins_over_no_backlog);
    tcase_add_test(tests, a_primary_that_returns_wins_though_it_answers_last);
    tcase_add_test(tests, a_crashed_primary_just_restarts_while_its_replicas_have_a_long_backlog);
    tcase_add_test(tests, a_primary_that_is_cut_off_from_its_replicas_is_replaced_despite_their_backlog);
}
