/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/spool.h"

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"

#define UNWRITTEN_MAX ((size_t) 256 * 1024)

/* A place in the file, between two transactions. */
typedef struct Position {
    uint64_t offset;
    BinlogEvent format; /* the last format description event before it; its size is 0 if there is none */
    GtidSet gtids;      /* everything that was committed before it */
} Position;

struct Spool {
    int fd;
    Buffer unwritten; /* the end of the spool, which is not in the file yet */
    uint64_t size;    /* including `unwritten` */
    uint64_t missing; /* how many bytes of the last transaction have yet to arrive */
    Position start, stored, confirmed;
    GtidSet local;
    usec_t confirmed_time, unconfirmed_time;
};

static void position_assign(Position *position, const Position *other) {
    position->offset = other->offset;
    position->format = other->format;
    gtid_set_assign(&position->gtids, &other->gtids);
}

int spool_new(const GtidSet *known, const GtidSet *local, Spool **ret, Error *error) {
    int fd = temporary_file_open(error);
    if (fd < 0)
        return fd;

    Spool *spool = new0(Spool, 1);
    *spool = (Spool){.fd = fd, .unconfirmed_time = USEC_INFINITY};
    gtid_set_assign(&spool->local, local);
    gtid_set_assign(&spool->start.gtids, known);
    position_assign(&spool->stored, &spool->start);
    position_assign(&spool->confirmed, &spool->start);

    *ret = spool;
    return 0;
}

void spool_free(Spool *spool) {
    if (!spool)
        return;
    close(spool->fd);
    buffer_done(&spool->unwritten);
    gtid_set_done(&spool->start.gtids);
    gtid_set_done(&spool->stored.gtids);
    gtid_set_done(&spool->confirmed.gtids);
    gtid_set_done(&spool->local);
    free(spool);
}

static int fail(int r, Error *error) {
    return error_wrap(error, r, "cannot buffer transactions in /tmp");
}

static int spool_flush(Spool *spool) {
    int r = fd_write_all(spool->fd, spool->unwritten.data, spool->unwritten.size);

    buffer_consume(&spool->unwritten, spool->unwritten.size);
    return r;
}

static int spool_append(Spool *spool, const uint8_t *event, size_t size, Error *error) {
    int r;

    spool->size += size;
    if (spool->unwritten.size + size > UNWRITTEN_MAX) {
        r = spool_flush(spool);
        if (r < 0)
            return fail(r, error);
    }

    if (size <= UNWRITTEN_MAX) {
        buffer_append(&spool->unwritten, event, size);
        return 0;
    }

    r = fd_write_all(spool->fd, event, size);
    return r < 0 ? fail(r, error) : 0;
}

int spool_add(Spool *spool, const uint8_t *event, size_t size, Error *error) {
    uint8_t type = event[BINLOG_TYPE_OFFSET];
    BinlogTransaction transaction;

    if (type == BINLOG_HEARTBEAT || type == BINLOG_HEARTBEAT_V2)
        return 0;
    if (type == BINLOG_ANONYMOUS_GTID)
        return error_set(error, -EOPNOTSUPP,
                         "the binlog has a transaction without a GTID, which cannot be archived");

    if (spool->missing == 0 && type == BINLOG_FORMAT_DESCRIPTION)
        return spool_append(spool, event, size, error);
    if (spool->missing == 0 && !binlog_type_begins_transaction(type))
        return 0; /* an event about the server's own binlog files, such as a rotation */

    /* The GTID event that begins a transaction gives the size of the whole transaction. */
    if (spool->missing == 0 && binlog_parse_transaction(event, size, &transaction) >= 0)
        spool->missing = transaction.size;
    else if (size > spool->missing || binlog_type_begins_transaction(type))
        return error_set(error, FAILURE_SOURCE,
                         "the binlog has a transaction whose size differs from that in its GTID event");

    spool->missing -= size;
    return spool_append(spool, event, size, error);
}

