/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Receives a server's binlogs as a replica does, but never acknowledges: semi-synchronous replication counts
 * only those who ask for it. The connection is good for nothing else afterwards. */

#include "lib/gtid.h"
#include "mysql/client/sql.h"

/* No member has it. */
#define SERVER_ID_OUTSIDER UINT32_MAX

/* Asks for every transaction that is not in the set. An idle server sends a heartbeat at that interval. */
int binlog_stream_start(Sql *sql, const GtidSet *known, usec_t heartbeat, Error *error);

/* Waits for an event, which has a whole header and lasts until the next call. */
int binlog_stream_next(Sql *sql, const uint8_t **ret, size_t *ret_size, Error *error);
