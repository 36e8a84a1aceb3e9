/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides what the retention period allows the archiver's pruner to delete. These functions do no I/O.
 *
 * The cutoff is the present time less the retention period. Every time from the cutoff on must stay
 * restorable, which needs the newest backup from before the cutoff, and the archive from that backup on. */

#include "cmd/mysqlop-backup/format/catalog.h"

/* How many of the catalog's backups have expired. They are the oldest ones, and never all of them. */
size_t retention_expired_backups(const Catalog *catalog, usec_t cutoff);

/* A damaged backup expires once it is from before the cutoff and a good backup has been taken since. An
 * unfinished backup expires when nothing has been written to it for two days. */
bool retention_expires_unusable(const Catalog *catalog, const UnusableBackup *unusable, usec_t cutoff,
                                usec_t now);

/* Whether the archive must keep these transactions, because a backup that has not expired lacks some of
 * them. */
bool retention_needs(const Catalog *catalog, usec_t cutoff, const GtidSet *gtids);
