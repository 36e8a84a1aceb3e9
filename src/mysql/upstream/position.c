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

/* A receiver that has failed, or that another standby's agent has stopped for an outage, was not meant to
 * stop. Its source may well go on taking writes. */
static bool is_meant_to_receive(SqlRows *channel) {
    if (!streq(sql_rows_get(channel, "Replica_IO_Running"), "No"))
        return true;
    return !isempty(sql_rows_get(channel, "Source_UUID")) &&
           (sql_rows_get_number(channel, "Last_IO_Errno") > 0 ||
            streq(sql_rows_get(channel, "Channel_Name"), UPSTREAM_CHANNEL));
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

        if (is_meant_to_receive(rows) && !streq(sql_rows_get(rows, "Source_UUID"), own_uuid))
            text_replace(&position->source, strempty(sql_rows_get(rows, "Source_Host")));
    }
    return 0;
}

/* SHOW REPLICA STATUS leaves a replication group out. An account that may not read the group's members cannot
 * tell that no other one takes writes. */
static int read_group(Sql *sql, UpstreamPosition *position, Error *error) {
    _cleanup_rows_ SqlRows *name = NULL, *others = NULL;

    int r = sql_query(sql, "SHOW GLOBAL VARIABLES LIKE 'group_replication_group_name'", &name, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(name) || isempty(sql_rows_get(name, "Value")))
        return 0;

    r = sql_query(
        sql,
        "SELECT 1 FROM performance_schema.replication_group_members WHERE member_state <> 'OFFLINE' "
        "AND (member_id = @@global.server_uuid) <> (member_role = 'PRIMARY')",
        &others, NULL);
    if (r < 0 || sql_rows_next(others))
        text_replace(&position->source, "its replication group");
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

    r = position->read_only ? read_group(sql, position, error) : 0;
    if (r < 0)
        return r;

    return status_read_gtids(sql, &position->executed, NULL, &position->purged, error);
}
