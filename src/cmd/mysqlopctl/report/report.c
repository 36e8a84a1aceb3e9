/* SPDX-License-Identifier: Apache-2.0 */
/* A report is wanted most when things are broken. So nothing but the list of clusters has to succeed: each
 * part that cannot be read is noted in summary.txt, and the rest goes on. No Secret, ConfigMap or table of a
 * user is ever read, and all that is read passes through scrub.h. */

#include "cmd/mysqlopctl/report/report.h"

#include <time.h>

#include "api/names.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/activity.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/report/bundle.h"
#include "cmd/mysqlopctl/report/scrub.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/member-query.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "lib/kube/pod-log.h"

#define LOG_LINES 10000
#define QUERIES 50
#define DAEMON_NAME "mysqlopd" /* its Deployment's label, and its container */

/* The other status variables include keys and session data. The errors of replication are given by number,
 * since their messages quote rows. */
#define SERVER_STATE                                                                                  \
    "SELECT 'variables' AS part, variable_name AS name, variable_value AS value "                     \
    "FROM performance_schema.global_variables WHERE variable_name NOT LIKE 'gtid\\_%' "               \
    "UNION ALL SELECT 'variables', 'gtid_executed', @@global.gtid_executed "                          \
    "UNION ALL SELECT 'variables', 'gtid_purged', @@global.gtid_purged "                              \
    "UNION ALL SELECT 'status', variable_name, variable_value FROM performance_schema.global_status " \
    "WHERE variable_value REGEXP '^([0-9.]+|ON|OFF)$'"
#define REPLICATION_STATE                                                                                     \
    "SELECT 'receiver' AS thread, service_state AS state, last_error_number AS lastError, "                   \
    "last_error_timestamp AS lastErrorTime, received_transaction_set AS transactions "                        \
    "FROM performance_schema.replication_connection_status "                                                  \
    "UNION ALL SELECT CONCAT('worker ', worker_id), service_state, last_error_number, last_error_timestamp, " \
    "applying_transaction FROM performance_schema.replication_applier_status_by_worker"

typedef struct Report {
    Transport *transport;
    Bundle *bundle;
    Json *missing; /* {"what", "why"} for each part that could not be read */
} Report;

static void note_missing(Report *report, const char *what, const char *why) {
    json_append(report->missing, JSON_OBJECT({"what", view_string(what)}, {"why", view_string(why)}));
}

/* Adds FOLDER/NAME.yaml, or else notes the error of the call that should have given its content. */
static void add_data(Report *report, const char *folder, const char *name, Json *data, int r, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s.yaml", folder, name);

    if (r < 0) {
        note_missing(report, path, error_message(error, r));
        error_done(error);
        return;
    }

    _cleanup_free_ char *text = yaml_format(data);
    bundle_add(report->bundle, path, text);
}

/* Gives the scrubbed objects. */
static int list_objects(Report *report, const KubeResource *resource, const char *namespace,
                        const char *selector, Json **ret, Error *error) {
    _cleanup_json_ Json *list = NULL;

    int r = api_transport_call(
        report->transport,
        (KubeCall){KUBE_LIST, resource, namespace, .label_selector = selector, .page_size = 500}, &list,
        error);
    if (r < 0)
        return r;

    *ret = json_ref(json_get(list, "items")) ?: json_new_array();
    scrub_object(*ret);
    return 0;
}

/* ---- logs */

typedef struct LogCopy {
    ErrorLogState state;
    Buffer text;
    size_t dropped;
    bool ended;
    char *failure;
} LogCopy;

static void log_copy_done(LogCopy *copy) {
    buffer_done(&copy->text);
    free(copy->failure);
}

static void on_log_line(usec_t time, const char *text, void *userdata) {
    LogCopy *copy = userdata;
    _cleanup_free_ char *line = scrub_log_line(&copy->state, time, text);

    if (line)
        buffer_printf(&copy->text, "%s\n", line);
    else
        copy->dropped++;
}

static void on_log_done(int result, const char *message, void *userdata) {
    LogCopy *copy = userdata;

    copy->ended = true;
    if (result < 0)
        copy->failure = xstrdup(message ?: strerror(-result));
}

