/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/dump.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/export/generated.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/restore/applier.h"
#include "cmd/mysqlop-backup/seed/accounts.h"
#include "cmd/mysqlop-backup/seed/copy.h"
#include "cmd/mysqlop-backup/seed/history.h"
#include "cmd/mysqlop-backup/seed/programs.h"
#include "cmd/mysqlop-backup/seed/progress.h"
#include "cmd/mysqlop-backup/seed/spatial.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/sizing.h"

#define ROUNDS_MAX 8
#define THREADS_MIN 4
#define THREADS_MAX 16

typedef struct Round {
    const SeedRequest *request;
    const TemporaryMysqld *mysqld;
    Json *notes;

    Sql *control, *local;
    ReadView view;
    Schema schema;
    Programs *programs;
    char **zones, **spatial_systems;
    bool definitions_changed;
} Round;

static void round_done(Round *round) {
    sql_free(round->control);
    sql_free(round->local);
    read_view_done(&round->view);
    schema_done(&round->schema);
    programs_free(round->programs);
    strv_free(round->zones);
    strv_free(round->spatial_systems);
}

void seed_dump_settings(const SeedRequest *request, uint64_t size, Json *settings) {
    static const char *const fixed[][2] = {
        /* The upstream has accepted these tables and rows, so no setting of the cluster's may refuse them. */
        {"max_allowed_packet", "1G"},
        {"innodb_strict_mode", "OFF"},
        {"sql_require_primary_key", "OFF"},
        {"sql_generate_invisible_primary_key", "OFF"},
        {"explicit_defaults_for_timestamp", "ON"},
        {"automatic_sp_privileges", "OFF"},
        {"max_connections", "40"},
        {"local_infile", "ON"},
        /* For speed. */
        {"innodb_autoinc_lock_mode", "2"},
        {"innodb_adaptive_hash_index", "OFF"},
        {"innodb_log_writer_threads", "OFF"},
        {"innodb_extend_and_initialize", "OFF"},
        {"innodb_io_capacity", "2000"},
        {"innodb_io_capacity_max", "20000"},
        {"innodb_ddl_buffer_size", "8M"},
    };

    applier_settings(request->scratch, settings);
    json_set(settings, "mysql_native_password",
             NULL); /* accounts must work under the cluster's own setting */
    ARRAY_FOREACH (setting, fixed, ELEMENTSOF(fixed))
        json_set(settings, (*setting)[0], json_string((*setting)[1]));

    /* Indexes are sorted on the volume, since /tmp may be small. */
    json_set(settings, "innodb_tmpdir", json_string(request->scratch));
    json_set(settings, "innodb_redo_log_capacity",
             json_stringf("%" PRIu64 "M", MIN(MAX(size / 8 / MIB, 100), 2048)));
}

static size_t count_threads(void) {
    PodSize pod = pod_size_read();

    return MAX(THREADS_MIN, MIN(MIN(pod.cpus, pod.memory / (128 * MIB)), THREADS_MAX));
}

static int read_definitions(Round *round, Error *error) {
    int r = generated_read_zones(round->control, round->local, &round->zones, error);
    if (r < 0)
        return r;

    r = spatial_read(round->control, round->local, &round->spatial_systems, error);
    if (r < 0)
        return r;

    r = schema_read(round->control, &round->schema, error);
    if (r < 0)
        return r;

    return programs_read(round->control, &round->programs, error);
}

static void note_definition(const BinlogTransaction *transaction, StatementKind kind, const Buffer *text,
                            void *userdata) {
    Round *round = userdata;

    round->definitions_changed = round->definitions_changed || kind == STATEMENT_DEFINITION;
}

/* Fails with -EAGAIN if the definitions may not be those of the snapshot. */
static int take_snapshot(Round *round, Error *error) {
    _cleanup_error_ Error cause = {};

    seed_progress_set("taking a snapshot", 0, 0);
    int r = seed_connect(round->request, &round->control, NULL, error);
    if (r < 0)
        return r;

    r = read_view_open(round->request, round->control, count_threads() + 1, &round->view, error);
    if (r < 0)
        return r;

    int read = read_definitions(round, &cause);
    sql_free(TAKE_PTR(round->control));

    r = history_scan(round->request, &round->view.gtids, note_definition, round, error);
    if (r < 0)
        return r;
    if (round->definitions_changed)
        return error_set(error, -EAGAIN, "DDL ran on the source while its definitions were read");
    if (read < 0)
        return error_set(error, FAILURE_SOURCE, "cannot read the source's definitions: %s",
                         error_message(&cause, read));
    return 0;
}

/* Tables in the database mysql are small, and accounts.h may have changed them. */
static int find_complete_tables(Round *round, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(round->local, "SELECT name, signature, refused_chunk FROM " SCHEMA_PROGRESS_TABLE,
                      &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        SchemaTable *table = hashmap_get(round->schema.by_name, strempty(sql_rows_get(rows, "name")));

        if (!table || streq(table->database, "mysql") ||
            !streq(table->signature, sql_rows_get(rows, "signature")))
            continue;

        text_replace(&table->refused_chunk, sql_rows_get(rows, "refused_chunk"));
        table->is_complete = !table->refused_chunk;
    }
    return 0;
}

