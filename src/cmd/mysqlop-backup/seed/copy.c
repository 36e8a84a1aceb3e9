/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/copy.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <pthread.h>

#include "cmd/mysqlop-backup/export/table.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/seed/generated.h"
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

typedef struct Tally {
    uint64_t rows, inexact_documents;
    bool generated_differ;
} Tally;

typedef struct TableWork {
    SchemaTable *table;
    char *cut;         /* the literal up to which chunks have been handed out; NULL at the start */
    bool is_being_cut; /* a thread is looking for the next chunk's end */
    bool is_cut;       /* the last chunk has been handed out */
    bool is_disturbed; /* by DDL */
    char **returned;   /* the conditions of chunks whose thread has lost its session */
    size_t busy;       /* threads that work on it */
    Tally tally;
} TableWork;

typedef struct Copy {
    const TemporaryMysqld *mysqld;
    char *const *zones;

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

/* The next three need the lock. */
static void copy_fail(Copy *copy, int r, const Error *error) {
    if (copy->result == 0)
        copy->result = error_set(&copy->error, r, "%s", error_message(error, r));
    pthread_cond_broadcast(&copy->changed);
}

static bool work_is_over(const TableWork *work) {
    return work->busy == 0 && (work->is_disturbed || (work->is_cut && strv_length(work->returned) == 0));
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

            if (work->is_disturbed || (returned == 0 && (work->is_cut || work->is_being_cut)))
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
    if (r < 0)
        return error_set(error, sql_errno(local) == ER_RECORD_FILE_FULL ? -ENOSPC : -EIO,
                         "MySQL refuses its rows with error %u", sql_errno(local));
    if (loaded != batch->rows)
        return error_set(error, -EIO, "some of its rows break one of its keys or constraints");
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

static int worker_copy_pass(Worker *worker, const char *chunk, const char *pass, const char *zone,
                            Tally *tally, Error *error) {
    _cleanup_free_ char *set = xasprintf("SET time_zone = %s", zone);
    _cleanup_free_ char *condition = xasprintf("%s AND %s", chunk, pass);
    TableRows rows = {worker->work->table->name, condition, worker->local, worker_load, worker};

    int r = worker_run_locally(worker, STRV(set), error);
    if (r < 0)
        return r;

    r = table_dump_rows(*worker->upstream, &rows, error);
    tally->rows += rows.count;
    tally->inexact_documents += rows.rounded_documents;
    return r;
}

static int worker_compare(Worker *worker, const Generated *generated, const char *condition, Tally *tally,
                          Error *error) {
    const char *table = worker->work->table->quoted;
    _cleanup_free_ char *theirs = NULL, *ours = NULL;

    int r = generated_sum(*worker->upstream, generated, table, condition, &theirs, error);
    if (r < 0)
        return r;

    r = worker_run_locally(worker, STRV("SET time_zone = '+00:00'"), error);
    if (r < 0)
        return r;

    r = generated_sum(worker->local, generated, table, condition, &ours, error);
    worker->local_failed = r < 0;
    tally->generated_differ = !streq(ours, theirs);
    return r;
}

static int worker_copy_rows(Worker *worker, const char *condition, Tally *tally, Error *error) {
    const SchemaTable *table = worker->work->table;
    _cleanup_(generated_done) Generated generated = {};
    char *const *zones = worker->copy->zones;

    int r = strstr(table->definition, " GENERATED ALWAYS AS ")
                ? generated_read(worker->local, table->name, table->definition, &generated, error)
                : 0;
    worker->local_failed = r < 0;
    if (r < 0)
        return r;

    for (size_t i = 0; zones[i]; i++) {
        _cleanup_free_ char *pass = generated_pass(&generated, zones, i);

        r = pass ? worker_copy_pass(worker, condition, pass, zones[i], tally, error) : 0;
        if (r < 0)
            return r;
    }
    return generated.checksum ? worker_compare(worker, &generated, condition, tally, error) : 0;
}

static int worker_copy_chunk(Worker *worker, const char *condition, Error *error) {
    SchemaTable *table = worker->work->table;
    _cleanup_free_ char *database = sql_name(table->database), *use = xasprintf("USE %s", database);
    _cleanup_gtid_set_ GtidSet executed = {};
    Sql *upstream = *worker->upstream;
    Tally tally = {}, *total = &worker->work->tally;

    int r = worker_run_locally(worker, STRV(use, "START TRANSACTION"), error);
    if (r < 0)
        return r;

    r = sql_run(upstream, error, "%s", use);
    if (r < 0)
        return r;

    r = worker_copy_rows(worker, condition, &tally, error);
    if (r < 0)
        return r;

    /* The table is still locked against DDL, so any DDL that is not in this set came too late to matter. */
    r = seed_read_gtids(upstream, &executed, error);
    if (r < 0)
        return r;

    r = read_view_release(upstream, error);
    if (r < 0)
        return r;

    r = worker_run_locally(worker, STRV("COMMIT"), error);
    if (r < 0)
        return r;

    pthread_mutex_lock(&worker->copy->lock);
    gtid_set_add(&table->read_until, &executed);
    total->rows += tally.rows;
    total->inexact_documents += tally.inexact_documents;
    total->generated_differ = total->generated_differ || tally.generated_differ;
    pthread_mutex_unlock(&worker->copy->lock);
    return 0;
}

static int worker_finish_table(Worker *worker, Error *error) {
    const SchemaTable *table = worker->work->table;
    _cleanup_free_ char *name = sql_string(table->quoted), *signature = sql_string(table->signature);
    const Tally *tally = &worker->work->tally;

    /* An index may be on a virtual column that depends on the zone. */
    int r = sql_run(worker->local, error, "SET time_zone = %s", worker->copy->zones[0]);
    if (r >= 0 && table->later_indexes)
        r = sql_run(worker->local, error, "ALTER TABLE %s %s", table->quoted, table->later_indexes);
    if (r < 0)
        return r;

    /* InnoDB would do this later, if it were not shut down first. */
    r = tally->rows > 0 ? sql_run(worker->local, error, "ANALYZE TABLE %s", table->quoted) : 0;
    if (r < 0)
        return r;

    /* The redo log keeps commits in order, so after a crash this row is there only with all of the table. */
    r = sql_run(worker->local, error,
                "INSERT INTO " SCHEMA_PROGRESS_TABLE " (name, signature, inexact_documents, generated_differ)"
                " VALUES (%s, %s, %" PRIu64 ", %d)",
                name, signature, tally->inexact_documents, tally->generated_differ);
    if (r < 0 || tally->rows == 0)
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

/* Takes the condition. Fails only if the whole copy has to end. */
static int worker_step(Worker *worker, char *taken, Error *error) {
    _cleanup_free_ char *condition = taken;

    int r = condition ? 0 : worker_cut_chunk(worker, &condition, error);
    if (r >= 0)
        r = worker_copy_chunk(worker, condition, error);
    if (r >= 0 || r == -EMSGSIZE || worker->local_failed)
        return r;

    _cleanup_free_ char *cause = xstrdup(error_message(error, r));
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
        if (r >= 0 && copy->result == 0 && !work->is_disturbed && work_is_over(work)) {
            pthread_mutex_unlock(&copy->lock);
            r = worker_finish_table(worker, &error);
            if (r >= 0)
                log_info("Copied table %s, with %" PRIu64 " rows.", work->table->quoted, work->tally.rows);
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
        double part = MIN((double) work->tally.rows / (double) MAX(table->rows, 1), 0.99);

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
        worker->session_id = sql_connection_id(*worker->upstream);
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

int tables_copy(Schema *schema, ReadView *view, const TemporaryMysqld *mysqld, char *const *zones,
                Error *error) {
    _cleanup_(copy_done) Copy copy = {
        .mysqld = mysqld,
        .zones = zones,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .tables = new0(TableWork, schema->n_tables + 1),
    };

    ARRAY_FOREACH (table, schema->tables, schema->n_tables)
        copy.tables[copy.n_tables++] = (TableWork){.table = table, .is_cut = table->is_complete};

    copy_run(&copy, view);
    if (copy.result < 0)
        return error_set(error, copy.result, "%s", copy.error.message);

    ARRAY_FOREACH (work, copy.tables, copy.n_tables)
        if (!work_is_over(work))
            return error_set(error, FAILURE_SOURCE, "every connection to the source has failed: %s",
                             strempty(copy.loss));
    return 0;
}

int tables_add_notes(Sql *local, Json *notes, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(local, "SELECT name, inexact_documents, generated_differ FROM " SCHEMA_PROGRESS_TABLE,
                      &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        const char *name = strempty(sql_rows_get(rows, "name"));
        uint64_t documents = sql_rows_get_number(rows, "inexact_documents");

        if (documents > 0)
            json_append(
                notes,
                json_stringf(
                    "Table %s has %" PRIu64
                    " JSON document(s) in which a decimal has become a double, or a date, time or binary string a string.",
                    name, documents));
        if (sql_rows_get_number(rows, "generated_differ"))
            json_append(
                notes,
                json_stringf("Table %s has stored generated columns whose values differ from the source's.",
                             name));
    }
    return 0;
}
