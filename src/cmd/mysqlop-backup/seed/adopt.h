/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Brings seeded data, apart from the accounts, in line with what a member expects.
 *
 * A clone remembers the upstream's plugins, components and loadable functions, which a member would load
 * beside its own, or fail to find. And events that run only once are left for the cutover to enable. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* The arguments are those of seed_accounts(). */
int seed_adopt(Sql *local, bool cloned, Json *notes, Error *error);
