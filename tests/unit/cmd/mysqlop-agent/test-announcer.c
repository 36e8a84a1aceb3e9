/* SPDX-License-Identifier: Apache-2.0 */

/* What a member announces to the routers. */

#include <stdio.h>

#include "cmd/mysqlop-agent/server/announcer.h"
#include "unit/unit.h"

/* Member 0 is the primary. Nothing here is allocated. */
static Member serving_member(int ordinal) {
    Member member = {
        .ordinal = ordinal,
        .stored = {.volume = "volume", .data = DATA_JOINED, .has_acked_writes = true},
        .server = {.state = MYSQLD_RUNNING, .access = ordinal == 0 ? ACCESS_OPEN : ACCESS_READS},
    };

    snprintf(member.stored.uuid, sizeof(member.stored.uuid), "%s", ordinal == 0 ? "zero" : "one");
    member.stored.record = (Record){
        .epoch = 5,
        .state = RECORD_SERVING,
        .primary = {0, "zero"},
        .candidate = {MEMBER_NONE},
        .members = {{MEMBERSHIP_FULL, "volume"}, {MEMBERSHIP_FULL, "volume"}},
    };
    return member;
}

static void offer(Member *member, RecordState state) {
    member->offered = member->stored.record;
    member->offered.epoch++;
    member->offered.state = state;
}

static Announcement announce(const Member *member) {
    _cleanup_report_ Report report = {};

    member_report(member, &report);
    return announcement_build(member, &report, NULL);
}

START_TEST(a_primary_takes_no_writers_once_it_knows_that_it_will_drain) {
    Member member = serving_member(0);

    ck_assert(announce(&member).takes_writers && !announce(&member).takes_readers);

    offer(&member, RECORD_SERVING);
    ck_assert(announce(&member).takes_writers);

    offer(&member, RECORD_FENCING);
    ck_assert_uint_eq(announce(&member).epoch, 6);
    ck_assert(!announce(&member).takes_writers);

    member.stored.record = member.offered;
    ck_assert(!announce(&member).takes_writers && !announce(&member).takes_readers);
}
END_TEST

START_TEST(a_terminating_primary_takes_writers_while_it_waits_for_the_switchover) {
    Member member = serving_member(0);

    member.shutdown = SHUTDOWN_HANDING_OVER;
    ck_assert(announce(&member).takes_writers);

    member.shutdown = SHUTDOWN_STOPPING;
    ck_assert(!announce(&member).takes_writers);
}
END_TEST

START_TEST(a_replica_takes_readers_until_it_is_the_candidate) {
    Member member = serving_member(1);

    member.failures.source_silent = true;
    ck_assert(announce(&member).takes_readers && announce(&member).source_silent);

    offer(&member, RECORD_SYNCING);
    member.offered.candidate = (Instance){1, "one"};
    ck_assert(!announce(&member).takes_readers && !announce(&member).source_silent);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, a_primary_takes_no_writers_once_it_knows_that_it_will_drain);
    tcase_add_test(tests, a_terminating_primary_takes_writers_while_it_waits_for_the_switchover);
    tcase_add_test(tests, a_replica_takes_readers_until_it_is_the_candidate);
}
