/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/seed-watch.h"

#include "api/names.h"
#include "controllers/mysql/backup/job.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/net/url.h"
#include "protocol/backup.h"

#define PERIOD (3 * USEC_PER_SEC)
#define PERIOD_UNANSWERED USEC_PER_SEC
#define TIMEOUT (5 * USEC_PER_SEC)

struct SeedWatch {
    ResourceHandle *handle;
    sd_event *event;

    /* All NULL while there is no pod to ask. */
    HttpClient *client;
    char *address;
    HttpRequest *request;
    sd_event_source *timer;

    SeedProgress progress;
    bool answered;
};

SeedWatch *seed_watch_new(ResourceHandle *handle, sd_event *event) {
    SeedWatch *watch = new0(SeedWatch, 1);

    *watch = (SeedWatch){.handle = handle, .event = event};
    return watch;
}

static void watch_stop(SeedWatch *watch) {
    http_request_free(watch->request);
    http_client_unref(watch->client);
    sd_event_source_disable_unref(watch->timer);
    free(watch->address);
    free(watch->progress.pod_uid);
    free(watch->progress.stage);
    *watch = (SeedWatch){.handle = watch->handle, .event = watch->event};
}

void seed_watch_free(SeedWatch *watch) {
    if (!watch)
        return;

    watch_stop(watch);
    free(watch);
}

/* Returns whether the progress has changed. */
static bool progress_take(SeedProgress *progress, Json *answer) {
    double done = (double) json_get_int(answer, "done"), total = (double) json_get_int(answer, "total");
    int index = text_lookup(seed_method_names, SEED_DUMP + 1, strempty(json_get_string(answer, "method")));
    const char *method = index > SEED_AUTO ? seed_method_names[index] : NULL;
    _cleanup_free_ char *cut = xstrndup(strempty(json_get_string(answer, "stage")), BACKUP_SEED_STAGE_MAX);
    _cleanup_free_ char *stage = text_printable(cut);

    /* The total is an estimate, and the stage is not over while it is shown. */
    int percent = total > 0 && done >= 0 ? (int) MIN(100 * done / total, 99.0) : -1;

    bool changed = method != progress->method || percent != progress->percent;
    progress->method = method;
    progress->percent = percent;
    return text_replace(&progress->stage, isempty(stage) ? NULL : stage) || changed;
}

static void watch_ask(SeedWatch *watch);

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    SeedWatch *watch = userdata;

    if (runtime_leads(resource_handle_runtime(watch->handle)))
        watch_ask(watch);
    else
        watch_stop(watch);
    return 0;
}

static void on_answer(HttpRequest *request, const HttpResponse *response, void *userdata) {
    SeedWatch *watch = userdata;
    _cleanup_json_ Json *answer = NULL;

    bool good = response->result >= 0 && response->status == 200 &&
                json_parse(response->body, response->size, &answer, NULL) >= 0 &&
                json_get_int(answer, "version") == BACKUP_PROTOCOL_VERSION;
    if (!good)
        resource_handle_log(watch->handle, LOG_DEBUG, "Cannot get the seed's progress: %s",
                            response->message ?: "its answer cannot be read");
    else if (progress_take(&watch->progress, answer))
        resource_handle_enqueue(watch->handle);

    watch->answered |= good;
    http_request_free(TAKE_PTR(watch->request));
    timer_arm(watch->event, &watch->timer, watch->answered ? PERIOD : PERIOD_UNANSWERED, on_timer, watch);
}

static void watch_ask(SeedWatch *watch) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d" BACKUP_PATH_SEED, AGENT_PORT);
    _cleanup_free_ char *endpoint = url_authority(watch->address, AGENT_PORT);

    watch->request = http_request_new(watch->client, &(HttpRequestOptions){
                                                         .url = url,
                                                         .connect_to = endpoint,
                                                         .connect_timeout = TIMEOUT,
                                                         .timeout = TIMEOUT,
                                                         .size_max = BACKUP_RESULT_MAX,
                                                         .on_done = on_answer,
                                                         .userdata = watch,
                                                     });
}

void seed_watch_update(SeedWatch *watch, HttpClient *client) {
    _cleanup_json_ Json *pods = client ? resource_handle_list(watch->handle, &kind_pod) : NULL;
    Json *pod = task_pod(pods, TASK_SEED);
    const char *address = json_get_string(pod, "status", "podIP");

    if (client == watch->client && streq(address, watch->address) &&
        streq(kube_object_uid(pod), watch->progress.pod_uid))
        return;

    watch_stop(watch);
    if (!address)
        return;

    watch->client = http_client_ref(client);
    watch->address = xstrdup(address);
    watch->progress.pod_uid = xstrdup(kube_object_uid(pod));
    watch_ask(watch);
}

const SeedProgress *seed_watch_progress(const SeedWatch *watch) {
    return watch->answered ? &watch->progress : NULL;
}
