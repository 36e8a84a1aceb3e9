/* SPDX-License-Identifier: Apache-2.0 */
#include "client/event.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/view-field.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

static bool is_member_of(const char *pod, const char *owner) {
    const char *rest = text_skip_prefix(strempty(pod), owner);
    uint64_t ordinal;

    return rest && *rest == '-' && text_to_u64(rest + 1, &ordinal) >= 0;
}

/* Whether the object of this kind and name is the subject, or runs it. The pods of a Deployment have random
 * names, and so are not recognised. */
static bool concerns(Json *subject, const char *kind, const char *name) {
    const ApiKind *our_kind = api_kind_of(subject);
    const char *our_name = strempty(json_get_string(subject, "name"));

    if (streq(kind, our_kind->resource.kind))
        return streq(name, our_name);
    if (!our_kind->workload)
        return false;
    if (streq(kind, our_kind->workload->kind))
        return streq(name, our_name);
    if (our_kind->workload != &kube_stateful_sets)
        return false;

    if (streq(kind, "PersistentVolumeClaim"))
        return is_member_of(text_skip_prefix(name, CLAIM_TEMPLATE "-"), our_name);
    return streq(kind, "Pod") && is_member_of(name, our_name);
}

/* Which of these timestamps an Event has depends on the version of the client library that wrote it. */
static usec_t last_seen(Json *event) {
    const char *times[] = {
        json_get_string(event, "series", "lastObservedTime"),
        json_get_string(event, "lastTimestamp"),
        json_get_string(event, "eventTime"),
        json_get_string(event, "metadata", "creationTimestamp"),
    };
    usec_t time;

    ARRAY_FOREACH (text, times, ELEMENTSOF(times))
        if (*text && timestamp_parse(*text, &time) >= 0)
            return time;
    return 0;
}

/* The times are all in UTC and of the same width, so they sort as strings. */
static int compare_events(const void *left, const void *right) {
    Json *a = *(Json *const *) left, *b = *(Json *const *) right;

    STRV_FOREACH (key, STRV("time", "name", "reason", "message")) {
        int r = strcmp(strempty(json_get_string(a, *key)), strempty(json_get_string(b, *key)));
        if (r != 0)
            return r;
    }
    return 0;
}

void event_views_add(Json *views, Json *subject, Json *event) {
    const char *kind = strempty(json_get_string(event, "involvedObject", "kind"));
    const char *name = strempty(json_get_string(event, "involvedObject", "name"));
    usec_t time = last_seen(event), created = 0;

    /* An Event that is older than the subject is about a deleted resource of the same name. */
    (void) timestamp_parse(strempty(json_get_string(subject, "created")), &created);
    if (time < created || !concerns(subject, kind, name))
        return;

    _cleanup_free_ char *timestamp = timestamp_format(time, true);
    int64_t count = MAX(json_get_int(event, "series", "count"), json_get_int(event, "count"));
    json_append(views, JSON_OBJECT(
        {"time", view_string(timestamp)},
        {"type", view_string(json_get_string(event, "type"))},
        {"reason", view_string(json_get_string(event, "reason"))},
        {"kind", view_string(kind)},
        {"name", view_string(name)},
        {"message", view_string(json_get_string(event, "message"))},
        {"count", view_count(MAX(count, 1))}));

    json_object_array_sort(views, compare_events);
    if (json_length(views) > EVENTS_MAX)
        json_object_array_del_idx(views, 0, 1);
}
