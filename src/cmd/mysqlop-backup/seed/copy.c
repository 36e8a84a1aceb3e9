/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/copy.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <pthread.h>

#include "cmd/mysqlop-backup/export/generated.h"
#include "cmd/mysqlop-backup/export/table.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/seed/history.h"
#include "cmd/mysqlop-backup/seed/progress.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define CHUNK_SIZE (16 * MIB)
#define CHUNK_ROWS_MAX 100000
#define POLL_USEC (20 * USEC_PER_MSEC)
#define WATCH_USEC USEC_PER_SEC
#define DDL_WAIT_USEC (5 * USEC_PER_SEC)

#define BROKEN_CONSTRAINT "some of its rows break one of its keys or constraints; change or delete them"
#define MYSQL_ER_CHECK_CONSTRAINT_VIOLATED 3819

typedef struct TableWork {
    SchemaTable *table;
    char *cut;         /* the literal up to which chunks have been handed out; NULL at the start */
    bool is_being_cut; /* a thread is looking for the next chunk's end */
    bool is_cut;       /* the last chunk has been handed out */
    bool is_disturbed; /* by DDL */
    char **returned;   /* the conditions of chunks whose thread has lost its session */
    size_t busy;       /* threads that work on it */
    uint64_t rows;
} TableWork;

typedef struct Copy {
    const TemporaryMysqld *mysqld;
    char *const *zones;
    bool is_trial;

    pthread_mutex_t lock; /* for all below, and for the tables' progress */
    pthread_cond_t changed;
    TableWork *tables;
    size_t n_tables, first_open;
    size_t threads; /* that are running */
    int result;
    Error error;
    char *loss; /* why a session was last lost */
} Copy;

typedef struct Worker {
    Copy *copy;
    pthread_t thread;
    Sql **upstream;
    Sql *local;
    TableWork *work;
    bool local_failed;

    /* For the main thread, under the lock. */
    uint64_t session_id;
    const SchemaTable *reading; /* NULL between chunks */
    usec_t reading_since;
} Worker;

