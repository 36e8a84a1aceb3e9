/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/workload.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/keyless.h"
#include "mysql/server/sessions.h"

/* Between polls while a write is under way: just under three of the agent's ticks. */
#define PERIOD_USEC (290 * USEC_PER_MSEC)

#define LONG_WRITE_USEC USEC_PER_SEC
#define LONG_WRITE_KEPT_USEC (1500 * USEC_PER_MSEC)

#define DDL_PERIOD_USEC USEC_PER_SEC

/* After a search for tables without a key, there is a pause of so many times its duration. */
#define SEARCH_PAUSE_FACTOR 20

/* Writes change which tables are the largest, so after this long they cause a search even without DDL. */
#define SEARCH_STALE_USEC USEC_PER_HOUR

typedef struct WorkloadJob {
    char password[PASSWORD_SIZE];
    bool reads_ddl_mark;
    Sql *sql;
    usec_t abandoned_checked_at;

    int result;
    Error error;
    bool saw_write;
    uint64_t ddl_mark;
    WorkloadFindings found;
} WorkloadJob;

/* All but `workers` is reset whenever the member is not an open primary. */
struct Workload {
    WorkerGroup *workers;
    WorkloadFindings findings;

    Worker *poll;
    usec_t polled_at;
    bool poll_failed, poll_saw_write;
    usec_t long_write_at; /* when one was last seen */

    uint64_t ddl_mark;
    usec_t ddl_read_at;
    GtidSet ddl_read_for; /* what had been executed then */

    Worker *search; /* exists only during a search */
    usec_t searched_at, search_not_before;
    bool search_is_due, search_failed;
};

static void findings_done(WorkloadFindings *findings) {
    free(findings->long_write);
    json_unref(findings->keyless_tables);
}

static int job_poll(WorkloadJob *job) {
    if (!job->sql) {
        SqlLogin login = local_login(job->password);

        int r = sql_connect(&login, &job->sql, &job->error);
        if (r < 0)
            return r;
    }

    int r = sessions_describe_long_write(job->sql, LONG_WRITE_USEC, &job->found.long_write, &job->error);
    job->saw_write = r > 0;
    if (job->found.long_write)
        r = sessions_kill_abandoned(job->sql, &job->abandoned_checked_at, &job->error);
    if (r < 0 || !job->reads_ddl_mark)
        return r;

    return keyless_read_ddl_mark(job->sql, &job->ddl_mark, &job->error);
}

static void poll_run(void *userdata) {
    WorkloadJob *job = userdata;

    free(TAKE_PTR(job->found.long_write));
    job->result = job_poll(job);
    if (job->result < 0)
        sql_free(TAKE_PTR(job->sql));
}

static void poll_done(void *finished, void *userdata) {
    WorkloadJob *job = finished;
    Workload *workload = userdata;
    usec_t now = clock_monotonic();

    if (job->result < 0 && !workload->poll_failed)
        log_warning("Cannot check the clients' writes: %s", error_message(&job->error, job->result));
    workload->poll_failed = job->result < 0;
    workload->poll_saw_write = job->saw_write;

    if (job->found.long_write) {
        text_replace(&workload->findings.long_write, job->found.long_write);
        workload->long_write_at = now;
    }

    if (!job->reads_ddl_mark)
        return;
    if (job->result < 0)
        return gtid_set_done(&workload->ddl_read_for);

    if (job->ddl_mark != workload->ddl_mark || time_since(now, workload->searched_at) >= SEARCH_STALE_USEC)
        workload->search_is_due = true;
    workload->ddl_mark = job->ddl_mark;
}

static void search_run(void *userdata) {
    WorkloadJob *job = userdata;
    SqlLogin login = local_login(job->password);

    job->result = sql_connect(&login, &job->sql, &job->error);
    if (job->result >= 0)
        job->result =
            keyless_find(job->sql, &job->found.keyless_count, &job->found.keyless_tables, &job->error);
}

