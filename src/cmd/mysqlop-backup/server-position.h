/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Where a MySQL server stands. */

#include "lib/gtid.h"
#include "mysql/client/sql.h"

typedef struct ServerPosition {
    /* Neither read_only nor offline_mode is set. Only then is everything in `executed` known to have been
     * acknowledged by a replica. A commit that still waits for the acknowledgement is not in gtid_executed,
     * but crash recovery adds it whether or not any replica has it, and a recovered server starts
     * read-only. */
    bool writable;
    bool readable; /* offline_mode is not set, which is as open as a standby's primary gets */
    GtidSet executed, purged;
    usec_t time; /* by the server's clock */
} ServerPosition;

void server_position_done(ServerPosition *position);
#define _cleanup_server_position_ _cleanup_(server_position_done)

/* Replaces what *ret held. Fails with FAILURE_SOURCE. */
int server_position_read(Sql *sql, ServerPosition *ret, Error *error);

/* Waits for up to that many seconds, and returns whether the server has executed the GTIDs by then. */
int server_await_gtids(Sql *sql, const GtidSet *gtids, unsigned seconds, Error *error);
