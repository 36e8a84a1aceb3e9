/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/spool.h"

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/file.h"

#define UNWRITTEN_MAX ((size_t) 256 * 1024)

static void mark_assign(Mark *mark, const Mark *other) {
    mark->offset = other->offset;
    mark->format = other->format;
    gtid_set_assign(&mark->gtids, &other->gtids);
}

int spool_init(Spool *spool, const GtidSet *known, Error *error) {
    *spool = (Spool){.fd = temporary_file_open(error), .waiting_time = USEC_INFINITY};

    gtid_set_assign(&spool->start.gtids, known);
    mark_assign(&spool->stored, &spool->start);
    mark_assign(&spool->confirmed, &spool->start);
    return MIN(spool->fd, 0);
}

void spool_done(Spool *spool) {
    closep(&spool->fd);
    buffer_done(&spool->unwritten);
    gtid_set_done(&spool->start.gtids);
    gtid_set_done(&spool->stored.gtids);
    gtid_set_done(&spool->confirmed.gtids);
    *spool = (Spool){.fd = -1};
}

static int fail(int r, Error *error) {
    return error_wrap(error, r, "cannot keep transactions in /tmp");
}

static int spool_flush(Spool *spool) {
    int r = fd_write_all(spool->fd, spool->unwritten.data, spool->unwritten.size);

    buffer_consume(&spool->unwritten, spool->unwritten.size);
    return r;
}

static int spool_append(Spool *spool, const uint8_t *event, size_t size, Error *error) {
    int r = spool->unwritten.size + size > UNWRITTEN_MAX ? spool_flush(spool) : 0;

    if (r >= 0 && size > UNWRITTEN_MAX)
        r = fd_write_all(spool->fd, event, size);
    else if (r >= 0)
        buffer_append(&spool->unwritten, event, size);
    spool->size += size;
    return r < 0 ? fail(r, error) : 0;
}

int spool_add(Spool *spool, const uint8_t *event, size_t size, Error *error) {
    uint8_t type = event[BINLOG_TYPE_OFFSET];
    BinlogTransaction transaction;

    if (type == BINLOG_HEARTBEAT || type == BINLOG_HEARTBEAT_V2)
        return 0;
    if (type == BINLOG_ANONYMOUS_GTID)
        return error_set(error, -EOPNOTSUPP,
                         "the primary has a transaction without a GTID, which cannot be archived");

    if (spool->missing == 0 && type == BINLOG_FORMAT_DESCRIPTION)
        return spool_append(spool, event, size, error);
    if (spool->missing == 0 && !binlog_type_begins_transaction(type))
        return 0; /* about the primary's files */

    if (spool->missing == 0 && binlog_parse_transaction(event, size, &transaction) >= 0)
        spool->missing = transaction.size;
    else if (size > spool->missing || binlog_type_begins_transaction(type))
        return error_set(error, FAILURE_SOURCE,
                         "the primary has sent a transaction that is not of the size it said");

    spool->missing -= size;
    return spool_append(spool, event, size, error);
}

int spool_confirm(Spool *spool, const GtidSet *executed, Error *error) {
    Binlog binlog = {.fd = spool->fd, .size = spool->size, .position = spool->confirmed.offset};
    BinlogEvent event, format = spool->confirmed.format;
    BinlogTransaction transaction = {.time = USEC_INFINITY};

    int r = spool_flush(spool);
    while (r >= 0 && (r = binlog_next_group(&binlog, &event, &transaction)) > 0) {
        if (!binlog_type_begins_transaction(event.type)) {
            format = event;
            continue;
        }
        if (!transaction_is_in(&transaction, executed))
            break;

        spool->confirmed.offset = binlog.position;
        spool->confirmed.format = format;
        transaction_add_to(&transaction, &spool->confirmed.gtids);
        spool->confirmed_time = transaction.time;
        transaction.time = USEC_INFINITY;
    }

    spool->waiting_time = transaction.time; /* also of one that has only begun to arrive */
    return r < 0 ? fail(r, error) : 0;
}

int spool_write(const Spool *spool, const Mark *from, const Mark *to, Store *store, const char *source_id,
                const Segment *segment, uint64_t epoch, Error *error) {
    _cleanup_(packer_freep) Packer *packer = NULL;
    uint64_t size = to->offset - from->offset;
    const SegmentHeader header = {from->gtids, to->gtids, epoch, /* borrows */
                                  size > 0 ? BINLOG_MAGIC_SIZE + from->format.size + size : 0};

    int r = segment_begin(store, source_id, segment, &header, &packer, error);
    if (r >= 0 && size > 0)
        r = packer_write(packer, BINLOG_MAGIC, BINLOG_MAGIC_SIZE, error);
    if (r >= 0 && size > 0)
        r = packer_copy(packer, spool->fd, from->format.offset, from->format.size, error);
    if (r >= 0)
        r = packer_copy(packer, spool->fd, from->offset, size, error);
    return r < 0 ? r : packer_finish(packer, NULL, error);
}

void spool_mark_stored(Spool *spool) {
    mark_assign(&spool->stored, &spool->confirmed);
}

int spool_drop_stored(Spool *spool, Error *error) {
    const Mark *stored = &spool->stored;
    Mark *confirmed = &spool->confirmed;

    _cleanup_close_ int fd = temporary_file_open(error);
    if (fd < 0)
        return fd;

    int r = spool_flush(spool);
    if (r >= 0)
        r = fd_copy(spool->fd, stored->format.offset, stored->format.size, fd);
    if (r >= 0)
        r = fd_copy(spool->fd, stored->offset, spool->size - stored->offset, fd);
    if (r < 0)
        return fail(r, error);

    uint64_t shift = stored->offset - stored->format.size;
    confirmed->format.offset =
        confirmed->format.offset < stored->offset ? 0 : confirmed->format.offset - shift;
    confirmed->offset -= shift;
    spool->stored.format.offset = 0;
    spool->stored.offset -= shift;
    spool->size -= shift;
    mark_assign(&spool->start, stored);

    close(spool->fd);
    spool->fd = TAKE_FD(fd);
    return 0;
}
