/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/recorder.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

/* The API's limits, in bytes. */
#define NOTE_MAX 1024
#define WORD_MAX 128
#define NAME_STEM_MAX 200

/* Each object has a token bucket for different Events. It holds BURST tokens, and gains one per REFILL. */
#define BURST 100
#define REFILL (30 * USEC_PER_SEC)
#define SERIES_MAX 1024 /* about 1 KiB each */
#define BUDGETS_MAX 4096
#define REMEMBERED_FOR (30 * USEC_PER_MINUTE)
#define PAUSE_FIRST USEC_PER_SEC /* the least time between two writes of one Event; it doubles */
#define PAUSE_MAX (5 * USEC_PER_MINUTE)
#define TRIES_MAX 6

struct KubeRecorder {
    KubeClient *client;
    char *controller;
    char *instance;

    /* Both maps are ordered by last use, with the oldest entry first. */
    Hashmap *series;
    Hashmap *budgets; /* for each object, the usec_t at which its token bucket will be full again */

    usec_t held_until;
};

/* An Event and its repeats. */
typedef struct Series {
    KubeRecorder *recorder;
    char *text; /* the Event as JSON */
    unsigned count;
    unsigned count_sent;
    usec_t last_seen; /* on the real-time clock */
    bool created;

    KubeRequest *request;
    sd_event_source *timer; /* exists during a pause */
    usec_t pause;
    unsigned failures;
} Series;

static void series_free(void *p) {
    Series *series = p;

    kube_request_free(series->request);
    sd_event_source_disable_unref(series->timer);
    free(series->text);
    free(series);
}

KubeRecorder *kube_recorder_new(KubeClient *client, const char *controller, const char *instance) {
    KubeRecorder *recorder = new0(KubeRecorder, 1);

    *recorder = (KubeRecorder){client, xstrdup(controller), xstrdup(instance), hashmap_new(series_free),
                               hashmap_new(free)};
    return recorder;
}

void kube_recorder_free(KubeRecorder *recorder) {
    if (!recorder)
        return;

    hashmap_free(recorder->series);
    hashmap_free(recorder->budgets);
    free(recorder->controller);
    free(recorder->instance);
    free(recorder);
}

static void series_write(Series *series);

static int on_pause_over(sd_event_source *source, uint64_t now, void *userdata) {
    Series *series = userdata;

    series->timer = sd_event_source_disable_unref(series->timer);
    series_write(series);
    return 0;
}

static void on_written(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Series *series = userdata;
    bool expired = series->created && response->result == -ENOENT;
    bool transient = response->code == 0 || response->code == 429 || response->code >= 500;

    if (response->result >= 0 || response->result == -EEXIST) {
        series->created = true;
        series->failures = 0;
    } else if (expired || (transient && ++series->failures < TRIES_MAX)) {
        series->created = series->created && !expired;
        series->count_sent = 0;
    } else {
        Json *causes = json_get(response->object, "details", "causes");
        bool namespace_gone =
            response->result == -ENOENT || json_find(causes, "reason", "NamespaceTerminating");

        log_full(namespace_gone ? LOG_DEBUG : LOG_WARNING, "Cannot record an Event: %s", response->message);
    }

    kube_request_free(TAKE_PTR(series->request));
    series->pause = MIN(MAX(series->pause * 2, PAUSE_FIRST), PAUSE_MAX);
    timer_arm(kube_client_event(series->recorder->client), &series->timer, series->pause, on_pause_over,
              series);
}

static void series_write(Series *series) {
    _cleanup_json_ Json *event = NULL, *patch = NULL;

    if (series->request || series->timer || series->count_sent == series->count ||
        json_parse(series->text, strlen(series->text), &event, NULL) < 0)
        return;

    if (series->count > 1) {
        _cleanup_free_ char *time = timestamp_format(series->last_seen, true);

        json_set(event, "series",
                 JSON_OBJECT({"count", json_int(series->count)}, {"lastObservedTime", json_string(time)}));
    }
    patch = JSON_OBJECT({"series", json_ref(json_get(event, "series"))});

    KubeCall call = {
        .verb = series->created ? KUBE_MERGE_PATCH : KUBE_CREATE,
        .resource = &kube_events,
        .namespace = kube_object_namespace(event),
        .name = kube_object_name(event),
        .body = series->created ? patch : event,
    };
    series->count_sent = series->count;
    series->request = kube_request_new(series->recorder->client, &call, on_written, series);
}

/* Escapes control characters and invalid UTF-8, and truncates to at most `limit` bytes without splitting a
 * character. */
