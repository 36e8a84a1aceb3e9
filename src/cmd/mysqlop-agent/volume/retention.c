/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/volume/retention.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "cmd/mysqlop-agent/volume/unarchived.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/binlog/purge.h"
#include "mysql/server/paths.h"
#include "mysql/server/replication.h"
#include "mysql/server/sessions.h"

#define ERROR_PURGE_UNDER_BACKUP_LOCK 4085

#define PERIOD_USEC USEC_PER_SEC
#define RELAXED_PERIOD_USEC (10 * USEC_PER_SEC)
#define RELAXED_ABOVE (16 * GIB)

typedef struct PurgeJob {
    char password[PASSWORD_SIZE];
    bool sizes_files; /* set max_binlog_size, since the user's settings do not */
    bool archiving;
    char *archived;
    Sql *sql;

    usec_t started_at;
    uint64_t available; /* bytes free on the disk at the last run */
    bool small_files;   /* mysqld may have a lower max_binlog_size than it started with */

    int result, previous_result;
    Error error;
} PurgeJob;

struct Retention {
    WorkerGroup *workers;
    Worker *worker; /* NULL while mysqld is not running */
};

/* The index of the oldest file that is to stay for as long as the disk allows. */
static size_t binlogs_to_keep(PurgeJob *job, const BinlogList *list) {
    return job->archiving ? binlogs_first_unarchived(job->sql, list, job->archived) : list->count;
}

/* mysqld does not purge a file that it is sending to a replica or the archiver, even if that has hung. This
 * ends all such connections. Those that work simply reconnect. */
static int kill_binlog_dumps(PurgeJob *job) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(job->sql,
                      "SELECT processlist_id AS id FROM performance_schema.threads WHERE processlist_command "
                      "LIKE 'Binlog Dump%' AND processlist_state LIKE 'Sending%'",
                      &rows, &job->error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows))
        (void) sql_run(job->sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
    return 0;
}

static int purge_files(PurgeJob *job, const BinlogList *list, Purge purge) {
    _cleanup_free_ char *first = sql_string(list->names[purge.count]);
    _cleanup_free_ char *last = xasprintf(PATH_DATA "/%s", list->names[purge.count - 1]);

    int r = sql_run(job->sql, &job->error, "PURGE BINARY LOGS TO %s", first);
    if (r < 0 && purge.urgent && sql_errno(job->sql) == ERROR_PURGE_UNDER_BACKUP_LOCK)
        (void) sessions_kill_dump_locks(job->sql, "the binlogs are about to fill the disk", NULL);
    if (r < 0)
        return r;
    if (path_exists(last))
        return purge.urgent ? kill_binlog_dumps(job) : 0;

    log_info("Purged the binlogs before %s, with %" PRIu64 " MiB free.", list->names[purge.count],
             job->available / MIB);
    return 0;
}

static int size_files(PurgeJob *job, uint64_t size) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(job->sql, "SELECT @@max_binlog_size AS size", &rows, &job->error);
    if (r < 0 || (sql_rows_next(rows) && sql_rows_get_number(rows, "size") == size))
        return r;

    REPLICATION_LOCK(USEC_INFINITY);
    return sql_run(job->sql, &job->error, "SET GLOBAL max_binlog_size = %" PRIu64, size);
}

static int job_purge(PurgeJob *job) {
    _cleanup_binlog_list_ BinlogList list = {};
    SqlLogin login = local_login(job->password);
    struct statvfs st;

    if (statvfs(PATH_DATA, &st) < 0)
        return errno_negative();
    job->available = (uint64_t) st.f_bavail * st.f_frsize;

    int r = binlog_list_read(PATH_DATA, &list, &job->error);
    if (r < 0)
        return r;

    /* A first decision that ignores the archive needs no SQL, and mostly shows that there is nothing
     * to do. */
    Purge purge = purge_decide(&list, job->available, list.count);
    bool small = purge.file_size < PURGE_FILE_SIZE_MAX;
    bool resize = job->sizes_files && (small || job->small_files);
    if (!resize && purge.count == 0)
        return 0;

    r = sql_ensure(&login, &job->sql, &job->error);
    if (r < 0)
        return r;

    if (resize) {
        r = size_files(job, purge.file_size);
        if (r < 0)
            return r;
    }
    job->small_files = small;

    if (purge.count > 0)
        purge = purge_decide(&list, job->available, binlogs_to_keep(job, &list));
    return purge.count > 0 ? purge_files(job, &list, purge) : 0;
}

static void job_run(void *userdata) {
    PurgeJob *job = userdata;

    error_done(&job->error);
    job->result = job_purge(job);
}

static void job_done(void *finished, void *userdata) {
    PurgeJob *job = finished;

    if (job->result < 0 && job->previous_result >= 0)
        log_warning("Cannot purge binlogs: %s", error_message(&job->error, job->result));
    job->previous_result = job->result;
}

static void job_destroy(void *userdata) {
    PurgeJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    free(job->archived);
    free(job);
}

static const WorkerType job_type = {sizeof(PurgeJob), job_run, job_done, job_destroy};

Retention *retention_new(WorkerGroup *workers) {
    Retention *retention = new0(Retention, 1);

    retention->workers = workers;
    return retention;
}

void retention_free(Retention *retention) {
    if (!retention)
        return;

    worker_free(retention->worker);
    free(retention);
}

void retention_update(Retention *retention, usec_t now, const Member *member,
                      const Instructions *instructions, Json *settings, const char *password) {
    if (member->server.state != MYSQLD_RUNNING) {
        worker_free(TAKE_PTR(retention->worker));
        return;
    }

    PurgeJob *job = worker_ensure(retention->workers, &job_type, NULL, &retention->worker);
    if (!job)
        return;

    usec_t period = job->available > RELAXED_ABOVE ? RELAXED_PERIOD_USEC : PERIOD_USEC;
    if (time_since(now, job->started_at) < period)
        return;

    memcpy(job->password, password, sizeof(job->password));
    job->sizes_files = !json_get(settings, "max_binlog_size") && !json_get(settings, "loose_max_binlog_size");
    job->archiving = instructions->persistent.archiving;
    text_replace(&job->archived, instructions->archived);
    job->started_at = now;
    worker_start(retention->worker);
}
