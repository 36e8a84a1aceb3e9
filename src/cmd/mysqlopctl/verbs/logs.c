/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/logs.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/render.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"
#include "lib/kube/pod-log.h"

#define LINES_DEFAULT 1000
#define HISTORY_MAX ((size_t) 256 * 1024 * 1024)
#define RETRY_USEC USEC_PER_SEC

static const struct {
    const char *name, *label;
} tasks[] = {
    {"archiver", TASK_ARCHIVE}, {"backup", TASK_SNAPSHOT}, {"drill", TASK_DRILL},
    {"export", TASK_EXPORT},    {"restore", TASK_RESTORE}, {"seed", TASK_SEED},
};

typedef struct Line {
    usec_t time;
    size_t serial; /* keeps lines of the same time in their order */
    const char *pod;
    char *text;
} Line;

typedef struct Reader Reader;

/* The log of one pod. */
typedef struct Source {
    Reader *reader;
    char *pod;
    char *container;
    bool gone; /* the last listing did not have the pod */
    KubePodLog *log;
    usec_t ended; /* when the stream ended; 0 while it is open */
    usec_t newest;
    usec_t seen; /* a reopened stream repeats the lines up to this time, which are dropped */
    Error problem;
    int result;
} Source;

struct Reader {
    const Options *options;
    KubePodLogOptions request;
    Json *view;       /* of the resource; borrowed */
    const char *only; /* the one member to show, or NULL */
    const char *task; /* the value of LABEL_TASK, if those pods are shown in place of the members */
    bool lists_again; /* pods of other names may follow, as when a restore is tried again */
    Source **sources;
    size_t count;
    Line *history;
    size_t lines;
    size_t bytes;
};

static void source_free(Source *source) {
    kube_pod_log_free(source->log);
    error_done(&source->problem);
    free(source->pod);
    free(source->container);
    free(source);
}

static void reader_done(Reader *reader) {
    ARRAY_FOREACH (source, reader->sources, reader->count)
        source_free(*source);
    ARRAY_FOREACH (line, reader->history, reader->lines)
        free(line->text);
    free(reader->sources);
    free(reader->history);
}

static Json *line_view(const Line *line) {
    _cleanup_free_ char *time = timestamp_format(line->time, true);

    return JSON_OBJECT({"time", json_string(time)}, {"pod", view_string(line->pod)},
                       {"message", view_string(line->text)});
}

/* mysqld and the agent begin each line with a timestamp, which would repeat the one that is printed. */
static const char *skip_timestamp(const char *text) {
    _cleanup_free_ char *word = xstrndup(text, strcspn(text, " "));
    usec_t time;

    return text[strlen(word)] && timestamp_parse(word, &time) >= 0 ? text + strlen(word) + 1 : text;
}

static void render_line(Page *page, const Line *line) {
    _cleanup_free_ char *time = render_time(line->time);

    page_literal(page, COLOUR_NONE, "%s ", time);
    page_literal(page, COLOUR_BOLD, "%s:", line->pod);
    page_literal(page, COLOUR_NONE, " %s", skip_timestamp(line->text));
    page_newline(page);
}

/* Prints one line for --follow. That output never ends and so cannot be an array: JSON comes as one object on
 * each line, and YAML as one document for each. */
static void print_line(const Options *options, const Line *line) {
    _cleanup_page_ Page page = output_page(options);
    _cleanup_json_ Json *view = line_view(line);

    if (options->output == OUTPUT_JSON)
        puts(json_object_to_json_string_ext(view, JSON_C_TO_STRING_NOSLASHESCAPE));
    else if (options->output == OUTPUT_YAML) {
        puts("---");
        output_data(options, view);
    } else
        render_line(&page, line);
    page_flush(&page, stdout);
}

