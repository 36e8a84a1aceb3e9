/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* HTTP/1.1 requests on an sd-event loop. A client stands for one identity: it has its own pool of
 * connections, so that none is ever used with another's credentials. To change them, make a new client.
 * Redirects are not followed. */

#include <curl/curl.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct HttpClient HttpClient;
typedef struct HttpRequest HttpRequest;

/* Everything is copied. */
typedef struct HttpClientOptions {
    const char *ca;          /* PEM, and then the only thing trusted; NULL trusts the system's store */
    const char *certificate; /* PEM, with key; NULL for none */
    const char *key;
    bool insecure;     /* verify nothing about the server */
    const char *proxy; /* a URL; NULL for none, whatever the environment says */

    /* One of thousands, in a process that ignores SIGPIPE. Their requests take turns to begin, and time-outs
     * count from then. It closes its connections a few seconds after its last request. Its certificate is not
     * a chain. */
    bool frugal;
} HttpClientOptions;

/* Each request holds a reference, so a client may be dropped while they run. */
int http_client_new(sd_event *event, const HttpClientOptions *options, HttpClient **ret, Error *error);
HttpClient *http_client_ref(HttpClient *client);
void http_client_unref(HttpClient *client);
DEFINE_CLEANUP(HttpClient *, http_client_unref)

/* Gives the transfer the client's identity and proxy. */
int http_client_configure(HttpClient *client, CURL *easy);

/* Valid only during the callback. */
typedef struct HttpResponse {
    /* 0 if the whole response arrived, whatever its status. Otherwise -EHOSTUNREACH (no connection),
     * -EKEYREJECTED (TLS), -ETIMEDOUT, -EMSGSIZE, -ECONNRESET, -EINVAL or -EIO. */
    int result;
    const char *message; /* the cause, if result is negative */
    int status;          /* 0 if none arrived */
    const char *body;    /* ends in a NUL, and is never NULL */
    size_t size;
    usec_t retry_after; /* 0 without that header */
} HttpResponse;

/* Callbacks run from the loop, never from http_request_new(). They may free this or any other request, and
 * start new ones. */
typedef void (*HttpDone)(HttpRequest *request, const HttpResponse *response, void *userdata);
typedef void (*HttpOpen)(HttpRequest *request, void *userdata);
typedef void (*HttpLine)(HttpRequest *request, const char *line, size_t size, void *userdata);

/* Everything is copied. */
typedef struct HttpRequestOptions {
    const char *method; /* NULL is GET */
    const char *url;
    const char *connect_to;     /* host:port to dial, where the URL holds only the name to verify */
    const char *const *headers; /* each "Name: value" */
    const char *content_type;
    const char *body; /* text */
    bool solitary;    /* has a connection of its own, which ends with it */
    bool urgent;      /* its turn comes before that of others */

    usec_t connect_timeout; /* lookup, TCP and TLS; 0 is 10 s */
    usec_t timeout;         /* for all of it; 0 is none */
    usec_t silence_timeout; /* between any two pieces of the response; 0 is none */
    usec_t vanish_timeout;  /* for tcp_set_dead_peer_timeout(), on a new connection; 0 is 35 s */
    size_t size_max;        /* of the body, or of one line; 0 is 1 MiB */

    /* With on_line, the body of a 2xx response goes there and not to on_done: a line at a time, empty ones
     * too, with a NUL for the newline. A last line that lacks its newline is dropped. */
    HttpLine on_line;
    HttpOpen on_open; /* optional: such a response has begun */
    HttpDone on_done; /* called once, and last */
    void *userdata;
} HttpRequestOptions;

/* Every failure goes to on_done. The caller owns the request, also after on_done. Freeing it cancels it
 * without blocking, and no callback follows. */
HttpRequest *http_request_new(HttpClient *client, const HttpRequestOptions *options) _returns_nonnull_;
void http_request_free(HttpRequest *request);
DEFINE_CLEANUP(HttpRequest *, http_request_free)

/* For its turn, so that nothing of it has been sent. It may be NULL. */
bool http_request_waits(const HttpRequest *request);
