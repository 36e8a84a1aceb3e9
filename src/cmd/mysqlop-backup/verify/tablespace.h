/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Checks every page of every InnoDB tablespace in a data directory that no mysqld is using.
 *
 * CLONE copies files without checking them. mysqld checks a page only when a query needs it, and crashes if
 * the page is damaged. CHECK TABLE would miss the undo and system tablespaces, and the MySQL images have no
 * innochecksum. So the files are read here, in order. Each page must have a valid checksum, unless it was
 * written with innodb_checksum_algorithm = none, which gets a warning. A page that its extent descriptor
 * shows to be in use must also be there, not be blank, and bear its own number and its tablespace's ID, since
 * a write that was lost or went to the wrong place leaves no wrong checksum. */

#include "lib/base/error.h"

typedef enum DataState {
    DATA_CLEAN, /* mysqld has shut down cleanly */

    /* Pages that are in use may exist only in the redo log, so only checksums can be checked. */
    DATA_NEEDS_RECOVERY,
} DataState;

/* With FAILURE_DAMAGED, the message names the first damaged page and its file. ret_pages may be NULL, and
 * gets the number of pages whose checksum was verified. */
int tablespaces_check(const char *directory, DataState state, uint64_t *ret_pages, Error *error);
