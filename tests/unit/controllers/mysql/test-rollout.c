/* SPDX-License-Identifier: Apache-2.0 */

/* Which member is next in a rollout, and which is elected in the middle of one. Member 0 of three is the
 * primary. */

#include <stdio.h>

#include "controllers/mysql/rollout/decide.h"
#include "lib/base/text.h"
#include "topology/member/member.h"
#include "unit/unit.h"

static Record record;
static Report reports[MEMBERS_MAX];
static PodFacts pods[MEMBERS_MAX];
static DecisionInput input;
static RolloutGoal goal;
static MemberSet orphaned;

static void add_member(int m, Membership membership) {
    record.members[m] = (MemberEntry){membership, .since = 1};
    snprintf(record.members[m].volume, VOLUME_ID_SIZE, "%016d", m);
    reports[m] = (Report){.member = m,
                          .epoch = record.epoch,
                          .data = DATA_JOINED,
                          .server = SERVER_RUNNING,
                          .has_acked_writes = true,
                          .serving = true,
                          .writable = m == 0,
                          .following = m != 0,
                          .settings = SETTINGS_IN_FORCE,
                          .settings_digest = goal.settings_digest,
                          .version = (char *) "8.4.2"};
    memcpy(reports[m].volume, record.members[m].volume, VOLUME_ID_SIZE);
    pods[m] = (PodFacts){.exists = true, .ready = true};
    input.members[m].report = &reports[m];
    input.size = (unsigned) m + 1;
}

static void set_up(void) {
    record = (Record){7, .candidate.member = MEMBER_NONE, .acks = 1, .proven = 1, .passed_over = MEMBER_NONE};
    input = (DecisionInput){"db", &record, USEC_PER_HOUR, .failover_enabled = true,
                            .failover_timeout = USEC_PER_SEC};
    goal = (RolloutGoal){"new", {8, 4}, true};
    orphaned = 0;
    memset(pods, 0, sizeof(pods));
    for (int m = 0; m < 3; m++)
        add_member(m, MEMBERSHIP_FULL);
}

static void share_record(void) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        reports[m].record = record;
}

static Rollout decide(void) {
    share_record();
    return rollout_decide(&(RolloutInput){&input, &goal, pods, .orphaned = orphaned});
}

#define assert_next(expected_step, expected_member)           \
    ({                                                        \
        ck_assert_int_eq(decide().step, (expected_step));     \
        ck_assert_int_eq(decide().member, (expected_member)); \
    })

static void change_spec(void) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        pods[m].other_spec = true;
}

static void begin_upgrade(void) {
    change_spec();
    goal.version = (Version){9, 6};
}

static void upgrade(int m) {
    pods[m].other_spec = false;
    reports[m].version = (char *) "9.6.0";
}

static void empty(int m) {
    reports[m].data = DATA_BLANK;
    reports[m].needs_clone = true;
    reports[m].following = reports[m].has_acked_writes = pods[m].ready = false;
}

START_TEST(replicas_go_one_at_a_time_and_then_the_primary_is_switched_over) {
    assert_next(ROLLOUT_DONE, MEMBER_NONE);
    change_spec();

    for (int m = 1; m < 3; m++) {
        assert_next(ROLLOUT_REPLACE_POD, m);
        pods[m].deleted = true;
        assert_next(ROLLOUT_WAITING, m);
        pods[m] = (PodFacts){};
        assert_next(ROLLOUT_WAITING, m);
        pods[m] = (PodFacts){.exists = true, .ready = true};
        reports[m].has_acked_writes = false;
        assert_next(ROLLOUT_WAITING, m);
        reports[m].has_acked_writes = true;
    }
    assert_next(ROLLOUT_SWITCH_OVER, 0);
}
END_TEST

