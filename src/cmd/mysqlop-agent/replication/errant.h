/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Examines a replica's errant transactions: those that it has logged under its own UUID. A statement that
 * changes no data, such as REPAIR TABLE, is harmless, and topology/election/harmless.h says what becomes of
 * its GTID. Anything else means that the replica has diverged, and it is cloned. */

#include "mysql/binlog/reader.h"

/* What one search leaves for the next, so that no binlog is read twice. It starts zeroed, and holds for one
 * run of mysqld. */
typedef struct ErrantSearch {
    char *file; /* the newest binlog, which has been read up to `position` */
    uint64_t position;
    GtidSet refused; /* errant GTIDs that were not all found to be harmless */
} ErrantSearch;

void errant_search_done(ErrantSearch *search);

/* Adds to *harmless the harmless ones among the GTIDs of this UUID that are executed and not expected. It
 * reads the binlogs in the directory, and only if there are such GTIDs. What it cannot find there within a
 * few seconds does not count as harmless. */
void errant_search_run(ErrantSearch *search, const char *directory, const char *uuid, const GtidSet *executed,
                       const GtidSet *expected, GtidSet *harmless);

/* Whether the statement is one of those that a read-only server logs. None of them changes data. */
bool statement_is_maintenance(const char *statement);