static void add_log(Report *report, const char *folder, Json *pod, const char *container, bool previous) {
    KubeClient *client = api_transport_client(report->transport);
    _cleanup_free_ char *path = xasprintf("%s/logs/%s.%s%s.log", folder, kube_object_name(pod), container,
                                          previous ? ".previous" : "");
    _cleanup_(log_copy_done) LogCopy copy = {};
    _cleanup_error_ Error error = {};
    KubePodLog *log = NULL;
    const KubePodLogOptions request = {
        kube_object_namespace(pod), kube_object_name(pod),  container,
        .previous = previous,       .lines = LOG_LINES,     .timeout = report->transport->timeout,
        .on_line = on_log_line,     .on_done = on_log_done, .userdata = &copy,
    };

    int r = kube_pod_log_open(client, &request, &log, &error);
    while (r >= 0 && !copy.ended)
        r = sd_event_run(kube_client_event(client), USEC_INFINITY);
    kube_pod_log_free(log);

    if (r < 0 || copy.failure)
        note_missing(report, path, copy.failure ?: error_message(&error, r));
    if (copy.dropped > 0)
        buffer_printf(&copy.text, "(%zu lines left out, such as slow queries)\n", copy.dropped);
    if (copy.text.size > 0)
        bundle_add(report->bundle, path, copy.text.data);
}

/* Returns the container in which mysqlop's program runs. Only it and CONTAINER_AGENT are mysqlop's, and the
 * log of any other could hold anything. */
static const char *main_container(Json *pod) {
    Json *labels = json_get(pod, "metadata", "labels");

    if (streq(json_get_string(labels, LABEL_NAME), DAEMON_NAME))
        return DAEMON_NAME;
    if (streq(json_get_string(labels, LABEL_NAME), LABEL_NAME_ROUTER))
        return CONTAINER_ROUTER;
    return json_get(labels, LABEL_TASK) ? CONTAINER_BACKUP : CONTAINER_MYSQL;
}

static void add_logs(Report *report, const char *folder, Json *pod) {
    STRV_FOREACH (key, STRV("initContainerStatuses", "containerStatuses"))
        JSON_ARRAY_FOREACH (status, json_get(pod, "status", *key)) {
            const char *name = json_get_string(status, "name");

            if (!streq(name, main_container(pod)) && !streq(name, CONTAINER_AGENT))
                continue;

            add_log(report, folder, pod, name, false);
            if (json_get_int(status, "restartCount") > 0)
                add_log(report, folder, pod, name, true);
        }
}

/* ---- what mysqld knows */

static int read_server_state(Transport *transport, const char *member, Json **ret, Error *error) {
    _cleanup_json_ Json *rows = NULL;

    int r = member_query(transport, member, SERVER_STATE, &rows, error);
    if (r < 0)
        return r;

    *ret = JSON_OBJECT({"variables", json_new_object()}, {"status", json_new_object()});
    JSON_ARRAY_FOREACH (row, rows) {
        const char *name = strempty(json_get_string(row, "name"));

        json_set(json_get(*ret, strempty(json_get_string(row, "part"))), name,
                 json_string(scrub_setting(name, strempty(json_get_string(row, "value")))));
    }
    return 0;
}

static void add_member(Report *report, const char *cluster, const char *member) {
    _cleanup_free_ char *folder = xasprintf("%s/members/%s", cluster, member);
    _cleanup_json_ Json *state = NULL, *replication = NULL, *sessions = NULL, *queries = NULL;
    _cleanup_error_ Error error = {};

    /* A member that does not answer once is not waited for again. */
    int r = read_server_state(report->transport, member, &state, &error);
    if (r < 0)
        return note_missing(report, folder, error_message(&error, r));
    add_data(report, folder, "server", state, r, &error);

    r = member_query(report->transport, member, REPLICATION_STATE, &replication, &error);
    add_data(report, folder, "replication", replication, r, &error);

    r = activity_read_sessions(report->transport, member, &sessions, &error);
    JSON_ARRAY_FOREACH (session, sessions)
        json_set(session, "statement", NULL);
    add_data(report, folder, "sessions", sessions, r, &error);

    /* A statement that has never worked may have a value where a name should be, for want of quotes. */
    r = activity_read_queries(report->transport, member, QUERY_ORDER_TOTAL, QUERIES, &queries, &error);
    JSON_ARRAY_FOREACH (query, queries)
        if (json_get_int(query, "errors") >= json_get_int(query, "calls"))
            json_set(query, "statement", json_string(SCRUB_LEFT_OUT));
    add_data(report, folder, "queries", queries, r, &error);
}

