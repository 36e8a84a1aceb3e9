/* SPDX-License-Identifier: Apache-2.0 */
/* Purges the binlogs that the disk has no room for. A replica that still needed them is cloned. */

#include <inttypes.h>
#include <sys/statvfs.h>

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/volume/unarchived.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/binlog/purge.h"
#include "mysql/server/paths.h"
#include "mysql/server/replication.h"

#define PERIOD_USEC USEC_PER_SEC
#define RELAXED_PERIOD_USEC (10 * USEC_PER_SEC)
#define RELAXED_ABOVE (16 * GIB)

typedef struct Sweep {
    char password[PASSWORD_SIZE];
    bool sizes_files; /* unless the user's settings do */
    bool archiving;
    char *archived;
    Sql *sql;

    usec_t started_at;
    uint64_t available;
    bool small_files; /* mysqld may have a lower max_binlog_size than it started with */

    int result, previous_result;
    Error error;
} Sweep;

/* The index of the oldest file that is to stay for as long as the disk allows. */
static size_t binlogs_to_keep(Sweep *sweep, const BinlogList *list) {
    return sweep->archiving ? binlogs_first_unarchived(sweep->sql, list, sweep->archived) : list->count;
}

/* mysqld spares a file that is being sent, even to a reader that has hung. One that works reconnects. */
static int drop_stalled_readers(Sweep *sweep) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sweep->sql,
                      "SELECT processlist_id AS id FROM performance_schema.threads WHERE processlist_command "
                      "LIKE 'Binlog Dump%' AND processlist_state LIKE 'Sending%'",
                      &rows, &sweep->error);
    while (r >= 0 && sql_rows_next(rows))
        (void) sql_run(sweep->sql, NULL, "KILL %" PRIu64, sql_rows_get_number(rows, "id"));
    return r;
}

static int purge_files(Sweep *sweep, const BinlogList *list, Purge purge) {
    _cleanup_free_ char *first = sql_string(list->names[purge.count]);
    _cleanup_free_ char *last = xasprintf(PATH_DATA "/%s", list->names[purge.count - 1]);

    int r = sql_run(sweep->sql, &sweep->error, "PURGE BINARY LOGS TO %s", first);
    if (r < 0)
        return r;
    if (path_exists(last))
        return purge.urgent ? drop_stalled_readers(sweep) : 0;

    log_info("Purged the binlogs before %s, with %" PRIu64 " MiB free.", list->names[purge.count],
             sweep->available / MIB);
    return 0;
}

static int size_files(Sweep *sweep, uint64_t size) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sweep->sql, "SELECT @@max_binlog_size AS size", &rows, &sweep->error);
    if (r < 0 || (sql_rows_next(rows) && sql_rows_get_number(rows, "size") == size))
        return r;

    REPLICATION_LOCK(USEC_INFINITY);
    return sql_run(sweep->sql, &sweep->error, "SET GLOBAL max_binlog_size = %" PRIu64, size);
}

static int sweep_binlogs(Sweep *sweep) {
    _cleanup_binlog_list_ BinlogList list = {};
    SqlLogin login = local_login(sweep->password);
    struct statvfs st;

    if (statvfs(PATH_DATA, &st) < 0)
        return errno_negative();
    sweep->available = (uint64_t) st.f_bavail * st.f_frsize;

    int r = binlog_list_read(PATH_DATA, &list, &sweep->error);
    if (r < 0)
        return r;

    Purge purge = purge_decide(&list, sweep->available, list.count);
    bool small = purge.file_size < PURGE_FILE_SIZE_MAX,
         resize = sweep->sizes_files && (small || sweep->small_files);
    if (!resize && purge.count == 0)
        return 0;

    r = sql_ensure(&login, &sweep->sql, &sweep->error);
    if (r >= 0 && resize)
        r = size_files(sweep, purge.file_size);
    if (r < 0)
        return r;
    sweep->small_files = small;

    if (purge.count > 0)
        purge = purge_decide(&list, sweep->available, binlogs_to_keep(sweep, &list));
    return purge.count > 0 ? purge_files(sweep, &list, purge) : 0;
}

static void sweep_run(void *job) {
    Sweep *sweep = job;

    error_done(&sweep->error);
    sweep->result = sweep_binlogs(sweep);
}

static void sweep_done(void *job, void *userdata) {
    Sweep *sweep = job;

    if (sweep->result < 0 && sweep->previous_result >= 0)
        log_warning("Cannot purge binlogs: %s", error_message(&sweep->error, sweep->result));
    sweep->previous_result = sweep->result;
}

static void sweep_destroy(void *job) {
    Sweep *sweep = job;

    sql_free(sweep->sql);
    error_done(&sweep->error);
    free(sweep->archived);
    free(sweep);
}

static const WorkerType sweep_type = {sweep_run, sweep_done, sweep_destroy};

void retention_update(Agent *agent) {
    if (agent->member.server.state != SERVER_RUNNING) {
        worker_free(TAKE_PTR(agent->retention));
        return;
    }

    Sweep *sweep = agent_idle_job(agent, &sweep_type, sizeof(Sweep), &agent->retention);
    if (!sweep || agent_since(agent, sweep->started_at) <
                      (sweep->available > RELAXED_ABOVE ? RELAXED_PERIOD_USEC : PERIOD_USEC))
        return;

    memcpy(sweep->password, agent->supervisor.password, sizeof(sweep->password));
    sweep->sizes_files =
        !json_get(agent->settings, "max_binlog_size") && !json_get(agent->settings, "loose_max_binlog_size");
    sweep->archiving = agent->desired.archiving;
    text_replace(&sweep->archived, agent->archived);
    sweep->started_at = agent->now;
    worker_start(agent->retention);
}
