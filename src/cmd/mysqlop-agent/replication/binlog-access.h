/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells the guard whether outsiders may read this member's binlog while it is a replica (guard/readers.h).
 * They may if a commit waits for at most one acknowledgement, and this member's counts: whatever it has
 * received is then as safe as an acknowledged write. They may also read that of a standby's primary, as the
 * other site does when the two swap roles.
 *
 * It also tells the guard whether the cluster is a standby (guard/standby.h). */

#include "lib/base/worker.h"
#include "topology/member/member.h"

typedef struct BinlogAccess BinlogAccess;

BinlogAccess *binlog_access_new(WorkerGroup *workers);
void binlog_access_free(BinlogAccess *access);

void binlog_access_update(BinlogAccess *access, usec_t now, const Member *member, const char *password);
