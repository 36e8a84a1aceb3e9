/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/primary-tasks.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/access.h"
#include "mysql/server/scheduled-events.h"
#include "mysql/server/sessions.h"

#define EVENTS_PERIOD_USEC USEC_PER_SEC
#define HARMLESS_PERIOD_USEC USEC_PER_SEC
#define BARRIER_AFTER_USEC (300 * USEC_PER_MSEC)

typedef struct PrimaryJob {
    char password[PASSWORD_SIZE];
    Sql *sql;
    usec_t started_at;

    /* For scheduled events. */
    bool events_taken_over;

    /* For the barrier: connection IDs of replicas, which only ever grow. */
    uint64_t newest_replica;
    uint64_t barrier_sent_for;

    /* For harmless GTIDs: those that are still to be logged. */
    GtidSet harmless;

    int result, previous_result;
    Error error;
} PrimaryJob;

struct PrimaryTasks {
    WorkerGroup *workers;
    Worker *events, *barrier, *harmless;
};

static int maintain_events(PrimaryJob *job) {
    SqlLogin login = local_login(job->password);

    int r = sql_ensure(&login, &job->sql, &job->error);
    if (r < 0)
        return r;

    if (!job->events_taken_over) {
        r = scheduled_events_enable(job->sql, &job->error);
        if (r < 0)
            return r;
        job->events_taken_over = true;
    }
    return scheduled_events_record_disabled(job->sql, &job->error);
}

/* The connection is made before it is needed. By then, clients may have piled up behind the stuck commit and
 * taken every connection. */
static int send_barrier(PrimaryJob *job) {
    SqlLogin login = local_login(job->password);

    int r = sql_ensure(&login, &job->sql, &job->error);
    if (r < 0 || job->barrier_sent_for == job->newest_replica)
        return r;

    (void) sessions_kill_dump_locks(job->sql, "a commit is stuck until the agent can write", NULL);
    r = access_send_barrier(job->sql, &job->error);
    if (r >= 0)
        job->barrier_sent_for = job->newest_replica;

    /* The barrier's answer is never read, so its connection cannot be used again. */
    sql_free(TAKE_PTR(job->sql));
    (void) sql_connect(&login, &job->sql, NULL);
    return r;
}

static int log_harmless(PrimaryJob *job) {
    SqlLogin login = local_login(job->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = sql_connect(&login, &sql, &job->error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (range, job->harmless.ranges, job->harmless.count)
        for (uint64_t number = range->first; number <= range->last && !worker_is_abandoned(); number++) {
            r = access_commit_empty(sql, range->source, number, &job->error);
            if (r < 0)
                return r;
        }
    return 0;
}

static void events_run(void *userdata) {
    PrimaryJob *job = userdata;

    job->result = maintain_events(job);
}

static void barrier_run(void *userdata) {
    PrimaryJob *job = userdata;

    job->result = send_barrier(job);
}

static void harmless_run(void *userdata) {
    PrimaryJob *job = userdata;

    job->result = log_harmless(job);
}

static void job_done(void *finished, void *userdata) {
    PrimaryJob *job = finished;

    if (job->result < 0 && job->previous_result >= 0)
        log_warning("%s", error_message(&job->error, job->result));
    job->previous_result = job->result;
}

static void job_destroy(void *userdata) {
    PrimaryJob *job = userdata;

    sql_free(job->sql);
    gtid_set_done(&job->harmless);
    error_done(&job->error);
    free(job);
}

static const WorkerType events_type = {sizeof(PrimaryJob), events_run, job_done, job_destroy};
static const WorkerType barrier_type = {sizeof(PrimaryJob), barrier_run, job_done, job_destroy};
static const WorkerType harmless_type = {sizeof(PrimaryJob), harmless_run, job_done, job_destroy};

static void job_start(Worker *worker, usec_t now, const char *password) {
    PrimaryJob *job = worker_job(worker);

    memcpy(job->password, password, sizeof(job->password));
    job->started_at = now;
    worker_start(worker);
}

static void update_barrier(PrimaryTasks *tasks, usec_t now, const MysqldObservation *mysqld,
                           const char *password) {
    PrimaryJob *job = worker_ensure(tasks->workers, &barrier_type, NULL, &tasks->barrier);
    if (!job || time_since(now, job->started_at) < BARRIER_AFTER_USEC)
        return;

    /* One barrier is sent for each new replica connection, and only while a commit is stuck. */
    bool stuck = mysqld->history.answered_at >= mysqld->history.committed_at + BARRIER_AFTER_USEC;
    job->newest_replica = job->barrier_sent_for;
    if (stuck)
        job->newest_replica = MAX(job->newest_replica, mysqld->status.newest_replica_connection);

    if (!job->sql || job->newest_replica != job->barrier_sent_for)
        job_start(tasks->barrier, now, password);
}

static void update_events(PrimaryTasks *tasks, usec_t now, const char *password) {
    PrimaryJob *job = worker_ensure(tasks->workers, &events_type, NULL, &tasks->events);

    if (job && time_since(now, job->started_at) >= EVENTS_PERIOD_USEC)
        job_start(tasks->events, now, password);
}

static void update_harmless(PrimaryTasks *tasks, usec_t now, const GtidSet *executed, const GtidSet *to_log,
                            const char *password) {
    if (gtid_set_contains(executed, to_log))
        return;

    PrimaryJob *job = worker_ensure(tasks->workers, &harmless_type, NULL, &tasks->harmless);
    if (!job || time_since(now, job->started_at) < HARMLESS_PERIOD_USEC)
        return;

    gtid_set_assign(&job->harmless, to_log);
    gtid_set_remove(&job->harmless, executed);
    job_start(tasks->harmless, now, password);
}

static void end_tasks(PrimaryTasks *tasks) {
    worker_free(TAKE_PTR(tasks->events));
    worker_free(TAKE_PTR(tasks->barrier));
    worker_free(TAKE_PTR(tasks->harmless));
}

void primary_tasks_update(PrimaryTasks *tasks, usec_t now, const Member *member,
                          const MysqldObservation *mysqld, const GtidSet *harmless_to_log,
                          const char *password) {
    const Server *server = &member->server;

    if (!member_is_primary(member) || !access_allows_commits(server->access) ||
        member->shutdown == SHUTDOWN_STOPPING)
        return end_tasks(tasks);

    if (server->acks > 0)
        update_barrier(tasks, now, mysqld, password);
    if (server->access == ACCESS_OPEN) {
        update_events(tasks, now, password);
        update_harmless(tasks, now, &server->executed, harmless_to_log, password);
    }
}

PrimaryTasks *primary_tasks_new(WorkerGroup *workers) {
    PrimaryTasks *tasks = new0(PrimaryTasks, 1);

    tasks->workers = workers;
    return tasks;
}

void primary_tasks_free(PrimaryTasks *tasks) {
    if (!tasks)
        return;

    end_tasks(tasks);
    free(tasks);
}
