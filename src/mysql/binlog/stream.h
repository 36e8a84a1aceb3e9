/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Receives a server's binlog over the replication protocol, for the archiver. Unlike a replica it does not
 * ask for semi-synchronous replication, so no commit ever counts it as an acknowledgement. Once the stream
 * has started, the connection cannot be used for anything else. */

#include "lib/gtid.h"
#include "mysql/client/sql.h"

/* A server_id that no member has. */
#define SERVER_ID_NON_MEMBER UINT32_MAX

/* Asks for every transaction that is not in `known`. An idle server sends a heartbeat event at the given
 * interval. */
int binlog_stream_start(Sql *sql, const GtidSet *known, usec_t heartbeat, Error *error);

/* The same, but binlog_stream_next() fails with -ENODATA at the present end of the binlog. */
int binlog_stream_start_finite(Sql *sql, const GtidSet *known, usec_t heartbeat, Error *error);

/* Waits for the next event. It has at least a complete header, and its bytes stay valid until the next
 * call. */
int binlog_stream_next(Sql *sql, const uint8_t **ret, size_t *ret_size, Error *error);
