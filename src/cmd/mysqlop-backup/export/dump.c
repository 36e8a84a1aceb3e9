/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/dump.h"

#include <inttypes.h>

#include "api/mysql/grant.h"
#include "cmd/mysqlop-backup/export/offer.h"
#include "cmd/mysqlop-backup/export/selection.h"
#include "cmd/mysqlop-backup/export/table.h"
#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/process.h"
#include "protocol/export.h"

#define POLL_USEC (100 * USEC_PER_MSEC)
#define OUTPUT_SIZE (64 * KIB)
#define NOTE_PERIOD USEC_PER_MINUTE

static int check_request(const VerbRequest *request, Error *error) {
    if (sql_name_check("--database", request->database, SQL_NAME_LENGTH_MAX, error) < 0)
        return FAILURE_INVALID;
    if (database_is_system(request->database))
        return error_set(error, FAILURE_INVALID, "--database: %s is one of MySQL's own", request->database);
    return 0;
}

/* The notes also keep the kubelet from ending an exec that seems idle. */
static int await_offer(Offer *ret, Error *error) {
    usec_t started = clock_monotonic();

    for (usec_t next_note = NOTE_PERIOD;; usleep(POLL_USEC)) {
        int r = offer_read(ret, error);
        if (r != -ENOENT)
            return r;
        if (clock_monotonic() - started < next_note)
            continue;

        _cleanup_free_ char *time = duration_format(next_note);
        log_info("Still restoring, after %s.", time);
        next_note += NOTE_PERIOD;
    }
}

/* Runs mysqldump for definitions alone. It must write no comment, because its last one would make a dump look
 * complete that is cut short behind it. */
static int run_mysqldump(const Offer *offer, char *const *options, const char *database, char *const *names,
                         int fd, Error *error) {
    _cleanup_free_ char *file = offer_option_file();
    _cleanup_strv_ char **argv = NULL;

    strv_append(&argv, "mysqldump");
    strv_take(&argv, xasprintf("--defaults-file=%s", file));
    strv_take(&argv, xasprintf("--socket=%s", offer->socket));
    STRV_FOREACH (option, STRV("--default-character-set=utf8mb4", "--no-data", "--skip-comments",
                               "--skip-lock-tables", "--no-tablespaces", "--set-gtid-purged=OFF",
                               "--column-statistics=0"))
        strv_append(&argv, *option);
    STRV_FOREACH (option, options)
        strv_append(&argv, *option);

    strv_append(&argv, "--");
    strv_append(&argv, database);
    STRV_FOREACH (name, names)
        strv_append(&argv, *name);

    offer_renew();
    return process_run((const char *const *) argv, fd, error);
}

static int dump_programs(const Offer *offer, const Selection *selection, int fd, Error *error) {
    _cleanup_strv_ char **options = NULL;

    strv_append(&options, "--no-create-info");
    strv_append(&options, "--triggers");
    if (!selection->whole)
        return selection->tables
                   ? run_mysqldump(offer, options, selection->database, selection->tables, fd, error)
                   : 0;

    strv_append(&options, "--routines");
    strv_append(&options, "--events");
    STRV_FOREACH (view, selection->broken_views)
        strv_take(&options, xasprintf("--ignore-table=%s.%s", selection->database, *view));
    return run_mysqldump(offer, options, selection->database, NULL, fd, error);
}

/* Views come last, since they may call functions. */
static int dump_definitions(const Offer *offer, const Selection *selection, int fd, Error *error) {
    int r = dump_programs(offer, selection, fd, error);
    if (r < 0)
        return error_wrap(error, r, "cannot dump the triggers, routines and events");
    if (!selection->views)
        return 0;

    r = run_mysqldump(offer, NULL, selection->database, selection->views, fd, error);
    return r < 0 ? error_wrap(error, r, "cannot dump the views") : 0;
}

static int output(Buffer *text, Error *error) {
    int r = fd_write_all(STDOUT_FILENO, text->data, text->size);
    if (r < 0)
        return error_wrap(error, r, "cannot write the dump");

    text->size = 0;
    offer_renew();
    return 0;
}

static int output_table(Buffer *text, void *userdata, Error *error) {
    return output(text, error);
}

/* import takes the database's name from the line about the host, as it does in a dump of mysqldump's. */
static int write_header(const Offer *offer, const Selection *selection, Sql *sql, Error *error) {
    _cleanup_free_ char *quoted = sql_name(selection->database),
                        *description = text_printable(offer->description);
    _cleanup_buffer_ Buffer text = {};

    buffer_printf(&text,
                  EXPORT_DUMP_HEADER PACKAGE_VERSION
                  ", from MySQL %s\n"
                  "-- Host: localhost    Database: %s\n"
                  "-- The data is that of %s.\n\n" TABLE_DUMP_PREAMBLE
                  "CREATE DATABASE IF NOT EXISTS %s CHARACTER SET %s COLLATE %s;\n",
                  sql_server_version(sql), selection->database, description, quoted, selection->character_set,
                  selection->collation);
    return output(&text, error);
}

