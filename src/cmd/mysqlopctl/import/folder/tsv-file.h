/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns a file of rows from MySQL Shell into INSERT statements. The file is meant for LOAD DATA LOCAL, which
 * a cluster has turned off. Tabs separate its fields and line feeds its rows, a backslash escapes as in an
 * SQL string, and \N is NULL. */

#include "lib/base/buffer.h"
#include "lib/base/json.h"

typedef struct TsvFile TsvFile;

/* `table` is the object `options` in the table's JSON file, and must outlive the TsvFile. `expected_size` is
 * that of the text, or negative. The caller keeps its descriptor. */
int tsv_file_new(int fd, Json *table, int64_t expected_size, TsvFile **ret, Error *error);
void tsv_file_free(TsvFile *file);
DEFINE_CLEANUP(TsvFile *, tsv_file_free)

/* Appends an INSERT of the next rows, in one line and without a delimiter, and returns 1. Returns 0 at the
 * end of the file, and -EBADMSG if it is cut short or does not fit the table. */
int tsv_file_next(TsvFile *file, Buffer *script, Error *error);

/* How many bytes of the file have been read. */
uint64_t tsv_file_offset(const TsvFile *file);
