/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads the replication state of a running mysqld: its GTID sets, its replication threads, and which other
 * members are connected to it. The agent polls this on a worker thread. */

#include "lib/gtid.h"
#include "mysql/client/sql.h"
#include "mysql/upstream/account-failure.h"

/* The channel on which a standby's primary replicates from the upstream. A replica uses the default one. */
#define UPSTREAM_CHANNEL "mysqlop_upstream"

/* The optional parts of a Status, each of which costs another query. */
typedef struct StatusQuery {
    bool waiting;            /* the commits that wait for acknowledgements */
    bool semi_sync_replicas; /* the number of semi-synchronous replicas */
    bool sessions;           /* the other members' connections */
    bool clone;              /* the progress of a clone */
    bool prepared;           /* whether there are prepared XA transactions */
} StatusQuery;

typedef struct Status {
    GtidSet executed;
    GtidSet received;  /* the transactions that are complete in the relay log */
    GtidSet waiting;   /* gtid_owned: in the binlog, and waiting for acknowledgements */
    bool has_prepared; /* XA transactions, after `executed` was read */

    /* As a replica. */
    bool has_channel;         /* a replication source is configured */
    bool receiving;           /* the receiver runs, whether or not it is connected */
    bool connected;           /* the receiver is connected to the source */
    bool applying;            /* the applier runs */
    uint64_t source_activity; /* changes whenever an event or a heartbeat arrives from the source */
    uint64_t relay_size;      /* of all relay logs, in bytes */
    unsigned receiver_error, applier_error; /* MySQL's error numbers, or 0 */

    /* As a standby's primary. */
    bool from_upstream; /* the channel is UPSTREAM_CHANNEL */
    char source_uuid[UUID_SIZE];
    uint64_t seconds_behind;
    char *receiver_message; /* with receiver_error */
    char *failed_gtid;      /* with applier_error, or NULL */
    AccountFailure account_failure;

    /* As a source. */
    unsigned semi_sync_replicas;        /* connected semi-synchronous replicas */
    uint64_t newest_replica_connection; /* the highest connection ID of a binlog dump thread, or 0 */
    unsigned members_heard;             /* agents whose source check has run a query in the last 3 seconds */
    bool donating;                      /* this server is the donor of a clone */
    /* While donating: those of members_heard that have said that they have data, or need a clone. */
    unsigned members_with_data, members_needing_clone;

    /* As the recipient of a clone. */
    unsigned clone_percent;
} Status;

void status_done(Status *status);

/* Replaces the contents of `status`, which may be left half filled on failure.
 *
 * The queries are not one snapshot. Their order makes sure that the GTID sets include all that was received
 * before the receiver was seen stopped, and all that was in the binlog when the call began. */
int status_read(Sql *sql, StatusQuery query, Status *status, Error *error);

/* Reads only the GTID sets, which also works on a connection to another member. `waiting` and `purged` may be
 * NULL. */
int status_read_gtids(Sql *sql, GtidSet *executed, GtidSet *waiting, GtidSet *purged, Error *error);

/* Tells the source's agent whether the caller's member needs a clone. `sql` is a connection to the source,
 * and the answer is a user variable in it, so it lasts as long as that connection. */
int status_set_needs_clone(Sql *sql, bool needs_clone, Error *error);

/* Parses the value of @@gtid_owned, in which each number is followed by '#' and the ID of its thread. */
int status_parse_owned(const char *text, GtidSet *ret);
