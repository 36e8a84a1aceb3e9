/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A data directory as a tar stream. It holds only folders and plain files, and no owners or modes. */

#include "cmd/mysqlop-backup/format/pack.h"

int tar_write(const char *directory, Packer *packer, uint64_t *ret_size, Error *error);

/* Into a directory that it creates. The files are synced, but only to be trusted if this succeeds. */
int tar_extract(Unpacker *unpacker, const char *directory, Error *error);
