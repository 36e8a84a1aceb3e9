/* SPDX-License-Identifier: Apache-2.0 */
/* Binlog tails that are hard to get out of a real server. The tests in tests/e2e/failover rewind real
 * binlogs. */

#include "cmd/mysqlop-agent/replication/rewind.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/binlog/reader.h"
#include "mysql/server/access.h"
#include "unit/unit.h"

#define OWN "11111111-1111-1111-1111-111111111111"
#define SUCCESSOR "22222222-2222-2222-2222-222222222222"

static void put(Buffer *buffer, uint64_t value, size_t size) {
    for (; size > 0; size--, value >>= 8)
        buffer_append(buffer, &(uint8_t){(uint8_t) value}, 1);
}

static void put_event(Buffer *log, uint8_t type, uint16_t flags, Buffer *body) {
    put(log, 0, 4);
    put(log, type, 1);
    put(log, 1, 4);
    put(log, 19 + body->size + 4, 4);
    put(log, 0, 4);
    put(log, flags, 2);
    buffer_append(log, body->data, body->size);
    put(log, 0, 4);
    buffer_done(body);
}

static void put_gtid(Buffer *log, uint64_t number) {
    Buffer body = {};

    put(&body, 0, 1);
    put(&body, 0x1111111111111111, 8);
    put(&body, 0x1111111111111111, 8);
    put(&body, number, 8);
    put_event(log, BINLOG_GTID, 0, &body);
}

static void put_query(Buffer *log, const char *text, bool xid) {
    static const char status[] = "\0\0\0\0\0\6\3std\14\1app\0\21\1\2\3\4\5\6\7\10";
    size_t status_size = sizeof(status) - 1 - (xid ? 0 : 9);
    Buffer body = {};

    put(&body, 0, 8);
    put(&body, 3, 1);
    put(&body, 0, 2);
    put(&body, status_size, 2);
    buffer_append(&body, status, status_size);
    buffer_append(&body, "app", 4);
    buffer_puts(&body, text);
    put_event(log, BINLOG_QUERY, 0, &body);
}

static void put_rows(Buffer *log, uint64_t number) {
    put_gtid(log, number);
    put_query(log, "BEGIN", false);
    put_event(log, BINLOG_TABLE_MAP, 0, &(Buffer){});
    put_event(log, BINLOG_WRITE_ROWS, 0, &(Buffer){});
}

static void put_transaction(Buffer *log, uint64_t number) {
    put_rows(log, number);
    put_event(log, BINLOG_XID, 0, &(Buffer){});
}

/* Up to the end of transaction 1, which the successor has. */
static Buffer log_start(bool in_use, size_t *ret_header) {
    Buffer log = {};

    buffer_puts(&log, "\376bin");
    put_event(&log, BINLOG_FORMAT_DESCRIPTION, in_use, &(Buffer){});
    put_event(&log, BINLOG_PREVIOUS_GTIDS, 0, &(Buffer){});
    if (ret_header)
        *ret_header = log.size;
    put_transaction(&log, 1);
    return log;
}

static void assert_file(const char *directory, const char *name, const Buffer *expected, size_t size) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name), *data = NULL;
    size_t found;

    ck_assert_int_eq(file_read(path, SIZE_MAX, &data, &found), 0);
    ck_assert_uint_eq(found, size);
    ck_assert_mem_eq(data, expected->data, size);
}

static int rewind_in(const char *directory, const Buffer *log) {
    _cleanup_record_ Record record = {.epoch = 5, .primary.uuid = SUCCESSOR};
    _cleanup_free_ char *index = xasprintf("%s/binlog.index", directory);
    _cleanup_free_ char *path = xasprintf("%s/binlog.000002", directory);
    static const char names[] = "./binlog.000001\n./binlog.000002\n";

    gtid_set_add_range(&record.base, OWN, 1, 1);
    ck_assert_int_eq(file_write_atomic(index, names, strlen(names), 0600), 0);
    if (log)
        ck_assert_int_eq(file_write_atomic(path, log->data, log->size, 0600), 0);
    return rewind_binlog(directory, directory, &record, OWN, NULL);
}

static void assert_declined(const Buffer *log) {
    _cleanup_free_ char *directory = unit_directory();

    ck_assert_int_eq(rewind_in(directory, log), -ENOTRECOVERABLE);
    assert_file(directory, "binlog.000002", log, log->size);
}

START_TEST(the_tail_is_saved_and_then_cut_once) {
    _cleanup_free_ char *directory = unit_directory();
    size_t header;
    _cleanup_buffer_ Buffer log = log_start(true, &header), saved = {};
    size_t kept = log.size;

    put_transaction(&log, 2);
    put_gtid(&log, 3);
    put_query(&log, "/* DROP DATABASE */ ALTER TABLE schema_migrations ADD x INT", true);
    put_gtid(&log, 4);
    put_query(&log, BARRIER_STATEMENT "00", false);
    put_rows(&log, 5);
    log.size -= 3; /* the power went in the middle of an event */
    buffer_append(&saved, log.data, header);
    buffer_append(&saved, log.data + kept, log.size - kept);

    ck_assert_int_eq(rewind_in(directory, &log), 4);
    ck_assert_int_eq(rewind_in(directory, NULL), 0);
    assert_file(directory, "binlog.000002", &log, kept);
    assert_file(directory, OWN "-binlog.000002", &saved, saved.size);
}
END_TEST

static const char *const database_level[] = {
    "CREATE DATABASE app",
    "drop\nschema app",
    "/*!40000 DROP DATABASE IF EXISTS app*/",
    "-- x\nALTER /* y */ DATABASE app READ ONLY = 1",
    "CREATE /*!32312 TABLESPACE */ space",
};

START_TEST(database_level_ddl_is_not_cut) {
    _cleanup_buffer_ Buffer log = log_start(true, NULL);

    put_gtid(&log, 2);
    put_query(&log, database_level[_i], true);
    assert_declined(&log);
}
END_TEST

START_TEST(a_change_that_no_rollback_undoes_is_not_cut) {
    _cleanup_buffer_ Buffer log = log_start(true, NULL);

    put_transaction(&log, 2);
    put_rows(&log, 3);
    put_query(&log, "COMMIT", false);
    assert_declined(&log);
}
END_TEST

START_TEST(a_file_that_was_closed_is_not_cut) {
    _cleanup_buffer_ Buffer log = log_start(false, NULL);

    put_transaction(&log, 2);
    assert_declined(&log);
}
END_TEST

START_TEST(nothing_in_the_lineage_is_cut) {
    _cleanup_buffer_ Buffer log = log_start(true, NULL);

    put_transaction(&log, 2);
    put_transaction(&log, 1);
    assert_declined(&log);
}
END_TEST

START_TEST(what_is_no_binlog_is_left_alone) {
    _cleanup_buffer_ Buffer log = {};

    buffer_puts(&log, "\375bin, which is how an encrypted one starts");
    assert_declined(&log);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_tail_is_saved_and_then_cut_once);
    tcase_add_loop_test(tests, database_level_ddl_is_not_cut, 0, ELEMENTSOF(database_level));
    tcase_add_test(tests, a_change_that_no_rollback_undoes_is_not_cut);
    tcase_add_test(tests, a_file_that_was_closed_is_not_cut);
    tcase_add_test(tests, nothing_in_the_lineage_is_cut);
    tcase_add_test(tests, what_is_no_binlog_is_left_alone);
}
