/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What http-server.c shares with http-stream.c. */

#include <microhttpd.h>
#include <sys/queue.h>

#include "lib/base/buffer.h"
#include "lib/net/http-server.h"

typedef struct HttpServerIdentity HttpServerIdentity;

/* Makes the GnuTLS session use it, and returns a reference for as long as that lasts. Either may be NULL. */
HttpServerIdentity *http_server_identity_attach(HttpServerIdentity *identity, void *session);
void http_server_identity_unref(HttpServerIdentity *identity);

struct HttpServer {
    sd_event *event;
    sd_event_source *io;
    sd_event_source *timer;
    struct MHD_Daemon *daemon;
    bool woken; /* the timer is set for now */
    bool stopping;

    const HttpRoute *routes;
    void *userdata;
    uint16_t port;
    bool mutual;
    HttpServerIdentity *identity; /* NULL for the one that it began with */
    size_t body_max;
    size_t queue_max;
    LIST_HEAD(, HttpStream) streams;
};

struct HttpCall {
    HttpServer *server;
    struct MHD_Connection *connection;
    char *peer;
    Buffer body;
    bool too_large;
    bool answered;
};

/* Makes libmicrohttpd run soon, which it must after a connection has been resumed. */
void http_server_wake(HttpServer *server);

/* Takes the response over. */
void http_call_respond(HttpCall *call, unsigned status, const char *content_type,
                       struct MHD_Response *response);

/* Ends every stream after what is queued, and leaves no connection suspended. */
void http_server_end_streams(HttpServer *server);