static Json *json_truncated_string(const char *text, size_t limit) {
    _cleanup_free_ char *printable = text_printable(text);

    if (strlen(printable) > limit) {
        while ((printable[limit] & 0xc0) == 0x80)
            limit--;
        printable[limit] = 0;
    }
    return json_string(printable);
}

static Json *event_metadata(Json *regarding) {
    const char *name = strempty(kube_object_name(regarding)), *namespace = kube_object_namespace(regarding);
    _cleanup_free_ char *suffix = random_hex(8);
    size_t length = MIN(strlen(name), NAME_STEM_MAX);

    while (length > 0 && !isalnum((unsigned char) name[length - 1]))
        length--;
    return JSON_OBJECT({"name", json_stringf("%.*s.%s", (int) length, name, suffix)},
                       {"namespace", json_string(namespace ? namespace : "default")});
}

static Series *series_new(KubeRecorder *recorder, Json *regarding, Json *content) {
    _cleanup_free_ char *time = timestamp_format(clock_realtime(), true);
    Series *series = new0(Series, 1);

    _cleanup_json_ Json *event =
        JSON_OBJECT({"apiVersion", json_string(kube_events.api_version)},
                                             {"kind", json_string(kube_events.kind)},
                                             {"metadata", event_metadata(regarding)},
                                             {"eventTime", json_string(time)},
                                             {"reportingController", json_string(recorder->controller)},
                                             {"reportingInstance", json_truncated_string(recorder->instance, WORD_MAX)});
    JSON_OBJECT_FOREACH (field, content)
        json_set(event, field.key, json_ref(field.value));

    *series = (Series){.recorder = recorder, .text = json_format(event)};
    return series;
}

static bool recorder_take_token(KubeRecorder *recorder, Json *reference) {
    _cleanup_free_ char *key = json_format(reference);
    usec_t now = clock_monotonic();

    usec_t *full_at = hashmap_steal(recorder->budgets, key);
    if (!full_at)
        full_at = new0(usec_t, 1);

    bool allowed = *full_at <= now + (BURST - 1) * REFILL;
    if (allowed)
        *full_at = MAX(*full_at, now) + REFILL;
    hashmap_put(recorder->budgets, key, full_at);
    return allowed;
}

static void recorder_expire(KubeRecorder *recorder) {
    HASHMAP_FOREACH (entry, recorder->series) {
        const Series *series = entry.value;

        if (hashmap_size(recorder->series) < SERIES_MAX &&
            series->last_seen + REMEMBERED_FOR > clock_realtime())
            break;
        hashmap_remove(recorder->series, entry.key);
    }

    HASHMAP_FOREACH (entry, recorder->budgets) {
        if (hashmap_size(recorder->budgets) < BUDGETS_MAX && *(usec_t *) entry.value > clock_monotonic())
            break;
        hashmap_remove(recorder->budgets, entry.key);
    }
}

void kube_recorder_hold(KubeRecorder *recorder, usec_t span) {
    recorder->held_until = MAX(recorder->held_until, clock_monotonic() + span);
}

void kube_recorder_emit(KubeRecorder *recorder, Json *regarding, KubeEventType type, const char *reason,
                        const char *action, const char *note) {
    Json *reference = JSON_OBJECT({"apiVersion", json_string(json_get_string(regarding, "apiVersion"))},
                                  {"kind", json_string(json_get_string(regarding, "kind"))},
                                  {"namespace", json_string(kube_object_namespace(regarding))},
                                  {"name", json_string(kube_object_name(regarding))},
                                  {"uid", json_string(kube_object_uid(regarding))});
    _cleanup_json_ Json *content =
        JSON_OBJECT({"regarding", reference},
                                               {"type", json_string(type == KUBE_EVENT_WARNING ? "Warning" : "Normal")},
                                               {"reason", json_truncated_string(reason, WORD_MAX)},
                                               {"action", json_truncated_string(action, WORD_MAX)},
                                               {"note", json_truncated_string(note, NOTE_MAX)});
    _cleanup_free_ char *key = json_format(content);

    recorder_expire(recorder);

    Series *series = hashmap_steal(recorder->series, key);
    if (!series) {
        if (!recorder_take_token(recorder, reference)) {
            log_debug("Too many Events about %s, dropping %s", strempty(kube_object_name(regarding)), reason);
            return;
        }
        series = series_new(recorder, regarding, content);
    }
    hashmap_put(recorder->series, key, series);

    series->count++;
    series->last_seen = clock_realtime();

    usec_t held_for = time_since(recorder->held_until, clock_monotonic());
    if (held_for > 0 && !series->request && !series->timer)
        timer_arm(kube_client_event(recorder->client), &series->timer, held_for, on_pause_over, series);
    series_write(series);
}
