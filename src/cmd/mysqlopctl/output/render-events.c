/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>
#include <time.h>

#include "cmd/mysqlopctl/output/render-private.h"
#include "lib/base/alloc.h"

#define RECENT_MAX 5

char *render_time(usec_t time) {
    time_t seconds = (time_t) (time / USEC_PER_SEC);
    char text[sizeof("Dec 25 16:31:45")];
    struct tm local;

    tzset();
    if (!localtime_r(&seconds, &local) || strftime(text, sizeof(text), "%b %d %T", &local) == 0)
        return xstrdup("");
    return xstrdup(text);
}

static bool is_warning(Json *event) {
    return streq(text_of(event, "type"), "Warning");
}

static void render_event(Page *page, Json *event, int indent, bool named) {
    usec_t time = 0;

    (void) timestamp_parse(text_of(event, "time"), &time);
    _cleanup_free_ char *when = render_time(time);
    page_literal(page, COLOUR_NONE, "%*s%s ", indent, "", when);
    page_hang(page);
    if (named)
        page_words(page, COLOUR_NONE, "%s ", text_of(event, "name"));
    page_words(page, is_warning(event) ? COLOUR_WARNING : COLOUR_BOLD, "%s:", text_of(event, "reason"));
    page_words(page, COLOUR_NONE, " %s", text_of(event, "message"));
    if (json_get_int(event, "count") > 1)
        page_words(page, COLOUR_NONE, " (%" PRId64 " times)", json_get_int(event, "count"));
    page_newline(page);
}

void render_events(Page *page, Json *events) {
    JSON_ARRAY_FOREACH (event, events)
        render_event(page, event, 0, true);
}

static bool is_own(Json *view, Json *event) {
    return streq(text_of(event, "kind"), view_kind_of(view)->resource.kind);
}

/* Every pod that starts fails its probe for a while, which is of no interest once all is well. */
static bool is_relevant(Json *view, Json *event) {
    return is_own(view, event) || (is_warning(event) && !json_get_bool(view, "healthy"));
}

void render_recent_events(Page *page, Json *view, Json *events) {
    size_t left = 0;

    JSON_ARRAY_FOREACH (event, events)
        left += is_relevant(view, event);
    if (left > 0)
        page_newline(page);

    JSON_ARRAY_FOREACH (event, events)
        if (is_relevant(view, event) && left-- <= RECENT_MAX)
            render_event(page, event, 2, !is_own(view, event));
}
