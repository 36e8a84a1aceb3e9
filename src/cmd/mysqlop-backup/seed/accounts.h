/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Gives seeded data its accounts: the cluster's own root, and the upstream's by the rules of an import
 * (mysql/accounts/import/plan.h). A clone's accounts are read, dropped and created again by the same rules,
 * so both methods end alike.
 *
 * No DEFINER is rewritten. MySQL looks a definer up as it does a client from that host, so an object of
 * root@localhost runs as the cluster's root@%. That also holds for objects that are replicated later. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Call this once all tables, views, routines, triggers and events are in place. `local` has all privileges
 * and no binlog, and `upstream` is inside the dump's snapshot if there is one. It may be called again after
 * an interruption.
 *
 * It creates root with the password in the cluster's Secret, and does what adopt.h describes. It appends a
 * few short strings to the array `notes`, and logs the whole list. */
int seed_accounts(Sql *upstream, Sql *local, bool cloned, Json *notes, Error *error);
