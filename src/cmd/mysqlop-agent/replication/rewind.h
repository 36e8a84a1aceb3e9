/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Rewinding a deposed primary. Its last commits are in the binlog, but only prepared in InnoDB, since nobody
 * acknowledged them. Crash recovery commits what it finds in the binlog and rolls back the rest, so cutting
 * them off undoes them. */

#include "topology/record.h"

/* With mysqld down since it took writes under this UUID. Saves the cut-off tail in the other directory first,
 * as a binlog that mysqlbinlog reads. Returns the number of transactions cut. With -ENOTRECOVERABLE nothing
 * is cut, because the tail holds what recovery would not undo. */
int rewind_binlog(const char *data_directory, const char *save_directory, const Record *record,
                  const char *uuid, Error *error);
