/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/restore/relay-log.h"

#include <fcntl.h>
#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/file.h"

#define FORMAT_SIZE_MAX 1024

void relay_log_done(RelayLog *log) {
    relay_log_close(log);
    buffer_done(&log->format);
}

int relay_log_add_format(RelayLog *log, const Binlog *binlog, const BinlogEvent *event, Error *error) {
    char bytes[FORMAT_SIZE_MAX];

    if (event->size > sizeof(bytes) ||
        pread(binlog->fd, bytes, event->size, (off_t) event->offset) != event->size)
        return error_set(error, FAILURE_DAMAGED,
                         "a segment is damaged: its format description event cannot be read");

    buffer_done(&log->format);
    buffer_append(&log->format, bytes, event->size);
    log->format_is_new = true;
    return 0;
}

/* mysqld takes a log for damaged unless a Previous_gtids event follows the format description event. */
static int write_start(RelayLog *log) {
    uint8_t no_previous_gtids[BINLOG_HEADER_SIZE + sizeof(uint64_t) + BINLOG_CHECKSUM_SIZE] = {
        [BINLOG_TYPE_OFFSET] = BINLOG_PREVIOUS_GTIDS,
        [BINLOG_SIZE_OFFSET] = sizeof(no_previous_gtids),
    };
    _cleanup_buffer_ Buffer start = {};

    log->fd = open(log->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    if (log->fd < 0)
        return errno_negative();

    binlog_set_checksum(no_previous_gtids, sizeof(no_previous_gtids));
    buffer_append(&start, BINLOG_MAGIC, BINLOG_MAGIC_SIZE);
    buffer_append(&start, log->format.data, log->format.size);
    buffer_append(&start, no_previous_gtids, sizeof(no_previous_gtids));
    return fd_write_all(log->fd, start.data, start.size);
}

static int copy_without_clock(const RelayLog *log, const Binlog *binlog, uint64_t offset, uint64_t size) {
    Binlog events = {.fd = binlog->fd, .size = offset + size, .position = offset};
    uint8_t bytes[BINLOG_GTID_SIZE_MAX];
    BinlogEvent gtid;

    int r = binlog_next(&events, &gtid);
    if (r < 0)
        return r;
    if (r == 0 || gtid.size > sizeof(bytes) ||
        pread(binlog->fd, bytes, gtid.size, (off_t) offset) != gtid.size)
        return -EBADMSG;

    r = binlog_clear_logical_clock(bytes, gtid.size);
    if (r < 0)
        return r;

    r = fd_write_all(log->fd, bytes, gtid.size);
    if (r < 0)
        return r;

    return fd_copy(binlog->fd, offset + gtid.size, size - gtid.size, log->fd);
}

static int write_transaction(RelayLog *log, const Binlog *binlog, uint64_t offset,
                             const BinlogTransaction *transaction) {
    int r = 0;

    if (log->fd < 0)
        r = write_start(log);
    else if (log->format_is_new)
        r = fd_write_all(log->fd, log->format.data, log->format.size);
    if (r < 0)
        return r;

    /* A server sends a format description before the first transaction of each file and each connection. */
    if (log->format_is_new || transaction->sequence != log->sequence + 1)
        return copy_without_clock(log, binlog, offset, transaction->size);
    return fd_copy(binlog->fd, offset, transaction->size, log->fd);
}

int relay_log_add_transaction(RelayLog *log, const Binlog *binlog, uint64_t offset,
                              const BinlogTransaction *transaction, Error *error) {
    int r = write_transaction(log, binlog, offset, transaction);
    if (r == -EBADMSG)
        return error_set(error, FAILURE_DAMAGED,
                         "a segment is damaged: the first event of %s:%" PRIu64 " is not valid",
                         transaction->gtid.source, transaction->gtid.first);
    if (r < 0)
        return error_wrap(error, r, "cannot write a relay log");

    log->size += transaction->size;
    log->sequence = transaction->sequence;
    log->format_is_new = false;
    return 0;
}

void relay_log_close(RelayLog *log) {
    closep(&log->fd);
    log->fd = -1;
    log->size = 0;
}
