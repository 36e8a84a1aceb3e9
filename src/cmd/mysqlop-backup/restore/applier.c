/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/restore/applier.h"

#include <fcntl.h>
#include <inttypes.h>

#include "api/mysql/version.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/server-position.h"
#include "cmd/mysqlop-backup/temporary-mysqld.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/binlog/reader.h"
#include "mysql/server/sizing.h"

#define RELAY_LOG "relay.000001"
#define RELAY_INDEX "relay.index"

#define WORKERS "replica_parallel_workers"
#define CPUS_FOR_WORKERS 4

#define ERROR_TABLE_FULL 1114

/* MySQL's errors which show that a transaction does not fit the data, on any machine and at any try. An error
 * that is not listed may come from the disk, the memory or a setting, and proves nothing about the store. */
/* clang-format off */
static const unsigned data_errors[] = {
    /* A row is missing, is there already, or breaks a constraint. */
    1022, 1032, 1048, 1062, 1216, 1217, 1451, 1452, 1586, 3819,
    /* The same for a database, table, view, column, index, constraint or partition. */
    1007, 1008, 1049, 1050, 1051, 1054, 1060, 1061, 1068, 1072, 1091, 1146, 1176, 1347, 1507, 1517, 1526, 1553,
    1824, 1826, 3730, 3821, 3822, 3940,
    /* The same for a routine, trigger, event, account, grant or XA transaction. */
    1304, 1305, 1359, 1360, 1537, 1539, 1133, 1141, 1147, 1396, 1403, 1410, 3523, 1397, 1440,
    /* The statement, or the type or a value of a column, is not what this server or this table takes. */
    1064, 1138, 1149, 1264, 1265, 1292, 1366, 1406, 1610, 3763, 13146,
};
/* clang-format on */

void applier_settings(const char *directory, Json *settings) {
    json_set(settings, "relay_log", json_stringf("%s/relay", directory));
    json_set(settings, "relay_log_index", json_stringf("%s/" RELAY_INDEX, directory));
    json_set(settings, "replica_parallel_type", json_string("LOGICAL_CLOCK"));
    json_set(settings, "performance_schema", json_string("OFF"));

    /* Nobody reads before a log is applied whole, so independent transactions may commit in any order. */
    json_set(settings, "replica_preserve_commit_order", json_string("OFF"));
    json_set(settings, "replica_checkpoint_group", json_string("8192"));

    /* Not O_DIRECT: the kernel's cache then holds what a small buffer pool cannot, and takes its writes. */
    json_set(settings, "innodb_flush_method", json_string("fsync"));

    /* The archive may be from before an upgrade, and these let 8.4 accept what 8.0 accepted. */
    json_set(settings, "mysql_native_password", json_string("ON"));
    json_set(settings, "restrict_fk_on_non_standard_key", json_string("OFF"));
}

/* Handing a transaction to a worker costs about as much processor time as applying it. So workers gain only
 * with many processors, or where they wait for the disk side by side. */
bool applier_prefers_one_thread(Json *settings, uint64_t data_size) {
    PodSize pod = pod_size_read();

    return !json_get(settings, WORKERS) && pod.cpus < CPUS_FOR_WORKERS && data_size < pod.memory;
}

struct Applier {
    Sql *sql;
    const char *directory;
    bool one_thread;

    /* The log that mysqld is applying, which stays readable when mysqld has removed the file. Its fd is -1
     * before the first. */
    Binlog log;
    GtidSet goal;
    uint64_t error_number; /* Last_SQL_Errno, if the SQL thread has stopped short of the goal */
    bool keeps_redo_log;
};

Applier *applier_new(Sql *sql, const char *directory, bool one_thread) {
    Applier *applier = new0(Applier, 1);
    Version version;

    /* MySQL 9 no longer lets the SQL thread apply transactions itself. */
    bool can = version_of_server(sql_server_version(sql), &version) >= 0 && version.major < 9;
    *applier = (Applier){sql, directory, one_thread && can, .log.fd = -1};
    return applier;
}

