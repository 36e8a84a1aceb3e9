/* SPDX-License-Identifier: Apache-2.0 */
/* Lets tests/e2e/lib/test_kube_client.py drive src/lib/kube. Usage: kube-probe [KUBECONFIG].
 *
 * The program reads one JSON command from each line of standard input, and prints one JSON line for each
 * response and callback. It exits at the end of its input. */

#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"
#include "lib/kube/informer.h"
#include "lib/kube/lease.h"
#include "lib/kube/recorder.h"

typedef struct Command {
    Json *json;
    KubeResource resource;
    KubeRequest *request;
} Command;

static KubeClient *client;
static KubeInformer *informer;
static KubeRecorder *recorder;
static KubeLease *lease;
static Hashmap *commands;

static void command_free(void *p) {
    Command *command = p;

    kube_request_free(command->request);
    json_unref(command->json);
    free(command);
}

static void print_line(const char *what, const Command *command, Json *fields) {
    json_set(fields, "what", json_string(what));
    json_set(fields, "id", command ? json_ref(json_get(command->json, "id")) : NULL);

    _cleanup_free_ char *text = json_format(fields);
    puts(text);
    fflush(stdout);
    json_unref(fields);
}

static const char *get(const Command *command, const char *key) {
    return json_get_string(command->json, key);
}

static usec_t get_milliseconds(const Command *command, const char *key) {
    return (usec_t) json_get_int(command->json, key) * USEC_PER_MSEC;
}

static void on_done(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Command *command = userdata;

    print_line("done", command,
               JSON_OBJECT({"errno", json_int(-response->result)}, {"code", json_int(response->code)},
                                     {"reason", json_string(response->reason)},
                                     {"message", json_string(response->message)},
                                     {"object", json_ref(response->object)}));
    kube_request_free(TAKE_PTR(command->request));
}

static void do_request(Command *command) {
    static const char *const verbs[] = {
        [KUBE_GET] = "get",       [KUBE_LIST] = "list",         [KUBE_CREATE] = "create",
        [KUBE_UPDATE] = "update", [KUBE_APPLY] = "apply",       [KUBE_WATCH] = "watch",
        [KUBE_DELETE] = "delete", [KUBE_MERGE_PATCH] = "merge", [KUBE_JSON_PATCH] = "patch",
    };
    KubeCall call = {
        .verb = (KubeVerb) text_lookup(verbs, ELEMENTSOF(verbs), get(command, "verb")),
        .resource = &command->resource,
        .namespace = get(command, "namespace"),
        .name = get(command, "name"),
        .subresource = get(command, "subresource"),
        .body = json_get(command->json, "body"),
        .label_selector = get(command, "labels"),
        .field_selector = get(command, "fields"),
        .page_size = (unsigned) json_get_int(command->json, "page_size"),
        .uid = get(command, "uid"),
        .resource_version = get(command, "version"),
        .urgent = json_get_bool(command->json, "urgent"),
        .timeout = get_milliseconds(command, "timeout"),
    };

    command->request = kube_request_new(client, &call, on_done, command);
}

static void trim(Json *object, void *userdata) {
    json_set(object, "metadata", NULL);
}

static char *index_by_owner(Json *object, void *userdata) {
    return xstrdup(json_get_string(object, "data", "owner"));
}

static void on_change(KubeInformer *which, Json *old, Json *current, void *userdata) {
    print_line("change", NULL, JSON_OBJECT({"old", json_ref(old)}, {"current", json_ref(current)}));
}

static void on_state(KubeInformer *which, void *userdata) {
    const char *message = NULL;
    int r = kube_informer_error(which, &message);

    print_line("state", NULL,
               JSON_OBJECT({"synced", json_boolean(kube_informer_synced(which))}, {"errno", json_int(-r)},
                                   {"message", json_string(message)}));
}

static void do_inform(Command *command) {
    KubeInformerOptions options = {
        .resource = &command->resource,
        .namespace = get(command, "namespace"),
        .label_selector = get(command, "labels"),
        .field_selector = get(command, "fields"),
        .page_size = (unsigned) json_get_int(command->json, "page_size"),
        .watch_period = get_milliseconds(command, "watch_period"),
        .trim = trim,
        .index = index_by_owner,
        .on_change = on_change,
        .on_state = on_state,
    };

    informer = kube_informer_new(client, &options);
}

