/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/readers.h"

#include <sys/statvfs.h>

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/sessions.h"
#include "topology/member/upstream.h"

#define PERIOD_USEC (250 * USEC_PER_MSEC)
#define OUT_OF_SERVICE_USEC (30 * USEC_PER_SEC)
#define BLOCKED_LAG_USEC USEC_PER_SEC
#define ROOM_MIN (32 * MIB)

typedef struct SessionsJob {
    char password[PASSWORD_SIZE];
    bool ends_idle;      /* close the idle sessions whose ID is at most `newest` */
    bool updates_newest; /* first raise `newest` to the newest session that there is */
    bool finds_blocker;
    bool switchover_waits;
    uint64_t relay_size;

    Sql *sql;
    uint64_t newest;
    usec_t abandoned_checked_at;

    int result;
    Error error;
    char *blocker;
} SessionsJob;

/* All but `workers` is reset whenever the replica is closed to readers. */
struct Readers {
    WorkerGroup *workers;
    Worker *worker;
    usec_t started_at;
    usec_t in_service_at;     /* when the replica was last in the read-only Service, or opened to readers */
    usec_t newest_updated_at; /* when the job last ran with updates_newest */
    char *blocker;
    bool failed;
};

static int end_idle_sessions(SessionsJob *job) {
    if (job->updates_newest) {
        int r = sessions_read_newest(job->sql, &job->newest, &job->error);
        if (r < 0)
            return r;
    }

    int r = sessions_kill_idle(job->sql, job->newest, &job->error);
    if (r > 0)
        log_notice("Closed %d idle connections, since this replica is out of the read-only Service.", r);
    return r;
}

/* Applying the relay logs writes as much again to the binlog, so the disk must have that much room left. */
static bool relay_logs_fill_disk(uint64_t size) {
    struct statvfs st;

    return statvfs(PATH_DATA, &st) == 0 && (uint64_t) st.f_bavail * st.f_frsize < MAX(size, ROOM_MIN);
}

static int handle_blocker(SessionsJob *job) {
    int r = sessions_describe_blocker(job->sql, &job->blocker, &job->error);
    if (r < 0 || !job->blocker)
        return r;
    if (!job->switchover_waits && !relay_logs_fill_disk(job->relay_size))
        return sessions_kill_abandoned(job->sql, &job->abandoned_checked_at, &job->error);

    log_warning("Ending %s that the applier needs: %s.", job->blocker,
                job->switchover_waits ? "a switchover or a cutover waits for this member"
                                      : "the relay logs are about to fill the disk");
    return sessions_kill_blockers(job->sql, &job->error);
}

static int job_check_sessions(SessionsJob *job) {
    SqlLogin login = local_login(job->password);

    int r = sql_ensure(&login, &job->sql, &job->error);
    if (r < 0)
        return r;

    if (job->ends_idle) {
        r = end_idle_sessions(job);
        if (r < 0)
            return r;
    }
    return job->finds_blocker ? handle_blocker(job) : 0;
}

static void job_run(void *userdata) {
    SessionsJob *job = userdata;

    free(TAKE_PTR(job->blocker));
    job->result = job_check_sessions(job);
}

static void job_done(void *finished, void *userdata) {
    SessionsJob *job = finished;
    Readers *readers = userdata;

    if (job->result < 0 && !readers->failed)
        log_warning("Cannot check the clients' sessions: %s", error_message(&job->error, job->result));
    readers->failed = job->result < 0;
    text_replace(&readers->blocker, job->blocker);
}

static void job_destroy(void *userdata) {
    SessionsJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    free(job->blocker);
    free(job);
}

static const WorkerType job_type = {sizeof(SessionsJob), job_run, job_done, job_destroy};

Readers *readers_new(WorkerGroup *workers) {
    Readers *readers = new0(Readers, 1);

    readers->workers = workers;
    return readers;
}

static void readers_reset(Readers *readers) {
    worker_free(readers->worker);
    free(readers->blocker);
    *readers = (Readers){.workers = readers->workers};
}

void readers_free(Readers *readers) {
    if (!readers)
        return;

    readers_reset(readers);
    free(readers);
}

/* Kubernetes takes a pod out of the Service when it is not ready, and the daemon does so by changing its
 * label. A replica that hears neither the daemon nor the primary has to assume that it is cut off, and has
 * been taken out. */
static bool is_in_service(const ReadersInput *input) {
    if (!input->ready)
        return false;
    if (member_is_primary(input->member))
        return true;
    if (input->has_leader)
        return !input->instructions->unreadable;
    return !input->member->failures.source_silent;
}

static bool is_awaited(const ReadersInput *input) {
    const Member *member = input->member;
    bool cuts_over_alone =
        member->stored.record.standby == STANDBY_CHECKING && upstream_state(member) == UPSTREAM_UNREACHABLE;

    return input->has_leader &&
           (input->instructions->switchover_waits || upstream_cutover_waits(member) || cuts_over_alone);
}

void readers_update(Readers *readers, usec_t now, const ReadersInput *input) {
    const Server *server = &input->member->server;
    bool is_leaving = member_is_leaving_upstream(input->member);

    if (server->state != MYSQLD_RUNNING || (server->access != ACCESS_READS && !is_leaving))
        return readers_reset(readers);

    if (readers->in_service_at == 0 || is_in_service(input))
        readers->in_service_at = now;

    SessionsJob *job = worker_ensure(readers->workers, &job_type, readers, &readers->worker);
    if (!job || time_since(now, readers->started_at) < PERIOD_USEC)
        return;

    /* A client can still connect, such as straight to the pod. Its session is spared until the next update of
     * `newest`, so for 30 s at most. */
    job->ends_idle = time_since(now, readers->in_service_at) >= OUT_OF_SERVICE_USEC;
    job->updates_newest =
        job->ends_idle && time_since(now, readers->newest_updated_at) >= OUT_OF_SERVICE_USEC;
    if (job->updates_newest)
        readers->newest_updated_at = now;

    job->finds_blocker = input->lag >= BLOCKED_LAG_USEC || is_leaving;
    job->switchover_waits = is_leaving
                                ? job->ends_idle || input->member->stored.record.standby == STANDBY_CHECKING
                                : is_awaited(input);
    job->relay_size = input->mysqld->status.relay_size;

    /* The job also runs just to connect, since clients that pile up behind a lock may take
     * every connection. */
    if (job->sql && !job->ends_idle && !job->finds_blocker && !readers->blocker)
        return;

    memcpy(job->password, input->password, sizeof(job->password));
    readers->started_at = now;
    worker_start(readers->worker);
}

const char *readers_blocker(const Readers *readers) {
    return readers->blocker;
}
