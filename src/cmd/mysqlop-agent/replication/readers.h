/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Watches over the clients of a replica, for two things.
 *
 * A connection outlasts its replica's place in the read-only Service, and would go on reading ever older
 * data. So once the replica has been out of that Service for 30 s, its connections are closed as they fall
 * idle.
 *
 * A client's lock can hold up the applier. The session is then named in the member's report, and left alone
 * unless the relay logs are about to fill the disk or a switchover waits for this replica. A failover needs
 * none of this, since its candidate drops all its clients. */

#include "cmd/mysqlop-agent/agent.h"

typedef struct Readers Readers;

void readers_update(Agent *agent);
void readers_free(Readers *readers);

/* The session that the applier waits for, in words, or NULL. Takes NULL. */
const char *readers_blocker(const Readers *readers);