START_TEST(no_pod_is_replaced_while_the_cluster_cannot_afford_it) {
    change_spec();
    input.members[2].report = NULL;
    assert_next(ROLLOUT_WAITING, 2);

    input.members[2].report = &reports[2];
    record.proven = 0;
    assert_next(ROLLOUT_WAITING, MEMBER_NONE);

    record.proven = 1;
    input.record_age = USEC_PER_SEC;
    assert_next(ROLLOUT_WAITING, MEMBER_NONE);
    ck_assert_uint_gt(decide().recheck, 0);

    input.record_age = USEC_PER_HOUR;
    pods[1].cordoned = true;
    assert_next(ROLLOUT_REPLACE_POD, 2);
    pods[2].other_spec = false;
    assert_next(ROLLOUT_NODE_CORDONED, 1);

    input.paused = true;
    ck_assert(decide().step == ROLLOUT_PAUSED && !decide().gets_settings);
}
END_TEST

START_TEST(an_unhealthy_replica_goes_first_but_a_clone_is_not_cut_short) {
    change_spec();
    reports[2].following = false;
    assert_next(ROLLOUT_REPLACE_POD, 2);
    reports[2].cloning = true;
    assert_next(ROLLOUT_WAITING, 2);
}
END_TEST

START_TEST(outdated_replicas_that_lag_do_not_block_the_rollout) {
    change_spec();
    reports[1].lag = reports[2].lag = USEC_PER_MINUTE;
    assert_next(ROLLOUT_REPLACE_POD, 1);
    pods[1].other_spec = false;
    assert_next(ROLLOUT_WAITING, 1);
}
END_TEST

START_TEST(a_spec_that_fails_spreads_no_further_and_its_revert_mends) {
    change_spec();
    pods[1] = (PodFacts){.exists = true, .stuck = true};
    pods[0].stuck = true;
    input.members[0].report = input.members[1].report = NULL;
    ck_assert_int_eq(decide().step, ROLLOUT_WAITING);

    set_up();
    pods[1] = (PodFacts){.exists = true, .stuck = true, .other_spec = true};
    input.members[1].report = NULL;
    assert_next(ROLLOUT_REPLACE_POD, 1);
}
END_TEST

START_TEST(the_primary_gets_settings_last_and_a_pod_of_another_size_none) {
    for (int m = 0; m < 3; m++)
        reports[m].settings_digest = (char *) "old";
    ck_assert(decide().step == ROLLOUT_APPLYING_SETTINGS && decide().gets_settings == 06);

    reports[1].settings_digest = reports[2].settings_digest = goal.settings_digest;
    reports[1].settings = SETTINGS_NEED_RESTART;
    ck_assert(decide().step == ROLLOUT_REPLACE_POD && decide().gets_settings == 06);
    reports[2].settings = SETTINGS_REFUSED;
    assert_next(ROLLOUT_SETTINGS_REFUSED, 2);

    reports[1].settings = reports[2].settings = SETTINGS_IN_FORCE;
    ck_assert_uint_eq(decide().gets_settings, 07);
    pods[1].other_spec = true;
    ck_assert_uint_eq(decide().gets_settings, 05);
}
END_TEST

START_TEST(the_agent_of_a_removed_pod_does_not_count_as_healthy) {
    change_spec();
    orphaned = MEMBER_BIT(2);
    assert_next(ROLLOUT_WAITING, 2);
}
END_TEST

START_TEST(an_image_of_another_version_stops_the_change) {
    change_spec();
    upgrade(1);
    assert_next(ROLLOUT_WRONG_VERSION, 1);
}
END_TEST

START_TEST(a_joining_member_without_a_donor_blocks_nothing_but_a_voter_does) {
    begin_upgrade();
    add_member(3, MEMBERSHIP_JOINING);
    upgrade(3);
    empty(3);
    assert_next(ROLLOUT_REPLACE_POD, 1);
    upgrade(1);
    assert_next(ROLLOUT_WAITING, 3);

    set_up();
    begin_upgrade();
    upgrade(1);
    empty(1);
    assert_next(ROLLOUT_NO_DONOR, 1);
}
END_TEST

