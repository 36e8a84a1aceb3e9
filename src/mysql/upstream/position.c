/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/upstream/position.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/server/status.h"

void upstream_position_done(UpstreamPosition *position) {
    gtid_set_done(&position->executed);
    gtid_set_done(&position->purged);
    gtid_set_done(&position->received);
    free(position->source);
    *position = (UpstreamPosition){};
}

/* read_only shows as on only once the commits under way have ended. */
static int read_variables(Sql *sql, UpstreamPosition *position, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql,
                      "SELECT @@global.server_uuid AS uuid, @@global.read_only AS is_read_only, "
                      "@@global.gtid_mode AS gtid_mode, "
                      "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS time",
                      &rows, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(rows) || !uuid_is_valid(strempty(sql_rows_get(rows, "uuid"))))
        return error_set(error, -EBADMSG, "it has no server UUID");

    /* Its GTIDs would no longer say what it has. */
    if (!streq(sql_rows_get(rows, "gtid_mode"), "ON"))
        return error_set(error, -EOPNOTSUPP, "its gtid_mode is not ON");

    memcpy(position->uuid, sql_rows_get(rows, "uuid"), UUID_SIZE);
    position->read_only = sql_rows_get_number(rows, "is_read_only") > 0;
    position->time = sql_rows_get_number(rows, "time");
    return 0;
}

static int read_channels(Sql *sql, const char *own_uuid, UpstreamPosition *position, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SHOW REPLICA STATUS", &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_gtid_set_ GtidSet received = {};

        if (gtid_set_parse(sql_rows_get(rows, "Retrieved_Gtid_Set"), &received) < 0)
            return error_set(error, -EBADMSG, "its Retrieved_Gtid_Set is not a set of GTIDs");
        if (streq(sql_rows_get(rows, "Replica_SQL_Running"), "Yes"))
            gtid_set_add(&position->received, &received);

        if (!streq(sql_rows_get(rows, "Replica_IO_Running"), "No") &&
            !streq(sql_rows_get(rows, "Source_UUID"), own_uuid))
            text_replace(&position->source, strempty(sql_rows_get(rows, "Source_Host")));
    }
    return 0;
}

int upstream_position_read(Sql *sql, const char *own_uuid, UpstreamPosition *position, Error *error) {
    upstream_position_done(position);

    int r = read_variables(sql, position, error);
    if (r < 0)
        return r;

    r = position->read_only ? read_channels(sql, own_uuid, position, error) : 0;
    if (r < 0)
        return r;

    return status_read_gtids(sql, &position->executed, NULL, &position->purged, error);
}