static size_t count_complete(const Schema *schema) {
    size_t count = 0;

    ARRAY_FOREACH (table, schema->tables, schema->n_tables)
        count += table->is_complete;
    return count;
}

static void keep_nothing(Schema *schema, const char *cause) {
    if (count_complete(schema) > 0)
        log_warning("Copying every table again: %s.", cause);
    ARRAY_FOREACH (table, schema->tables, schema->n_tables)
        table->is_complete = false;
}

static void reject_changed(const BinlogTransaction *transaction, StatementKind kind, const Buffer *text,
                           void *userdata) {
    Round *round = userdata;

    if (!transaction_is_in(transaction, &round->view.gtids))
        return;
    if (kind == STATEMENT_DATA)
        keep_nothing(&round->schema, "the source has logged a change as a statement");

    ARRAY_FOREACH (table, round->schema.tables, round->schema.n_tables)
        table->is_complete = table->is_complete && !statement_concerns(text, table->database, table->name);
}

/* The binlog lacks the changes that a foreign key cascades, so a table can be rolled forward only together
 * with its parents. */
static void reject_orphans(Schema *schema) {
    for (size_t before = SIZE_MAX; before != count_complete(schema);) {
        before = count_complete(schema);

        ARRAY_FOREACH (table, schema->tables, schema->n_tables)
            STRV_FOREACH (name, table->parents) {
                const SchemaTable *parent = hashmap_get(schema->by_name, *name);

                table->is_complete = table->is_complete && parent && parent->is_complete;
            }
    }
}

static int choose_kept_tables(Round *round, const GtidSet *since, Error *error) {
    int r = find_complete_tables(round, error);
    if (r < 0)
        return r;

    if (!gtid_set_contains(&round->view.gtids, since))
        keep_nothing(&round->schema, "the source lacks transactions that the earlier copy has");
    if (count_complete(&round->schema) == 0)
        return 0;

    r = history_scan(round->request, since, reject_changed, round, error);
    if (r == -ESTALE)
        keep_nothing(&round->schema, "the source has purged the binlog since the earlier copy");
    else if (r < 0)
        return r;

    reject_orphans(&round->schema);
    return 0;
}

/* A table leaves the list before it is dropped. */
static int drop_all_but_kept(Round *round, Error *error) {
    _cleanup_(schema_done) Schema present = {};
    _cleanup_buffer_ Buffer kept = {};

    ARRAY_FOREACH (table, round->schema.tables, round->schema.n_tables) {
        _cleanup_free_ char *name = sql_string(table->quoted);

        if (table->is_complete)
            buffer_printf(&kept, ", %s", name);
    }

    int r = sql_run(round->local, error, "DELETE FROM " SCHEMA_PROGRESS_TABLE " WHERE name NOT IN (''%s)",
                    strempty(kept.data));
    if (r < 0)
        return r;

    r = schema_list(round->local, &present, error);
    if (r < 0)
        return r;

    r = schema_set_read_only(round->local, &present, false, error);
    if (r < 0)
        return r;

    r = programs_drop(round->local, error);
    if (r < 0)
        return r;

    return schema_drop_others(round->local, &round->schema, error);
}

static int roll_forward(Round *round, const GtidSet *since, Error *error) {
    size_t count = count_complete(&round->schema);
    _cleanup_buffer_ Buffer kept = {};

    if (count == 0)
        return 0;

    ARRAY_FOREACH (table, round->schema.tables, round->schema.n_tables)
        if (table->is_complete)
            buffer_printf(&kept, "%s%s", kept.data ? ", " : "", table->quoted);

    seed_progress_set("bringing copied tables up to date", 0, 0);
    int r = sql_run(round->local, error, "CHANGE REPLICATION FILTER REPLICATE_DO_TABLE = (%s)", kept.data);
    if (r < 0)
        return r;

    r = history_apply(round->request, since, &round->view.gtids, round->local, error);
    if (r == FAILURE_SOURCE || r == -ENOSPC)
        return r;
    if (r >= 0) {
        log_info("Kept %zu table%s of the earlier copy.", count, count == 1 ? "" : "s");
        return 0;
    }

    keep_nothing(&round->schema, error_message(error, r));
    return drop_all_but_kept(round, error);
}

static int set_gtids(Round *round, Error *error) {
    _cleanup_gtid_set_ GtidSet have = {}, lack = {};

    int r = seed_read_gtids(round->local, &have, error);
    if (r < 0)
        return r;

    /* No table has been kept then. */
    if (!gtid_set_contains(&round->view.gtids, &have)) {
        r = sql_run(round->local, error, "%s",
                    text_skip_prefix(sql_server_version(round->local), "8.0.")
                        ? "RESET MASTER"
                        : "RESET BINARY LOGS AND GTIDS");
        if (r < 0)
            return r;
        gtid_set_done(&have);
    }

    gtid_set_assign(&lack, &round->view.gtids);
    gtid_set_remove(&lack, &have);
    _cleanup_free_ char *text = gtid_set_format(&lack);
    return lack.count > 0 ? sql_run(round->local, error, "SET GLOBAL gtid_purged = '+%s'", text) : 0;
}