static void on_line(usec_t time, const char *text, void *userdata) {
    Source *source = userdata;
    Reader *reader = source->reader;
    _cleanup_free_ char *copy = xstrdup(text);

    if (source->seen > 0 && time <= source->seen)
        return;

    source->newest = MAX(source->newest, time);
    for (char *c = copy; (c = strpbrk(c, "\t\r"));)
        *c = ' ';

    if (reader->request.follow) {
        error_done(&source->problem);
        print_line(reader->options, &(Line){time, 0, source->pod, copy});
        return;
    }

    reader->bytes += strlen(copy) + sizeof(Line);
    if (reader->bytes > HISTORY_MAX)
        return;
    /* The array doubles whenever its length reaches a power of two. */
    if ((reader->lines & (reader->lines - 1)) == 0)
        reader->history = xreallocarray(reader->history, MAX(2 * reader->lines, 1), sizeof(Line));
    reader->history[reader->lines] = (Line){time, reader->lines, source->pod, TAKE_PTR(copy)};
    reader->lines++;
}

static void on_done(int result, const char *message, void *userdata) {
    Source *source = userdata;

    source->ended = clock_monotonic();
    source->result = result;
    if (result < 0 && text_replace(&source->problem.message, message))
        output_note("No log of %s: %s", source->pod, message);
}

static int source_open(Source *source, Transport *transport, Error *error) {
    KubePodLogOptions request = source->reader->request;

    request.pod = source->pod;
    request.container = source->container;
    request.since = MAX(request.since, source->newest);
    request.userdata = source;
    if (request.follow && source->newest > 0)
        request.lines = -1;

    kube_pod_log_free(TAKE_PTR(source->log));
    source->seen = source->newest;
    source->ended = 0;
    return kube_pod_log_open(api_transport_client(transport), &request, &source->log, error);
}

static int compare_lines(const void *left, const void *right) {
    const Line *a = left, *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->serial < b->serial ? -1 : a->serial > b->serial;
}

static int read_history(Reader *reader, Transport *transport, Error *error) {
    sd_event *event = kube_client_event(api_transport_client(transport));

    ARRAY_FOREACH (source, reader->sources, reader->count) {
        int r = source_open(*source, transport, error);
        if (r < 0)
            return r;
    }

    ARRAY_FOREACH (source, reader->sources, reader->count)
        while (!(*source)->ended) {
            int r = sd_event_run(event, USEC_INFINITY);
            if (r < 0)
                return r;
        }
    if (reader->bytes > HISTORY_MAX)
        return error_set(error, -EFBIG, "the logs are too large to merge: use --lines or --since");

    if (reader->lines > 0)
        qsort(reader->history, reader->lines, sizeof(Line), compare_lines);
    return 0;
}

static int show_history(const Reader *reader, Error *error) {
    _cleanup_page_ Page page = output_page(reader->options);
    _cleanup_json_ Json *views = json_new_array();
    bool data = output_is_data(reader->options), read = false;

    ARRAY_FOREACH (source, reader->sources, reader->count)
        read |= (*source)->result >= 0;
    if (!read)
        return error_set(error, -EIO, "no log could be read");

    ARRAY_FOREACH (line, reader->history, reader->lines)
        if (data)
            json_append(views, line_view(line));
        else
            render_line(&page, line);

    if (data)
        output_data(reader->options, views);
    else
        output_show(reader->options, &page);
    return EXIT_FINE;
}

/* Finds a resource's pods by the selector of its StatefulSet or Deployment, which leaves out backup pods. */
static int find_workload_pods(Transport *transport, Json *view, Json **ret, Error *error) {
    const ApiKind *kind = api_kind_of(view);
    const char *name = json_get_string(view, "name");
    _cleanup_json_ Json *workload = NULL;
    _cleanup_strv_ char **terms = NULL;

    if (!kind->workload)
        return error_set(error, -EUSAGE, "a %s has no log; see its events", kind->resource.kind);

    int r = api_transport_call(transport, (KubeCall){KUBE_GET, kind->workload, transport->namespace, name},
                               &workload, error);
    if (r < 0 && r != -ENOENT)
        return r;

    JSON_OBJECT_FOREACH (label, json_get(workload, "spec", "selector", "matchLabels"))
        strv_take(&terms, xasprintf("%s=%s", label.key, strempty(json_as_string(label.value))));
    if (!terms) {
        *ret = NULL;
        return 0;
    }

    _cleanup_free_ char *selector = strv_join(terms, ",");
    return api_transport_call(
        transport, (KubeCall){KUBE_LIST, &kube_pods, transport->namespace, .label_selector = selector}, ret,
        error);
}

