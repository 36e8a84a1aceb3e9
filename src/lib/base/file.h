/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Whole files and trees. All of it blocks, so an event loop uses it only for small local files. */

#include <dirent.h>
#include <stdio.h>
#include <sys/types.h>

#include "lib/base/macro.h"

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

/* The contents get a NUL after them. -EFBIG beyond the limit. ret_size may be NULL. */
int file_read(const char *path, size_t limit, char **ret, size_t *ret_size);

int fd_write_all(int fd, const void *data, size_t size);

/* Copies so many bytes from the offset in one file to the position of the other. */
int fd_copy(int from, uint64_t offset, uint64_t size, int to);

/* After a power cut the path holds the old contents or the new, and once this returns, the new. */
int file_write_atomic(const char *path, const void *data, size_t size, mode_t mode);

/* Syncs a file or a directory. */
int path_sync(const char *path);
int path_sync_parent(const char *path);

/* Syncs the entries whose names start with the prefix, and then the directory. */
int directory_sync(const char *path, const char *prefix);

bool path_exists(const char *path);

/* Follows no symbolic link. A missing path is no error. */
int tree_remove(const char *path);
