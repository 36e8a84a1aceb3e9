/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides what the retention period allows the archiver's pruner to delete. These functions do no I/O.
 *
 * The cutoff is the present time less the retention period. Every time from the cutoff on must stay
 * restorable, which needs the newest sound backup from before the cutoff, and the archive from that backup
 * on. The newest backup that a drill has restored is the "proven" one, and never expires. */

#include "cmd/mysqlop-backup/format/catalog.h"

/* For one of the catalog's backups. Never true of all of them. */
bool retention_expires(const Catalog *catalog, const Manifest *backup, usec_t cutoff);

/* A damaged backup expires once it is from before the cutoff and a good backup has been taken since. An
 * unfinished backup expires when nothing has been written to it for two days. */
bool retention_expires_unusable(const Catalog *catalog, const UnusableBackup *unusable, usec_t cutoff,
                                usec_t now);

/* A locked backup expires only if it would with its key: it is older than the oldest backup that the window
 * needs, and is not the proven one. */
bool retention_expires_locked(const Catalog *catalog, const LockedBackup *locked, usec_t cutoff);

/* Whether the archive must keep these transactions, because a backup that has not expired lacks some of them.
 * The proven backup counts only while there are drills, since otherwise it would stay the proven one, and the
 * archive would grow for ever. A locked backup may lack any transaction. */
bool retention_needs(const Catalog *catalog, usec_t cutoff, bool has_drills, const GtidSet *gtids);
