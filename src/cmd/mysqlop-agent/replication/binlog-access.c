/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/binlog-access.h"

#include <string.h>

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "mysql/server/guard.h"

#define RETRY_USEC (200 * USEC_PER_MSEC)

typedef struct AccessJob {
    char password[PASSWORD_SIZE];
    bool allow;
    bool standby;
    int result;
} AccessJob;

struct BinlogAccess {
    WorkerGroup *workers;
    Worker *worker; /* NULL while mysqld has what is wanted */
    usec_t started_at;
    bool allowed;
    bool standby;
};

static void job_run(void *userdata) {
    AccessJob *job = userdata;
    const SqlLogin login = local_login(job->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    job->result = sql_connect(&login, &sql, NULL);
    if (job->result >= 0)
        job->result =
            sql_run(sql, NULL, "SET GLOBAL " GUARD_READERS_ON_REPLICA " = %d, GLOBAL " GUARD_STANDBY " = %d",
                    job->allow, job->standby);
}

static void job_done(void *finished, void *userdata) {
    const AccessJob *job = finished;
    BinlogAccess *access = userdata;

    if (job->result < 0)
        return;
    access->allowed = job->allow;
    access->standby = job->standby;
    worker_free(TAKE_PTR(access->worker));
}

static const WorkerType job_type = {sizeof(AccessJob), job_run, job_done, free};

static bool member_holds_only_safe_writes(const Member *member) {
    const Record *record = &member->stored.record;

    if (member_is_standby_primary(member))
        return true;
    return record->epoch > 0 && record->acks <= 1 &&
           record->members[member->ordinal].membership == MEMBERSHIP_FULL;
}

void binlog_access_update(BinlogAccess *access, usec_t now, const Member *member, const char *password) {
    if (member->server.state != MYSQLD_RUNNING) {
        worker_free(TAKE_PTR(access->worker));
        access->allowed = access->standby = false;
        return;
    }

    bool allow = member_holds_only_safe_writes(member);
    bool standby = record_is_standby(&member->stored.record);
    if ((allow == access->allowed && standby == access->standby && !access->worker) ||
        time_since(now, access->started_at) < RETRY_USEC)
        return;

    AccessJob *job = worker_ensure(access->workers, &job_type, access, &access->worker);
    if (!job)
        return;

    memcpy(job->password, password, sizeof(job->password));
    job->allow = allow;
    job->standby = standby;
    access->started_at = now;
    worker_start(access->worker);
}

BinlogAccess *binlog_access_new(WorkerGroup *workers) {
    BinlogAccess *access = new0(BinlogAccess, 1);

    access->workers = workers;
    return access;
}

void binlog_access_free(BinlogAccess *access) {
    if (!access)
        return;

    worker_free(access->worker);
    free(access);
}
