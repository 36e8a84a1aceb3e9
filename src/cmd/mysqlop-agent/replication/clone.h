/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Copies another member, the donor, with CLONE INSTANCE into a directory beside the data directory.
 *
 * A clone may take hours, so STEP_CLONE only starts it, and it runs on a thread of its own. Meanwhile the
 * agent goes on storing and obeying records, and the old data stays until the copy is complete. role_plan()
 * decides when to clone, and when the copy replaces the data. */

#include "cmd/mysqlop-agent/identity.h"
#include "lib/base/worker.h"
#include "mysql/client/sql.h"
#include "topology/member/member.h"

typedef struct Cloner Cloner;

typedef struct CloneRequest {
    const Member *member;
    const ReplicationSource *source; /* the donor, unless a replica will do */
    Json *suggested_donors;          /* replicas, as the daemon sends them */
    unsigned attempts;               /* that have failed in a row, for any reason */
    const char *version;             /* of the local mysqld */
    const char *password;            /* of the agent's account on the local mysqld */
} CloneRequest;

typedef struct CloneStatus {
    char *failure;     /* why the last clone failed, or NULL */
    unsigned failures; /* in a row, not counting those at a donor that was busy */
} CloneStatus;

Cloner *cloner_new(WorkerGroup *workers, const Identity *identity);
void cloner_free(Cloner *cloner);

/* Only while no clone is running. The request is copied. */
int cloner_start(Cloner *cloner, const CloneRequest *request);

/* Returns true once for each clone that has ended. *ret is then CLONE_DONE, CLONE_NO_ROOM, or CLONE_NONE for
 * any other failure. */
bool cloner_collect(Cloner *cloner, CloneState *ret);

/* Gives up on the result of a running clone. mysqld goes on with it until clone_kill_statement(). */
void cloner_abandon(Cloner *cloner);

/* Abandons any clone and forgets earlier failures, because mysqld has exited. */
void cloner_reset(Cloner *cloner);

const CloneStatus *cloner_status(const Cloner *cloner);

/* Kills the agent's CLONE INSTANCE statement, if one runs, and blocks until mysqld has let go of
 * its files. */
int clone_kill_statement(Sql *sql, Error *error);
