/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/announcer.h"

#include "cmd/mysqlop-agent/server/reporter.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/http-server.h"
#include "protocol/agent.h"
#include "topology/member/role.h"

#define ROUTERS_MAX 400

/* A router that has stopped reading is dropped once this much waits for it. */
#define QUEUE_MAX ((size_t) 16 * 1024)

struct Announcer {
    HttpServer *server;
    HttpStream *routers[ROUTERS_MAX];
    size_t n_routers;
    Announcement last; /* which every router has been sent */
    char *line;        /* the same in JSON; NULL until the first update */
};

static void on_router_gone(HttpStream *stream, void *userdata) {
    Announcer *announcer = userdata;

    for (size_t i = 0; i < announcer->n_routers; i++)
        if (announcer->routers[i] == stream)
            announcer->routers[i] = announcer->routers[--announcer->n_routers];
    http_stream_free(stream);
}

static void get_announcements(HttpCall *call, void *userdata) {
    Announcer *announcer = userdata;

    /* The server admits no more connections than this, but on_router_gone() runs a moment after one ends. */
    if (announcer->n_routers == ROUTERS_MAX)
        return http_call_reply(call, 503, "text/plain", "Too many routers are connected.\n");

    HttpStream *stream = http_call_stream(call, "application/x-ndjson", on_router_gone, announcer);
    announcer->routers[announcer->n_routers++] = stream;
    if (announcer->line)
        http_stream_send(stream, announcer->line);
}

void announcer_free(Announcer *announcer) {
    if (!announcer)
        return;

    ARRAY_FOREACH (stream, announcer->routers, announcer->n_routers)
        http_stream_free(*stream);
    http_server_free(announcer->server);
    announcement_done(&announcer->last);
    free(announcer->line);
    free(announcer);
}
DEFINE_CLEANUP(Announcer *, announcer_free)

int announcer_new(sd_event *event, const TlsFiles *tls, Announcer **ret, Error *error) {
    static const HttpRoute routes[] = {{"GET", ANNOUNCEMENT_PATH, get_announcements}, {}};
    _cleanup_(announcer_freep) Announcer *announcer = new0(Announcer, 1);
    const HttpServerOptions options = {
        .port = ANNOUNCEMENT_PORT,
        .routes = routes,
        .userdata = announcer,
        .certificate = tls->certificate,
        .key = tls->key,
        .body_max = 1,
        .queue_max = QUEUE_MAX,
        .connections_max = ROUTERS_MAX,
        .idle_timeout = AGENT_SILENCE_USEC,
    };

    int r = http_server_new(event, &options, &announcer->server, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(announcer);
    return 0;
}

int announcer_set_certificates(Announcer *announcer, const TlsFiles *tls, Error *error) {
    return http_server_set_identity(announcer->server, tls->certificate, tls->key, NULL, error);
}

Announcement announcement_build(const Member *member, const Report *report, Json *addresses) {
    const Record *record = member_newest_record(member);
    bool is_source = member_is(member, &record->primary) ||
                     (record->state == RECORD_SYNCING && member_is(member, &record->candidate));

    /* The report is about the source of the stored record. A newer record may name another. */
    const Instance *source = record_source(record), *checked = member_source(member);
    bool same_source = source && checked && streq(source->uuid, checked->uuid);

    Announcement announcement = {
        .epoch = record->epoch,
        .state = record->state,
        .election = record->election,
        .primary = record->primary,
        .member = member->ordinal,
        .takes_writers = report_leads(report) && role_stays_primary(member) && !member_is_demoted(member),
        .takes_readers = report_is_fit_for_clients(report) && !report->writable && !is_source &&
                         member->shutdown == SHUTDOWN_NONE,
        .source_silent = report->source_silent && same_source,
        .addresses = json_ref(addresses),
    };

    memcpy(announcement.cluster, record->cluster, sizeof(announcement.cluster));
    memcpy(announcement.uuid, member->stored.uuid, sizeof(announcement.uuid));
    return announcement;
}

/* This runs at each of the agent's updates, where formatting both would show in its idle CPU time. */
static bool announcements_equal(const Announcement *a, const Announcement *b) {
    /* The epoch stands for all that comes from the record. */
    return a->epoch == b->epoch && streq(a->uuid, b->uuid) && a->takes_writers == b->takes_writers &&
           a->takes_readers == b->takes_readers && a->source_silent == b->source_silent &&
           json_equal(a->addresses, b->addresses);
}

void announcer_update(Announcer *announcer, Announcement *announcement) {
    if (announcer->line && announcements_equal(announcement, &announcer->last))
        return;

    _cleanup_json_ Json *json = announcement_to_json(announcement);
    free(announcer->line);
    announcer->line = json_format(json);
    announcement_done(&announcer->last);
    announcer->last = TAKE_STRUCT(*announcement);

    ARRAY_FOREACH (stream, announcer->routers, announcer->n_routers)
        http_stream_send(*stream, announcer->line);
}
