/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/binlog/reader.h"

#include <endian.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/uuid.h"

#define FLAGS_OFFSET 17 /* in the header */
#define FLAG_IN_USE 0x1

/* In the body of a GTID event, the GTID and the logical clock are followed by the time of the commit on this
 * server. If that has its top bit set, the time of the original commit follows. Then comes the transaction's
 * size. */
#define GTID_TIMES_OFFSET 42
#define GTID_TIME_SIZE 7

/* The logical clock is last_committed and sequence_number. */
#define GTID_CLOCK_OFFSET 26
#define GTID_CLOCK_FIELD_SIZE ((size_t) 8)

/* The body of a tagged GTID event consists of variable-width integers: the format's version, the size, the
 * last field that a reader must know, and then each field preceded by its ID. These are the IDs. */
enum {
    TAGGED_FLAGS,
    TAGGED_UUID,
    TAGGED_NUMBER,
    TAGGED_TAG,
    TAGGED_LAST_COMMITTED,
    TAGGED_SEQUENCE,
    TAGGED_TIME,
    TAGGED_ORIGINAL_TIME, /* only where it differs */
    TAGGED_SIZE,
};
#define TAGGED_PREAMBLE_NUMBERS 3
#define VARINT_SIZE_MAX 9

#define TABLE_ID_SIZE 6
#define TABLE_HEADER_SIZE 8

#define QUERY_HEADER_SIZE 13
#define QUERY_READ_MAX 16384U

/* The IDs of a query event's status variables, up to the XID. The named ones vary in size, and status_sizes
 * has the size of the others. */
enum {
    STATUS_TIME_ZONE = 5,
    STATUS_CATALOG = 6,
    STATUS_INVOKER = 11,
    STATUS_DATABASES = 12,
    STATUS_XID = 17,
};
static const uint8_t status_sizes[STATUS_XID] = {
    [0] = 4, [1] = 8, [3] = 4, [4] = 6, [7] = 2, [8] = 2, [9] = 8, [10] = 4, [13] = 3, [16] = 1,
};
#define TOO_MANY_DATABASES 254

static uint64_t little_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;

    while (size-- > 0)
        value = value << 8 | bytes[size];
    return value;
}

static int read_at(const Binlog *binlog, uint64_t offset, void *data, size_t size) {
    ssize_t n = pread(binlog->fd, data, size, (off_t) offset);

    if (n < 0)
        return errno_negative();
    return (size_t) n < size ? -EBADMSG : 0;
}

/* Reads the first `size` bytes behind the event's header. */
static int read_after_header(const Binlog *binlog, const BinlogEvent *event, void *data, size_t size) {
    if (event->size < BINLOG_HEADER_SIZE + size)
        return -EBADMSG;

    return read_at(binlog, event->offset + BINLOG_HEADER_SIZE, data, size);
}

int binlog_open(int fd, Binlog *ret, Error *error) {
    uint8_t start[BINLOG_MAGIC_SIZE + BINLOG_HEADER_SIZE];
    struct stat st;

    if (fstat(fd, &st) < 0)
        return errno_negative();

    Binlog binlog = {.fd = fd, .size = (uint64_t) st.st_size, .position = BINLOG_MAGIC_SIZE};
    int r = read_at(&binlog, 0, start, sizeof(start));
    if (r < 0 && r != -EBADMSG)
        return r;
    if (r < 0 || memcmp(start, BINLOG_MAGIC, BINLOG_MAGIC_SIZE) != 0 ||
        start[BINLOG_MAGIC_SIZE + BINLOG_TYPE_OFFSET] != BINLOG_FORMAT_DESCRIPTION)
        return error_set(error, -EBADMSG, "it is not a binlog");

    binlog.in_use = start[BINLOG_MAGIC_SIZE + FLAGS_OFFSET] & FLAG_IN_USE;
    *ret = binlog;
    return 0;
}

int binlog_next(Binlog *binlog, BinlogEvent *ret) {
    uint8_t header[BINLOG_HEADER_SIZE];

    if (binlog->size - binlog->position < BINLOG_HEADER_SIZE)
        return 0;

    int r = read_at(binlog, binlog->position, header, sizeof(header));
    if (r < 0)
        return r;

    uint32_t size = (uint32_t) little_endian(header + BINLOG_SIZE_OFFSET, 4);
    if (size < BINLOG_HEADER_SIZE + BINLOG_CHECKSUM_SIZE || size > binlog->size - binlog->position)
        return 0;

    *ret = (BinlogEvent){.offset = binlog->position, .size = size, .type = header[BINLOG_TYPE_OFFSET]};
    binlog->position += size;
    return 1;
}

