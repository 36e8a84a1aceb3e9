/* SPDX-License-Identifier: Apache-2.0 */

/* The estimate of a replica's backlog, against appliers whose true remaining time is known. */

#include "lib/base/quantity.h"
#include "topology/member/backlog.h"
#include "unit/unit.h"

#define POLL (100 * USEC_PER_MSEC)

typedef struct Replica {
    Backlog backlog;
    usec_t now;
    uint64_t executed, pending;
    ApplierProgress progress;
} Replica;

static void replica_poll(Replica *replica) {
    replica->now += POLL;
    backlog_note_transactions(&replica->backlog, replica->now, replica->executed, replica->pending);
    if (backlog_needs_progress(&replica->backlog, replica->now))
        backlog_note_progress(&replica->backlog, replica->now, replica->progress);
}

static Replica replica_with(uint64_t pending, uint64_t bytes) {
    Replica replica = {.now = USEC_PER_HOUR, .executed = 500, .pending = pending, .progress = {bytes, GIB}};

    replica_poll(&replica);
    return replica;
}

/* Commits so many transactions, and applies so many bytes, for each poll. */
static void replica_run(Replica *replica, unsigned polls, uint64_t commits, uint64_t bytes) {
    for (unsigned i = 0; i < polls; i++) {
        replica->executed += commits;
        replica->pending -= commits;
        replica->progress.applied_bytes += bytes;
        replica_poll(replica);
    }
}

#define assert_seconds(replica, least, most)                                     \
    do {                                                                         \
        usec_t estimate = backlog_estimate(&(replica).backlog, (replica).now);   \
        ck_assert_uint_ge(estimate, (usec_t) ((least) * (double) USEC_PER_SEC)); \
        ck_assert_uint_le(estimate, (usec_t) ((most) * (double) USEC_PER_SEC));  \
    } while (false)

START_TEST(a_replica_that_keeps_up_has_next_to_none) {
    Replica replica = replica_with(0, 0);

    replica_run(&replica, 600, 0, 0);
    assert_seconds(replica, 0, 0);

    for (unsigned i = 0; i < 100; i++) {
        replica.executed += 200;
        replica.pending = 1 + i % 20;
        replica_poll(&replica);
        assert_seconds(replica, 0, 0.05);
    }
}
END_TEST

START_TEST(many_small_transactions_are_timed_within_a_second) {
    Replica replica = replica_with(61000, 0);

    replica_run(&replica, 10, 100, 0);
    assert_seconds(replica, 59, 61);
    replica_run(&replica, 590, 100, 0);
    assert_seconds(replica, 0.9, 1.1);
    replica_run(&replica, 10, 100, 0);
    assert_seconds(replica, 0, 0);
}
END_TEST

START_TEST(a_huge_transaction_is_timed_by_its_progress) {
    Replica replica = replica_with(1, 1000 * MIB);

    replica_run(&replica, 10, 0, MIB);
    assert_seconds(replica, 98, 100);
    replica_run(&replica, 790, 0, MIB);
    assert_seconds(replica, 19, 21);

    /* It stands still when it should be about to end. */
    replica_run(&replica, 300, 0, 0);
    assert_seconds(replica, 30, 30);
}
END_TEST

START_TEST(without_progress_it_takes_as_long_again) {
    Replica replica = replica_with(1, 200);

    replica_run(&replica, 120, 0, 0);
    assert_seconds(replica, 12, 12);
}
END_TEST

START_TEST(a_restart_of_the_applier_is_no_progress) {
    Replica replica = replica_with(1, 1000 * MIB);

    replica_run(&replica, 50, 0, MIB);
    replica.progress.applied_bytes = 0;
    replica_run(&replica, 10, 0, MIB);
    assert_seconds(replica, 90, 100);
}
END_TEST

START_TEST(one_slow_transaction_does_not_set_the_pace) {
    Replica replica = replica_with(3001, 0);

    replica_run(&replica, 600, 0, 0);
    replica_run(&replica, 1, 1, 0);
    for (unsigned i = 0; i < 30; i++) {
        assert_seconds(replica, 0, 3);
        replica_run(&replica, 1, 100, 0);
    }
}
END_TEST

START_TEST(two_slow_transactions_do) {
    Replica replica = replica_with(22, 0);

    for (unsigned i = 0; i < 2; i++) {
        replica_run(&replica, 29, 0, 0);
        replica_run(&replica, 1, 1, 0);
    }
    assert_seconds(replica, 60, 60);
}
END_TEST

START_TEST(waiting_for_a_reader_does_not_count) {
    Replica replica = replica_with(5, 1000);

    replica_run(&replica, 600, 0, 0);
    backlog_note_blocked(&replica.backlog, replica.now);
    assert_seconds(replica, 0, 0);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, a_replica_that_keeps_up_has_next_to_none);
    tcase_add_test(tests, many_small_transactions_are_timed_within_a_second);
    tcase_add_test(tests, a_huge_transaction_is_timed_by_its_progress);
    tcase_add_test(tests, without_progress_it_takes_as_long_again);
    tcase_add_test(tests, a_restart_of_the_applier_is_no_progress);
    tcase_add_test(tests, one_slow_transaction_does_not_set_the_pace);
    tcase_add_test(tests, two_slow_transactions_do);
    tcase_add_test(tests, waiting_for_a_reader_does_not_count);
}
