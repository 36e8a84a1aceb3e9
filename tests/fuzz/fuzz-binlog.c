/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as a binlog file: event by event as a rewind does, and by transaction as a restore and a
 * search do. */

#include "cmd/mysqlop-backup/verbs/transaction-summary.h"
#include "fuzz.h"
#include "lib/base/text.h"

static void read_events(Binlog binlog) {
    for (BinlogEvent event; binlog_next(&binlog, &event) > 0;) {
        BinlogQuery query = {};
        GtidRange gtid;

        assert(event.offset + event.size == binlog.position && binlog.position <= binlog.size);
        if (event.type == BINLOG_GTID && binlog_read_gtid(&binlog, &event, gtid.source, &gtid.first) >= 0)
            assert(uuid_is_valid(gtid.source) && gtid.first > 0);
        if (event.type == BINLOG_QUERY && binlog_read_query(&binlog, &event, &query) >= 0)
            assert(strlen(query.text) + strlen(query.database) < event.size);
        free(query.text);
    }
}

/* Clearing the logical clock must change nothing else that a replay depends on. */
static void clear_logical_clock(const Binlog *binlog, const BinlogEvent *event,
                                const BinlogTransaction *before) {
    uint8_t bytes[BINLOG_GTID_SIZE_MAX];
    BinlogTransaction after;

    if (event->size > sizeof(bytes) ||
        pread(binlog->fd, bytes, event->size, (off_t) event->offset) != event->size)
        return;
    binlog_set_checksum(bytes, event->size);
    if (binlog_clear_logical_clock(bytes, event->size) < 0)
        return;

    assert(binlog_parse_transaction(bytes, event->size, &after) >= 0);
    assert(after.sequence == 0 && after.size == before->size && after.time == before->time);
    assert(streq(after.gtid.source, before->gtid.source) && after.gtid.first == before->gtid.first);
}

static void read_transactions(Binlog binlog) {
    _cleanup_gtid_set_ GtidSet seen = {};
    BinlogTransaction transaction;

    for (BinlogEvent event; binlog_next_group(&binlog, &event, &transaction) > 0;) {
        _cleanup_free_ char *summary = NULL;

        assert(event.offset < binlog.position && binlog.position <= binlog.size);
        if (!binlog_type_begins_transaction(event.type))
            continue;

        clear_logical_clock(&binlog, &event, &transaction);
        transaction_add_to(&transaction, &seen);
        assert(transaction_is_in(&transaction, &seen));
        if (transaction_summarize(&binlog, event.offset, transaction.size, "drop", &summary) >= 0)
            assert(!strpbrk(summary, "\n\033"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_close_ int fd = fuzz_memory_file(data, size);
    Binlog binlog;

    if (binlog_open(fd, &binlog, NULL) >= 0) {
        read_events(binlog);
        read_transactions(binlog);
    }
    return 0;
}