/* The body of a GTID event starts with one byte of flags, 16 of the UUID and 8 of the number. */
static int parse_gtid(const uint8_t *body, char ret_uuid[static UUID_SIZE], uint64_t *ret_number) {
    uint64_t number = little_endian(body + 17, 8);
    if (number < 1 || number >= INT64_MAX)
        return -EBADMSG;

    uuid_format(body + 1, ret_uuid);
    *ret_number = number;
    return 0;
}

int binlog_read_gtid(const Binlog *binlog, const BinlogEvent *event, char ret_uuid[static UUID_SIZE],
                     uint64_t *ret_number) {
    uint8_t body[1 + 16 + 8];

    int r = read_after_header(binlog, event, body, sizeof(body));
    if (r < 0)
        return r;

    return parse_gtid(body, ret_uuid, ret_number);
}

/* How many bytes follow the first of a length-encoded integer. With none, the first is the value itself. */
static size_t length_encoded_width(uint8_t first) {
    switch (first) {
    case 252:
        return 2;
    case 253:
        return 3;
    case 254:
        return 8;
    default:
        return 0;
    }
}

static int parse_untagged(const uint8_t *event, size_t size, BinlogTransaction *ret) {
    size_t at = BINLOG_HEADER_SIZE + GTID_TIMES_OFFSET;
    BinlogTransaction transaction = {};

    if (size <= at + GTID_TIME_SIZE ||
        parse_gtid(event + BINLOG_HEADER_SIZE, transaction.gtid.source, &transaction.gtid.first) < 0)
        return -EBADMSG;
    transaction.gtid.last = transaction.gtid.first;
    transaction.sequence = little_endian(
        event + BINLOG_HEADER_SIZE + GTID_CLOCK_OFFSET + GTID_CLOCK_FIELD_SIZE, GTID_CLOCK_FIELD_SIZE);

    if (event[at + GTID_TIME_SIZE - 1] & 0x80)
        at += GTID_TIME_SIZE;
    if (size <= at + GTID_TIME_SIZE)
        return -EBADMSG;
    transaction.time = little_endian(event + at, GTID_TIME_SIZE);
    at += GTID_TIME_SIZE;

    uint8_t first = event[at++];
    size_t width = length_encoded_width(first);
    if (size < at + width)
        return -EBADMSG;
    transaction.size = width > 0 ? little_endian(event + at, width) : first;

    *ret = transaction;
    return 0;
}

typedef struct Cursor {
    const uint8_t *event;
    size_t size, at;
    bool overrun; /* a read has gone past the end, and has given 0 */
} Cursor;

/* The width of a variable-width integer is one more than the number of 1 bits at the low end of its first
 * byte. */
static size_t varint_width(uint8_t first) {
    return (size_t) __builtin_ctz(~(unsigned) first) + 1;
}

static uint64_t read_varint(Cursor *cursor) {
    if (cursor->at >= cursor->size || varint_width(cursor->event[cursor->at]) > cursor->size - cursor->at) {
        cursor->overrun = true;
        return 0;
    }

    const uint8_t *bytes = cursor->event + cursor->at;
    size_t width = varint_width(*bytes);
    cursor->at += width;
    return width == VARINT_SIZE_MAX ? little_endian(bytes + 1, width - 1)
                                    : little_endian(bytes, width) >> width;
}

/* Sets the integer to 0 but keeps its width, so that neither the event nor its transaction changes in
 * size. */
static void clear_varint(uint8_t *bytes) {
    size_t width = varint_width(*bytes);

    memset(bytes, 0, width);
    *bytes = (uint8_t) ((1U << (width - 1)) - 1);
}

static int read_tag(Cursor *cursor, char ret[static GTID_TAG_MAX + 1]) {
    uint64_t length = read_varint(cursor);
    if (length < 1 || length > GTID_TAG_MAX || length > cursor->size - cursor->at)
        return -EBADMSG;

    memcpy(ret, cursor->event + cursor->at, length);
    ret[length] = '\0';
    cursor->at += length;
    return strspn(ret, "abcdefghijklmnopqrstuvwxyz0123456789_") == length ? 0 : -EBADMSG;
}

