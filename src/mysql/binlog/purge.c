/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/binlog/purge.h"

#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

#define INDEX_SIZE_MAX (16 * MIB)
#define FILE_SIZE_MIN (4 * MIB)
#define FILES_IN_ROOM 16

/* Binlogs are never purged once they are down to this size. That would free little, and the replicas are
 * about to ask for them. */
#define ALWAYS_KEPT (16 * MIB)

int binlog_list_read(const char *directory, BinlogList *ret, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/" BINLOG_NAME ".index", directory), *index = NULL;
    BinlogList list = {};

    int r = file_read(path, INDEX_SIZE_MAX, &index, NULL);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);

    _cleanup_strv_ char **lines = strv_split(index, "\n");
    list.sizes = new0(uint64_t, strv_length(lines) + 1);
    STRV_FOREACH (line, lines) {
        _cleanup_free_ char *file = xasprintf("%s/%s", directory, basename(*line));
        struct stat st;

        strv_append(&list.names, basename(*line));
        list.sizes[list.count++] = stat(file, &st) < 0 ? 0 : (uint64_t) st.st_size;
    }

    *ret = list;
    return 0;
}

void binlog_list_done(BinlogList *list) {
    strv_free(list->names);
    free(list->sizes);
    *list = (BinlogList){};
}

Purge purge_decide(const BinlogList *list, uint64_t available, size_t keep) {
    Purge purge = {.file_size = PURGE_FILE_SIZE_MAX};
    uint64_t used = 0;

    ARRAY_FOREACH (size, list->sizes, list->count)
        used += *size;

    uint64_t room = available + used, urgent_limit = room - room / 4;
    while (purge.file_size > FILE_SIZE_MIN && purge.file_size > room / FILES_IN_ROOM)
        purge.file_size /= 2;

    purge.urgent = used > urgent_limit;
    for (; purge.count + 1 < list->count; purge.count++) {
        uint64_t limit = purge.count < keep ? room / 2 : urgent_limit;

        if (used <= MAX(limit, ALWAYS_KEPT))
            break;
        used -= list->sizes[purge.count];
    }
    return purge;
}