static void search_done(void *finished, void *userdata) {
    WorkloadJob *job = finished;
    Workload *workload = userdata;
    WorkloadFindings *findings = &workload->findings;
    usec_t now = clock_monotonic(), pause = SEARCH_PAUSE_FACTOR * time_since(now, workload->searched_at);

    if (job->result >= 0) {
        findings->keyless_count = job->found.keyless_count;
        json_unref(findings->keyless_tables);
        findings->keyless_tables = TAKE_PTR(job->found.keyless_tables);
    } else if (!workload->search_failed)
        log_warning("Cannot look for tables without a key: %s", error_message(&job->error, job->result));

    workload->search_failed = job->result < 0;
    workload->search_is_due |= workload->search_failed;
    workload->search_not_before = now + MAX(pause, DDL_PERIOD_USEC);
    worker_free(TAKE_PTR(workload->search));
}

static void job_destroy(void *userdata) {
    WorkloadJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    findings_done(&job->found);
    free(job);
}

/* The agent's next tick reports what these have found. */
static const WorkerType poll_type = {sizeof(WorkloadJob), poll_run, poll_done, job_destroy};
static const WorkerType search_type = {sizeof(WorkloadJob), search_run, search_done, job_destroy};

static void update_poll(Workload *workload, usec_t now, const GtidSet *executed, const char *password) {
    /* A write that began after the last poll cannot be a long one sooner than this. */
    usec_t period = workload->poll_saw_write ? PERIOD_USEC : LONG_WRITE_USEC;

    WorkloadJob *job = worker_ensure(workload->workers, &poll_type, workload, &workload->poll);
    if (!job || time_since(now, workload->polled_at) < period)
        return;

    /* DDL that has changed anything has a GTID. */
    job->reads_ddl_mark = time_since(now, workload->ddl_read_at) >= DDL_PERIOD_USEC &&
                          !gtid_set_equal(executed, &workload->ddl_read_for);
    if (job->reads_ddl_mark) {
        workload->ddl_read_at = now;
        gtid_set_assign(&workload->ddl_read_for, executed);
    }

    memcpy(job->password, password, sizeof(job->password));
    workload->polled_at = now;
    worker_start(workload->poll);
}

static void update_search(Workload *workload, usec_t now, const char *password) {
    if (!workload->search_is_due || now < workload->search_not_before)
        return;

    WorkloadJob *job = worker_ensure(workload->workers, &search_type, workload, &workload->search);
    if (!job)
        return;

    memcpy(job->password, password, sizeof(job->password));
    workload->search_is_due = false;
    workload->searched_at = now;
    worker_start(workload->search);
}

static void workload_reset(Workload *workload) {
    worker_free(workload->poll);
    worker_free(workload->search);
    findings_done(&workload->findings);
    gtid_set_done(&workload->ddl_read_for);
    *workload = (Workload){.workers = workload->workers, .search_is_due = true};
}

void workload_update(Workload *workload, usec_t now, const Member *member, const char *password) {
    AccessMode serving = member_is_standby_primary(member) ? ACCESS_READS : ACCESS_OPEN;

    if (!member_is_primary(member) || member->server.state != MYSQLD_RUNNING ||
        member->server.access != serving)
        return workload_reset(workload);

    if (time_since(now, workload->long_write_at) >= PERIOD_USEC + LONG_WRITE_KEPT_USEC)
        free(TAKE_PTR(workload->findings.long_write));

    update_poll(workload, now, &member->server.executed, password);
    update_search(workload, now, password);
}

Workload *workload_new(WorkerGroup *workers) {
    Workload *workload = new0(Workload, 1);

    *workload = (Workload){.workers = workers, .search_is_due = true};
    return workload;
}

void workload_free(Workload *workload) {
    if (!workload)
        return;

    workload_reset(workload);
    free(workload);
}

const WorkloadFindings *workload_findings(const Workload *workload) {
    return &workload->findings;
}