int copy_connect(const TemporaryMysqld *mysqld, Sql **ret, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = temporary_mysqld_connect(mysqld, &sql, error);
    if (r < 0)
        return r;

    r = sql_reset_as_client(sql, error);
    if (r < 0)
        return r;

    r = sql_run_all(sql,
                    STRV(SQL_SESSION, "SET time_zone = '+00:00', foreign_key_checks = 0,"
                                      " transaction_isolation = 'READ-COMMITTED',"
                                      " sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'"
                                      " /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */"),
                    error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(sql);
    return 0;
}

/* The next four need the lock. */
static void copy_fail(Copy *copy, int r, const Error *error) {
    if (copy->result == 0)
        copy->result = error_set(&copy->error, r, "%s", error_message(error, r));
    pthread_cond_broadcast(&copy->changed);
}

static bool work_is_given_up(const TableWork *work) {
    return work->is_disturbed || work->table->refusal;
}

static bool work_is_over(const TableWork *work) {
    return work->busy == 0 && (work_is_given_up(work) || (work->is_cut && strv_length(work->returned) == 0));
}

/* Waits for a table that has a chunk to give. Returns NULL once no more can come. *ret_condition stays NULL
 * unless the chunk was returned, and the caller then has to cut one. */
static TableWork *copy_take(Copy *copy, char **ret_condition) {
    for (;; pthread_cond_wait(&copy->changed, &copy->lock)) {
        while (copy->first_open < copy->n_tables && work_is_over(&copy->tables[copy->first_open]))
            copy->first_open++;
        if (copy->result < 0 || copy->first_open == copy->n_tables)
            return NULL;

        ARRAY_FOREACH (work, copy->tables + copy->first_open, copy->n_tables - copy->first_open) {
            size_t returned = strv_length(work->returned);

            if (work_is_given_up(work) || (returned == 0 && (work->is_cut || work->is_being_cut)))
                continue;

            if (returned > 0)
                *ret_condition = TAKE_PTR(work->returned[returned - 1]);
            else
                work->is_being_cut = true;
            work->busy++;
            return work;
        }
    }
}

/* Gives the key at which the next chunk ends, or NULL if it takes the rest of the table. */
static int find_chunk_end(Sql *upstream, const TableWork *work, const char *after, char **ret, Error *error) {
    const SchemaTable *table = work->table;
    _cleanup_rows_ SqlRows *rows = NULL;

    if (!table->key)
        return 0;

    uint64_t count = CHUNK_SIZE / MAX(table->size / MAX(table->rows, 1), 1);
    _cleanup_free_ char *query = xasprintf(
        "SELECT %s AS `mysqlop literal` FROM %s FORCE INDEX (PRIMARY) WHERE %s ORDER BY %s LIMIT %" PRIu64
        ", 1",
        table->key_literal, table->quoted, after, table->key, MIN(count, CHUNK_ROWS_MAX));
    int r = sql_query(upstream, query, &rows, error);
    if (r < 0)
        return r;

    *ret = sql_rows_next(rows) ? xstrdup(sql_rows_get(rows, "mysqlop literal")) : NULL;
    return 0;
}

static int worker_cut_chunk(Worker *worker, char **ret_condition, Error *error) {
    TableWork *work = worker->work;
    const char *key = work->table->key;
    _cleanup_free_ char *after = work->cut ? xasprintf("%s > %s", key, work->cut) : xstrdup("TRUE"),
                        *end = NULL;

    int r = find_chunk_end(*worker->upstream, work, after, &end, error);

    pthread_mutex_lock(&worker->copy->lock);
    if (r >= 0) {
        *ret_condition = end ? xasprintf("%s AND %s <= %s", after, key, end) : TAKE_PTR(after);
        work->is_cut = !end;
        text_replace(&work->cut, end);
    }
    work->is_being_cut = false;
    pthread_cond_broadcast(&worker->copy->changed);
    pthread_mutex_unlock(&worker->copy->lock);
    return r;
}

/* mysqld's message may quote a row, and would end up in the cluster's status. */
static int load_batch(Sql *local, const TableBatch *batch, Error *error) {
    const Buffer *text = batch->statements, *data = batch->data;
    uint64_t loaded = batch->rows;

    int r = data ? sql_load(local, text->data, data->data, data->size, &loaded, NULL)
                 : sql_run_as_client(local, text->data, text->size, NULL);
    if (r < 0 && (sql_errno(local) == ER_DUP_ENTRY || sql_errno(local) == MYSQL_ER_CHECK_CONSTRAINT_VIOLATED))
        return error_set(error, -EDOM, BROKEN_CONSTRAINT);
    if (r < 0)
        return error_set(error, sql_errno(local) == ER_RECORD_FILE_FULL ? -ENOSPC : -EIO,
                         "MySQL refuses its rows with error %u", sql_errno(local));
    if (loaded != batch->rows)
        return error_set(error, -EDOM, BROKEN_CONSTRAINT);
    return 0;
}

static int worker_load(const TableBatch *batch, void *userdata, Error *error) {
    Worker *worker = userdata;

    int r = load_batch(worker->local, batch, error);
    pthread_mutex_lock(&worker->copy->lock);
    r = r < 0 ? r : worker->copy->result;
    pthread_mutex_unlock(&worker->copy->lock);

    worker->local_failed = r < 0;
    return r;
}

static int worker_run_locally(Worker *worker, const char *const *statements, Error *error) {
    int r = sql_run_all(worker->local, statements, error);

    worker->local_failed = worker->local_failed || r < 0;
    return r;
}

static int worker_copy_pass(Worker *worker, const char *condition, const char *zone, uint64_t *count,
                            Error *error) {
    _cleanup_free_ char *set = xasprintf("SET time_zone = %s", zone);
    TableRows rows = {worker->work->table->name, condition, zone, worker->local, worker_load, worker};

    int r = worker_run_locally(worker, STRV(set), error);
    if (r < 0)
        return r;

    r = table_dump_rows(*worker->upstream, &rows, error);
    *count += rows.count;
    return r;
}

static int check_generated(Sql *local, const SchemaTable *table, const Generated *generated,
                           const char *check, Error *error) {
    _cleanup_free_ char *query = xasprintf("SELECT %s AS is_right", check);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_run(local, error, "SET time_zone = '+00:00'");
    if (r < 0)
        return r;

    r = sql_query(local, query, &rows, error);
    if (r < 0)
        return r;

    if (!sql_rows_next(rows) || !sql_rows_get_number(rows, "is_right"))
        return error_set(
            error, -EDOM,
            "stored generated columns differ from what their expressions give here; run UPDATE %s SET %s",
            table->quoted, generated->recompute);
    return 0;
}

/* Fails with -EDOM if the rows cannot be copied exactly. */
static int worker_copy_rows(Worker *worker, const char *condition, uint64_t *count, Error *error) {
    const SchemaTable *table = worker->work->table;
    _cleanup_(generated_done) Generated generated = {};
    _cleanup_(generated_plan_done) GeneratedPlan plan = {};

    int r = generated_read(worker->local, table->name, table->definition, &generated, error);
    worker->local_failed = r < 0;
    if (r < 0)
        return r;

    r = generated_plan(*worker->upstream, &generated, table->quoted, condition, worker->copy->zones, &plan,
                       error);
    if (r < 0)
        return r;

    for (size_t i = 0; plan.zones[i]; i++) {
        r = worker_copy_pass(worker, plan.conditions[i], plan.zones[i], count, error);
        if (r < 0)
            return r;
    }

    r = plan.check ? check_generated(worker->local, table, &generated, plan.check, error) : 0;
    worker->local_failed = r < 0;
    return r;
}

static int worker_copy_chunk(Worker *worker, const char *condition, Error *error) {
    SchemaTable *table = worker->work->table;
    _cleanup_free_ char *database = sql_name(table->database), *use = xasprintf("USE %s", database);
    _cleanup_gtid_set_ GtidSet executed = {};
    Sql *upstream = *worker->upstream;
    uint64_t count = 0;

    int r = worker_run_locally(worker, STRV(use, "START TRANSACTION"), error);
    if (r < 0)
        return r;

    r = sql_run(upstream, error, "%s", use);
    if (r < 0)
        return r;

    r = worker_copy_rows(worker, condition, &count, error);
    if (r < 0)
        return r;

    /* The table is still locked against DDL, so any DDL that is not in this set came too late to matter. */
    r = seed_read_gtids(upstream, &executed, error);
    if (r < 0)
        return r;

    r = read_view_release(upstream, error);
    if (r < 0)
        return r;

    r = worker_run_locally(worker, STRV(worker->copy->is_trial ? "ROLLBACK" : "COMMIT"), error);
    if (r < 0)
        return r;

    pthread_mutex_lock(&worker->copy->lock);
    gtid_set_add(&table->read_until, &executed);
    worker->work->rows += count;
    pthread_mutex_unlock(&worker->copy->lock);
    return 0;
}

/* The chunk is NULL for a table that is complete. */
static int record_table(Sql *local, const SchemaTable *table, const char *refused_chunk, Error *error) {
    _cleanup_free_ char *name = sql_string(table->quoted), *signature = sql_string(table->signature);
    _cleanup_free_ char *chunk = refused_chunk ? sql_string(refused_chunk) : NULL;

    return sql_run(local, error,
                   "INSERT INTO " SCHEMA_PROGRESS_TABLE
                   " (name, signature, refused_chunk) VALUES (%s, %s, %s)",
                   name, signature, chunk ?: "NULL");
}

static int worker_finish_table(Worker *worker, Error *error) {
    const SchemaTable *table = worker->work->table;
    uint64_t rows = worker->work->rows;

    /* An index may be on a virtual column that depends on the zone. */
    int r = sql_run(worker->local, error, "SET time_zone = %s", generated_own_zone(worker->copy->zones));
    if (r >= 0 && table->later_indexes)
        r = sql_run(worker->local, error, "ALTER TABLE %s %s", table->quoted, table->later_indexes);
    if (r < 0)
        return r;

    /* InnoDB would do this later, if it were not shut down first. */
    r = rows > 0 ? sql_run(worker->local, error, "ANALYZE TABLE %s", table->quoted) : 0;
    if (r < 0)
        return r;

    /* The redo log keeps commits in order, so after a crash this row is there only with all of the table. */
    r = record_table(worker->local, table, NULL, error);
    if (r < 0 || rows == 0)
        return r;

    return sql_run(worker->local, error, "FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS");
}

static bool is_caused_by_ddl(unsigned number) {
    static const unsigned numbers[] = {ER_TABLE_DEF_CHANGED, ER_NO_SUCH_TABLE,       ER_BAD_FIELD_ERROR,
                                       ER_BAD_DB_ERROR,      ER_KEY_DOES_NOT_EXISTS, ER_LOCK_WAIT_TIMEOUT};

    ARRAY_FOREACH (known, numbers, ELEMENTSOF(numbers))
        if (*known == number)
            return true;
    return false;
}

/* Deals with a failure on the upstream's side. Takes the condition, which is NULL if no chunk was cut. */
static int worker_give_up_chunk(Worker *worker, char *condition, const char *cause, Error *error) {
    bool is_disturbed = is_caused_by_ddl(sql_errno(*worker->upstream));
    bool is_lost = !is_disturbed || read_view_release(*worker->upstream, NULL) < 0;
    TableWork *work = worker->work;

    int r = sql_run(worker->local, error, "ROLLBACK");
    log_warning("Cannot read table %s: %s", work->table->quoted, cause);
    if (is_lost)
        sql_free(TAKE_PTR(*worker->upstream));

    pthread_mutex_lock(&worker->copy->lock);
    if (is_lost)
        text_replace(&worker->copy->loss, cause);
    if (condition)
        strv_take(&work->returned, condition);
    work->is_disturbed = work->is_disturbed || is_disturbed;
    pthread_mutex_unlock(&worker->copy->lock);
    return r;
}

static int worker_refuse_table(Worker *worker, const char *condition, const char *cause, Error *error) {
    SchemaTable *table = worker->work->table;

    pthread_mutex_lock(&worker->copy->lock);
    bool is_first = !table->refusal;
    if (is_first)
        table->refusal = xstrdup(cause);
    pthread_mutex_unlock(&worker->copy->lock);

    worker->local_failed = false;
    if (read_view_release(*worker->upstream, NULL) < 0)
        sql_free(TAKE_PTR(*worker->upstream));

    int r = sql_run(worker->local, error, "ROLLBACK");
    if (r < 0 || !is_first)
        return r;

    log_warning("Cannot copy table %s exactly: %s.", table->quoted, cause);
    return record_table(worker->local, table, condition, error);
}

/* Takes the condition. Fails only if the whole copy has to end. */
static int worker_step(Worker *worker, char *taken, Error *error) {
    _cleanup_free_ char *condition = taken;

    int r = condition ? 0 : worker_cut_chunk(worker, &condition, error);
    if (r >= 0)
        r = worker_copy_chunk(worker, condition, error);
    if (r >= 0 || (r != -EDOM && worker->local_failed))
        return r;

    _cleanup_free_ char *cause = xstrdup(error_message(error, r));
    if (r == -EDOM)
        return worker_refuse_table(worker, condition, cause, error);
    return worker_give_up_chunk(worker, TAKE_PTR(condition), cause, error);
}

static void *worker_run(void *userdata) {
    _cleanup_error_ Error error = {};
    Worker *worker = userdata;
    Copy *copy = worker->copy;

    pthread_mutex_lock(&copy->lock);
    for (char *condition = NULL; *worker->upstream && (worker->work = copy_take(copy, &condition));) {
        TableWork *work = worker->work;

        worker->reading = work->table;
        worker->reading_since = clock_monotonic();
        pthread_mutex_unlock(&copy->lock);
        int r = worker_step(worker, TAKE_PTR(condition), &error);
        pthread_mutex_lock(&copy->lock);
        worker->reading = NULL;

        work->busy--;
        pthread_cond_broadcast(&copy->changed);
        if (r >= 0 && copy->result == 0 && !copy->is_trial && !work_is_given_up(work) && work_is_over(work)) {
            pthread_mutex_unlock(&copy->lock);
            r = worker_finish_table(worker, &error);
            if (r >= 0)
                log_info("Copied table %s, with %" PRIu64 " rows.", work->table->quoted, work->rows);
            pthread_mutex_lock(&copy->lock);
            work->table->is_complete = r >= 0;
        }
        if (r < 0)
            copy_fail(copy, error_wrap(&error, r, "table %s", work->table->quoted), &error);
    }
    copy->threads--;
    pthread_mutex_unlock(&copy->lock);
    return NULL;
}

static void report_progress(const Copy *copy) {
    uint64_t done = 0, total = 0;

    ARRAY_FOREACH (work, copy->tables, copy->n_tables) {
        const SchemaTable *table = work->table;
        double part = MIN((double) work->rows / (double) MAX(table->rows, 1), 0.99);

        done += table->is_complete ? table->size : (uint64_t) (part * (double) table->size);
        total += table->size;
    }
    seed_progress_set("copying tables", done, total);
}

static bool worker_holds_up(const Worker *worker, const Buffer *statement) {
    pthread_mutex_lock(&worker->copy->lock);
    const SchemaTable *table =
        clock_monotonic() - worker->reading_since >= DDL_WAIT_USEC ? worker->reading : NULL;
    pthread_mutex_unlock(&worker->copy->lock);

    return table && statement_concerns(statement, table->database, table->name);
}

/* DDL waits for the chunks that are being read, and the table's writers wait behind it. A chunk may be a
 * whole large table, so its session is ended then. Asking also keeps this session from looking idle to a
 * firewall. */
static int make_way_for_ddl(Sql *idle, const Worker *workers, size_t count) {
    _cleanup_free_ char *query = xasprintf(
        "SELECT info FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock'"
        " AND time >= %" PRIu64,
        DDL_WAIT_USEC / USEC_PER_SEC);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(idle, query, &rows, NULL);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_buffer_ Buffer statement = {};

        buffer_puts(&statement, strempty(sql_rows_get(rows, "info")));
        StatementKind kind = statement_kind(&statement, true);
        if (kind != STATEMENT_DEFINITION && kind != STATEMENT_REBUILD)
            continue;

        ARRAY_FOREACH (worker, workers, count)
            if (worker_holds_up(worker, &statement) &&
                sql_run(idle, NULL, "KILL %" PRIu64, worker->session_id) >= 0)
                log_warning("Gave up a connection to the source, since DDL was waiting for it.");
    }
    return 0;
}

