/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/metrics-sample.h"

#include <sys/statvfs.h>

#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"
#include "protocol/agent.h"

#define SQL_TIMEOUT (3 * USEC_PER_SEC)

/* Each metric is a status variable of mysqld, or a system variable if its name starts with @@. */
static const struct {
    const char *variable;
    const char *name;
    const char *help;
} figures[] = {
    {"Uptime", "mysqlop_mysql_uptime_seconds", "Time since mysqld started."},
    {"Threads_connected", "mysqlop_mysql_connections", "Open connections, those of agents and replicas too."},
    {"@@max_connections", "mysqlop_mysql_connections_limit", "max_connections."},
    {"Connection_errors_max_connections", "mysqlop_mysql_connections_refused_total",
     "Connections over the limit."},
    {"Aborted_connects", "mysqlop_mysql_connections_failed_total", "Attempts to connect that failed."},
    {"Threads_running", "mysqlop_mysql_threads_running", "Threads that are not asleep."},
    {"Questions", "mysqlop_mysql_queries_total", "Statements that were sent, the agents' too."},
    {"Slow_queries", "mysqlop_mysql_slow_queries_total", "Queries that took longer than long_query_time."},
    {"Innodb_row_lock_waits", "mysqlop_mysql_row_lock_waits_total", "Waits for a row lock."},
    {"Bytes_received", "mysqlop_mysql_received_bytes_total", "Bytes from clients."},
    {"Bytes_sent", "mysqlop_mysql_sent_bytes_total", "Bytes to clients."},
    {"@@innodb_buffer_pool_size", "mysqlop_mysql_buffer_pool_size_bytes",
     "The size of InnoDB's buffer pool."},
    {"Innodb_buffer_pool_bytes_data", "mysqlop_mysql_buffer_pool_data_bytes", "How much of it holds data."},
    {"Innodb_buffer_pool_bytes_dirty", "mysqlop_mysql_buffer_pool_dirty_bytes",
     "How much of it is not on disk."},
    {"Innodb_buffer_pool_read_requests", "mysqlop_mysql_buffer_pool_requests_total", "Reads of a page."},
    {"Innodb_buffer_pool_reads", "mysqlop_mysql_buffer_pool_misses_total",
     "Reads of a page that went to disk."},
};

static char *figures_query(void) {
    Buffer query = {};

    buffer_puts(&query, "SELECT variable_name AS name, variable_value AS value "
                        "FROM performance_schema.global_status WHERE variable_name IN (''");
    ARRAY_FOREACH (figure, figures, ELEMENTSOF(figures))
        if (figure->variable[0] != '@')
            buffer_printf(&query, ", '%s'", figure->variable);
    buffer_puts(&query, ")");

    ARRAY_FOREACH (figure, figures, ELEMENTSOF(figures))
        if (figure->variable[0] == '@')
            buffer_printf(&query, " UNION ALL SELECT '%s', %s", figure->variable, figure->variable);
    return buffer_steal(&query);
}

/* The connection is not kept open. A mysqld that has reached max_connections allows only one more, for an
 * administrator, and a failover may need that one. */
static bool sample_mysqld(MetricsSample *sample) {
    const SqlLogin login = {.user = ACCOUNT_AGENT, .password = sample->password, .timeout = SQL_TIMEOUT};
    _cleanup_free_ char *query = figures_query();
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_rows_ SqlRows *rows = NULL;

    if (sql_connect(&login, &sql, NULL) < 0 || sql_query(sql, query, &rows, NULL) < 0)
        return false;

    while (sql_rows_next(rows))
        ARRAY_FOREACH (figure, figures, ELEMENTSOF(figures))
            if (streq(figure->variable, sql_rows_get(rows, "name")))
                metric_write(&sample->text, figure->name, figure->help,
                             (double) sql_rows_get_number(rows, "value"));
    return true;
}

static void sample_volume(MetricsSample *sample) {
    struct statvfs volume;

    if (statvfs(AGENT_VOLUME_DIR, &volume) < 0)
        return;

    metric_write(&sample->text, "mysqlop_volume_size_bytes",
                 "The size of the file system that holds the data.",
                 (double) volume.f_blocks * (double) volume.f_frsize);
    metric_write(&sample->text, "mysqlop_volume_available_bytes", "How much of it mysqld can still fill.",
                 (double) volume.f_bavail * (double) volume.f_frsize);
}

void metrics_sample_take(void *job) {
    MetricsSample *sample = job;

    buffer_done(&sample->text);
    sample_volume(sample);
    sample->answered = sample->running && sample_mysqld(sample);
}

void metrics_sample_free(void *job) {
    buffer_done(&((MetricsSample *) job)->text);
    free(job);
}

void metrics_sample_write(const MetricsSample *sample, Buffer *out) {
    metric_write(out, "mysqlop_mysql_up", "Whether mysqld answered for this scrape.",
                 sample && sample->answered);
    if (sample)
        buffer_puts(out, strempty(sample->text.data));
}
