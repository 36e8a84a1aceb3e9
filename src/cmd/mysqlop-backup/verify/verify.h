/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* This is where a backup is verified. snapshot/snapshot.c calls backup_verify() on each clone before it
 * stores any of it, and a clone that fails never becomes a backup. There are three steps:
 *
 *   1. A temporary mysqld starts on the clone, which runs crash recovery.
 *   2. That mysqld drops the donor's replication channel, which holds a password. It reads one row of each of
 *      the user's InnoDB tables, and shuts down cleanly.
 *   3. Every page of every InnoDB file is checked, as it will be stored (tablespace.h).
 *
 * Damage that happens later, in the store, is found by a drill or a restore through the checksums of the
 * objects (format/pack.h and format/document.h). */

#include "cmd/mysqlop-backup/format/manifest.h"
#include "mysql/client/sql.h"

/* As `database`.`table`, which the caller frees. */
char *table_full_name(const char *database, const char *table);

/* Reads one row of each of the user's InnoDB tables, and then calls the visitor with the table's full name.
 * A table whose tablespace has been discarded is passed over. */
typedef int (*TableVisitor)(Sql *sql, const char *table, void *userdata, Error *error);
int tables_open(Sql *sql, TableVisitor visit, void *userdata, Error *error);

/* Verifies the data directory. Reads the manifest's settings, and fills in its GTIDs, its server version and
 * the counts of tables and pages.
 *
 * The daemon rebuilds a member whose clone is damaged. So FAILURE_DAMAGED is returned only for damage that
 * was found in the data, and never for a failure of mysqld whose cause may lie in this pod.
 *
 * `plugins` is the value of SETTING_PLUGINS, or NULL. A table with a full-text parser does not open without
 * its plugin. */
int backup_verify(const char *data, Manifest *manifest, const char *plugins, Error *error);
