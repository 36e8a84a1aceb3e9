/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns a data directory into a tar stream, and back. The stream holds only folders and regular files, and
 * does not preserve owners or modes. Extraction refuses any other kind of entry, and any path that would lead
 * out of the directory. */

#include "cmd/mysqlop-backup/format/pack.h"

/* *ret_size is the total size of the files. */
int tar_write(const char *directory, Packer *packer, uint64_t *ret_size, Error *error);

/* Creates the directory, fills it, and syncs it. Checksums are verified only along the way, so the files must
 * not be used unless this succeeds. */
int tar_extract(Unpacker *unpacker, const char *directory, Error *error);
