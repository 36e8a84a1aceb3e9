/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/backlog-meter.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/applier-progress.h"
#include "mysql/server/paths.h"

#define PERIOD_USEC (190 * USEC_PER_MSEC)

typedef struct ProgressJob {
    char password[PASSWORD_SIZE];
    Sql *sql;

    int result;
    Error error;
    ApplierProgress progress;
} ProgressJob;

struct BacklogMeter {
    WorkerGroup *workers;
    Worker *worker;
    usec_t started_at;
    bool failed;
    Backlog backlog;
};

static void job_run(void *userdata) {
    ProgressJob *job = userdata;
    SqlLogin login = local_login(job->password);

    job->result = sql_ensure(&login, &job->sql, &job->error);
    if (job->result >= 0)
        job->result = applier_progress_read(job->sql, PATH_DATA, &job->progress, &job->error);
}

static void job_done(void *finished, void *userdata) {
    ProgressJob *job = finished;
    BacklogMeter *meter = userdata;

    if (job->result >= 0)
        backlog_note_progress(&meter->backlog, clock_monotonic(), job->progress);
    else if (!meter->failed)
        log_warning("Cannot read the applier's progress: %s", error_message(&job->error, job->result));
    meter->failed = job->result < 0;
}

static void job_destroy(void *userdata) {
    ProgressJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    free(job);
}

static const WorkerType job_type = {sizeof(ProgressJob), job_run, job_done, job_destroy};

BacklogMeter *backlog_meter_new(WorkerGroup *workers) {
    BacklogMeter *meter = new0(BacklogMeter, 1);

    meter->workers = workers;
    return meter;
}

void backlog_meter_free(BacklogMeter *meter) {
    if (!meter)
        return;

    worker_free(meter->worker);
    free(meter);
}

void backlog_meter_observe(BacklogMeter *meter, const MysqldObservation *mysqld, bool blocked) {
    uint64_t executed = gtid_set_size(&mysqld->status.executed);
    uint64_t pending = mysqld->status.has_channel ? gtid_set_size(&mysqld->held) - executed : 0;
    usec_t now = clock_monotonic();

    backlog_note_transactions(&meter->backlog, now, executed, pending);
    if (blocked)
        backlog_note_blocked(&meter->backlog, now);

    /* A result that is still to come would be about the transaction before. */
    if (!backlog_needs_progress(&meter->backlog, now))
        worker_free(TAKE_PTR(meter->worker));
}

void backlog_meter_update(BacklogMeter *meter, usec_t now, const char *password) {
    if (!backlog_needs_progress(&meter->backlog, now) || time_since(now, meter->started_at) < PERIOD_USEC)
        return;

    ProgressJob *job = worker_ensure(meter->workers, &job_type, meter, &meter->worker);
    if (!job)
        return;

    memcpy(job->password, password, sizeof(job->password));
    meter->started_at = now;
    worker_start(meter->worker);
}

usec_t backlog_meter_estimate(const BacklogMeter *meter, usec_t now) {
    return backlog_estimate(&meter->backlog, now);
}