static int find_task_pods(Transport *transport, Json *view, const char *tasks_wanted, Json **ret,
                          Error *error) {
    _cleanup_free_ char *selector =
        xasprintf(LABEL_CLUSTER "=%s," LABEL_TASK " in (%s)", json_get_string(view, "name"), tasks_wanted);

    return api_transport_call(
        transport, (KubeCall){KUBE_LIST, &kube_pods, transport->namespace, .label_selector = selector}, ret,
        error);
}

/* A cluster has no members until its restore or seed has succeeded, and the pod of that stands in for them.
 */
static int find_pods(Reader *reader, Transport *transport, Json **ret, Error *error) {
    _cleanup_json_ Json *pods = NULL;

    if (!reader->task) {
        int r = find_workload_pods(transport, reader->view, &pods, error);
        if (r < 0)
            return r;

        if (json_length(json_get(pods, "items")) > 0 || reader->only ||
            !api_kind_is_cluster(api_kind_of(reader->view))) {
            *ret = TAKE_PTR(pods);
            return 0;
        }
    }

    reader->lists_again = option_is_set(reader->options, "follow");
    return find_task_pods(transport, reader->view, reader->task ?: TASK_RESTORE "," TASK_SEED, ret, error);
}

static void add_source(Reader *reader, Json *pod) {
    Json *containers = json_get(pod, "spec", "containers");
    const char *name = kube_object_name(pod);

    ARRAY_FOREACH (known, reader->sources, reader->count)
        if (streq((*known)->pod, name)) {
            (*known)->gone = false;
            return;
        }

    if (json_length(containers) == 0 || (reader->only && !streq(reader->only, name)))
        return;
    if (reader->lists_again && streq(json_get_string(pod, "status", "phase"), "Pending"))
        return;

    Source *source = new0(Source, 1);
    *source = (Source){reader, xstrdup(name),
                       xstrdup(json_get_string(json_object_array_get_idx(containers, 0), "name"))};
    reader->sources = xreallocarray(reader->sources, reader->count + 1, sizeof(Source *));
    reader->sources[reader->count++] = source;
}

