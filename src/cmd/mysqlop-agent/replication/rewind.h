/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Rewinds a former primary, so that it can rejoin as a replica without a clone.
 *
 * Its binlog may end in commits that the new primary lacks: the tail. No replica has acknowledged those, so
 * they are only prepared in InnoDB. Crash recovery commits the prepared transactions that it finds in the
 * binlog, and rolls back the rest. So cutting the tail off the binlog before mysqld starts undoes them. */

#include "topology/record.h"

/* mysqld must not have been started again since it took writes under this UUID. The tail is first saved in
 * `save_directory`, as a binlog that mysqlbinlog can read. Returns the number of transactions that were cut
 * off. With -ENOTRECOVERABLE nothing is cut off, because the tail holds something that crash recovery would
 * not undo. */
int rewind_binlog(const char *data_directory, const char *save_directory, const Record *record,
                  const char *uuid, Error *error);