static void supervise(Copy *copy, Sql **idle, const Worker *workers, size_t count) {
    for (usec_t next_watch = clock_monotonic() + WATCH_USEC;; usleep(POLL_USEC)) {
        _cleanup_error_ Error error = {};

        if (*idle && clock_monotonic() >= next_watch) {
            if (make_way_for_ddl(*idle, workers, count) < 0)
                sql_free(TAKE_PTR(*idle));
            next_watch = clock_monotonic() + WATCH_USEC;
        }

        int r = temporary_mysqld_check_space(copy->mysqld->data, &error);

        pthread_mutex_lock(&copy->lock);
        if (r < 0)
            copy_fail(copy, r, &error);
        report_progress(copy);
        size_t threads = copy->threads;
        pthread_mutex_unlock(&copy->lock);

        if (threads == 0)
            return;
        if (r < 0)
            temporary_mysqld_abort();
    }
}

static void copy_run(Copy *copy, ReadView *view) {
    _cleanup_free_ Worker *workers = new0(Worker, view->count);
    _cleanup_error_ Error error = {};
    size_t count = 0;

    pthread_mutex_lock(&copy->lock);
    for (; count + 1 < view->count; count++) {
        Worker *worker = &workers[count];

        *worker = (Worker){.copy = copy, .upstream = &view->sessions[count + 1]};
        worker->session_id = *worker->upstream ? sql_connection_id(*worker->upstream) : 0;
        int r = copy_connect(copy->mysqld, &worker->local, &error);
        if (r >= 0)
            r = -pthread_create(&worker->thread, NULL, worker_run, worker);
        if (r < 0) {
            sql_free(worker->local);
            copy_fail(copy, r, &error);
            break;
        }
    }
    copy->threads = count;
    pthread_mutex_unlock(&copy->lock);

    supervise(copy, &view->sessions[0], workers, count);
    ARRAY_FOREACH (worker, workers, count) {
        pthread_join(worker->thread, NULL);
        sql_free(worker->local);
    }
}

