/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "restore": makes a data directory from a store, on the volume of a new cluster's first member.
 *
 *   1. Choose a backup, and the part of the archive that leads from it to the target (format/window.h).
 *   2. Unpack the backup, which checks the checksum of each piece.
 *   3. Start a temporary mysqld, and check that it finds the manifest's GTIDs.
 *   4. Replay the archive up to the target (replay.h).
 *   5. Set root's password, check the GTIDs again, and shut down.
 *
 * All of this happens in a working folder, which is renamed to BACKUP_RESTORED_DIR only at the end. A run
 * after an interruption removes the working folder and starts over. A run after a success repeats the
 * result. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_restore(const VerbRequest *request, Json **ret, Error *error);