/* ret_offsets receives the position in the event at which the value of each field begins. */
static int parse_tagged(const uint8_t *event, size_t size, BinlogTransaction *ret,
                        size_t ret_offsets[static TAGGED_SIZE + 1]) {
    Cursor cursor = {event, size, BINLOG_HEADER_SIZE};
    uint64_t values[TAGGED_SIZE + 1] = {};
    char uuid[UUID_SIZE], tag[GTID_TAG_MAX + 1] = "";
    uint8_t uuid_bytes[16] = {};

    for (unsigned i = 0; i < TAGGED_PREAMBLE_NUMBERS; i++)
        (void) read_varint(&cursor);

    for (uint64_t field = 0; field <= TAGGED_SIZE; field++) {
        uint64_t id = read_varint(&cursor);
        if (field == TAGGED_ORIGINAL_TIME && id == TAGGED_SIZE)
            field = id;
        if (id != field)
            return -EBADMSG;

        ret_offsets[field] = cursor.at;
        if (field == TAGGED_UUID) {
            ARRAY_FOREACH (byte, uuid_bytes, sizeof(uuid_bytes))
                *byte = (uint8_t) read_varint(&cursor);
        } else if (field == TAGGED_TAG) {
            if (read_tag(&cursor, tag) < 0)
                return -EBADMSG;
        } else {
            values[field] = read_varint(&cursor);
        }
    }

    /* The lowest bit of a signed number is its sign. */
    uint64_t number = values[TAGGED_NUMBER] >> 1;
    if (cursor.overrun || (values[TAGGED_NUMBER] & 1) || number < 1 || number >= INT64_MAX)
        return -EBADMSG;

    *ret = (BinlogTransaction){
        .gtid = {.first = number, .last = number},
        .sequence = values[TAGGED_SEQUENCE] >> 1,
        .time = values[TAGGED_ORIGINAL_TIME] ?: values[TAGGED_TIME],
        .size = values[TAGGED_SIZE],
    };
    uuid_format(uuid_bytes, uuid);
    snprintf(ret->gtid.source, sizeof(ret->gtid.source), "%s:%s", uuid, tag);
    return 0;
}

int binlog_parse_transaction(const uint8_t *event, size_t size, BinlogTransaction *ret) {
    BinlogTransaction transaction;
    size_t offsets[TAGGED_SIZE + 1];

    if (size < BINLOG_HEADER_SIZE)
        return -EBADMSG;

    int r = event[BINLOG_TYPE_OFFSET] == BINLOG_TAGGED_GTID ? parse_tagged(event, size, &transaction, offsets)
                                                            : parse_untagged(event, size, &transaction);
    if (r < 0)
        return r;
    if (transaction.size < MAX(size, little_endian(event + BINLOG_SIZE_OFFSET, 4)))
        return -EBADMSG;

    *ret = transaction;
    return 0;
}

void binlog_set_checksum(uint8_t *event, size_t size) {
    uint32_t checksum = htole32((uint32_t) crc32_z(0, event, size - BINLOG_CHECKSUM_SIZE));

    memcpy(event + size - BINLOG_CHECKSUM_SIZE, &checksum, BINLOG_CHECKSUM_SIZE);
}

int binlog_clear_logical_clock(uint8_t *event, size_t size) {
    BinlogTransaction transaction;
    size_t offsets[TAGGED_SIZE + 1];

    if (size < BINLOG_HEADER_SIZE + BINLOG_CHECKSUM_SIZE)
        return -EBADMSG;

    /* Verify the old checksum first, or the new one would hide that the event was damaged. */
    size_t covered = size - BINLOG_CHECKSUM_SIZE;
    if (crc32_z(0, event, covered) != little_endian(event + covered, BINLOG_CHECKSUM_SIZE))
        return -EBADMSG;

    if (event[BINLOG_TYPE_OFFSET] == BINLOG_TAGGED_GTID) {
        if (parse_tagged(event, covered, &transaction, offsets) < 0)
            return -EBADMSG;
        clear_varint(event + offsets[TAGGED_LAST_COMMITTED]);
        clear_varint(event + offsets[TAGGED_SEQUENCE]);
    } else {
        if (parse_untagged(event, covered, &transaction) < 0)
            return -EBADMSG;
        memset(event + BINLOG_HEADER_SIZE + GTID_CLOCK_OFFSET, 0, 2 * GTID_CLOCK_FIELD_SIZE);
    }

    binlog_set_checksum(event, size);
    return 0;
}

int binlog_next_group(Binlog *binlog, BinlogEvent *ret, BinlogTransaction *ret_transaction) {
    uint8_t bytes[BINLOG_GTID_SIZE_MAX];

    int r = binlog_next(binlog, ret);
    if (r <= 0 || !binlog_type_begins_transaction(ret->type))
        return r;

    binlog->position = ret->offset;
    size_t size = MIN(ret->size, sizeof(bytes));
    r = read_at(binlog, ret->offset, bytes, size);
    if (r < 0)
        return r;
    r = binlog_parse_transaction(bytes, size, ret_transaction);
    if (r < 0)
        return r;
    if (ret_transaction->size > binlog->size - ret->offset)
        return 0;

    binlog->position += ret_transaction->size;
    return 1;
}

/* Reads up to QUERY_READ_MAX bytes of the event's body, which must have at least `least`. The caller frees
 * them. */
