/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/donor.h"

#include "api/mysql/version.h"
#include "mysql/server/status.h"
#include "topology/report.h"

#define SQL_TIMEOUT_USEC (5 * USEC_PER_SEC)
#define POLL_USEC (100 * USEC_PER_MSEC)

static int donor_connect(const Donor *donor, Sql **ret, Error *error) {
    return sql_connect(&(SqlLogin){donor->address, ACCOUNT_MEMBER, donor->password, SQL_TIMEOUT_USEC}, ret,
                       error);
}

static bool replica_catches_up(const DonorChoice *choice, const Donor *replica, const GtidSet *goal) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_gtid_set_ GtidSet executed = {};
    usec_t deadline = clock_monotonic() + LAG_LIMIT_USEC;

    if (donor_connect(replica, &sql, NULL) < 0 ||
        !version_can_clone(sql_server_version(sql), choice->version))
        return false;

    while (status_read_gtids(sql, &executed, NULL, NULL, NULL) >= 0 && clock_monotonic() < deadline) {
        if (record_allows_donor(&choice->record, goal, &executed))
            return true;
        usleep(POLL_USEC);
    }
    return false;
}

int donor_choose(const DonorChoice *choice, const Donor **ret, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_gtid_set_ GtidSet goal = {}, waiting = {};

    int r = donor_connect(&choice->source, &sql, error);
    if (r < 0)
        return r;

    r = status_read_gtids(sql, &goal, &waiting, NULL, error);
    if (r < 0)
        return r;
    gtid_set_add(&goal, &waiting);

    ARRAY_FOREACH (replica, choice->replicas, choice->n_replicas)
        if (replica_catches_up(choice, replica, &goal)) {
            *ret = replica;
            return 0;
        }

    if (!version_can_clone(sql_server_version(sql), choice->version))
        return error_set(error, -EPROTO, "the primary runs MySQL %s, and no replica that is current runs %s",
                         sql_server_version(sql), choice->version);
    *ret = &choice->source;
    return 0;
}
