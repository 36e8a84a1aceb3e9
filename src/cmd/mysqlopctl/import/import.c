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

/* One run of the verb. */
typedef struct Load {
    const char *name; /* of the file, for messages */
    int fd;
    uint64_t size; /* 0 for a pipe */
    usec_t started_at, shown_at;

    Import import;
    const PrimaryPod *primary;

    /* A random word. The mysql client holds a named lock of this name while it is connected, which shows that
     * it is alive. The script's last statement prints the word, which shows that all others have run. */
    char *marker;
    bool lock_was_free; /* at the last check */
    bool ended;         /* the whole script has been handed to the client */
    bool confirmed;     /* the client has printed the marker */

    Error dump_error;      /* why the dump could not be read to its end */
    Buffer output, errors; /* from the client's standard output and standard error */
} Load;

static void load_done(Load *load) {
    closep(&load->fd);
    import_done(&load->import);
    free(load->marker);
    error_done(&load->dump_error);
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

static void load_show_progress(Load *load, const char *activity, const Import *import) {
    usec_t now = clock_monotonic();
    uint64_t offset = dump_file_offset(&import->dump);
    _cleanup_buffer_ Buffer text = {};

    if (load->shown_at > 0 && now - load->shown_at < (output_is_live() ? LIVE_PERIOD : LOGGED_PERIOD))
        return;
    load->shown_at = now;

    buffer_printf(&text, "%s: ", activity);
    if (load->size > 0)
        buffer_printf(&text, "%" PRIu64 "%% of %.1f MiB, ", 100 * offset / load->size,
                      (double) load->size / MIB);
    buffer_printf(&text, "line %" PRIu64, import->dump.line_number);

    if (output_is_live())
        output_transient(text.data);
    else
        output_note("%s", text.data);
}

/* Converts the whole file once without running it, and rewinds it. A dump drops the existing tables first, so
 * a file that is unusable must be refused before anything is run. */
static int load_check(Load *load, const ImportOptions *options, char ***ret_databases, Error *error) {
    _cleanup_import_ Import import = {};
    _cleanup_buffer_ Buffer script = {};
    off_t start = lseek(load->fd, 0, SEEK_CUR);

    int r = import_open(load->fd, options, &import, error);
    if (r < 0)
        return error_wrap(error, r, "nothing was imported from %s", load->name);

    while ((r = import_next(&import, &script, error)) > 0) {
        script.size = 0;
        load_show_progress(load, "Checking", &import);
    }
    if (r < 0)
        return error_wrap(error, r, "nothing was imported from %s", load->name);

    load->shown_at = 0;
    *ret_databases = TAKE_PTR(import.definers.databases);
    return lseek(load->fd, start, SEEK_SET) < 0 ? errno_negative() : 0;
}

/* Supplies the next batch of the script. If the dump turns out to be unusable, the script ends with
 * ROLLBACK. */
static int on_client_input(Buffer *script, void *userdata, Error *error) {
    Load *load = userdata;
    const char *delimiter;
    int r = 1;

    if (load->ended)
        return 0;

    while (r > 0 && script->size < BATCH_SIZE)
        r = import_next(&load->import, script, &load->dump_error);
    load_show_progress(load, "Importing", &load->import);
    if (r > 0)
        return 0;

    load->ended = true;
    delimiter = load->import.dump.delimiter;
    buffer_printf(script, "\n%s%s\nSELECT '%s'%s\n", r < 0 ? "ROLLBACK" : "COMMIT", delimiter, load->marker,
                  delimiter);
    return 0;
}

/* Keeps the start of the client's errors and the end of its output. Returns 1 once the marker has appeared,
 * which ends the command. */
static int on_client_output(int fd, const char *data, size_t size, void *userdata) {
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

static int on_accounts_output(int fd, const char *data, size_t size, void *userdata) {
    Load *load = userdata;

    if (fd == STDERR_FILENO)
        return on_client_output(fd, data, size, load);
    buffer_append(&load->output, data, size);
    return load->output.size > ACCOUNTS_SIZE_MAX ? -EMSGSIZE : 0;
}

/* Returns the client's last error message, without the statement that it prints before that. */
static const char *load_client_error(Load *load) {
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

/* Appends the query's rows to *ret, except those of system accounts. Each row must start with a user name. */
static int read_accounts(Load *load, const PrimaryPod *primary, const char *query, char ***ret,
                         Error *error) {
    const KubePodExec command = {
        .argv = STRV("--batch", "--raw", "--skip-column-names", "--execute", query),
        .write = on_accounts_output,
        .userdata = load,
    };

    int r = primary_pod_run_client(primary, command, error);
    if (r < 0)
        return r;
    if (r > 0)
        return error_set(error, -EIO, "cannot use %s: %s", primary->pod, load_client_error(load));

    _cleanup_free_ char *text = buffer_steal(&load->output);
    _cleanup_strv_ char **accounts = strv_split(text, "\n");
    STRV_FOREACH (account, accounts)
        if (!account_is_system(*account))
            strv_append(ret, *account);
    return 0;
}

static int on_lock_output(int fd, const char *data, size_t size, void *is_free) {
    if (fd == STDOUT_FILENO && data[0] == '1')
        *(bool *) is_free = true;
    return 0;
}

/* Called when the client has been silent for a while. A statement may take hours, so only mysqld can tell a
 * busy client from a dead one, by whether the marker's lock is held. The lock must be free twice in a row,
 * since at the first check the client may be about to connect, or its last output may still be on the way. */
static int on_client_stalled(void *userdata, Error *error) {
    Load *load = userdata;
    _cleanup_free_ char *query = xasprintf("--execute=SELECT IS_FREE_LOCK('%s')", load->marker);
    bool is_free = false;
    const KubePodExec command = {
        .argv = STRV("--batch", "--skip-column-names", "--connect-timeout=10", query),
        .write = on_lock_output,
        .userdata = &is_free,
    };

    if (primary_pod_run_client(load->primary, command, NULL) != 0)
        return 0;
    if (is_free && load->lock_was_free)
        return error_set(error, -EIO, "the mysql client in %s has ended without an error message",
                         load->primary->pod);
    load->lock_was_free = is_free;
    return 0;
}

static int load_run(Load *load, const PrimaryPod *primary, Error *error) {
    load->primary = primary;
    load->marker = random_hex(16);

    _cleanup_free_ char *lock = xasprintf("--init-command=DO GET_LOCK('%s', 0)", load->marker);
    const KubePodExec command = {
        /* In binary mode the client leaves all bytes alone, and obeys no command in the file except
         * DELIMITER. */
        .argv = STRV("--batch", "--binary-mode", "--comments", "--unbuffered", "--skip-column-names", lock),
        .read = on_client_input,
        .stalled = on_client_stalled,
        .write = on_client_output,
        .userdata = load,
    };

    int r = primary_pod_run_client(primary, command, error);
    if (load->confirmed && !load->dump_error.message)
        return 0;

    if (load->confirmed)
        error_set(error, -EIO, "%s", load->dump_error.message);
    else if (r >= 0 || load->errors.size > 0)
        error_set(error, -EIO, "%s", load_client_error(load));
    return error_wrap(error, -EIO, "the import of %s is incomplete", load->name);
}

static void load_report(const Load *load, const Options *options) {
    const ImportCounts *counts = &load->import.counts;
    const Definers *definers = &load->import.definers;
    _cleanup_free_ char *duration = duration_format(clock_monotonic() - load->started_at);
    Json *locked = json_strings((const char *const *) definers->created);
    _cleanup_json_ Json *view =
        JSON_OBJECT({"statements", json_int((int64_t) counts->statements)},
                                            {"leftOut", json_int((int64_t) counts->left_out)},
                                            {"engines", json_int((int64_t) counts->engines)},
                                            {"definers", json_int((int64_t) counts->definers)},
                                            {"lockedAccounts", locked},
                                            {"collations", json_int((int64_t) counts->collations)},
                                            {"systemDatabases", json_boolean(counts->system_databases)});

    if (counts->left_out > 0)
        output_note("Statements about GTIDs, replication or the server that were left out: %" PRIu64,
                    counts->left_out);
    if (counts->engines > 0)
        output_note("Tables that were made InnoDB: %" PRIu64, counts->engines);
    if (counts->collations > 0)
        output_note("Statements that got MySQL's nearest collation for one of MariaDB's: %" PRIu64,
                    counts->collations);
    STRV_FOREACH (account, definers->created)
        output_note("Definer %s was created, locked and with rights on the imported databases only.",
                    *account);
    STRV_FOREACH (account, definers->reused)
        output_note("Definer %s existed, and its rights were left alone. Grant it any that it lacks.",
                    *account);
    if (counts->system_databases)
        output_note(
            "MySQL's own databases were left out, and with them the accounts. Declare those as " KIND_USER
            "s.");
    output_result(options, view, "Imported %" PRIu64 " statements into %s in %s.", counts->statements,
                  options->arguments[0], duration);
}

/* What the conversion needs to know beforehand. ImportOptions borrows these lists. */
typedef struct Lists {
    char **databases, **accounts, **placeholders;
} Lists;

static void lists_done(Lists *lists) {
    strv_free(lists->databases);
    strv_free(lists->accounts);
    strv_free(lists->placeholders);
}

static int import_dump(const Options *options, ImportOptions settings, Lists *lists, PrimaryPod *primary,
                       Load *load, Error *error) {
    int r = load_open(load, options->arguments[1], error);
    if (r < 0)
        return r;

    /* A pipe can be read only once. */
    if (load->size > 0) {
        r = load_check(load, &settings, &lists->databases, error);
        if (r < 0)
            return r;
    }

    r = primary_pod_open(options, options->arguments[0], primary, error);
    if (r < 0)
        return r;

    r = read_accounts(load, primary, QUERY_ACCOUNTS, &lists->accounts, error);
    if (r < 0)
        return r;

    r = read_accounts(load, primary, QUERY_PLACEHOLDERS, &lists->placeholders, error);
    if (r < 0)
        return r;

    settings.databases = lists->databases;
    settings.accounts = lists->accounts;
    settings.placeholders = lists->placeholders;
    r = import_open(load->fd, &settings, &load->import, error);
    if (r < 0)
        return r;

    return load_run(load, primary, error);
}

static int run_import(const Options *options, Error *error) {
    const ImportOptions settings = {
        .database = option_value(options, "database"),
        .partial = option_is_set(options, "partial"),
    };
    _cleanup_(lists_done) Lists lists = {};
    _cleanup_(load_done) Load load = {.fd = -1, .started_at = clock_monotonic()};
    _cleanup_primary_pod_ PrimaryPod primary = {};

    if (settings.database && sql_name_check("--database", settings.database, SQL_NAME_LENGTH_MAX, error) < 0)
        return -EUSAGE;
    if (database_is_system(settings.database))
        return error_set(error, -EUSAGE, "--database: %s is one of MySQL's own", settings.database);

    int r = import_dump(options, settings, &lists, &primary, &load, error);
    output_transient(NULL);
    if (r < 0)
        return r;

    load_report(&load, options);
    return EXIT_FINE;
}

const Verb import_verb = {
    .name = "import",
    .arguments = "NAME [FILE]",
    .summary = "Load a mysqldump file so that it replicates",
    .run = run_import,
    .arguments_min = 1,
    .arguments_max = 2,
    .options = OPTIONS({"database", "DATABASE", "For a dump of one database: its name here"},
                       {"partial", NULL, "Take a dump that lacks its last lines"}),
};
