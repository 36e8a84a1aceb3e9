/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Binlogs may take half of the room that everything else leaves on the file system. That goes by what is
 * really free, since a claim's size says little about a disk that is shared, thin or half full of data. */

#include "lib/base/error.h"

/* Oldest first. The last is the one that mysqld writes. */
typedef struct BinlogList {
    char **names;
    uint64_t *sizes;
    size_t count;
} BinlogList;

/* Those that the index in this directory names. */
int binlog_list_read(const char *directory, BinlogList *ret, Error *error);
void binlog_list_done(BinlogList *list);
#define _cleanup_binlog_list_ _cleanup_(binlog_list_done)

typedef struct Purge {
    size_t count;       /* of the oldest files that are to go */
    bool urgent;        /* the disk is about to fill */
    uint64_t file_size; /* at which mysqld should begin the next one, so that there is something to purge */
} Purge;

#define PURGE_FILE_SIZE_MAX ((uint64_t) 128 * 1024 * 1024)

/* Files from index keep on are spared until it is urgent. */
Purge purge_decide(const BinlogList *list, uint64_t available, size_t keep);
