/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An HTTP server on an sd-event loop, without threads. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct HttpServer HttpServer;
typedef struct HttpCall HttpCall;
typedef struct HttpStream HttpStream;

/* Runs once the whole body is there, and answers before it returns, with http_call_reply() or
 * http_call_stream(), unless it calls http_call_suspend(). The call is valid only until then. It must not
 * free the server. */
typedef void (*HttpHandler)(HttpCall *call, void *userdata);

typedef struct HttpRoute {
    const char *method;
    const char *path; /* matched exactly, without the query */
    HttpHandler handler;
} HttpRoute;

/* Everything but the routes is copied. */
typedef struct HttpServerOptions {
    const char *address;     /* numeric; NULL is every address, IPv4 and IPv6 */
    uint16_t port;           /* 0 picks a free one */
    const HttpRoute *routes; /* ends in an empty row; anything else gets 404 or 405 */
    void *userdata;

    const char *certificate; /* PEM, with key; NULL for plain HTTP */
    const char *key;
    const char *client_ca; /* PEM; callers without a client certificate from it reach no handler */

    size_t body_max;          /* 0 is 1 MiB; more gets 413 */
    size_t queue_max;         /* unsent bytes of one stream; 0 is 1 MiB */
    unsigned connections_max; /* 0 is 64; one address gets three quarters, and any more are closed */
    bool one_caller;          /* one address may have them all, and any more wait */
    usec_t idle_timeout;      /* 0 is 30 s; a stream with nothing to send is not idle */
    usec_t
        unacknowledged_timeout; /* a peer whose TCP takes nothing for this long is gone; 0 is idle_timeout */
} HttpServerOptions;

int http_server_new(sd_event *event, const HttpServerOptions *options, HttpServer **ret, Error *error);
void http_server_free(HttpServer *server);
DEFINE_CLEANUP(HttpServer *, http_server_free)

uint16_t http_server_port(const HttpServer *server);

/* New certificates for new connections, and none is dropped. client_ca is NULL if and only if it was at
 * first. */
int http_server_set_identity(HttpServer *server, const char *certificate, const char *key,
                             const char *client_ca, Error *error);

/* Ends in a NUL, and is never NULL. ret_size may be NULL. */
const char *http_call_body(const HttpCall *call, size_t *ret_size);

/* The common name in the caller's verified certificate, or NULL without client_ca. */
const char *http_call_peer(const HttpCall *call);

/* NULL for one that the request lacks. */
const char *http_call_header(const HttpCall *call, const char *name);
const char *http_call_argument(const HttpCall *call, const char *name); /* of the query, decoded */

/* Puts the answer off. The call stays valid, whatever its peer does, until http_call_resume(), which must
 * come before the server is freed. The handler then runs for it again, from the loop. */
void http_call_suspend(HttpCall *call);
void http_call_resume(HttpCall *call);

/* Copies the body. It and the type may be NULL. */
void http_call_reply(HttpCall *call, unsigned status, const char *content_type, const char *body);
void http_call_reply_bytes(HttpCall *call, unsigned status, const char *content_type, const void *body,
                           size_t size);

/* The peer has gone, or has fallen more than queue_max behind. Runs once, from the loop, never from
 * http_stream_send() or http_server_free(), and is the place to free the stream. */
typedef void (*HttpStreamGone)(HttpStream *stream, void *userdata);

/* Answers 200 with a body that has no end. The caller owns the stream, which may outlive the server. */
HttpStream *http_call_stream(HttpCall *call, const char *content_type, HttpStreamGone on_gone,
                             void *userdata) _returns_nonnull_;

/* Queues the line and a newline. Does nothing once the peer has gone. */
void http_stream_send(HttpStream *stream, const char *line);

/* Ends the response after what is queued. No callback follows. */
void http_stream_free(HttpStream *stream);
DEFINE_CLEANUP(HttpStream *, http_stream_free)