static int read_body(const Binlog *binlog, const BinlogEvent *event, size_t least, uint8_t **ret,
                     size_t *ret_size) {
    size_t size = MIN(event->size - BINLOG_HEADER_SIZE - BINLOG_CHECKSUM_SIZE, QUERY_READ_MAX);
    if (size < least)
        return -EBADMSG;

    _cleanup_free_ uint8_t *body = new0(uint8_t, size);
    int r = read_at(binlog, event->offset + BINLOG_HEADER_SIZE, body, size);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(body);
    *ret_size = size;
    return 0;
}

int binlog_read_table_id(const Binlog *binlog, const BinlogEvent *event, uint64_t *ret) {
    uint8_t id[TABLE_ID_SIZE];

    int r = read_after_header(binlog, event, id, sizeof(id));
    if (r < 0)
        return r;

    *ret = little_endian(id, sizeof(id));
    return 0;
}

int binlog_read_table(const Binlog *binlog, const BinlogEvent *event, BinlogTable *ret) {
    _cleanup_free_ uint8_t *body = NULL;
    size_t size, at = TABLE_HEADER_SIZE;

    int r = read_body(binlog, event, at, &body, &size);
    if (r < 0)
        return r;

    /* Each name has its length before it, and a NUL after it. */
    BinlogTable table = {.id = little_endian(body, TABLE_ID_SIZE)};
    char *names[] = {table.database, table.name};
    ARRAY_FOREACH (name, names, ELEMENTSOF(names)) {
        if (at >= size || at + body[at] + 2 > size)
            return -EBADMSG;
        memcpy(*name, body + at + 1, body[at]);
        at += body[at] + 2U;
    }
    *ret = table;
    return 0;
}

int binlog_read_statement(const Binlog *binlog, const BinlogEvent *event, char **ret) {
    _cleanup_free_ uint8_t *body = NULL;
    size_t size;

    int r = read_body(binlog, event, 1, &body, &size);
    if (r < 0)
        return r;

    /* The first byte is a length, which is too short for most statements and is ignored. */
    *ret = xstrndup((const char *) body + 1, size - 1);
    return 0;
}

static bool status_has_xid(const uint8_t *status, size_t size) {
    for (size_t i = 0; i + 1 < size;) {
        uint8_t code = status[i++];

        if (code >= STATUS_XID)
            return code == STATUS_XID;

        if (code == STATUS_DATABASES) {
            for (uint8_t count = status[i++]; count > 0 && count != TOO_MANY_DATABASES && i < size; count--)
                i += strnlen((const char *) status + i, size - i) + 1;
        } else if (code == STATUS_TIME_ZONE || code == STATUS_CATALOG || code == STATUS_INVOKER) {
            i += 1 + status[i];
            if (code == STATUS_INVOKER && i < size)
                i += 1 + status[i];
        } else if (status_sizes[code] > 0) {
            i += status_sizes[code];
        } else {
            return false;
        }
    }
    return false;
}

/* The fixed part of a query's body has the sizes of the status variables and of the database's name. Those
 * two and the statement follow it. */
static size_t query_text_start(const uint8_t *body) {
    return QUERY_HEADER_SIZE + little_endian(body + 11, 2) + body[8] + 1U;
}

int binlog_parse_query(const uint8_t *event, size_t size, const char **ret, size_t *ret_size) {
    if (size < BINLOG_HEADER_SIZE + QUERY_HEADER_SIZE)
        return -EBADMSG;

    size_t start = BINLOG_HEADER_SIZE + query_text_start(event + BINLOG_HEADER_SIZE);
    if (start > size)
        return -EBADMSG;

    *ret = (const char *) event + start;
    *ret_size = size - start;
    return 0;
}

int binlog_read_query(const Binlog *binlog, const BinlogEvent *event, BinlogQuery *ret) {
    _cleanup_free_ uint8_t *body = NULL;
    size_t size;

    int r = read_body(binlog, event, QUERY_HEADER_SIZE, &body, &size);
    if (r < 0)
        return r;

    size_t status_size = little_endian(body + 11, 2), database_size = body[8] + 1U;
    size_t start = query_text_start(body);
    if (start > size)
        return -EBADMSG;

    *ret = (BinlogQuery){
        .text = xstrndup((const char *) body + start, size - start),
        .has_xid = status_has_xid(body + QUERY_HEADER_SIZE, status_size),
        .text_offset = event->offset + BINLOG_HEADER_SIZE + start,
        .text_size = event->size - BINLOG_HEADER_SIZE - BINLOG_CHECKSUM_SIZE - start,
    };
    memcpy(ret->database, body + start - database_size, database_size - 1);
    return 0;
}
