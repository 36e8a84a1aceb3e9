/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/import.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "api/mysql/account.h"
#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/convert.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/mysql-client.h"
#include "cmd/mysqlopctl/verbs/verbs.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/quantity.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "mysql/accounts/placeholder.h"

#define BATCH_SIZE (64 * KIB)
#define OUTPUT_KEPT (4 * KIB)
#define ACCOUNTS_SIZE_MAX (16 * MIB)
#define LIVE_PERIOD (200 * USEC_PER_MSEC)
#define LOGGED_PERIOD (10 * USEC_PER_SEC)

typedef struct Load {
    const char *name; /* of the file, for a person */
    int fd;
    uint64_t size; /* 0 for a pipe */
    usec_t started_at, shown_at;

    Import import;
    const Reach *reach;
    char *marker; /* the client holds a lock of this name, and prints it once it has run all else */
    bool missed;  /* the lock was free at the last look */
    bool ended, confirmed;
    Error fault; /* of the file */
    Buffer output, errors;
} Load;

static void load_done(Load *load) {
    closep(&load->fd);
    import_done(&load->import);
    free(load->marker);
    error_done(&load->fault);
    buffer_done(&load->output);
    buffer_done(&load->errors);
}

static int load_open(Load *load, const char *path, Error *error) {
    bool from_stdin = !path || streq(path, "-");
    struct stat st;

    if (from_stdin && isatty(STDIN_FILENO))
        return error_set(error, -EUSAGE, "name the dump's file, or pipe it in");

    load->name = from_stdin ? "the standard input" : path;
    load->fd = from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (load->fd < 0 || fstat(load->fd, &st) < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", load->name);

    load->size = S_ISREG(st.st_mode) ? (uint64_t) st.st_size : 0;
    return 0;
}

static void load_show(Load *load, const char *doing, const Import *import) {
    usec_t now = clock_monotonic();
    uint64_t offset = dump_file_offset(&import->dump);
    _cleanup_buffer_ Buffer text = {};

    if (load->shown_at > 0 && now - load->shown_at < (output_is_live() ? LIVE_PERIOD : LOGGED_PERIOD))
        return;
    load->shown_at = now;

    buffer_printf(&text, "%s: ", doing);
    if (load->size > 0)
        buffer_printf(&text, "%" PRIu64 "%% of %.1f MiB, ", 100 * offset / load->size,
                      (double) load->size / MIB);
    buffer_printf(&text, "line %" PRIu64, import->dump.line_number);

    if (output_is_live())
        output_transient(text.data);
    else
        output_note("%s", text.data);
}

/* A dump starts by dropping what is there, so one that is of no use must be found out before. */
static int load_check(Load *load, const ImportOptions *options, char ***ret_databases, Error *error) {
    _cleanup_import_ Import import = {};
    _cleanup_buffer_ Buffer script = {};
    off_t start = lseek(load->fd, 0, SEEK_CUR);

    int r = import_open(load->fd, options, &import, error);
    while (r >= 0 && (r = import_next(&import, &script, error)) > 0) {
        script.size = 0;
        load_show(load, "Checking", &import);
    }
    if (r < 0)
        return error_wrap(error, r, "nothing was imported from %s", load->name);

    load->shown_at = 0;
    *ret_databases = TAKE_PTR(import.definers.databases);
    return lseek(load->fd, start, SEEK_SET) < 0 ? errno_negative() : 0;
}

static int load_read(Buffer *script, void *userdata, Error *error) {
    Load *load = userdata;
    const char *delimiter;
    int r = 1;

    if (load->ended)
        return 0;

    while (r > 0 && script->size < BATCH_SIZE)
        r = import_next(&load->import, script, &load->fault);
    load_show(load, "Importing", &load->import);
    if (r > 0)
        return 0;

    load->ended = true;
    delimiter = load->import.dump.delimiter;
    buffer_printf(script, "\n%s%s\nSELECT '%s'%s\n", r < 0 ? "ROLLBACK" : "COMMIT", delimiter, load->marker,
                  delimiter);
    return 0;
}

static int load_write(int fd, const char *data, size_t size, void *userdata) {
    Load *load = userdata;

    if (fd == STDERR_FILENO) {
        buffer_append(&load->errors, data, MIN(size, OUTPUT_KEPT - load->errors.size));
        return 0;
    }

    buffer_append(&load->output, data, size);
    load->confirmed = memmem(load->output.data, load->output.size, load->marker, strlen(load->marker));
    buffer_consume(&load->output, load->output.size - MIN(load->output.size, OUTPUT_KEPT));
    return load->confirmed;
}

static int collect_accounts(int fd, const char *data, size_t size, void *userdata) {
    Load *load = userdata;

    if (fd == STDERR_FILENO)
        return load_write(fd, data, size, load);
    buffer_append(&load->output, data, size);
    return load->output.size > ACCOUNTS_SIZE_MAX ? -EMSGSIZE : 0;
}

/* The client quotes the whole statement before its message. */
static const char *load_complaint(Load *load) {
    char *text = load->errors.data, *last = NULL;

    for (char *p = text; p && (p = strstr(p, "ERROR ")); p++)
        if (p == text || p[-1] == '\n')
            last = p;
    return text ? text_strip(last ?: text) : "the mysql client has failed";
}

#define QUERY_ACCOUNTS "SELECT CONCAT(user, '@', host) FROM mysql.user"
#define QUERY_PLACEHOLDERS                                                                 \
    "SELECT CONCAT(user, '@', host), db FROM mysql.user JOIN mysql.db USING (user, host) " \
    "WHERE JSON_CONTAINS_PATH(user_attributes, 'one', '$.metadata." ATTRIBUTE_PLACEHOLDER_LOCK "')"

/* The query's rows start with a user's name. */
static int read_accounts(Load *load, const Reach *reach, const char *query, char ***ret, Error *error) {
    const KubeCommand command = {
        .argv = STRV("--batch", "--raw", "--skip-column-names", "--execute", query),
        .write = collect_accounts,
        .userdata = load,
    };

    int r = reach_run_client(reach, command, error);
    if (r != 0)
        return r < 0 ? r : error_set(error, -EIO, "cannot use %s: %s", reach->pod, load_complaint(load));

    _cleanup_free_ char *text = buffer_steal(&load->output);
    _cleanup_strv_ char **accounts = strv_split(text, "\n");
    STRV_FOREACH (account, accounts)
        if (!account_is_system(*account))
            strv_append(ret, *account);
    return 0;
}

static int note_free_lock(int fd, const char *data, size_t size, void *is_free) {
    if (fd == STDOUT_FILENO && data[0] == '1')
        *(bool *) is_free = true;
    return 0;
}

/* A statement may take hours, so only mysqld can tell a busy client from a dead one. It takes two looks,
 * since at the first the client may be about to connect, or its last output on the way. */
static int load_stalled(void *userdata, Error *error) {
    Load *load = userdata;
    _cleanup_free_ char *query = xasprintf("--execute=SELECT IS_FREE_LOCK('%s')", load->marker);
    bool is_free = false;
    const KubeCommand command = {
        .argv = STRV("--batch", "--skip-column-names", "--connect-timeout=10", query),
        .write = note_free_lock,
        .userdata = &is_free,
    };

    if (reach_run_client(load->reach, command, NULL) != 0)
        return 0;
    if (is_free && load->missed)
        return error_set(error, -EIO, "the mysql client in %s has gone without a word", load->reach->pod);
    load->missed = is_free;
    return 0;
}

static int load_run(Load *load, const Reach *reach, Error *error) {
    load->reach = reach;
    load->marker = random_hex(16);

    _cleanup_free_ char *lock = xasprintf("--init-command=DO GET_LOCK('%s', 0)", load->marker);
    const KubeCommand command = {
        /* In binary mode it leaves bytes alone, and obeys no command in the file but DELIMITER. */
        .argv = STRV("--batch", "--binary-mode", "--comments", "--unbuffered", "--skip-column-names", lock),
        .read = load_read,
        .stalled = load_stalled,
        .write = load_write,
        .userdata = load,
    };

    int r = reach_run_client(reach, command, error);
    if (load->confirmed && !load->fault.message)
        return 0;

    if (load->confirmed)
        error_set(error, -EIO, "%s", load->fault.message);
    else if (r >= 0 || load->errors.size > 0)
        error_set(error, -EIO, "%s", load_complaint(load));
    return error_wrap(error, -EIO, "the import of %s is incomplete", load->name);
}

static void load_report(const Load *load, const Options *options) {
    const ImportTally *tally = &load->import.tally;
    const Definers *definers = &load->import.definers;
    _cleanup_free_ char *duration = duration_format(clock_monotonic() - load->started_at);
    Json *locked = json_strings((const char *const *) definers->created);
    _cleanup_json_ Json *view = JSON_OBJECT({"statements", json_int((int64_t) tally->statements)},
                                            {"leftOut", json_int((int64_t) tally->left_out)},
                                            {"engines", json_int((int64_t) tally->engines)},
                                            {"definers", json_int((int64_t) tally->definers)},
                                            {"lockedAccounts", locked},
                                            {"collations", json_int((int64_t) tally->collations)},
                                            {"systemDatabases", json_boolean(tally->system)});

    if (tally->left_out > 0)
        output_note("Statements about GTIDs, replication or the server that were left out: %" PRIu64,
                    tally->left_out);
    if (tally->engines > 0)
        output_note("Tables that were made InnoDB: %" PRIu64, tally->engines);
    if (tally->collations > 0)
        output_note("Statements that got MySQL's nearest collation for one of MariaDB's: %" PRIu64,
                    tally->collations);
    STRV_FOREACH (account, definers->created)
        output_note("Definer %s was created, locked and with rights on the imported databases only.",
                    *account);
    STRV_FOREACH (account, definers->reused)
        output_note("Definer %s existed, and its rights were left alone. Grant it any that it lacks.",
                    *account);
    if (tally->system)
        output_note(
            "MySQL's own databases were left out, and with them the accounts. Declare those as " KIND_USER
            "s.");
    output_result(options, view, "Imported %" PRIu64 " statements into %s in %s.", tally->statements,
                  options->arguments[0], duration);
}

int verb_import(const Options *options, Error *error) {
    ImportOptions settings = {option_value(options, "database"),
                              .partial = option_is_set(options, "partial")};
    _cleanup_strv_ char **accounts = NULL, **placeholders = NULL, **databases = NULL;
    _cleanup_(load_done) Load load = {.fd = -1, .started_at = clock_monotonic()};
    _cleanup_reach_ Reach reach = {};

    if (settings.database && sql_name_check("--database", settings.database, SQL_NAME_LENGTH_MAX, error) < 0)
        return -EUSAGE;
    if (database_is_system(settings.database))
        return error_set(error, -EUSAGE, "--database: %s is one of MySQL's own", settings.database);

    int r = load_open(&load, options->arguments[1], error);
    if (r >= 0 && load.size > 0)
        r = load_check(&load, &settings, &databases, error);
    if (r >= 0)
        r = reach_open(options, options->arguments[0], &reach, error);
    if (r >= 0)
        r = read_accounts(&load, &reach, QUERY_ACCOUNTS, &accounts, error);
    if (r >= 0)
        r = read_accounts(&load, &reach, QUERY_PLACEHOLDERS, &placeholders, error);

    settings.accounts = accounts;
    settings.placeholders = placeholders;
    settings.databases = databases;
    if (r >= 0)
        r = import_open(load.fd, &settings, &load.import, error);
    if (r >= 0)
        r = load_run(&load, &reach, error);

    output_transient(NULL);
    if (r >= 0)
        load_report(&load, options);
    return r < 0 ? r : EXIT_FINE;
}