/* Leaves mysqld at the snapshot's GTID set, with each table either complete or empty. */
static int prepare_tables(Round *round, Error *error) {
    _cleanup_gtid_set_ GtidSet since = {};

    int r = seed_read_gtids(round->local, &since, error);
    if (r < 0)
        return r;

    r = choose_kept_tables(round, &since, error);
    if (r < 0)
        return r;

    r = drop_all_but_kept(round, error);
    if (r < 0)
        return r;

    r = roll_forward(round, &since, error);
    if (r < 0)
        return r;

    r = set_gtids(round, error);
    if (r < 0)
        return r;

    seed_progress_set("creating tables", 0, 0);
    r = spatial_create(round->local, round->spatial_systems, error);
    if (r < 0)
        return error_wrap(error, r, "cannot create the source's spatial reference systems");

    return schema_create(round->local, &round->schema, error);
}

static void reject_spoilt(const BinlogTransaction *transaction, StatementKind kind, const Buffer *text,
                          void *userdata) {
    Round *round = userdata;

    ARRAY_FOREACH (table, round->schema.tables, round->schema.n_tables)
        if (kind != STATEMENT_DATA && transaction_is_in(transaction, &table->read_until) &&
            statement_concerns(text, table->database, table->name))
            table->is_complete = false;
}

/* Fails with -EAGAIN if DDL has got in the way. The next round finds the same DDL, and drops those tables. */
static int verify_tables(Round *round, Error *error) {
    seed_progress_set("looking for DDL in the source's binlog", 0, 0);
    int r = history_scan(round->request, &round->view.gtids, reject_spoilt, round, error);
    if (r == -ESTALE)
        return error_set(
            error, FAILURE_UNFIT,
            "the source has purged binlogs that were written during the dump: keep them for longer than a seed takes");
    if (r < 0)
        return r;

    ARRAY_FOREACH (table, round->schema.tables, round->schema.n_tables)
        if (!table->is_complete)
            return error_set(error, -EAGAIN, "DDL on the source has changed table %s during the dump",
                             table->quoted);
    return 0;
}

static int create_programs(Round *round, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;

    seed_progress_set("creating views, routines, triggers and events", 0, 0);
    int r = temporary_mysqld_connect(round->mysqld, &sql, error);
    if (r < 0)
        return r;

    return programs_create(sql, round->programs, round->notes, error);
}

static int copy_accounts(Round *round, Error *error) {
    seed_progress_set("copying accounts", 0, 0);
    ARRAY_FOREACH (session, round->view.sessions, round->view.count)
        if (*session && read_view_release(*session, NULL) >= 0)
            return seed_accounts(*session, round->mysqld->sql, false, round->notes, error);
    return error_set(error, FAILURE_SOURCE, "every connection to the source has failed");
}

static int round_run(Round *round, Error *error) {
    int r = copy_connect(round->mysqld, &round->local, error);
    if (r < 0)
        return r;

    r = take_snapshot(round, error);
    if (r < 0)
        return r;

    r = prepare_tables(round, error);
    if (r < 0)
        return r;

    log_info("Copying %zu of %zu tables, with %zu threads.",
             round->schema.n_tables - count_complete(&round->schema), round->schema.n_tables,
             round->view.count - 1);
    r = tables_copy(&round->schema, &round->view, round->mysqld, round->zones, error);
    if (r < 0)
        return r;

    r = verify_tables(round, error);
    if (r < 0)
        return r;

    r = create_programs(round, error);
    if (r < 0)
        return r;

    r = copy_accounts(round, error);
    if (r < 0)
        return r;

    return schema_set_read_only(round->local, &round->schema, true, error);
}

int seed_dump(const SeedRequest *request, const TemporaryMysqld *mysqld, Json *notes, Error *error) {
    int r = sql_run_all(mysqld->sql,
                        STRV("RESET REPLICA ALL",
                             "CREATE TABLE IF NOT EXISTS " SCHEMA_PROGRESS_TABLE
                             " (id INT AUTO_INCREMENT PRIMARY KEY, name BLOB, signature LONGBLOB,"
                             " refused_chunk LONGBLOB)"),
                        error);
    if (r < 0)
        return r;

    for (unsigned number = 1;; number++) {
        _cleanup_(round_done) Round round = {.request = request, .mysqld = mysqld, .notes = notes};

        r = round_run(&round, error);
        if (r != -EAGAIN)
            return r == -ESTALE ? FAILURE_SOURCE : r;
        if (number == ROUNDS_MAX)
            return error_wrap(error, FAILURE_SOURCE, "DDL has disturbed %d snapshots in a row; pause it",
                              ROUNDS_MAX);
        log_warning("Taking another snapshot: %s.", error_message(error, r));
    }
}