static int update_sources(Reader *reader, Transport *transport, Error *error) {
    _cleanup_json_ Json *pods = NULL;

    int r = find_pods(reader, transport, &pods, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (source, reader->sources, reader->count)
        (*source)->gone = true;
    JSON_ARRAY_FOREACH (pod, json_get(pods, "items"))
        add_source(reader, pod);
    return 0;
}

static bool source_is_due(const Source *source, usec_t now) {
    return !source->gone && (!source->log || (source->ended && now >= source->ended + RETRY_USEC));
}

/* A log stream ends when its container does, so an ended stream is reopened to catch the next container. */
static int follow(Reader *reader, Transport *transport, Error *error) {
    sd_event *event = kube_client_event(api_transport_client(transport));
    usec_t started = clock_monotonic(), listed = started, now;
    int r;

    ARRAY_FOREACH (line, reader->history, reader->lines)
        print_line(reader->options, line);
    reader->request.follow = true;
    reader->request.timeout = 0;

    while (!ferror(stdout) && (now = clock_monotonic()) - started < reader->options->timeout) {
        ARRAY_FOREACH (source, reader->sources, reader->count)
            if ((*source)->result == -EPERM)
                return error_set(error, -EPERM, "no log could be read");

        if (reader->lists_again && now >= listed + RETRY_USEC) {
            (void) update_sources(reader, transport, NULL); /* the next round tries again */
            listed = now;
        }

        ARRAY_FOREACH (source, reader->sources, reader->count) {
            if (!source_is_due(*source, now))
                continue;

            r = source_open(*source, transport, error);
            if (r < 0)
                return r;
        }

        r = sd_event_run(event, RETRY_USEC / 4);
        if (r < 0)
            return r;
    }
    return EXIT_FINE;
}

/* The argument names a resource or, failing that, a member. *ret_pod is set only for a member. */
static int open_subject(const Options *options, Transport **ret_transport, Json **ret_view,
                        const char **ret_pod, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_free_ char *owner = NULL;
    Reference reference;

    int r = reference_parse(options->arguments[0], &reference, error);
    if (r < 0)
        return r;

    r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    r = reference_resolve(transport, reference, ret_view, error);
    if (r == -ENOENT && member_name_parse(reference.name, &owner, NULL) >= 0 &&
        reference_resolve(transport, (Reference){reference.kind, owner}, ret_view, NULL) >= 0)
        *ret_pod = reference.name;
    else if (r < 0)
        return r;

    *ret_transport = TAKE_PTR(transport);
    return 0;
}

static int parse_request(const Options *options, KubePodLogOptions *request, Error *error) {
    const char *lines = option_value(options, "lines"), *since = option_value(options, "since");
    uint64_t count = LINES_DEFAULT;
    usec_t now = clock_realtime(), span;

    if (lines && !streq(lines, "all") && (text_to_u64(lines, &count) < 0 || count > INT32_MAX))
        return error_set(error, -EUSAGE, "--lines takes a number or \"all\", not \"%s\"", lines);
    request->lines = streq(lines, "all") || (since && !lines) ? -1 : (int64_t) count;

    if (since && duration_parse(since, &span) >= 0)
        request->since = now - MIN(span, now);
    else if (since && timestamp_parse(since, &request->since) < 0)
        return error_set(error, -EUSAGE,
                         "--since takes a duration such as 10m, or a time in RFC 3339, not \"%s\"", since);

    request->previous = option_is_set(options, "previous");
    if (request->previous && option_is_set(options, "follow"))
        return error_set(error, -EUSAGE, "a previous log does not grow: leave out --follow");
    return 0;
}

static int parse_task(const char *name, const char **ret, Error *error) {
    ARRAY_FOREACH (task, tasks, ELEMENTSOF(tasks))
        if (streq(task->name, name)) {
            *ret = task->label;
            return 0;
        }

    if (name)
        return error_set(error, -EUSAGE,
                         "--task takes archiver, backup, drill, export, restore or seed, not \"%s\"", name);
    return 0;
}

static int run_logs(const Options *options, Error *error) {
    _cleanup_json_ Json *view = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_(reader_done) Reader reader = {options, {.on_line = on_line, .on_done = on_done}};
    const char *task = option_value(options, "task");

    int r = parse_request(options, &reader.request, error);
    if (r < 0)
        return r;

    r = parse_task(task, &reader.task, error);
    if (r < 0)
        return r;

    r = open_subject(options, &transport, &view, &reader.only, error);
    if (r < 0)
        return r;
    if (task && (reader.only || !api_kind_is_cluster(api_kind_of(view))))
        return error_set(error, -EUSAGE, "--task needs the name of a " KIND_CLUSTER);

    reader.view = view;
    reader.request.namespace = transport->namespace;
    reader.request.timeout = transport->timeout;
    r = update_sources(&reader, transport, error);
    if (r < 0)
        return r;

    const char *name = json_get_string(view, "name");
    if (reader.count == 0 && reader.lists_again)
        output_note("Waiting for a pod of %s to start.", name);
    else if (reader.count == 0 && task)
        return error_set(error, -ENOENT, "%s has no %s pod now", name, task);
    else if (reader.count == 0)
        return error_set(error, -ENOENT, "%s has no pod%s%s", name, reader.only ? " " : "s",
                         strempty(reader.only));

    r = read_history(&reader, transport, error);
    if (r < 0)
        return r;
    return option_is_set(options, "follow") ? follow(&reader, transport, error)
                                            : show_history(&reader, error);
}

const Verb logs_verb = {
    .name = "logs",
    .arguments = "RESOURCE|MEMBER",
    .summary = "Show the merged logs of a resource's pods",
    .run = run_logs,
    .arguments_min = 1,
    .arguments_max = 1,
    .options = OPTIONS({"follow", NULL, "Keep showing new lines", 'f'},
                       {"lines", "N", "Lines for each pod, or all; by default 1000"},
                       {"since", "TIME", "Only from then on, such as 10m"},
                       {"previous", NULL, "From each container's previous run"},
                       {"task", "TASK", "archiver, backup, drill, export, restore or seed"}),
};