static void copy_done(Copy *copy) {
    ARRAY_FOREACH (work, copy->tables, copy->n_tables) {
        free(work->cut);
        strv_free(work->returned);
    }
    free(copy->tables);
    free(copy->loss);
    error_done(&copy->error);
}

/* The next run could not keep a table whose parent is refused, as dump.c explains. */
static void find_descendants(const Schema *schema, bool *is_descendant) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;

        for (size_t i = 0; i < schema->n_tables; i++)
            STRV_FOREACH (name, schema->tables[i].parents) {
                const SchemaTable *parent = hashmap_get(schema->by_name, *name);

                if (!is_descendant[i] && parent &&
                    (parent->refusal || is_descendant[parent - schema->tables]))
                    is_descendant[i] = has_grown = true;
            }
    }
}

static int copy_tables(Schema *schema, ReadView *view, const TemporaryMysqld *mysqld, char *const *zones,
                       bool is_trial, Error *error) {
    _cleanup_free_ bool *is_descendant = new0(bool, schema->n_tables + 1);
    _cleanup_(copy_done) Copy copy = {
        .mysqld = mysqld,
        .zones = zones,
        .is_trial = is_trial,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .tables = new0(TableWork, schema->n_tables + 1),
    };
    bool has_work = false;

    find_descendants(schema, is_descendant);
    for (; copy.n_tables < schema->n_tables; copy.n_tables++) {
        SchemaTable *table = &schema->tables[copy.n_tables];
        TableWork *work = &copy.tables[copy.n_tables];

        *work = (TableWork){table, .is_cut = is_trial || table->is_complete || is_descendant[copy.n_tables]};
        if (is_trial && table->refused_chunk)
            strv_append(&work->returned, table->refused_chunk);
        has_work = has_work || !work_is_over(work);
    }

    if (has_work)
        copy_run(&copy, view);
    if (copy.result < 0)
        return error_set(error, copy.result, "%s", copy.error.message);

    ARRAY_FOREACH (work, copy.tables, copy.n_tables)
        if (!work_is_over(work))
            return error_set(error, FAILURE_SOURCE, "every connection to the source has failed: %s",
                             strempty(copy.loss));
    return 0;
}

/* The names come first, since the status cuts a long message short. */
static int report_refusals(const Schema *schema, Error *error) {
    _cleanup_buffer_ Buffer names = {}, causes = {};

    ARRAY_FOREACH (table, schema->tables, schema->n_tables)
        if (table->refusal) {
            buffer_printf(&names, "%s%s", names.data ? ", " : "", table->quoted);
            buffer_printf(&causes, " In %s, %s.", table->quoted, table->refusal);
        }
    if (!names.data)
        return 0;

    return error_set(
        error, FAILURE_UNFIT,
        "a dump cannot copy %s exactly. Mend that on the source, or set spec.source.seed to Clone.%s",
        names.data, causes.data);
}

int tables_copy(Schema *schema, ReadView *view, const TemporaryMysqld *mysqld, char *const *zones,
                Error *error) {
    int r = copy_tables(schema, view, mysqld, zones, true, error);
    if (r < 0)
        return r;

    r = copy_tables(schema, view, mysqld, zones, false, error);
    if (r < 0)
        return r;

    /* A seed that fails kills its mysqld, and the next run needs to know what was refused. */
    r = sql_run(mysqld->sql, error, "FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS");
    if (r < 0)
        return r;

    return report_refusals(schema, error);
}
