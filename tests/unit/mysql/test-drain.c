/* SPDX-License-Identifier: Apache-2.0 */

/* Which sessions a draining primary waits for, and which it closes. */

#include "mysql/server/drain.h"
#include "unit/unit.h"

static const Session connecting = {.state = SESSION_CONNECTING, .is_new = true};
static const Session setting_up = {.state = SESSION_SLEEPING, .is_new = true};
static const Session idle = {.state = SESSION_SLEEPING, .transaction = 1};
static const Session idle_again = {.state = SESSION_SLEEPING, .transaction = 2};
static const Session selecting = {.state = SESSION_RUNNING, .transaction = 1, .in_transaction = true};
static const Session has_read = {
    .state = SESSION_SLEEPING, .transaction = 1, .in_transaction = true, .may_write = true};
static const Session has_read_long_ago = {.state = SESSION_SLEEPING,
                                          .transaction = 1,
                                          .in_transaction = true,
                                          .may_write = true,
                                          .transaction_age = USEC_PER_MINUTE};
static const Session has_written = {
    .state = SESSION_SLEEPING, .transaction = 1, .in_transaction = true, .writes = true};
static const Session writing = {
    .state = SESSION_RUNNING, .transaction = 1, .in_transaction = true, .writes = true};
static const Session writing_again = {
    .state = SESSION_RUNNING, .transaction = 2, .in_transaction = true, .writes = true};
static const Session answering = {.state = SESSION_RUNNING, .transaction = 1};
static const Session held = {.state = SESSION_HELD, .transaction = 1, .in_transaction = true, .writes = true};

static const struct {
    DrainPhase phase;
    unsigned elapsed_msec;
    const Session *earlier, *now;
    DrainVerdict verdict;
} cases[] = {
    {DRAIN_CONNECTING, 150, NULL, &connecting, DRAIN_AWAIT},
    {DRAIN_CONNECTING, 250, NULL, &connecting, DRAIN_IGNORE},
    {DRAIN_CONNECTING, 10, NULL, &setting_up, DRAIN_AWAIT},
    {DRAIN_CONNECTING, 100, NULL, &setting_up, DRAIN_IGNORE},
    {DRAIN_CONNECTING, 0, NULL, &writing, DRAIN_IGNORE},

    {DRAIN_TRANSACTIONS, 2900, &has_written, &has_written, DRAIN_AWAIT},
    {DRAIN_TRANSACTIONS, 3100, &has_written, &has_written, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 500, &has_read, &writing, DRAIN_AWAIT},
    {DRAIN_TRANSACTIONS, 10, &writing, &writing_again, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 10, NULL, &writing, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 0, &selecting, &selecting, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 10, &has_read, &has_read, DRAIN_AWAIT},
    {DRAIN_TRANSACTIONS, 100, &has_read, &has_read, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 0, &has_read_long_ago, &has_read_long_ago, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 10, &idle, &idle, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 100, &idle, &idle, DRAIN_CLOSE},
    {DRAIN_TRANSACTIONS, 100, &idle, &idle_again, DRAIN_IGNORE},
    {DRAIN_TRANSACTIONS, 100, &writing, &idle, DRAIN_IGNORE},

    {DRAIN_COMMITS, 400, NULL, &writing, DRAIN_AWAIT},
    {DRAIN_COMMITS, 600, &writing, &writing, DRAIN_IGNORE},
    {DRAIN_COMMITS, 100, &writing, &answering, DRAIN_AWAIT},
    {DRAIN_COMMITS, 100, &selecting, &selecting, DRAIN_IGNORE},
    {DRAIN_COMMITS, 0, NULL, &held, DRAIN_CLOSE},
    {DRAIN_COMMITS, 0, NULL, &has_written, DRAIN_AWAIT},
    {DRAIN_COMMITS, 100, &has_written, &has_written, DRAIN_CLOSE},
    {DRAIN_COMMITS, 0, NULL, &idle, DRAIN_IGNORE},
};

START_TEST(a_session_is_judged) {
    const DrainView view = {
        .phase = cases[_i].phase,
        .elapsed = cases[_i].elapsed_msec * USEC_PER_MSEC,
        .since_handshake = cases[_i].elapsed_msec * USEC_PER_MSEC,
        .session = cases[_i].now,
        .previous = cases[_i].earlier,
        .first = cases[_i].earlier,
    };

    ck_assert_int_eq(drain_judge(&view), cases[_i].verdict);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_session_is_judged, 0, ELEMENTSOF(cases));
}
