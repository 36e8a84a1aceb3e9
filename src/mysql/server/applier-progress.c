/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/applier-progress.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

/* The names of binlog caches begin with ML, and those of the files for a reader's sorts do not. */
#define CACHED_BYTES                                                                                   \
    "SELECT SUM(sum_number_of_bytes_write) AS bytes FROM performance_schema.file_summary_by_instance " \
    "WHERE event_name = 'wait/io/file/sql/io_cache' AND SUBSTRING_INDEX(file_name, '/', -1) LIKE 'ML%'"

/* Relay_Log_Space would also count the files that have been applied and not yet deleted. */
static uint64_t relay_size_from(const char *directory, uint64_t number) {
    for (uint64_t size = 0;; number++) {
        _cleanup_free_ char *path = xasprintf("%s/" RELAY_LOG_NAME ".%06" PRIu64, directory, number);
        struct stat st;

        if (stat(path, &st) < 0)
            return size;
        size += (uint64_t) st.st_size;
    }
}

int applier_progress_read(Sql *sql, const char *directory, ApplierProgress *ret, Error *error) {
    _cleanup_rows_ SqlRows *replica = NULL, *cached = NULL;
    uint64_t number;

    int r = sql_query(sql, "SHOW REPLICA STATUS", &replica, error);
    if (r < 0)
        return r;

    const char *file = sql_rows_next(replica) ? sql_rows_get(replica, "Relay_Log_File") : NULL;
    if (text_to_u64(text_skip_prefix(file, RELAY_LOG_NAME "."), &number) < 0)
        return error_set(error, -ENOENT, "the applier has no relay log");

    r = sql_query(sql, CACHED_BYTES, &cached, error);
    if (r < 0)
        return r;

    uint64_t size = relay_size_from(directory, number);
    uint64_t position = sql_rows_get_number(replica, "Relay_Log_Pos");
    *ret = (ApplierProgress){
        .unapplied_bytes = size - MIN(size, position),
        .applied_bytes = sql_rows_next(cached) ? sql_rows_get_number(cached, "bytes") : 0,
    };
    return 0;
}
