/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Watches the clients of a replica, for two things.
 *
 * A connection stays open when its replica leaves the read-only Service, and would go on reading ever older
 * data. So once the replica has been out of that Service for 30 s, its connections are closed as they fall
 * idle.
 *
 * A client's lock can hold up the applier. The session is then named in the member's report. It is left alone
 * unless its client has died, the relay logs are about to fill the disk, or a switchover waits for this
 * replica. A failover needs none of this, since its candidate disconnects all its clients.
 *
 * On a standby, clients with the upstream's SUPER outlast that. So a former primary that still applies ends
 * their locks after those 30 s, or at once for a cutover. */

#include "cmd/mysqlop-agent/instructions.h"
#include "cmd/mysqlop-agent/mysqld/monitor.h"

typedef struct Readers Readers;

typedef struct ReadersInput {
    const Member *member;
    const Instructions *instructions;
    const MysqldObservation *mysqld;
    usec_t lag; /* behind the primary, or on a standby's primary behind the upstream */
    const char *password;
    bool ready;      /* what the kubelet's readiness probe is told */
    bool has_leader; /* the daemon that leads is linked, so the instructions are current */
} ReadersInput;

Readers *readers_new(WorkerGroup *workers);
void readers_free(Readers *readers);

void readers_update(Readers *readers, usec_t now, const ReadersInput *input);

/* The session that the applier waits for, in words, or NULL. */
const char *readers_blocker(const Readers *readers);
