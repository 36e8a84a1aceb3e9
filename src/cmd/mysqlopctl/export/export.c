/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/export/export.h"

#include "api/kind.h"
#include "api/mysql/grant.h"
#include "api/mysql/operation.h"
#include "api/names.h"
#include "cmd/mysqlopctl/export/interrupt.h"
#include "cmd/mysqlopctl/export/stream.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* How long the daemon may take to learn that the pod has ended, and why. */
#define VERDICT_TIMEOUT (20 * USEC_PER_SEC)
#define VERDICT_POLL_USEC (200 * USEC_PER_MSEC)

/* One run of the verb. It borrows all that it points to. */
typedef struct Export {
    const Options *options;
    Transport *transport;
    const char *operation; /* its name */
    const volatile sig_atomic_t *cancelled;
    uint64_t size; /* of what has been written */
} Export;

static int check_names(const Options *options, Error *error) {
    const char *database = option_value(options, "database");

    if (!database)
        return error_set(error, -EINVAL, "name the database to export with --database");

    int r = sql_name_check("--database", database, SQL_NAME_LENGTH_MAX, error);
    if (r < 0)
        return r;
    if (database_is_system(database))
        return error_set(error, -EINVAL, "--database: %s is one of MySQL's own", database);
    return 0;
}

/* Checks the whole request, so that a mistake costs no restore. */
static int operation_new(const Options *options, Json **ret, Error *error) {
    _cleanup_json_ Json *object =
        operation_object_new(options->arguments[0], OPERATION_EXPORT, NULL, false, NULL);
    _cleanup_operation_spec_ OperationSpec spec = {};

    if (!options->block || output_is_data(options))
        return error_set(error, -EINVAL,
                         "export writes SQL while it waits, so --no-block and -o do not apply");
    if (!cluster_name_is_valid(options->arguments[0]))
        return error_set(error, -EINVAL, "\"%s\" is not the name of a cluster", options->arguments[0]);

    int r = check_names(options, error);
    if (r < 0)
        return r;

    json_set(json_get(object, "spec"), "backup", json_string(option_value(options, "backup")));
    json_set(json_get(object, "spec"), "time", json_string(option_value(options, "time")));
    json_set(json_get(object, "spec"), "beforeGTID", json_string(option_value(options, "before-gtid")));
    r = operation_spec_parse(object, &spec, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(object);
    return 0;
}

static int call_operation(const Export *export, KubeVerb verb, Json **ret, Error *error) {
    const KubeCall call = {verb, &api_kinds[API_KIND_OPERATION].resource, export->transport->namespace,
                           export->operation};

    return api_transport_call(export->transport, call, ret, error);
}

static int explain_end(Json *operation, Error *error) {
    return error_set(error, -EIO, "the export has failed (%s): %s",
                     strempty(json_get_string(operation, "status", "reason")),
                     strempty(json_get_string(operation, "status", "message")));
}

static int await_pod(const Export *export, char **ret, Error *error) {
    _cleanup_wait_ Wait wait = wait_begin_attached(export->options, "the export");

    while (!*export->cancelled) {
        _cleanup_json_ Json *operation = NULL;

        int r = call_operation(export, KUBE_GET, &operation, error);
        if (operation_phase_is_final(operation_phase(operation)))
            return explain_end(operation, error);

        wait_note(&wait, json_get_string(operation, "status", "message"));
        if (json_get_string(operation, "status", "pod")) {
            *ret = xstrdup(json_get_string(operation, "status", "pod"));
            return 0;
        }

        r = wait_pause(&wait, r, error);
        if (r < 0)
            return r;
    }
    return -ECANCELED;
}

/* Replaces the error by the operation's own, if the operation turns out to have ended. */
static int explain_abort(const Export *export, Error *error) {
    usec_t deadline = clock_monotonic() + VERDICT_TIMEOUT;

    for (; !*export->cancelled && clock_monotonic() < deadline; usleep(VERDICT_POLL_USEC)) {
        _cleanup_json_ Json *operation = NULL;

        int r = call_operation(export, KUBE_GET, &operation, NULL);
        if (r == -ENOENT)
            return error_set(error, -EIO, KIND_OPERATION " %s has been deleted", export->operation);
        if (r < 0)
            break;
        if (operation_phase_is_final(operation_phase(operation)))
            return explain_end(operation, error);
    }
    return -EIO;
}

static int export_run(Export *export, Error *error) {
    const Options *options = export->options;
    usec_t started = clock_monotonic();
    _cleanup_free_ char *pod = NULL;

    int r = await_pod(export, &pod, error);
    if (r < 0)
        return r;

    const DumpRequest request = {
        .pod = pod,
        .database = option_value(options, "database"),
        .tables = options->repeated,
        .deadline = options->timeout == USEC_INFINITY ? USEC_INFINITY : started + options->timeout,
        .cancelled = export->cancelled,
    };
    r = dump_stream(export->transport, &request, &export->size, error);
    return r == -ECONNABORTED ? explain_abort(export, error) : r;
}

/* The garbage collector then deletes the Job, its pod and the scratch volume. */
static void export_clean_up(const Export *export) {
    _cleanup_error_ Error error = {};

    int r = call_operation(export, KUBE_DELETE, NULL, &error);
    if (r < 0 && r != -ENOENT)
        output_note("Cannot delete " KIND_OPERATION " %s, which will expire by itself: %s", export->operation,
                    error_message(&error, r));
}

static int run_export(const Options *options, Error *error) {
    _cleanup_json_ Json *object = NULL, *cluster = NULL, *created = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    if (operation_new(options, &object, error) < 0)
        return -EUSAGE;

    /* A row can hold anything, and a terminal would take some of that for commands. */
    if (isatty(STDOUT_FILENO))
        return error_set(error, -EUSAGE, "redirect the dump to a file, or pipe it into import or a pager");

    int r = lookup_cluster_by_api(options, options->arguments[0], &transport, &cluster, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);
    Export export = {.options = options, .transport = transport, .cancelled = interrupt_defer()};
    r = api_transport_call(transport,
                           (KubeCall){KUBE_CREATE, &api_kinds[API_KIND_OPERATION].resource,
                                      transport->namespace, .body = object},
                           &created, error);
    if (r >= 0) {
        export.operation = kube_object_name(created);
        r = export_run(&export, error);
        export_clean_up(&export);
    }

    if (r < 0 && *export.cancelled)
        output_note("The export was interrupted%s.", export.size > 0 ? ", and the dump is incomplete" : "");
    interrupt_deliver();
    if (r < 0 && export.size > 0)
        return error_wrap(error, r, "the dump is incomplete");
    return r < 0 ? r : EXIT_FINE;
}

const Verb export_verb = {
    .name = "export",
    .arguments = "NAME",
    .summary = "Dump a database or table as it was, from the backups",
    .run = run_export,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"database", "DATABASE", "Required: the database"},
                       {"table", "TABLE", "Only this table or view; may be repeated", .repeats = true},
                       {"time", "TIME", "What was committed by then"},
                       {"before-gtid", "GTID", "Up to just before this transaction"},
                       {"backup", "BACKUP", "Start from this backup"}),
};
