/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Brings the database mysql of seeded data, apart from the accounts, in line with what a member expects.
 *
 * A clone remembers the upstream's plugins, components and loadable functions, which a member would load
 * beside its own, or fail to find. A dump of another mysqlop cluster lacks the agent's tables, to which that
 * cluster goes on writing. Events that run only once are left for the cutover to enable. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* The arguments are those of seed_accounts(). */
int seed_adopt(Sql *upstream, Sql *local, bool cloned, Json *notes, Error *error);