static int write_tables(const Selection *selection, Sql *sql, uint64_t *rows, Error *error) {
    _cleanup_strv_ char **zones = NULL;
    _cleanup_buffer_ Buffer text = {};

    int r = sql_run(sql, error, "SET time_zone = '+00:00'");
    if (r < 0)
        return r;

    r = table_dump_read_zones(sql, &zones, error);
    if (r < 0)
        return r;

    STRV_FOREACH (table, selection->tables) {
        r = table_dump(sql, *table, zones, output_table, rows, error);
        if (r < 0)
            return error_wrap(error, r, "table %s", *table);
    }

    buffer_puts(&text, "\n" TABLE_DUMP_POSTAMBLE);
    return output(&text, error);
}

/* If a trigger, routine or event is older than the database's collation, mysqldump alters the database before
 * it, and afterwards sets the collation of the dumped moment. A dump of single tables must not change their
 * database, and that of a whole one must change only the database into which it is loaded. */
static int write_definitions(FILE *file, const Selection *selection, Error *error) {
    _cleanup_free_ char *quoted = sql_name(selection->database), *line = NULL;
    _cleanup_free_ char *alter = xasprintf("ALTER DATABASE %s CHARACTER SET ", quoted);
    _cleanup_buffer_ Buffer text = {};
    size_t allocated = 0;

    for (ssize_t size; (size = getline(&line, &allocated, file)) >= 0;) {
        const char *rest = text_skip_prefix(line, alter);

        if (!rest)
            buffer_append(&text, line, (size_t) size);
        else if (selection->whole)
            buffer_printf(&text, "ALTER DATABASE CHARACTER SET %s", rest);

        int r = text.size >= OUTPUT_SIZE ? output(&text, error) : 0;
        if (r < 0)
            return r;
    }
    if (!feof(file))
        return error_wrap(error, errno_negative(), "cannot read the definitions");

    table_dump_verdict(&text);
    buffer_puts(&text, "\n" EXPORT_DUMP_TRAILER);
    return output(&text, error);
}

/* Closes the descriptor. */
static int write_end(int definitions, const Selection *selection, Error *error) {
    FILE *file = fdopen(definitions, "r");
    if (!file) {
        int r = error_wrap(error, errno_negative(), "cannot read the definitions");
        close(definitions);
        return r;
    }

    int r = fseek(file, 0, SEEK_SET) < 0 ? error_wrap(error, errno_negative(), "cannot read the definitions")
                                         : write_definitions(file, selection, error);
    (void) fclose(file);
    return r;
}

static int dump(const Offer *offer, const Selection *selection, Sql *sql, Error *error) {
    size_t tables = strv_length(selection->tables);
    uint64_t rows = 0;

    _cleanup_close_ int definitions = temporary_file_open(error);
    if (definitions < 0)
        return definitions;

    int r = dump_definitions(offer, selection, definitions, error);
    if (r < 0)
        return r;

    log_info("Dumping from %s.", offer->description);
    r = write_header(offer, selection, sql, error);
    if (r < 0)
        return r;

    r = write_tables(selection, sql, &rows, error);
    if (r < 0)
        return r;

    r = write_end(TAKE_FD(definitions), selection, error);
    if (r < 0)
        return r;

    log_info("Dumped %zu table%s with %" PRIu64 " row%s.", tables, tables == 1 ? "" : "s", rows,
             rows == 1 ? "" : "s");
    return 0;
}

int backup_verb_dump(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_selection_ Selection selection = {};
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_offer_ Offer offer = {};

    if (request->json)
        log_set_target(LOG_TARGET_JSON);

    int r = check_request(request, error);
    if (r < 0)
        return r;

    r = await_offer(&offer, error);
    if (r < 0)
        return r;

    /* This comes first, since it may also explain why a table is missing. */
    if (offer.doubt)
        log_warning("%s", offer.doubt);

    offer_renew();
    r = sql_connect(&(SqlLogin){.user = OFFER_ACCOUNT, .password = offer.password, .socket = offer.socket},
                    &sql, error);
    if (r < 0)
        return error_wrap(error, r, "cannot connect to the mysqld with the restored data");

    r = selection_make(sql, request->database, request->tables, &selection, error);
    if (r < 0)
        return error_wrap(error, r, "in %s", offer.description);

    return dump(&offer, &selection, sql, error);
}
