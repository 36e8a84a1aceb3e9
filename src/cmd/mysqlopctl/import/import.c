/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/import.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/client.h"
#include "cmd/mysqlopctl/import/finish.h"
#include "cmd/mysqlopctl/import/folder/mydumper.h"
#include "cmd/mysqlopctl/import/folder/shell.h"
#include "cmd/mysqlopctl/import/report.h"
#include "cmd/mysqlopctl/output/output.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define BATCH_SIZE (64 * KIB)
#define LIVE_PERIOD (200 * USEC_PER_MSEC)
#define LOGGED_PERIOD (10 * USEC_PER_SEC)

/* One run of the verb. */
typedef struct Load {
    const char *name;  /* of the file or folder, for messages */
    int fd;            /* -1 for a folder */
    DumpFolder folder; /* its descriptor is -1 for a file */
    uint64_t size;     /* 0 for a pipe */
    usec_t started_at, shown_at;

    /* What the pass that checks the dump has found, for ImportOptions. */
    char **databases;
    DumpAccounts accounts;

    PrimaryPod primary;
    Target target;
    Import import;
    Error dump_error; /* why the dump could not be read to its end */
} Load;

static void load_done(Load *load) {
    import_done(&load->import);
    target_done(&load->target);
    primary_pod_done(&load->primary);
    dump_accounts_done(&load->accounts);
    strv_free(load->databases);
    dump_folder_done(&load->folder);
    closep(&load->fd);
    error_done(&load->dump_error);
}

static int list_folder(DumpFolder *folder, bool partial, Error *error) {
    if (shell_is_folder(folder))
        return shell_list(folder, partial, error);
    if (mydumper_is_folder(folder))
        return mydumper_list(folder, partial, error);
    return error_set(error, -EINVAL,
                     "the folder has neither mydumper's file metadata nor MySQL Shell's @.json. "
                     "Name the dump's own folder, or a file of SQL");
}

