/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What has happened on the upstream since a snapshot, as its binlog tells.
 *
 * A snapshot does not cover DDL: a table that is renamed or altered afterwards is read in its new form, with
 * no error. Locking DDL out for a whole dump would also stop the writers that queue behind it. So the dump
 * lets DDL run, and finds it in the binlog afterwards. The binlog also brings the tables of an earlier
 * snapshot forward to a later one. */

#include "cmd/mysqlop-backup/seed/request.h"
#include "lib/base/buffer.h"
#include "mysql/binlog/reader.h"

typedef enum StatementKind {
    STATEMENT_CONTROL,    /* such as BEGIN */
    STATEMENT_UNRELATED,  /* about accounts or statistics */
    STATEMENT_REBUILD,    /* TRUNCATE or OPTIMIZE, after which the definitions are the same */
    STATEMENT_DEFINITION, /* any other DDL */
    STATEMENT_DATA,       /* of a session in statement format, which may change any table through a trigger */
} StatementKind;

StatementKind statement_kind(const Buffer *text, bool in_transaction);

/* Whether the statement names the table, or drops its database. In doubt, it does. */
bool statement_concerns(const Buffer *text, const char *database, const char *table);

/* Reports each statement from STATEMENT_REBUILD on that is not in `since`, up to the present end of the
 * binlog. Both functions fail with -ESTALE if the upstream has purged some of that, and otherwise with
 * FAILURE_SOURCE for a fault of the upstream's. */
typedef void StatementFunction(const BinlogTransaction *transaction, StatementKind kind, const Buffer *text,
                               void *userdata);
int history_scan(const SeedRequest *request, const GtidSet *since, StatementFunction *function,
                 void *userdata, Error *error);

/* Has the local mysqld apply the row changes in `until` that are not in `since`, through its replication
 * filter. It must have applier_settings() for the request's scratch folder. Transactions with any other
 * statement are skipped. Whatever the result, the tables agree with the local gtid_executed. */
int history_apply(const SeedRequest *request, const GtidSet *since, const GtidSet *until, Sql *local,
                  Error *error);