/* ---- what Kubernetes knows */

/* Adds the objects of one kind that have the cluster's label, or that name it in their spec. `found` gets
 * their names as keys. The caller frees the result, which has the objects. */
static Json *add_objects(Report *report, const char *cluster, const KubeResource *resource, bool by_label,
                         Json *found) {
    _cleanup_free_ char *selector = by_label ? xasprintf(LABEL_CLUSTER "=%s", cluster) : NULL;
    _cleanup_json_ Json *objects = NULL;
    _cleanup_error_ Error error = {};
    Json *ours = json_new_array();

    int r = list_objects(report, resource, report->transport->namespace, selector, &objects, &error);
    JSON_ARRAY_FOREACH (object, objects)
        if (by_label || streq(json_get_string(object, "spec", "cluster"), cluster)) {
            json_append(ours, json_ref(object));
            json_set(found, strempty(kube_object_name(object)), json_boolean(true));
        }
    if (r < 0 || json_length(ours) > 0)
        add_data(report, cluster, resource->plural, ours, r, &error);
    return ours;
}

static void add_events(Report *report, const char *cluster, Json *names) {
    _cleanup_json_ Json *events = NULL, *ours = json_new_array();
    _cleanup_error_ Error error = {};

    int r = list_objects(report, &kube_core_events, report->transport->namespace, NULL, &events, &error);
    JSON_ARRAY_FOREACH (event, events)
        if (json_get(names, strempty(json_get_string(event, "involvedObject", "name"))))
            json_append(ours, json_ref(event));
    add_data(report, cluster, "events", ours, r, &error);
}

static void add_cluster(Report *report, Json *view) {
    static const KubeResource *const children[] = {
        &kube_stateful_sets,
        &kube_persistent_volume_claims,
        &kube_services,
        &kube_endpoint_slices,
        &kube_pod_disruption_budgets,
        &kube_deployments,
        &kube_daemon_sets,
        &kube_cron_jobs,
        &kube_jobs,
    };
    static const int dependents[] = {API_KIND_DATABASE, API_KIND_USER, API_KIND_BACKUP, API_KIND_OPERATION};
    const char *name = json_get_string(view, "name");
    _cleanup_json_ Json *object = NULL, *names = JSON_OBJECT({name, json_boolean(true)});
    _cleanup_error_ Error error = {};

    output_transient(name);
    int r = api_transport_call(
        report->transport,
        (KubeCall){KUBE_GET, &api_kind_cluster()->resource, report->transport->namespace, name}, &object,
        &error);
    scrub_object(object);
    add_data(report, name, "mysqlcluster", object, r, &error);

    ARRAY_FOREACH (child, children, ELEMENTSOF(children))
        json_unref(add_objects(report, name, *child, true, names));
    ARRAY_FOREACH (kind, dependents, ELEMENTSOF(dependents))
        json_unref(add_objects(report, name, &api_kinds[*kind].resource, false, names));
    _cleanup_json_ Json *pods = add_objects(report, name, &kube_pods, true, names);
    add_events(report, name, names);

    JSON_ARRAY_FOREACH (pod, pods) {
        output_transient(kube_object_name(pod));
        add_logs(report, name, pod);
        if (streq(main_container(pod), CONTAINER_MYSQL))
            add_member(report, name, kube_object_name(pod));
    }
    if (json_length(pods) == 0)
        note_missing(report, name, "no pod was found, so there are no logs and nothing from mysqld");
}

