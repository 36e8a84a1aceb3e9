/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reading, writing and syncing files. Every function blocks, so code on an event loop uses them only for
 * small local files. */

#include <dirent.h>
#include <stdio.h>
#include <sys/types.h>

#include "lib/base/macro.h"

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

/* Reads a whole file into memory that the caller frees. The contents are followed by a NUL that *ret_size
 * does not count. ret_size may be NULL. Returns -EFBIG if the file has more than `limit` bytes. */
int file_read(const char *path, size_t limit, char **ret, size_t *ret_size);

int fd_write_all(int fd, const void *data, size_t size);

/* Copies `size` bytes, starting at `offset` in `from`, to the current position of `to`. Returns -ENODATA if
 * the source ends early. */
int fd_copy(int from, uint64_t offset, uint64_t size, int to);

/* Replaces a file through the temporary file PATH.new. After a power cut the path holds either the old
 * contents or the new ones, and once this function has succeeded, always the new ones. */
int file_write_atomic(const char *path, const void *data, size_t size, mode_t mode);

/* fsync() for a file or directory, and for the directory that contains it. */
int path_sync(const char *path);
int path_sync_parent(const char *path);

/* Syncs the entries whose names start with the prefix, and then the directory. */
int directory_sync(const char *path, const char *prefix);

bool path_exists(const char *path);

/* Removes a file or a directory with its contents, without following symbolic links. A missing path is not an
 * error. */
int tree_remove(const char *path);