void applier_keep_redo_log(Applier *applier) {
    applier->keeps_redo_log = true;
}

void applier_free(Applier *applier) {
    if (!applier)
        return;

    closep(&applier->log.fd);
    gtid_set_done(&applier->goal);
    free(applier);
}

static int copy_log(const Applier *applier, uint64_t size, const char *path, Error *error) {
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", path);

    int r = fd_copy(applier->log.fd, 0, size, fd);
    return r < 0 ? error_wrap(error, r, "cannot write %s", path) : 0;
}

static int copy_log_header(const Applier *applier, const char *path, Error *error) {
    Binlog log = applier->log;
    BinlogEvent event;
    int r;

    while ((r = binlog_next(&log, &event)) > 0)
        if (binlog_type_begins_transaction(event.type))
            return copy_log(applier, event.offset, path, error);
    return error_wrap(error, r < 0 ? r : -ENODATA, "cannot read a relay log");
}

/* mysqld reads the index of relay logs when a channel is set up. MySQL 8.4 then also looks for the traces of
 * a crash, and silently truncates a log where an XID occurs for the second time. XIDs do repeat in the
 * archive, which comes from several servers and across restarts. So the channel is set up on a log without
 * transactions, and the real log is then renamed over it. */
static int set_up_channel(const Applier *applier, const char *path, Error *error) {
    _cleanup_free_ char *log = xasprintf("%s/" RELAY_LOG, applier->directory), *literal = sql_string(log);
    _cleanup_free_ char *index = xasprintf("%s/" RELAY_INDEX, applier->directory),
                        *line = xasprintf("%s\n", log);

    int r = sql_run(applier->sql, error, "RESET REPLICA ALL");
    if (r < 0)
        return r;

    r = copy_log_header(applier, log, error);
    if (r < 0)
        return r;

    r = file_write_atomic(index, line, strlen(line), 0640);
    if (r < 0)
        return error_wrap(error, r, "cannot write %s", index);

    /* The I/O thread is never started, so nothing connects to this host. */
    r = sql_run(applier->sql, error,
                "CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'archive.invalid', "
                "RELAY_LOG_FILE = %s, RELAY_LOG_POS = %d",
                literal, BINLOG_MAGIC_SIZE);
    if (r < 0)
        return r;

    if (rename(path, log) < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", log);
    return 0;
}

/* Returns whether the SQL thread has stopped, or has reached the end of the log. */
static int has_ended(Applier *applier, Error *error) {
    _cleanup_rows_ SqlRows *status = NULL;

    int r = sql_query(applier->sql, "SHOW REPLICA STATUS", &status, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(status))
        return true;

    applier->error_number = sql_rows_get_number(status, "Last_SQL_Errno");
    return !streq(sql_rows_get(status, "Replica_SQL_Running"), "Yes") ||
           sql_rows_get_number(status, "Relay_Log_Pos") >= applier->log.size;
}

static int start(const Applier *applier, const char *path, Error *error) {
    int r = temporary_mysqld_check_space(applier->directory, error);
    if (r < 0)
        return r;

    r = set_up_channel(applier, path, error);
    if (r < 0)
        return r;

    return sql_run(applier->sql, error, "START REPLICA SQL_THREAD");
}

/* Returns whether the goal has been reached. */
static int await_goal(Applier *applier, Error *error) {
    _cleanup_free_ char *gtids = gtid_set_format(&applier->goal), *literal = sql_string(gtids);
    _cleanup_free_ char *wait = xasprintf("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 1) AS late", literal);

    for (;;) {
        _cleanup_rows_ SqlRows *waited = NULL;

        int r = temporary_mysqld_check_space(applier->directory, error);
        if (r < 0)
            return r;

        int ended = has_ended(applier, error);
        if (ended < 0)
            return ended;

        r = sql_query(applier->sql, wait, &waited, error);
        if (r < 0)
            return r;
        if (sql_rows_next(waited) && streq(sql_rows_get(waited, "late"), "0"))
            return true;
        if (ended)
            return false;
    }
}

/* The second attempt, after the parallel one has failed. Parallel workers can fail by blocking each other,
 * and a worker that fails can cause earlier transactions to be rolled back too. A single worker either
 * succeeds, or stops at exactly the transaction that cannot be applied. It starts at the top of the log, and
 * skips the transactions that are already executed. Returns whether the goal has been reached. */
static int apply_serially(Applier *applier, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/retry", applier->directory);

    int r = sql_run_all(applier->sql,
                        STRV("STOP REPLICA", "RESET REPLICA ALL",
                             "SET @workers = @@global.replica_parallel_workers",
                             "SET GLOBAL replica_parallel_workers = 1"),
                        error);
    if (r < 0)
        return r;

    r = copy_log(applier, applier->log.size, path, error);
    if (r < 0)
        return r;

    r = start(applier, path, error);
    if (r < 0)
        return r;

    r = await_goal(applier, error);
    if (r <= 0)
        return r;

    r = sql_run(applier->sql, error, "SET GLOBAL replica_parallel_workers = @workers");
    return r < 0 ? r : true;
}

static int failure_of_error(uint64_t number) {
    ARRAY_FOREACH (known, data_errors, ELEMENTSOF(data_errors))
        if (*known == number)
            return FAILURE_REPLAY;
    return number == ERROR_TABLE_FULL ? -ENOSPC : -EIO;
}

/* MySQL's error text quotes statements and rows. The message ends up in the cluster's status, so it has only
 * the error's number. */
static int explain_stop(const Applier *applier, Error *error) {
    _cleanup_server_position_ ServerPosition position = {};
    _cleanup_free_ char *end = applier->error_number > 0
                                   ? xasprintf("MySQL stopped with error %" PRIu64, applier->error_number)
                                   : xstrdup("MySQL stopped without an error");
    Binlog log = applier->log;
    BinlogTransaction transaction;
    BinlogEvent event;

    int r = server_position_read(applier->sql, &position, error);
    if (r < 0)
        return r;

    while (binlog_next_group(&log, &event, &transaction) > 0)
        if (binlog_type_begins_transaction(event.type) &&
            !transaction_is_in(&transaction, &position.executed))
            return error_set(error, failure_of_error(applier->error_number),
                             "%s, and has not applied %s:%" PRIu64, end, transaction.gtid.source,
                             transaction.gtid.first);
    return error_set(error, -EIO, "%s", end);
}

static int finish_log(Applier *applier, Error *error) {
    int r = await_goal(applier, error);
    if (r == 0 && !applier->one_thread) {
        log_warning("MySQL stopped with error %" PRIu64 ". Trying the transactions one at a time.",
                    applier->error_number);
        r = apply_serially(applier, error);
    }
    if (r < 0)
        return r;
    if (r == 0)
        return explain_stop(applier, error);

    return sql_run_all(applier->sql, STRV("STOP REPLICA", "RESET REPLICA ALL"), error);
}

static int prepare_server(const Applier *applier, Error *error) {
    int r =
        applier->keeps_redo_log ? 0 : sql_run(applier->sql, error, "ALTER INSTANCE DISABLE INNODB REDO_LOG");
    if (r < 0 || !applier->one_thread)
        return r;

    return sql_run(applier->sql, error, "SET GLOBAL " WORKERS " = 0");
}

int applier_add(Applier *applier, const char *path, const GtidSet *goal, Error *error) {
    Binlog log;

    int r = applier->log.fd < 0 ? prepare_server(applier, error) : finish_log(applier, error);
    if (r < 0)
        return r;

    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", path);

    r = binlog_open(fd, &log, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);

    closep(&applier->log.fd);
    applier->log = log;
    fd = -1;
    gtid_set_assign(&applier->goal, goal);
    return start(applier, path, error);
}

int applier_finish(Applier *applier, Error *error) {
    if (applier->log.fd < 0)
        return 0;

    int r = finish_log(applier, error);
    if (r < 0 || applier->keeps_redo_log)
        return r;

    /* This also writes every changed page to the disk. */
    return sql_run(applier->sql, error, "ALTER INSTANCE ENABLE INNODB REDO_LOG");
}
