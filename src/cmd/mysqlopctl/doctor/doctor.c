/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/doctor/doctor.h"

#include "client/view.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/verbs.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define LISTED_MAX 4

static const struct {
    const char *name;
    Colour colour;
} results[] = {
    [CHECK_OK] = {"ok", COLOUR_GOOD},
    [CHECK_WARNING] = {"warning", COLOUR_WARNING},
    [CHECK_FAILED] = {"failed", COLOUR_BAD},
    [CHECK_SKIPPED] = {"skipped", COLOUR_NONE},
};

static const struct {
    const char *name;
    int (*run)(Doctor *doctor, Error *error);
} checks[] = {
    {"crds", check_crds},     {"rights", check_rights}, {"storage", check_storage},
    {"images", check_images}, {"route", check_route},
};

void add_finding(Doctor *doctor, CheckResult outcome, const char *remedy, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *message = xvasprintf(format, arguments);
    va_end(arguments);

    json_append(doctor->findings,
                JSON_OBJECT(
        {"check", json_string(doctor->check)},
        {"result", json_string(results[outcome].name)},
        {"message", view_string(message)},
        {"remedy", view_string(remedy)}));
}

char *summarize_list(char *const *items) {
    size_t count = strv_length(items);
    Buffer text = {};

    for (size_t i = 0; i < MIN(count, LISTED_MAX); i++)
        buffer_printf(&text, "%s%s", i > 0 ? ", " : "", items[i]);
    if (count > LISTED_MAX)
        buffer_printf(&text, " and %zu more", count - LISTED_MAX);
    return buffer_steal(&text);
}

/* Gives the server that a daemon on this host follows. */
static char *check_daemon(Doctor *doctor) {
    _cleanup_json_ Json *daemon = NULL;
    _cleanup_error_ Error error = {};
    _cleanup_transport_ Transport *transport = NULL;

    doctor->check = "daemon";
    int r = transport_open(doctor->options, &transport, &error);
    if (r >= 0)
        r = transport->ops->get_daemon(transport, &daemon, &error);

    const char *problem = r < 0 ? error_message(&error, r) : json_get_string(daemon, "problem");
    const char *leader = json_get_string(daemon, "leader");
    doctor->daemon_is_local = !isempty(json_get_string(daemon, "version"));

    if (doctor->daemon_is_local && !isempty(problem))
        add_finding(doctor, CHECK_FAILED,
                    "mysqlopctl install renews its kubeconfig, and journalctl -u mysqlopd says more.",
                    "mysqlopd on this host cannot follow Kubernetes: %s.", problem);
    else if (!isempty(problem))
        add_finding(doctor, CHECK_FAILED,
                    "Run systemctl start mysqlopd on a node, or mysqlopctl install --in-cluster.",
                    "No daemon is known to be at work: %s.", problem);
    else if (!isempty(leader))
        add_finding(doctor, CHECK_OK, NULL, "%s leads%s.", leader,
                    doctor->daemon_is_local ? ", and this host's answers on the bus" : "");
    else if (doctor->daemon_is_local)
        add_finding(doctor, CHECK_WARNING, "If that lasts, see journalctl -u mysqlopd.",
                    "mysqlopd on this host is waiting for the Lease.");
    else
        add_finding(doctor, CHECK_SKIPPED, NULL, "You may not read the daemons' Lease.");
    return doctor->daemon_is_local ? xstrdup(json_get_string(daemon, "server")) : NULL;
}

static bool check_access(Doctor *doctor, const char *daemon_server) {
    _cleanup_error_ Error error = {};

    /* A refusal and a kind that is missing are answers too. */
    doctor->check = "access";
    int r = transport_open_api(doctor->options, &doctor->api, &error);
    if (r >= 0)
        r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &view_clusters, doctor->api->namespace},
                               NULL, &error);
    if (r < 0 && !kind_is_unavailable(r)) {
        add_finding(doctor, r == -ENOKEY && doctor->daemon_is_local ? CHECK_SKIPPED : CHECK_FAILED,
                    "The other checks need an administrator's kubeconfig: use sudo, or --kubeconfig.",
                    "Kubernetes cannot be asked with your rights: %s.", error_message(&error, r));
        return false;
    }

    const char *server = kube_client_server(api_transport_client(doctor->api));
    if (isempty(daemon_server) || streq(server, daemon_server))
        add_finding(doctor, CHECK_OK, NULL, "%s answers.", server);
    else
        add_finding(doctor, CHECK_WARNING,
                    "If those are different clusters, name the daemon's with --kubeconfig.",
                    "What follows is about %s, while the daemon follows %s.", server, daemon_server);
    return true;
}

static void run_checks(Doctor *doctor) {
    _cleanup_free_ char *daemon_server = check_daemon(doctor);

    if (!check_access(doctor, daemon_server))
        return;

    ARRAY_FOREACH (check, checks, ELEMENTSOF(checks)) {
        _cleanup_error_ Error error = {};

        doctor->check = check->name;
        int r = check->run(doctor, &error);
        if (r == -EPERM)
            add_finding(doctor, CHECK_SKIPPED, "Use an administrator's kubeconfig.", "%s.",
                        error_message(&error, r));
        else if (r < 0)
            add_finding(doctor, CHECK_FAILED, NULL, "Could not look: %s.", error_message(&error, r));
    }
}

static void render_finding(Page *page, Json *finding) {
    const char *result = json_get_string(finding, "result"), *remedy = json_get_string(finding, "remedy");

    ARRAY_FOREACH (outcome, results, ELEMENTSOF(results))
        if (streq(outcome->name, result))
            page_literal(page, outcome->colour, "%-7s", result);
    page_literal(page, COLOUR_BOLD, "  %-7s", json_get_string(finding, "check"));
    page_literal(page, COLOUR_NONE, "  ");

    size_t indent = page->column;
    page_hang(page);
    page_line(page, COLOUR_NONE, "%s", json_get_string(finding, "message"));
    if (isempty(remedy))
        return;

    page_literal(page, COLOUR_NONE, "%*s", (int) indent, "");
    page_hang(page);
    page_line(page, COLOUR_BOLD, "%s", remedy);
}

int verb_doctor(const Options *options, Error *error) {
    _cleanup_json_ Json *manifests = NULL, *findings = json_new_array();
    _cleanup_page_ Page page = output_line_page(options);
    _cleanup_strv_ char **controllers = NULL;

    int r = controllers_chosen(options, "mysql", &controllers, error);
    if (r >= 0)
        r = manifests_select(&(Selection){controllers, .shared = true}, &manifests, error);
    if (r < 0)
        return r;

    Doctor doctor = {.options = options, .manifests = manifests, .findings = findings};
    run_checks(&doctor);
    transport_free(doctor.api);

    JSON_ARRAY_FOREACH (finding, findings)
        render_finding(&page, finding);
    if (output_is_data(options))
        output_data(options, findings);
    else
        output_show(options, &page);
    return json_find(findings, "result", results[CHECK_FAILED].name) ? EXIT_NOT_HEALTHY : EXIT_FINE;
}
