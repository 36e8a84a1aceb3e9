/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "restore": makes a data directory from a store, on the volume of a new cluster's first member.
 * It recovers the data (recovery.h), sets root's password, and shuts mysqld down.
 *
 * All of this happens in a working folder, which is renamed to BACKUP_RESTORED_DIR only at the end. A run
 * after an interruption removes the working folder and starts over. A run after a success repeats the
 * result. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_restore(const VerbRequest *request, Json **ret, Error *error);
