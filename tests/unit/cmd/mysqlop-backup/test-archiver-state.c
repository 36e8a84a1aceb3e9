/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/eventfd.h>

#include "cmd/mysqlop-backup/archiver/state.h"
#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "unit/unit.h"

#define A "aaaaaaaa-0000-0000-0000-000000000000"
#define SOURCE "0123456789abcdef"
#define _cleanup_state_ _cleanup_(archiver_state_freep)

static ArchiverState *state_new(void) {
    ArchiverState *state = NULL;

    ck_assert_int_eq(archiver_state_new(SOURCE, &state), 0);
    return state;
}

static void assert_status(ArchiverState *state, const char *key, const char *expected) {
    _cleanup_json_ Json *status = archiver_state_status(state);

    ck_assert_pstr_eq(json_get_string(status, key), expected);
}

static bool was_notified(const ArchiverState *state) {
    return eventfd_read(archiver_state_change_fd(state), &(eventfd_t){0}) == 0;
}

static void set_progress(ArchiverState *state, const char *gtids, usec_t until, bool caught_up) {
    _cleanup_gtid_set_ GtidSet set = {};

    ck_assert_int_eq(gtid_set_parse(gtids, &set), 0);
    archiver_state_set_progress(state, &set, until, caught_up);
}

START_TEST(the_archiver_is_starting_until_it_has_caught_up) {
    _cleanup_state_ ArchiverState *state = state_new();

    assert_status(state, "archivedGTIDs", NULL);
    set_progress(state, A ":1-5", 100, false);
    assert_status(state, "state", "Starting");
    assert_status(state, "archivedGTIDs", A ":1-5");
    ck_assert(!was_notified(state));

    set_progress(state, A ":1-9", 200, true);
    assert_status(state, "state", "Archiving");
    ck_assert(was_notified(state));

    /* Further progress waits for the next heartbeat. */
    set_progress(state, A ":1-10", 300, true);
    ck_assert(!was_notified(state));
}
END_TEST

START_TEST(a_store_error_stalls_the_archive_at_once_and_a_lost_primary_does_not) {
    _cleanup_state_ ArchiverState *state = state_new();

    set_progress(state, A ":1", 100, true);
    archiver_state_set_streamer_error(state, FAILURE_SOURCE, NULL);
    assert_status(state, "state", "Archiving");

    archiver_state_set_streamer_error(state, FAILURE_STORE, NULL);
    assert_status(state, "state", "Stalled");
    assert_status(state, "reason", "StoreUnavailable");

    archiver_state_set_streamer_error(state, 0, NULL);
    assert_status(state, "state", "Archiving");

    archiver_state_set_pruner_error(state, FAILURE_STORE, NULL);
    assert_status(state, "state", "Stalled");
}
END_TEST

static void assert_next_deletion(ArchiverState *state, const char *expected) {
    _cleanup_free_ char *name = archiver_state_next_deletion(state);

    ck_assert_pstr_eq(name, expected);
}

START_TEST(a_deletion_is_queued_once_and_stays_until_it_is_finished) {
    _cleanup_state_ ArchiverState *state = state_new();

    assert_next_deletion(state, NULL);
    ck_assert(archiver_state_queue_deletion(state, "one"));
    ck_assert(archiver_state_queue_deletion(state, "two"));
    ck_assert(archiver_state_queue_deletion(state, "one"));

    assert_next_deletion(state, "one");
    assert_next_deletion(state, "one");
    archiver_state_finish_deletion(state);
    assert_next_deletion(state, "two");
    archiver_state_finish_deletion(state);
    assert_next_deletion(state, NULL);
}
END_TEST

/* A wait that did not end early would run into the test's timeout. */
START_TEST(a_request_ends_the_pruners_wait_and_stopping_ends_every_wait) {
    _cleanup_state_ ArchiverState *state = state_new();

    archiver_state_request_refresh(state);
    archiver_state_wait_for_request(state, USEC_PER_DAY);

    archiver_state_begin_refresh(state);
    archiver_state_stop(state);
    ck_assert(archiver_state_is_stopping(state));
    archiver_state_wait_for_request(state, USEC_PER_DAY);
    archiver_state_sleep(state, USEC_PER_DAY);
}
END_TEST

START_TEST(there_is_no_catalog_until_the_store_has_been_read) {
    _cleanup_state_ ArchiverState *state = state_new();
    Catalog catalog = {.source_id = xstrdup(SOURCE)};

    ck_assert_ptr_null(archiver_state_describe_catalog(state));
    archiver_state_take_catalog(state, &catalog);
    ck_assert(!catalog.source_id && was_notified(state));

    _cleanup_json_ Json *row = archiver_state_describe_catalog(state), *status = archiver_state_status(state);
    ck_assert_str_eq(json_get_string(row, "sourceID"), SOURCE);
    ck_assert(json_get_bool(status, "needsBackup"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_archiver_is_starting_until_it_has_caught_up);
    tcase_add_test(tests, a_store_error_stalls_the_archive_at_once_and_a_lost_primary_does_not);
    tcase_add_test(tests, a_deletion_is_queued_once_and_stays_until_it_is_finished);
    tcase_add_test(tests, a_request_ends_the_pruners_wait_and_stopping_ends_every_wait);
    tcase_add_test(tests, there_is_no_catalog_until_the_store_has_been_read);
}
