/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/doctor/doctor.h"

#include "client/view.h"
#include "cmd/mysqlopctl/install/manifests.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/verbs.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ENUMERATED_MAX 4

static const struct {
    const char *name;
    Colour colour;
} verdicts[] = {
    [VERDICT_OK] = {"ok", COLOUR_GOOD},
    [VERDICT_WARNING] = {"warning", COLOUR_WARNING},
    [VERDICT_FAILED] = {"failed", COLOUR_BAD},
    [VERDICT_SKIPPED] = {"skipped", COLOUR_NONE},
};

static const struct {
    const char *name;
    int (*run)(Doctor *doctor, Error *error);
} checks[] = {
    {"crds", doctor_check_definitions}, {"rights", doctor_check_rights}, {"storage", doctor_check_storage},
    {"images", doctor_check_images},    {"route", doctor_check_route},
};

void doctor_find(Doctor *doctor, Verdict verdict, const char *remedy, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *message = xvasprintf(format, arguments);
    va_end(arguments);

    json_append(doctor->findings,
                JSON_OBJECT(
        {"check", json_string(doctor->check)},
        {"result", json_string(verdicts[verdict].name)},
        {"message", view_string(message)},
        {"remedy", view_string(remedy)}));
}

char *doctor_enumerate(char *const *items) {
    size_t count = strv_length(items);
    Buffer text = {};

    for (size_t i = 0; i < MIN(count, ENUMERATED_MAX); i++)
        buffer_printf(&text, "%s%s", i > 0 ? ", " : "", items[i]);
    if (count > ENUMERATED_MAX)
        buffer_printf(&text, " and %zu more", count - ENUMERATED_MAX);
    return buffer_steal(&text);
}

/* Gives the server that a daemon on this host follows. */
static char *check_daemon(Doctor *doctor) {
    _cleanup_json_ Json *daemon = NULL;
    _cleanup_error_ Error error = {};
    _cleanup_link_ Link *link = NULL;

    doctor->check = "daemon";
    int r = link_open(doctor->options, &link, &error);
    if (r >= 0)
        r = link->call->daemon(link, &daemon, &error);

    const char *problem = r < 0 ? error_message(&error, r) : json_get_string(daemon, "problem");
    const char *leader = json_get_string(daemon, "leader");
    doctor->daemon_is_here = !isempty(json_get_string(daemon, "version"));

    if (doctor->daemon_is_here && !isempty(problem))
        doctor_find(doctor, VERDICT_FAILED,
                    "mysqlopctl install renews its kubeconfig, and journalctl -u mysqlopd says more.",
                    "mysqlopd on this host cannot follow Kubernetes: %s.", problem);
    else if (!isempty(problem))
        doctor_find(doctor, VERDICT_FAILED,
                    "Run systemctl start mysqlopd on a node, or mysqlopctl install --in-cluster.",
                    "No daemon is known to be at work: %s.", problem);
    else if (!isempty(leader))
        doctor_find(doctor, VERDICT_OK, NULL, "%s leads%s.", leader,
                    doctor->daemon_is_here ? ", and this host's answers on the bus" : "");
    else if (doctor->daemon_is_here)
        doctor_find(doctor, VERDICT_WARNING, "If that lasts, see journalctl -u mysqlopd.",
                    "mysqlopd on this host is waiting for the Lease.");
    else
        doctor_find(doctor, VERDICT_SKIPPED, NULL, "You may not read the daemons' Lease.");
    return doctor->daemon_is_here ? xstrdup(json_get_string(daemon, "server")) : NULL;
}

static bool check_access(Doctor *doctor, const char *daemon_server) {
    _cleanup_error_ Error error = {};

    /* A refusal and a kind that is missing are answers too. */
    doctor->check = "access";
    int r = link_open_direct(doctor->options, &doctor->api, &error);
    if (r >= 0)
        r = link_call(doctor->api, (KubeCall){KUBE_LIST, &view_clusters, doctor->api->namespace}, NULL,
                      &error);
    if (r < 0 && !kind_is_absent(r)) {
        doctor_find(doctor, r == -ENOKEY && doctor->daemon_is_here ? VERDICT_SKIPPED : VERDICT_FAILED,
                    "The other checks need an administrator's kubeconfig: use sudo, or --kubeconfig.",
                    "Kubernetes cannot be asked with your rights: %s.", error_message(&error, r));
        return false;
    }

    const char *server = kube_client_server(link_client(doctor->api));
    if (isempty(daemon_server) || streq(server, daemon_server))
        doctor_find(doctor, VERDICT_OK, NULL, "%s answers.", server);
    else
        doctor_find(doctor, VERDICT_WARNING,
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
            doctor_find(doctor, VERDICT_SKIPPED, "Use an administrator's kubeconfig.", "%s.",
                        error_message(&error, r));
        else if (r < 0)
            doctor_find(doctor, VERDICT_FAILED, NULL, "Could not look: %s.", error_message(&error, r));
    }
}

static void render_finding(Page *page, Json *finding) {
    const char *result = json_get_string(finding, "result"), *remedy = json_get_string(finding, "remedy");

    ARRAY_FOREACH (verdict, verdicts, ELEMENTSOF(verdicts))
        if (streq(verdict->name, result))
            page_literal(page, verdict->colour, "%-7s", result);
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
    link_free(doctor.api);

    JSON_ARRAY_FOREACH (finding, findings)
        render_finding(&page, finding);
    if (output_is_data(options))
        output_data(options, findings);
    else
        output_show(options, &page);
    return json_find(findings, "result", verdicts[VERDICT_FAILED].name) ? EXIT_NOT_HEALTHY : EXIT_FINE;
}
