/* SPDX-License-Identifier: Apache-2.0 */
/* What a standby's primary decides about the upstream, one situation at a time. */

#include "lib/base/text.h"
#include "topology/member/role.h"
#include "topology/member/upstream.h"
#include "unit/unit.h"

#define OWN "00000000-0000-0000-0000-000000000000"
#define FIRST "11111111-1111-1111-1111-111111111111"
#define SECOND "22222222-2222-2222-2222-222222222222"

static Member member;
static PersistentState next;

static void set_gtids(GtidSet *set, const char *text) {
    ck_assert_int_eq(gtid_set_parse(text, set), 0);
}

static void execute(const char *text) {
    set_gtids(&member.server.executed, text);
    set_gtids(&member.server.held, text);
}

static void look(const char *uuid, const char *executed) {
    member.upstream.epoch = member.stored.record.epoch;
    member.upstream.answered = member.upstream.fresh = true;
    memcpy(member.upstream.uuid, uuid, UUID_SIZE);
    set_gtids(&member.upstream.executed, executed);
    set_gtids(&member.upstream.held, executed);
}

static void connect_to(const char *uuid) {
    member_note_step_began(&member, STEP_FOLLOW_UPSTREAM);
    member_note_step_ended(&member, STEP_FOLLOW_UPSTREAM, true);
    member.server.receiving = member.server.connected = member.sampled = true;
    memcpy(member.server.upstream_uuid, uuid, UUID_SIZE);
}

/* The only member of a standby. Its receiver has stopped, and the upstream is a little ahead. */
static void set_up(void) {
    member = (Member){
        .stored = {"0", OWN, DATA_JOINED, .has_acked_writes = true},
        .server = {MYSQLD_RUNNING, .access = ACCESS_READS, .has_channel = true, .applying = true,
                   .from_upstream = true},
        .sampled = true,
    };
    member.stored.record = (Record){
        .epoch = 5,
        .primary = {0, OWN, "10.0.0.1"},
        .candidate = {MEMBER_NONE},
        .members = {{MEMBERSHIP_FULL, "0", 1}},
        .standby = STANDBY_FOLLOWING,
    };
    record_update_local(&member.stored.record);
    execute(FIRST ":1-10");
    look(FIRST, FIRST ":1-12");
}

static void tear_down(void) {
    member_done(&member);
    persistent_state_done(&next);
}

static Step plan(void) {
    member_update_progress(&member, USEC_PER_SEC);
    return role_plan(&member, &next);
}

static CutoverFinding finding(void) {
    _cleanup_report_ Report report = {};

    member_report(&member, &report);
    upstream_report(&member, &report);
    ck_assert(!report.writable && report_leads(&report));
    return report.cutover;
}

static const struct {
    const char *executed, *upstream, *purged;
    UpstreamState state;
} comparisons[] = {
    {FIRST ":1-10", FIRST ":1-10," SECOND ":1-3", FIRST ":1-10", UPSTREAM_CONNECTING},
    {FIRST ":1-10", FIRST ":1-9," SECOND ":1-3", "", UPSTREAM_DIVERGED},
    {FIRST ":1-10", FIRST ":1-12", FIRST ":1-11", UPSTREAM_PURGED},
    {FIRST ":1-10:tag:1", FIRST ":1-12:tag:1-2", "", UPSTREAM_CONNECTING},
    {FIRST ":1-10:tag:1", FIRST ":1-12", "", UPSTREAM_DIVERGED},
    {FIRST ":1-10," OWN ":1", FIRST ":1-12", "", UPSTREAM_CONNECTING},
    {"", "", "", UPSTREAM_CONNECTING},
};

START_TEST(only_an_upstream_that_continues_the_data_is_followed) {
    execute(comparisons[_i].executed);
    look(SECOND, comparisons[_i].upstream);
    set_gtids(&member.upstream.purged, comparisons[_i].purged);

    ck_assert_int_eq(upstream_state(&member), comparisons[_i].state);
    ck_assert_int_eq(plan(), comparisons[_i].state == UPSTREAM_CONNECTING ? STEP_FOLLOW_UPSTREAM : STEP_IDLE);
}
END_TEST

START_TEST(writes_from_before_a_demotion_must_be_on_the_upstream) {
    Record *record = &member.stored.record;

    set_gtids(&record->base, OWN ":1-5");
    gtid_set_done(&record->local);
    record_update_local(record);
    execute(OWN ":1-6");
    look(FIRST, OWN ":1-4");
    ck_assert_int_eq(upstream_state(&member), UPSTREAM_DIVERGED);
    look(FIRST, OWN ":1-5");
    ck_assert_int_eq(plan(), STEP_FOLLOW_UPSTREAM);
}
END_TEST

START_TEST(what_a_given_up_candidate_has_logged_is_no_divergence) {
    Record *record = &member.stored.record;

    execute(FIRST ":1-10," SECOND ":1");
    ck_assert_int_eq(upstream_state(&member), UPSTREAM_DIVERGED);

    record->state = RECORD_SYNCING;
    record->candidate = (Instance){1, SECOND};
    record_update_local(record);
    record->state = RECORD_SERVING;
    record->candidate = (Instance){MEMBER_NONE};
    ck_assert(record_admits(record, SECOND, &member.server.executed));
    gtid_set_assign(&record->base, &member.server.executed);
    record_update_local(record);
    ck_assert_int_eq(plan(), STEP_FOLLOW_UPSTREAM);

    record->standby = STANDBY_NONE;
    record_update_local(record);
    ck_assert_uint_eq(record->local.count, 0);
}
END_TEST