static void do_cache(Command *command) {
    kube_informer_store_written(informer, json_get(command->json, "feed"));
    print_line("done", command,
               JSON_OBJECT({"all", kube_informer_list(informer)},
                                     {"named", kube_informer_get(informer, get(command, "namespace"), get(command, "name"))},
                                     {"owned", kube_informer_select(informer, get(command, "owner"))}));
}

static void do_event(Command *command) {
    kube_recorder_emit(recorder, json_get(command->json, "regarding"), KUBE_EVENT_WARNING,
                       get(command, "reason"), "Probe", get(command, "note"));
}

static void on_lease(KubeLease *which, void *userdata) {
    print_line("lease", NULL,
               JSON_OBJECT({"held", json_boolean(kube_lease_held(which))},
                                   {"holder", json_string(kube_lease_holder(which))},
                                   {"message", json_string(kube_lease_error(which))}));
}

static void do_lease(Command *command) {
    _cleanup_error_ Error error = {};
    KubeLeaseOptions options = {
        .namespace = get(command, "namespace"),
        .name = "probe",
        .identity = get(command, "identity"),
        .duration = get_milliseconds(command, "duration"),
        .renew_deadline = get_milliseconds(command, "renew_deadline"),
        .retry_period = 250 * USEC_PER_MSEC,
        .on_change = on_lease,
    };

    int r = kube_lease_new(client, &options, &lease, &error);
    print_line("done", command,
               JSON_OBJECT({"errno", json_int(-r)}, {"message", json_string(error.message)}));
}

static void on_released(KubeLease *which, void *userdata) {
    kube_lease_free(TAKE_PTR(lease));
    print_line("released", NULL, json_new_object());
}

static void do_release(Command *command) {
    kube_lease_release(lease, on_released);
}

static void run_command(const char *line, size_t size) {
    static const struct {
        const char *name;
        void (*run)(Command *command);
    } table[] = {
        {"request", do_request}, {"inform", do_inform}, {"cache", do_cache},
        {"event", do_event},     {"lease", do_lease},   {"release", do_release},
    };
    Command *command = new0(Command, 1);

    if (json_parse(line, size, &command->json, NULL) < 0)
        abort();
    command->resource =
        (KubeResource){get(command, "api_version"), get(command, "kind"), get(command, "plural")};
    hashmap_put(commands, get(command, "id"), command);

    ARRAY_FOREACH (row, table, ELEMENTSOF(table))
        if (streq(row->name, get(command, "do")))
            row->run(command);
}

static int on_input(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    Buffer *input = userdata;
    char chunk[4096];

    ssize_t n = read(fd, chunk, sizeof(chunk));
    if (n <= 0)
        return sd_event_exit(sd_event_source_get_event(source), 0);

    buffer_append(input, chunk, (size_t) n);
    for (const char *end; (end = strchr(input->data, '\n'));) {
        run_command(input->data, (size_t) (end - input->data));
        buffer_consume(input, (size_t) (end - input->data) + 1);
    }
    return 0;
}

static int fail(const Error *error, int r) {
    fprintf(stderr, "%s\n", error_message(error, r));
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    KubeClientOptions options = {.kubeconfig = argv[1], .field_manager = "probe", .requests_max = 2};
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    _cleanup_buffer_ Buffer input = {};
    _cleanup_error_ Error error = {};

    int r = sd_event_new(&event);
    if (r < 0)
        return fail(&error, r);
    r = sd_event_add_io(event, NULL, STDIN_FILENO, EPOLLIN, on_input, &input);
    if (r < 0)
        return fail(&error, r);
    r = kube_client_new(event, &options, &client, &error);
    if (r < 0)
        return fail(&error, r);

    commands = hashmap_new(command_free);
    recorder = kube_recorder_new(client, "example.com/probe", "probe");
    print_line("ready", NULL, JSON_OBJECT({"namespace", json_string(kube_client_namespace(client))}));
    r = sd_event_loop(event);

    kube_lease_free(TAKE_PTR(lease));
    kube_recorder_free(TAKE_PTR(recorder));
    kube_informer_free(TAKE_PTR(informer));
    hashmap_free(TAKE_PTR(commands));
    kube_client_free(TAKE_PTR(client));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
