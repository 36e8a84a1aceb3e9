/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/daemon-links.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define LINKS_MAX 8

typedef struct DaemonLink {
    HttpStream *stream; /* NULL for a free slot */
    bool few_heartbeats;
    usec_t sent_at;
} DaemonLink;

struct DaemonLinks {
    Notifier notifier;
    DaemonLink slots[LINKS_MAX]; /* the newest first */
    bool knows_leader;
    bool awaits_report;
    DaemonHistory history;
};

DaemonLinks *daemon_links_new(Notifier notifier) {
    DaemonLinks *links = new0(DaemonLinks, 1);

    links->notifier = notifier;
    return links;
}

void daemon_links_free(DaemonLinks *links) {
    if (!links)
        return;

    ARRAY_FOREACH (link, links->slots, LINKS_MAX)
        http_stream_free(link->stream);
    free(links);
}

static bool has_link(const DaemonLinks *links) {
    ARRAY_FOREACH (link, links->slots, LINKS_MAX)
        if (link->stream)
            return true;
    return false;
}

static void on_link_gone(HttpStream *stream, void *userdata) {
    DaemonLinks *links = userdata;

    ARRAY_FOREACH (link, links->slots, LINKS_MAX)
        if (link->stream == stream)
            http_stream_free(TAKE_PTR(link->stream));

    links->knows_leader = false;
    notifier_call(&links->notifier);
}

void daemon_links_accept(DaemonLinks *links, HttpCall *call) {
    DaemonLink *slots = links->slots;

    if (!has_link(links))
        links->history.reconnect_at = clock_monotonic();

    /* The links move down by one as far as the first free slot. If there is none, the oldest link
     * is ended. */
    size_t end = 0;
    while (end < LINKS_MAX - 1 && slots[end].stream)
        end++;
    http_stream_free(slots[end].stream);
    memmove(slots + 1, slots, end * sizeof(DaemonLink));

    slots[0] = (DaemonLink){.few_heartbeats = http_call_argument(call, AGENT_QUERY_SLOW_HEARTBEAT)};
    slots[0].stream = http_call_stream(call, "application/x-ndjson", on_link_gone, links);
    links->awaits_report = true;
    notifier_call(&links->notifier);
}

void daemon_links_note_leader(DaemonLinks *links) {
    links->knows_leader = true;
}

bool daemon_links_know_leader(const DaemonLinks *links) {
    return links->knows_leader;
}

DaemonHistory daemon_links_update(DaemonLinks *links, usec_t now) {
    links->history.has_leader = links->knows_leader && has_link(links);
    if (links->history.has_leader)
        links->history.leader_at = now;
    return links->history;
}

bool daemon_links_await_report(const DaemonLinks *links) {
    return links->awaits_report;
}

static void link_send(DaemonLink *link, usec_t now, const char *line) {
    http_stream_send(link->stream, line);
    link->sent_at = now;
}

void daemon_links_send_report(DaemonLinks *links, const char *line) {
    usec_t now = clock_monotonic();

    ARRAY_FOREACH (link, links->slots, LINKS_MAX)
        if (link->stream)
            link_send(link, now, line);
    links->awaits_report = false;
}

void daemon_links_send_heartbeat(DaemonLinks *links) {
    usec_t now = clock_monotonic();

    ARRAY_FOREACH (link, links->slots, LINKS_MAX)
        if (link->stream && (!link->few_heartbeats || now - link->sent_at >= AGENT_SLOW_HEARTBEAT_USEC))
            link_send(link, now, "");
}