START_TEST(a_receiver_that_reaches_an_unchecked_server_is_stopped) {
    connect_to(_i ? SECOND : FIRST);
    look(_i ? SECOND : FIRST, FIRST ":1-12");
    ck_assert_int_eq(plan(), _i ? STEP_STOP_RECEIVING : STEP_IDLE);
}
END_TEST

START_TEST(a_receiver_that_has_yet_to_learn_the_uuid_is_left_alone) {
    connect_to((char[UUID_SIZE]){});
    ck_assert_int_eq(plan(), STEP_IDLE);
}
END_TEST

START_TEST(a_look_from_before_the_receiver_failed_shows_no_divergence) {
    connect_to(FIRST);
    look(FIRST, FIRST ":1-12");
    ck_assert_int_eq(plan(), STEP_IDLE);

    execute(FIRST ":1-20");
    member.server.receiving = member.server.connected = false;
    ck_assert_int_eq(plan(), STEP_IDLE);
    ck_assert_int_eq(upstream_state(&member), UPSTREAM_CONNECTING);
}
END_TEST

START_TEST(relay_logs_are_fetched_again_only_if_the_upstream_has_them) {
    set_gtids(&member.server.upstream_received, FIRST ":11-12");
    member.server.applying = false;
    member.server.applier_failures = 1;
    ck_assert_int_eq(plan(), STEP_START_APPLIER);
    member.server.applier_failures = 2;
    ck_assert_int_eq(plan(), STEP_FOLLOW_UPSTREAM);

    set_gtids(&member.upstream.purged, FIRST ":1-12");
    ck_assert_int_eq(plan(), STEP_START_APPLIER);
    ck_assert_int_eq(upstream_state(&member), UPSTREAM_FAILED);

    gtid_set_done(&member.server.upstream_received);
    ck_assert_int_eq(upstream_state(&member), UPSTREAM_PURGED);
}
END_TEST

START_TEST(a_cutover_is_complete_only_when_nothing_more_can_come) {
    ck_assert_int_eq(finding(), CUTOVER_WRITABLE);
    member.upstream.read_only = true;
    ck_assert_int_eq(finding(), CUTOVER_BEHIND);
    execute(FIRST ":1-12");
    ck_assert_int_eq(finding(), CUTOVER_UNCHECKED);
    member.upstream.steady = true;
    ck_assert_int_eq(finding(), CUTOVER_COMPLETE);
    member.server.has_prepared = true;
    ck_assert_int_eq(finding(), CUTOVER_PREPARED);

    set_gtids(&member.upstream.held, FIRST ":1-13");
    ck_assert_int_eq(finding(), CUTOVER_REPLICATES);
    member.upstream.answered = false;
    ck_assert_int_eq(finding(), CUTOVER_UNREACHABLE);
    member.stored.record.epoch++;
    ck_assert_int_eq(finding(), CUTOVER_UNCHECKED);
}
END_TEST

START_TEST(a_former_primary_applies_what_it_has_received_before_it_answers) {
    Server *server = &member.server;

    connect_to(FIRST);
    set_gtids(&server->upstream_received, FIRST ":11-12");
    member.stored.record.epoch++;
    member.stored.record.state = RECORD_FENCING;

    ck_assert_int_eq(plan(), STEP_STOP_RECEIVING);
    server->receiving = server->connected = false;
    ck_assert_int_eq(plan(), STEP_CLOSE);
    server->access = ACCESS_CLOSED;
    ck_assert_int_eq(plan(), STEP_IDLE);
    server->applying = false;
    ck_assert_int_eq(plan(), STEP_START_APPLIER);
    ck_assert_uint_ne(member.acted, member.stored.record.epoch);

    /* Nor does an answer stand that it gave while mysqld was down. */
    member.acted = member.stored.record.epoch;
    ck_assert_int_eq(plan(), STEP_START_APPLIER);
    ck_assert_uint_ne(member.acted, member.stored.record.epoch);

    /* It is done, it cannot be done, or the others have gone on without it. */
    if (_i == 0)
        execute(FIRST ":1-12");
    else if (_i == 1)
        server->applier_failures = 2;
    else if (_i == 2)
        set_gtids(&member.source.executed, FIRST ":1-13");
    else
        member.stored.record.standby = STANDBY_NONE;
    ck_assert_int_eq(plan(), STEP_RESET_CHANNEL);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, only_an_upstream_that_continues_the_data_is_followed, 0,
                        ELEMENTSOF(comparisons));
    tcase_add_test(tests, writes_from_before_a_demotion_must_be_on_the_upstream);
    tcase_add_test(tests, what_a_given_up_candidate_has_logged_is_no_divergence);
    tcase_add_loop_test(tests, a_receiver_that_reaches_an_unchecked_server_is_stopped, 0, 2);
    tcase_add_test(tests, a_receiver_that_has_yet_to_learn_the_uuid_is_left_alone);
    tcase_add_test(tests, a_look_from_before_the_receiver_failed_shows_no_divergence);
    tcase_add_test(tests, relay_logs_are_fetched_again_only_if_the_upstream_has_them);
    tcase_add_test(tests, a_cutover_is_complete_only_when_nothing_more_can_come);
    tcase_add_loop_test(tests, a_former_primary_applies_what_it_has_received_before_it_answers, 0, 4);
}
