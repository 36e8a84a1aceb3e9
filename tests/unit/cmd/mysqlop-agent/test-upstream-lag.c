/* SPDX-License-Identifier: Apache-2.0 */

/* A standby's lag, against an upstream whose transactions have known ages. */

#include "cmd/mysqlop-agent/upstream/lag.h"
#include "unit/unit.h"

#define UUID "11111111-1111-1111-1111-111111111111"
#define _cleanup_lag_ _cleanup_(upstream_lag_done)

static usec_t at_second(unsigned second) {
    return USEC_PER_HOUR + second * USEC_PER_SEC;
}

static void look(UpstreamLag *lag, unsigned second, uint64_t executed) {
    GtidRange range = {UUID, 1, executed};

    upstream_lag_note_position(lag, at_second(second), &(GtidSet){&range, 1});
}

static usec_t seconds_at(UpstreamLag *lag, unsigned second, uint64_t executed, bool in_touch) {
    GtidRange range = {UUID, 1, executed};
    const Status member = {.executed = {&range, 1}, .from_upstream = true};

    return upstream_lag_estimate(lag, at_second(second), &member, in_touch) / USEC_PER_SEC;
}

START_TEST(it_is_the_age_of_the_oldest_look_that_is_not_executed) {
    _cleanup_lag_ UpstreamLag lag = {};

    look(&lag, 0, 10);
    ck_assert_uint_eq(seconds_at(&lag, 0, 10, true), 0);

    for (unsigned second = 1; second <= 20; second++) {
        look(&lag, second, 10 + second);
        ck_assert_uint_eq(seconds_at(&lag, second, 10, true), second - 1);
    }

    ck_assert_uint_eq(seconds_at(&lag, 21, 30, true), 20);
    look(&lag, 22, 30);
    ck_assert_uint_eq(seconds_at(&lag, 22, 30, true), 0);
}
END_TEST

START_TEST(an_outage_counts_until_the_standby_has_caught_up) {
    _cleanup_lag_ UpstreamLag lag = {};

    look(&lag, 0, 10);
    ck_assert_uint_eq(seconds_at(&lag, 0, 10, true), 0);
    ck_assert_uint_eq(seconds_at(&lag, 60, 10, false), 60);

    look(&lag, 61, 500);
    ck_assert_uint_eq(seconds_at(&lag, 62, 10, true), 62);
    ck_assert_uint_eq(seconds_at(&lag, 63, 500, true), 2);
}
END_TEST

START_TEST(what_the_upstream_has_lost_is_not_waited_for) {
    _cleanup_lag_ UpstreamLag lag = {};

    look(&lag, 0, 12);
    ck_assert_uint_eq(seconds_at(&lag, 0, 10, true), 0);
    for (unsigned second = 1; second <= 2; second++) {
        look(&lag, second, 10);
        ck_assert_uint_eq(seconds_at(&lag, second, 10, true), second == 1 ? 1 : 0);
    }
}
END_TEST

START_TEST(a_backlog_from_before_the_first_look_has_its_own_age) {
    _cleanup_lag_ UpstreamLag lag = {};
    const Status member = {.from_upstream = true, .seconds_behind = 3601};

    look(&lag, 0, 10);
    ck_assert_uint_eq(upstream_lag_estimate(&lag, at_second(0), &member, true), USEC_PER_HOUR);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, it_is_the_age_of_the_oldest_look_that_is_not_executed);
    tcase_add_test(tests, an_outage_counts_until_the_standby_has_caught_up);
    tcase_add_test(tests, what_the_upstream_has_lost_is_not_waited_for);
    tcase_add_test(tests, a_backlog_from_before_the_first_look_has_its_own_age);
}
