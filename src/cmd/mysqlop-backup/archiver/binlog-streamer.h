/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The archiver's thread that copies binlogs to the store. It connects to the primary as a replica would, but
 * never acknowledges a transaction, so it does not count towards semi-synchronous replication.
 *
 * The work is divided into sessions. A session finds the primary, loads the catalog, and streams from the
 * GTIDs at which the archive ends. It lasts until that server stops accepting writes, or until any error.
 * Each session starts from what the store holds, so a failover, a restart and an outage of the store all take
 * the same path.
 *
 * A session has two connections. One receives binlog events into the spool (spool.h). The other polls the
 * primary's gtid_executed about twice a second, which tells which of the spooled transactions have been
 * acknowledged and may be stored. They are stored as a small segment every 2 s, and the small segments are
 * later merged.
 *
 * A primary that was cloned has no binlogs from before the clone. If the archive still lacks some of those
 * transactions, a session streams them from a replica, while it still polls the primary. The next session
 * then streams from the primary. If no member has them, the archive gets a hole.
 *
 * A standby's primary accepts no writes. There all that it has executed counts as acknowledged, a session
 * lasts until the next election, and the archive's times are the upstream's.
 *
 * The thread owns its Store, connections and spool, and reports only through the ArchiverState. */

#include "cmd/mysqlop-backup/archiver/state.h"
#include "cmd/mysqlop-backup/config.h"

/* Runs on the calling thread until the archiver stops. */
void binlog_streamer_run(const Config *config, ArchiverState *state);
