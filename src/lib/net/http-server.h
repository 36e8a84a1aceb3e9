/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An HTTP server on an sd-event loop, built on libmicrohttpd, without threads. It can require client
 * certificates.
 *
 * An HttpCall is one incoming request, which is passed to the handler of its route. An HttpStream is a
 * response that stays open and is sent line by line, as an agent sends its reports. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct HttpServer HttpServer;
typedef struct HttpCall HttpCall;
typedef struct HttpStream HttpStream;

/* Runs once the whole request body has arrived. Before it returns, a handler must call http_call_reply(),
 * http_call_stream() or http_call_suspend(). Otherwise the client gets a 500. Unless it is suspended, the
 * call is valid only until the handler returns. A handler must not free the server. */
typedef void (*HttpHandler)(HttpCall *call, void *userdata);

typedef struct HttpRoute {
    const char *method;
    const char *path; /* matched exactly, without the query */
    HttpHandler handler;
} HttpRoute;

/* Everything is copied except the routes, which must outlive the server. */
typedef struct HttpServerOptions {
    const char *address;     /* numeric; NULL is every address, IPv4 and IPv6 */
    uint16_t port;           /* 0 picks a free one */
    const HttpRoute *routes; /* ends in an empty row; other requests get 404 or 405 */
    void *userdata;

    const char *certificate; /* PEM, with key; NULL for plain HTTP */
    const char *key;
    const char *client_ca; /* PEM; if set, only clients with a certificate from this CA reach a handler */

    size_t body_max;  /* 0 is 1 MiB; a larger body gets 413 */
    size_t queue_max; /* unsent bytes of one stream; 0 is 1 MiB */

    /* 0 is 64. One IP address may use three quarters of the connections, and its further ones are closed. */
    unsigned connections_max;

    /* Lets one IP address use all connections. Further ones then wait instead of being closed. */
    bool one_caller;

    usec_t idle_timeout; /* 0 is 30 s; a stream with nothing to send is not idle */

    /* Drops a client whose TCP acknowledges nothing for this long. 0 is idle_timeout. */
    usec_t unacknowledged_timeout;
} HttpServerOptions;

/* Starts listening at once. Freeing the server ends its streams, after sending what it can of their queued
 * lines without waiting. */
int http_server_new(sd_event *event, const HttpServerOptions *options, HttpServer **ret, Error *error);
void http_server_free(HttpServer *server);
DEFINE_CLEANUP(HttpServer *, http_server_free)

uint16_t http_server_port(const HttpServer *server);

/* Replaces the certificates for new connections. Open connections are not affected. client_ca must be NULL if
 * and only if it was NULL when the server was created. On failure the old certificates stay in use. */
int http_server_set_identity(HttpServer *server, const char *certificate, const char *key,
                             const char *client_ca, Error *error);

/* Returns the request body, which ends in a NUL and is never NULL. ret_size may be NULL. */
const char *http_call_body(const HttpCall *call, size_t *ret_size);

/* Returns the common name of the client's verified certificate, or NULL if the server has no client_ca. */
const char *http_call_peer(const HttpCall *call);

/* Both return NULL if the request has no such header or query argument. */
const char *http_call_header(const HttpCall *call, const char *name);
const char *http_call_argument(const HttpCall *call, const char *name); /* percent-decoded */

/* Postpones the response. The call stays valid until http_call_resume(), even if the client disconnects.
 * After it is resumed, the handler runs for the same call again, from the event loop. Every suspended call
 * must be resumed before the server is freed. */
void http_call_suspend(HttpCall *call);
void http_call_resume(HttpCall *call);

/* Both copy the body. The content type may be NULL, and so may a text body. */
void http_call_reply(HttpCall *call, unsigned status, const char *content_type, const char *body);
void http_call_reply_bytes(HttpCall *call, unsigned status, const char *content_type, const void *body,
                           size_t size);

/* The client has disconnected, or more than queue_max bytes were waiting for it. Runs once, from the event
 * loop, and never from inside http_stream_send() or http_server_free(). The owner should free the stream
 * here. */
typedef void (*HttpStreamGone)(HttpStream *stream, void *userdata);

/* Responds with 200 and a body that stays open. The caller owns the stream, which may outlive the server. */
HttpStream *http_call_stream(HttpCall *call, const char *content_type, HttpStreamGone on_gone,
                             void *userdata) _returns_nonnull_;

/* Queues the line and a newline. Does nothing once the client has gone. */
void http_stream_send(HttpStream *stream, const char *line);

/* Ends the response once the queued lines have been sent. No callback follows. */
void http_stream_free(HttpStream *stream);
DEFINE_CLEANUP(HttpStream *, http_stream_free)
