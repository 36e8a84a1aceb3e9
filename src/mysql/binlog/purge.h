/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides which binlog files a member purges to keep its disk from filling.
 *
 * The "room" for binlogs is their present size plus the free space of the file system. They may take half of
 * it. The decision goes by real free space, since a claim's size says little about a disk that is shared,
 * thinly provisioned or half full of data. */

#include "lib/base/error.h"

/* Oldest first. The last is the one that mysqld writes. */
typedef struct BinlogList {
    char **names;
    uint64_t *sizes;
    size_t count;
} BinlogList;

/* Lists the files that the binlog index in this directory names. A file that is missing gets the size 0. */
int binlog_list_read(const char *directory, BinlogList *ret, Error *error);
void binlog_list_done(BinlogList *list);
#define _cleanup_binlog_list_ _cleanup_(binlog_list_done)

typedef struct Purge {
    size_t count;       /* how many of the oldest files to purge */
    bool urgent;        /* binlogs take more than three quarters of the room */
    uint64_t file_size; /* for max_binlog_size: small enough that there are old files to purge */
} Purge;

#define PURGE_FILE_SIZE_MAX ((uint64_t) 128 * 1024 * 1024)

/* `available` is the free space in bytes. The files from index `keep` on are still needed, and are purged
 * only to get below three quarters of the room. The last file is never purged. */
Purge purge_decide(const BinlogList *list, uint64_t available, size_t keep);
