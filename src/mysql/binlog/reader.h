/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a binlog file without mysqld, for the agent (to cut off unacknowledged transactions, and to examine
 * errant ones) and for mysqlop-backup (to archive, search and replay).
 *
 * A binlog is a magic number followed by events. Each event has a header, a body and a CRC32 checksum, and a
 * transaction is a group of events that starts with a GTID event. binlog_next() and binlog_next_group() step
 * through the file and read only headers. The binlog_read_*() functions then decode an event of interest.
 *
 * The file may end in the middle of an event, because mysqld is writing it or has crashed. Functions return
 * -EBADMSG for an event that is malformed. */

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/gtid.h"

#define BINLOG_MAGIC "\376bin"
#define BINLOG_MAGIC_SIZE 4
#define BINLOG_HEADER_SIZE 19
#define BINLOG_TYPE_OFFSET 4 /* these two are in the header */
#define BINLOG_SIZE_OFFSET 9
#define BINLOG_NAME_SIZE 256 /* of a database or a table */
#define BINLOG_CHECKSUM_SIZE 4
#define BINLOG_GTID_SIZE_MAX 256U /* MySQL's largest GTID event has about 190 bytes */

typedef enum BinlogEventType {
    BINLOG_QUERY = 2,
    BINLOG_FORMAT_DESCRIPTION = 15,
    BINLOG_XID = 16,
    BINLOG_TABLE_MAP = 19,
    BINLOG_HEARTBEAT = 27,
    BINLOG_ROWS_QUERY = 29,
    BINLOG_WRITE_ROWS = 30,
    BINLOG_UPDATE_ROWS = 31,
    BINLOG_DELETE_ROWS = 32,
    BINLOG_GTID = 33,
    BINLOG_ANONYMOUS_GTID = 34,
    BINLOG_PREVIOUS_GTIDS = 35,
    BINLOG_PARTIAL_UPDATE_ROWS = 39,
    BINLOG_HEARTBEAT_V2 = 41,
    BINLOG_TAGGED_GTID = 42,
} BinlogEventType;

static inline bool binlog_type_begins_transaction(uint8_t type) {
    return type == BINLOG_GTID || type == BINLOG_TAGGED_GTID;
}

typedef struct Binlog {
    int fd; /* borrowed */
    uint64_t size;
    uint64_t position;
    bool in_use; /* mysqld has not closed it, and will run crash recovery on it */
} Binlog;

typedef struct BinlogEvent {
    uint64_t offset;
    uint32_t size;
    uint8_t type;
} BinlogEvent;

typedef struct BinlogQuery {
    char *text;   /* its first few kilobytes */
    bool has_xid; /* atomic DDL, which is prepared and committed like a transaction */
    char database[BINLOG_NAME_SIZE];
    uint64_t text_offset, text_size; /* where all of the text is in the file */
} BinlogQuery;

/* A transaction, as its first event describes it. */
typedef struct BinlogTransaction {
    GtidRange gtid;
    uint64_t sequence; /* its logical clock's sequence_number, which counts from 1 in each binlog file */
    usec_t time;       /* of the commit, on the server that first made it */
    uint64_t size;     /* of all its events */
} BinlogTransaction;

typedef struct BinlogTable {
    uint64_t id;
    char database[BINLOG_NAME_SIZE], name[BINLOG_NAME_SIZE];
} BinlogTable;

int binlog_open(int fd, Binlog *ret, Error *error);

/* Returns 1 with the next event, or 0 if no complete event is left. */
int binlog_next(Binlog *binlog, BinlogEvent *ret);

int binlog_read_gtid(const Binlog *binlog, const BinlogEvent *event, char ret_uuid[static UUID_SIZE],
                     uint64_t *ret_number);

/* ret->text belongs to the caller. */
int binlog_read_query(const Binlog *binlog, const BinlogEvent *event, BinlogQuery *ret);

/* Finds all of the text in a BINLOG_QUERY. The bytes include the event's header, but not its checksum. */
int binlog_parse_query(const uint8_t *event, size_t size, const char **ret, size_t *ret_size);

/* Parses the GTID event that begins a transaction, tagged or not. The bytes include the event's header. */
int binlog_parse_transaction(const uint8_t *event, size_t size, BinlogTransaction *ret);

/* Sets last_committed and sequence_number to 0 in a whole GTID event, and renews its checksum. An applier
 * runs such a transaction alone: after all earlier ones, and before any later one. */
int binlog_clear_logical_clock(uint8_t *event, size_t size);

/* Writes the checksum into the last bytes of a whole event. */
void binlog_set_checksum(uint8_t *event, size_t size);

/* As binlog_next(), but if the event begins a transaction, fills in *ret_transaction and skips to the end of
 * that transaction. Returns 0 if the transaction is incomplete. */
int binlog_next_group(Binlog *binlog, BinlogEvent *ret, BinlogTransaction *ret_transaction);

/* Reads a BINLOG_TABLE_MAP. */
int binlog_read_table(const Binlog *binlog, const BinlogEvent *event, BinlogTable *ret);

/* Reads the ID of the table that a row event changes. An earlier BINLOG_TABLE_MAP gives its name. */
int binlog_read_table_id(const Binlog *binlog, const BinlogEvent *event, uint64_t *ret);

/* Reads the first few kilobytes of the statement in a BINLOG_ROWS_QUERY. The string belongs to the caller. */
int binlog_read_statement(const Binlog *binlog, const BinlogEvent *event, char **ret);

static inline bool transaction_is_in(const BinlogTransaction *transaction, const GtidSet *set) {
    return gtid_set_contains(set, &(GtidSet){(GtidRange *) &transaction->gtid, 1});
}

static inline void transaction_add_to(const BinlogTransaction *transaction, GtidSet *set) {
    gtid_set_add_range(set, transaction->gtid.source, transaction->gtid.first, transaction->gtid.last);
}