START_TEST(members_that_cannot_follow_a_newer_primary_are_upgraded_at_once) {
    begin_upgrade();
    upgrade(0);
    empty(1);
    reports[2].applier_failed = true;
    assert_next(ROLLOUT_REPLACE_POD, 1);

    input.record_age = USEC_PER_SEC;
    ck_assert_int_eq(decide().step, ROLLOUT_WAITING);
}
END_TEST

static int candidate(void) {
    _cleanup_decision_ Decision decision = {};

    share_record();
    topology_decide(&input, &decision);
    ck_assert_uint_gt(decision.record.epoch, 0);
    return decision.record.candidate.member;
}

START_TEST(the_older_version_wins_unless_that_would_lose_a_write) {
    GtidRange range = {"00000000-0000-0000-0000-000000000001", 1, 5};

    memcpy(record.primary.uuid, range.source, UUID_SIZE - 1);
    memcpy(reports[0].uuid, range.source, UUID_SIZE - 1);
    input.to_restart = MEMBER_BIT(0);
    ck_assert_int_eq(candidate(), 1);
    upgrade(1);
    reports[1].held = (GtidSet){&range, 1};
    ck_assert_int_eq(candidate(), 2);

    record.state = RECORD_FENCING;
    record.election = ELECTION_FAILOVER;
    input.members[0].report = NULL;
    ck_assert_int_eq(candidate(), 1);
    reports[2].held = reports[1].held;
    ck_assert_int_eq(candidate(), 2);
}
END_TEST

START_TEST(a_primary_that_is_the_last_to_start_stays_one) {
    _cleanup_decision_ Decision decision = {};

    reports[0].server = SERVER_STARTING;
    input.resuming = true;
    share_record();
    topology_decide(&input, &decision);
    ck_assert(decision.record.epoch == 0 && decision.closed.cause == CAUSE_OPENING);

    input.resuming = false;
    topology_decide(&input, &decision);
    ck_assert_int_eq(decision.record.state, RECORD_FENCING);
}
END_TEST

START_TEST(a_late_desired_state_changes_nothing_and_a_restored_spec_gets_a_new_epoch) {
    Member member = {.stored.record.epoch = 7, .generation = 5};

    ck_assert(member_knows_better(&member, 7, 4) && member_knows_better(&member, 6, 9));
    ck_assert(!member_knows_better(&member, 7, 5) && !member_knows_better(&member, 8, 1));
    ck_assert(!member_knows_better(&member, 7, 0));

    for (uint64_t generation = 4; generation <= 5; generation++) {
        _cleanup_decision_ Decision decision = {};

        reports[1].generation = 5;
        input.generation = generation;
        share_record();
        topology_decide(&input, &decision);
        ck_assert_uint_eq(decision.record.epoch, generation == 4 ? 8 : 0);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, replicas_go_one_at_a_time_and_then_the_primary_is_switched_over);
    tcase_add_test(tests, no_pod_is_replaced_while_the_cluster_cannot_afford_it);
    tcase_add_test(tests, an_unhealthy_replica_goes_first_but_a_clone_is_not_cut_short);
    tcase_add_test(tests, outdated_replicas_that_lag_do_not_block_the_rollout);
    tcase_add_test(tests, a_spec_that_fails_spreads_no_further_and_its_revert_mends);
    tcase_add_test(tests, the_primary_gets_settings_last_and_a_pod_of_another_size_none);
    tcase_add_test(tests, the_agent_of_a_removed_pod_does_not_count_as_healthy);
    tcase_add_test(tests, an_image_of_another_version_stops_the_change);
    tcase_add_test(tests, a_joining_member_without_a_donor_blocks_nothing_but_a_voter_does);
    tcase_add_test(tests, members_that_cannot_follow_a_newer_primary_are_upgraded_at_once);
    tcase_add_test(tests, the_older_version_wins_unless_that_would_lose_a_write);
    tcase_add_test(tests, a_primary_that_is_the_last_to_start_stays_one);
    tcase_add_test(tests, a_late_desired_state_changes_nothing_and_a_restored_spec_gets_a_new_epoch);
}
