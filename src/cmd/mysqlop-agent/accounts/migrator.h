/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Takes this member's part in the migration of accounts (mysql/accounts/migration.h). On data that needs
 * none, that is one query after each start of mysqld. */

#include "lib/base/worker.h"
#include "topology/member/member.h"

typedef struct Migrator Migrator;

Migrator *migrator_new(WorkerGroup *workers);
void migrator_free(Migrator *migrator);

void migrator_update(Migrator *migrator, usec_t now, const Member *member, bool cluster_guarded,
                     const char *password);
