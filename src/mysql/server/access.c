/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/access.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

int access_set_offline(Sql *sql, bool offline, Error *error) {
    return sql_run(sql, error, "SET GLOBAL offline_mode = %d", offline);
}

int access_drain(Sql *sql, Error *error) {
    int r = access_set_offline(sql, true, error);
    if (r < 0)
        return r;

    return sql_run_all(sql, STRV("SET GLOBAL super_read_only = ON", "SET GLOBAL event_scheduler = OFF"),
                       error);
}

int access_open(Sql *sql, Error *error) {
    return sql_run_all(sql,
                       STRV("SET GLOBAL read_only = OFF", "SET GLOBAL offline_mode = OFF",
                            "SET GLOBAL event_scheduler = ON"),
                       error);
}

int access_open_for_barrier(Sql *sql, Error *error) {
    return sql_run(sql, error, "SET GLOBAL super_read_only = OFF");
}

/* Unlike FLUSH, DROP VIEW is refused under super_read_only, so a barrier that arrives late adds no GTID. The
 * view's name differs each time, because an earlier barrier that still waits holds the lock on its name. */
int access_send_barrier(Sql *sql, Error *error) {
    _cleanup_free_ char *name = random_hex(8);
    _cleanup_free_ char *statement = xasprintf(BARRIER_STATEMENT "%s", name);

    return sql_send(sql, statement, error);
}

int access_commit_empty(Sql *sql, const char *uuid, uint64_t number, Error *error) {
    _cleanup_free_ char *gtid = xasprintf("%s:%" PRIu64, uuid, number), *quoted = sql_string(gtid);

    int r = sql_run(sql, error, "SET gtid_next = %s", quoted);
    if (r < 0)
        return r;
    return sql_run_all(sql, STRV("BEGIN", "COMMIT", "SET gtid_next = AUTOMATIC"), error);
}

int access_set_acks(Sql *sql, unsigned acks, Error *error) {
    if (acks > 0) {
        int r = sql_run(sql, error, "SET GLOBAL rpl_semi_sync_source_wait_for_replica_count = %u", acks);
        if (r < 0)
            return r;
    }

    return sql_run(sql, error, "SET GLOBAL rpl_semi_sync_source_enabled = %d", acks > 0);
}
