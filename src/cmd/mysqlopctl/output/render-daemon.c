/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/render-private.h"

static void render_remote_daemon(Page *page, Json *daemon) {
    const char *problem = text_of(daemon, "problem"), *leader = text_of(daemon, "leader");

    if (*problem) {
        page_words(page, COLOUR_BAD, "not running");
        page_words(page, COLOUR_NONE, " for %s: %s. Nothing fails over, and what follows may be out of date.",
                   text_of(daemon, "server"), problem);
    } else if (*leader)
        page_words(page, COLOUR_NONE, "%s leads for %s", leader, text_of(daemon, "server"));
    else
        page_words(page, COLOUR_NONE, "unknown, since its Lease cannot be read at %s",
                   text_of(daemon, "server"));
}

static void render_local_daemon(Page *page, Json *daemon) {
    const char *problem = text_of(daemon, "problem"), *leader = text_of(daemon, "leader");

    if (*problem) {
        page_words(page, COLOUR_BAD, "cannot follow Kubernetes");
        page_words(page, COLOUR_NONE, ": %s.%s", problem,
                   json_get_bool(daemon, "synced") ? " What follows may be out of date." : "");
        return;
    }

    if (json_get_bool(daemon, "leading"))
        page_words(page, COLOUR_NONE, "leading");
    else if (*leader)
        page_words(page, COLOUR_NONE, "standing by for %s", leader);
    else
        page_words(page, COLOUR_WARNING, "waiting for the Lease");
    page_words(page, COLOUR_NONE, ", %s to %s", json_get_bool(daemon, "synced") ? "connected" : "connecting",
               text_of(daemon, "server"));
}

void render_daemon(Page *page, Json *daemon) {
    const char *version = text_of(daemon, "version");
    bool led = json_get_bool(daemon, "leading") || *text_of(daemon, "leader");

    page_bullet(page, *text_of(daemon, "problem") ? COLOUR_BAD : led ? COLOUR_GOOD : COLOUR_WARNING);
    page_words(page, COLOUR_BOLD, "mysqlopd");
    page_words(page, COLOUR_NONE, "%s%s: ", *version ? " " : "", version);
    if (*version)
        render_local_daemon(page, daemon);
    else
        render_remote_daemon(page, daemon);
    page_newline(page);
}