int spool_confirm(Spool *spool, const GtidSet *executed, Error *error) {
    Binlog binlog = {.fd = spool->fd, .size = spool->size, .position = spool->confirmed.offset};
    BinlogEvent event, format = spool->confirmed.format;
    BinlogTransaction transaction = {.time = USEC_INFINITY};

    int r = spool_flush(spool);
    if (r < 0)
        return fail(r, error);

    while ((r = binlog_next_group(&binlog, &event, &transaction)) > 0) {
        if (!binlog_type_begins_transaction(event.type)) {
            format = event;
            continue;
        }
        if (!transaction_is_in(&transaction, executed))
            break;

        spool->confirmed.offset = binlog.position;
        spool->confirmed.format = format;
        transaction_add_to(&transaction, &spool->confirmed.gtids);
        if (!transaction_is_in(&transaction, &spool->local))
            spool->confirmed_time = transaction.time;
        transaction.time = USEC_INFINITY;
    }

    if (r < 0)
        return fail(r, error);

    /* binlog_next_group() also gives the time of a transaction that has only partly arrived. */
    spool->unconfirmed_time = transaction.time;
    return 0;
}

/* Makes a valid binlog file of the transactions between two positions. */
static int pack_binlog(const Spool *spool, const Position *from, const Position *to, Packer *packer,
                       Error *error) {
    int r = packer_write(packer, BINLOG_MAGIC, BINLOG_MAGIC_SIZE, error);
    if (r < 0)
        return r;

    r = packer_copy(packer, spool->fd, from->format.offset, from->format.size, error);
    if (r < 0)
        return r;

    return packer_copy(packer, spool->fd, from->offset, to->offset - from->offset, error);
}

static int write_segment(const Spool *spool, const Position *from, const Position *to, Store *store,
                         const char *source_id, const Segment *segment, uint64_t epoch, Error *error) {
    _cleanup_(packer_freep) Packer *packer = NULL;
    uint64_t size = to->offset - from->offset;
    const SegmentHeader header = {
        .before = from->gtids, /* the sets are borrowed */
        .after = to->gtids,
        .local = spool->local,
        .epoch = epoch,
        .size = size > 0 ? BINLOG_MAGIC_SIZE + from->format.size + size : 0,
    };

    int r = segment_begin(store, source_id, segment, &header, &packer, error);
    if (r < 0)
        return r;

    if (size > 0) {
        r = pack_binlog(spool, from, to, packer, error);
        if (r < 0)
            return r;
    }
    return packer_finish(packer, NULL, error);
}

int spool_store_confirmed(Spool *spool, Store *store, const char *source_id, const Segment *segment,
                          uint64_t epoch, Error *error) {
    int r = write_segment(spool, &spool->stored, &spool->confirmed, store, source_id, segment, epoch, error);
    if (r < 0)
        return r;

    position_assign(&spool->stored, &spool->confirmed);
    return 0;
}

int spool_store_merged(const Spool *spool, Store *store, const char *source_id, const Segment *segment,
                       uint64_t epoch, Error *error) {
    return write_segment(spool, &spool->start, &spool->stored, store, source_id, segment, epoch, error);
}

/* Copies what must be kept to a new file: the format description that applies at the position "stored", and
 * everything after that position. */
int spool_drop_stored(Spool *spool, Error *error) {
    Position *stored = &spool->stored, *confirmed = &spool->confirmed;

    _cleanup_close_ int fd = temporary_file_open(error);
    if (fd < 0)
        return fd;

    int r = spool_flush(spool);
    if (r < 0)
        return fail(r, error);

    r = fd_copy(spool->fd, stored->format.offset, stored->format.size, fd);
    if (r < 0)
        return fail(r, error);

    r = fd_copy(spool->fd, stored->offset, spool->size - stored->offset, fd);
    if (r < 0)
        return fail(r, error);

    uint64_t shift = stored->offset - stored->format.size;
    if (confirmed->format.offset < stored->offset)
        confirmed->format.offset = 0; /* it is the event that now heads the file */
    else
        confirmed->format.offset -= shift;
    confirmed->offset -= shift;
    stored->format.offset = 0;
    stored->offset -= shift;
    spool->size -= shift;
    position_assign(&spool->start, stored);

    close(spool->fd);
    spool->fd = TAKE_FD(fd);
    return 0;
}

uint64_t spool_size(const Spool *spool) {
    return spool->size;
}

uint64_t spool_stored_size(const Spool *spool) {
    return spool->stored.offset;
}

uint64_t spool_unstored_size(const Spool *spool) {
    return spool->confirmed.offset - spool->stored.offset;
}

const GtidSet *spool_stored_gtids(const Spool *spool) {
    return &spool->stored.gtids;
}

const GtidSet *spool_confirmed_gtids(const Spool *spool) {
    return &spool->confirmed.gtids;
}

usec_t spool_confirmed_time(const Spool *spool) {
    return spool->confirmed_time;
}

usec_t spool_unconfirmed_time(const Spool *spool) {
    return spool->unconfirmed_time;
}
