/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the render*.c files share. A view here is a cluster's or another resource's. */

#include "cmd/mysqlopctl/output/render.h"
#include "lib/base/text.h"

static inline const char *text_of(Json *view, const char *key) {
    return strempty(json_get_string(view, key));
}

/* Of a string, a number or a truth value. */
static inline const char *value_text(Json *value) {
    return strempty(json_object_get_string(value));
}

Colour view_colour(Json *view);
const char *view_phase(Json *view);

/* NULL for what is no time. It belongs to the caller. */
char *age_of(const char *timestamp, const Style *style);

void render_message(Page *page, Json *view, const char *message);
void render_next(Page *page, const char *command);

/* The last few that say something, as a paragraph. */
void render_recent_events(Page *page, Json *view, Json *events);
