/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The member's volume, which a restore or a seed fills. Each works in a folder of its own there, and that
 * becomes BACKUP_RESTORED_DIR in one step. */

#include "cmd/mysqlop-backup/temporary-mysqld.h"

/* Locks the volume, and returns the descriptor that holds the lock. If an earlier run has finished, its
 * result is put in *ret_result, which is otherwise left alone. Refuses a volume that has a member's data. */
int target_volume_open(Json **ret_result, Error *error);

/* Saves the result in the working folder, and renames the folder once everything in it is on disk. */
int target_volume_publish(int volume, const char *work, Json *result, Error *error);

/* Gives a failure of mysqld or of the volume its cause, where that can be found. */
int target_volume_explain(TemporaryMysqld *mysqld, int r, Error *error);

/* Reads a result that was saved as a file. */
int result_read(const char *path, Json **ret, Error *error);
