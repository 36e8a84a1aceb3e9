/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Brings the accounts of data that 0.1.0 created in line with a stock server.
 *
 * 0.1.0 kept root out of the database `mysql` by partial revokes. While an account has any, mysqld runs with
 * partial_revokes on, whatever its options say, and takes the database names in grants literally. The guard
 * does that job now. So once every member has the guard:
 *
 *   1. The primary gives root the privileges that need the guard.
 *   2. In one transaction it removes the partial revokes, and escapes the wildcards in the grants' database
 *      names, so that each grant goes on meaning what it meant. It reloads the tables, and has the
 *      replicas do so.
 *   3. Each member that finds its tables so changed turns partial_revokes off.
 *
 * Step 2 is not taken while it would give any account a privilege or take one away. */

#include "mysql/client/sql.h"

/* Returns whether step 1 is still to come. */
int migration_awaits_guard(Sql *sql, Error *error);

/* Steps 1 and 2, on the primary. Returns whether it has taken step 2, and -EBUSY with the account that is in
 * the way. */
int migration_change_tables(Sql *sql, Error *error);

/* Step 3, on any member. Returns whether partial_revokes is off, so that nothing is left to do. */
int migration_follow_tables(Sql *sql, Error *error);

/* The account reconciler holds this while it compares grants, so that their meaning does not change. */
bool migration_lock_acquire(void);
void migration_lock_release(const bool *taken);
#define _cleanup_migration_lock_ _cleanup_(migration_lock_release)