static int load_open(Load *load, const char *path, bool partial, Error *error) {
    bool from_stdin = !path || streq(path, "-");
    struct stat st;

    if (from_stdin && isatty(STDIN_FILENO))
        return error_set(error, -EUSAGE, "name the dump's file or folder, or pipe it in");

    load->name = from_stdin ? "the standard input" : path;
    if (!from_stdin && dump_folder_open(path, &load->folder) >= 0) {
        int r = list_folder(&load->folder, partial, error);
        if (r < 0)
            return error_wrap(error, r, "nothing was imported from %s", load->name);

        load->size = MAX(load->folder.size, 1);
        return 0;
    }

    load->fd = from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (load->fd < 0 || fstat(load->fd, &st) < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", load->name);

    load->size = S_ISREG(st.st_mode) ? (uint64_t) st.st_size : 0;
    return 0;
}

static int load_start_pass(Load *load, const ImportOptions *options, Import *ret, Error *error) {
    int r = load->fd >= 0 ? import_open(load->fd, options, ret, error)
                          : import_open_folder(&load->folder, options, ret, error);
    if (r < 0)
        return error_wrap(error, r, "nothing was imported from %s", load->name);

    load->shown_at = 0;
    return 0;
}

static void load_show_progress(Load *load, const char *activity, const Import *import) {
    usec_t now = clock_monotonic();
    _cleanup_buffer_ Buffer text = {};

    if (load->shown_at > 0 && now - load->shown_at < (output_is_live() ? LIVE_PERIOD : LOGGED_PERIOD))
        return;
    load->shown_at = now;

    buffer_printf(&text, "%s: ", activity);
    if (load->size > 0)
        buffer_printf(&text, "%" PRIu64 "%% of %.1f MiB, ", 100 * import_offset(import) / load->size,
                      (double) load->size / MIB);
    if (import->folder)
        buffer_printf(&text, "file %zu of %zu", import->parts_begun, import->folder->count);
    else
        buffer_printf(&text, "line %" PRIu64, import->dump.line_number);

    if (output_is_live())
        output_transient(text.data);
    else
        output_note("%s", text.data);
}

/* Converts the whole dump once without running it, and rewinds it. A dump drops the existing tables first, so
 * one that is unusable must be refused before anything is run. */
static int load_check(Load *load, const ImportOptions *options, Error *error) {
    _cleanup_import_ Import import = {};
    _cleanup_buffer_ Buffer script = {};
    off_t start = load->fd >= 0 ? lseek(load->fd, 0, SEEK_CUR) : 0;

    int r = load_start_pass(load, options, &import, error);
    if (r < 0)
        return r;

    while ((r = import_next(&import, &script, error)) > 0) {
        script.size = 0;
        load_show_progress(load, "Checking", &import);
    }
    if (r < 0)
        return error_wrap(error, r, "nothing was imported from %s", load->name);

    load->databases = TAKE_PTR(import.definers.databases);
    load->accounts = TAKE_STRUCT(import.accounts);
    return load->fd >= 0 && lseek(load->fd, start, SEEK_SET) < 0 ? errno_negative() : 0;
}

/* Supplies the next batch of the script. If the dump turns out to be unusable, the script ends with
 * ROLLBACK. */
static bool on_script(Buffer *script, void *userdata) {
    Load *load = userdata;
    int r = 1;

    while (r > 0 && script->size < BATCH_SIZE)
        r = import_next(&load->import, script, &load->dump_error);
    load_show_progress(load, "Importing", &load->import);
    if (r > 0)
        return true;

    buffer_printf(script, "\nDELIMITER ;\n%s;", r < 0 ? "ROLLBACK" : "COMMIT");
    return false;
}

/* The client counts the lines of the whole script, which for a folder is made of many files. */
static void locate_client_error(const Load *load, Error *error) {
    _cleanup_free_ char *message = xstrdup(error->message);
    unsigned code;
    uint64_t line;

    const char *rest = client_parse_error(message, &code, &line);
    if (!rest || !load->import.folder)
        return;

    _cleanup_free_ char *place = import_locate(&load->import, line);
    error_format(error, -EIO, false, "ERROR %u at %s%s", code, place, rest);
}

static int load_run(Load *load, bool enable_events, Json *report, Error *error) {
    int r = client_load(&load->primary, on_script, load, error);
    if (r < 0) {
        locate_client_error(load, error);
        return r;
    }
    if (load->dump_error.message)
        return error_set(error, -EIO, "%s", load->dump_error.message);

    /* An event may run only once its definer has its own privileges. */
    r = finish_accounts(&load->import, &load->primary, report, error);
    if (r < 0)
        return r;

    return finish_events(&load->import, &load->primary, enable_events, report, error);
}

static int import_dump(const Options *options, ImportOptions settings, Load *load, Json *report,
                       Error *error) {
    _cleanup_json_ Json *target = NULL;

    int r = load_open(load, options->arguments[1], settings.partial, error);
    if (r < 0)
        return r;

    /* A pipe can be read only once. */
    settings.target = &load->target;
    if (load->size > 0) {
        r = load_check(load, &settings, error);
        if (r < 0)
            return r;

        settings.databases = load->databases;
        settings.accounts = &load->accounts;
    }

    r = primary_pod_open(options, options->arguments[0], &load->primary, error);
    if (r < 0)
        return r;
    if (load->primary.standby)
        return error_set(
            error, -EROFS,
            "%s is a standby, and takes no writes until a cutover; import into its source instead",
            options->arguments[0]);

    r = client_query_json(&load->primary, TARGET_QUERY, &target, error);
    if (r < 0)
        return r;

    load->target = target_from_json(target);
    r = load_start_pass(load, &settings, &load->import, error);
    if (r < 0)
        return r;

    r = load_run(load, option_is_set(options, "enable-events"), report, error);
    if (r < 0)
        return error_wrap(error, -EIO, "the import of %s is incomplete", load->name);
    return 0;
}

static int run_import(const Options *options, Error *error) {
    const ImportOptions settings = {
        .database = option_value(options, "database"),
        .partial = option_is_set(options, "partial"),
        .literal_grants = option_is_set(options, "literal-grants"),
    };
    _cleanup_(load_done) Load load = {.fd = -1, .folder.fd = -1, .started_at = clock_monotonic()};
    _cleanup_json_ Json *report = json_new_object();

    if (settings.database && sql_name_check("--database", settings.database, SQL_NAME_LENGTH_MAX, error) < 0)
        return -EUSAGE;
    if (database_is_system(settings.database))
        return error_set(error, -EUSAGE, "--database: %s is one of MySQL's own", settings.database);

    int r = import_dump(options, settings, &load, report, error);
    output_transient(NULL);
    if (r < 0)
        return r;

    _cleanup_free_ char *duration = duration_format(clock_monotonic() - load.started_at);
    report_add_changes(report, &load.import);
    report_print_notes(report);
    output_result(options, report, "Imported %" PRIu64 " statements into %s in %s.",
                  load.import.counts.statements, options->arguments[0], duration);
    return EXIT_FINE;
}

const Verb import_verb = {
    .name = "import",
    .arguments = "NAME [FILE]",
    .summary = "Load a dump and its accounts so that they replicate",
    .run = run_import,
    .arguments_min = 1,
    .arguments_max = 2,
    .options = OPTIONS({"database", "DATABASE", "For a dump of one database: its name here"},
                       {"partial", NULL, "Take a dump that lacks its last lines"},
                       {"enable-events", NULL, "Enable the events that the dump has as enabled"},
                       {"literal-grants", NULL, "The dump's server had partial_revokes on"}),
};