/* The folder's name is none that a cluster can have. */
static void add_site(Report *report) {
    static const char folder[] = "_site";
    _cleanup_json_ Json *daemon = NULL, *nodes = NULL, *classes = NULL, *pods = NULL;
    _cleanup_error_ Error error = {};

    int r = report->transport->ops->get_daemon(report->transport, &daemon, &error);
    scrub_object(daemon);
    add_data(report, folder, "daemon", daemon, r, &error);

    r = list_objects(report, &kube_nodes, NULL, NULL, &nodes, &error);
    add_data(report, folder, "nodes", nodes, r, &error);

    r = list_objects(report, &kube_storage_classes, NULL, NULL, &classes, &error);
    add_data(report, folder, "storageclasses", classes, r, &error);

    r = list_objects(report, &kube_pods, LEASE_NAMESPACE_DEFAULT, LABEL_NAME "=" DAEMON_NAME, &pods, &error);
    if (r < 0 || json_length(pods) > 0)
        add_data(report, folder, "pods", pods, r, &error);
    JSON_ARRAY_FOREACH (pod, pods)
        add_logs(report, folder, pod);
}

/* ---- the verb */

static void add_summary(Report *report, Json *clusters) {
    _cleanup_free_ char *now = timestamp_format(clock_realtime(), false);
    _cleanup_buffer_ Buffer text = {};

    buffer_printf(&text, "A report by mysqlopctl " PACKAGE_VERSION " on namespace %s, at %s.\n\nClusters:",
                  report->transport->namespace, now);
    JSON_ARRAY_FOREACH (cluster, clusters)
        buffer_printf(&text, " %s", json_get_string(cluster, "name"));

    buffer_puts(
        &text,
        "\n\nIt has names, addresses, settings and figures. It has no Secret, no row, no value from a\n"
        "statement, and nothing from the log of a container that is not mysqlop's.\n"
        "The log of a daemon that runs on a host is not here: see journalctl -u mysqlopd.\n\n");
    buffer_puts(&text,
                json_length(report->missing) > 0 ? "Could not be read:\n" : "All else could be read.\n");
    JSON_ARRAY_FOREACH (part, report->missing)
        buffer_printf(&text, "  %s: %s\n", json_get_string(part, "what"), json_get_string(part, "why"));
    bundle_add(report->bundle, "summary.txt", text.data);
}

static int find_clusters(const Options *options, Transport **ret_transport, Json **ret, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    Json *cluster = NULL;

    if (options->arguments[0]) {
        int r = lookup_cluster_by_api(options, options->arguments[0], ret_transport, &cluster, error);
        if (r < 0)
            return r;

        *ret = JSON_ARRAY(cluster);
        return 0;
    }

    int r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    r = transport_list(transport, api_kind_cluster(), transport->namespace, ret, error);
    if (r < 0)
        return r;

    *ret_transport = TAKE_PTR(transport);
    return 0;
}

static int run_report(const Options *options, Error *error) {
    _cleanup_json_ Json *clusters = NULL, *missing = json_new_array();
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_(bundle_freep) Bundle *bundle = NULL;
    char folder[sizeof("mysqlop-report-20300131-143000")];
    time_t now = time(NULL);
    struct tm utc;

    int r = find_clusters(options, &transport, &clusters, error);
    if (r < 0)
        return r;

    (void) strftime(folder, sizeof(folder), "mysqlop-report-%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
    _cleanup_free_ char *path = xstrdup(option_value(options, "file")) ?: xasprintf("%s.tar.gz", folder);
    r = bundle_new(path, folder, &bundle, error);
    if (r < 0)
        return r;

    Report report = {transport, bundle, missing};
    add_site(&report);
    JSON_ARRAY_FOREACH (cluster, clusters)
        add_cluster(&report, cluster);
    scrub_object(missing);
    add_summary(&report, clusters);

    r = bundle_finish(bundle, error);
    if (r < 0)
        return r;

    if (json_length(clusters) == 0)
        output_note("There are no clusters in namespace %s.", transport->namespace);
    JSON_ARRAY_FOREACH (part, missing)
        output_note("Could not read %s: %s", json_get_string(part, "what"), json_get_string(part, "why"));

    _cleanup_json_ Json *view = JSON_OBJECT({"file", view_string(path)}, {"missing", json_ref(missing)});
    output_result(options, view, "Wrote %s.", path);
    return EXIT_FINE;
}

const Verb report_verb = {
    .name = "report",
    .arguments = "[NAME]",
    .summary = "Write an archive for a support request",
    .run = run_report,
    .arguments_max = 1,
    .options = OPTIONS({"file", "FILE", "Write this .tar.gz, which must not exist"}),
};
