/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An asynchronous HTTP/1.1 client on an sd-event loop, built on libcurl.
 *
 * An HttpClient stands for one TLS identity. It has its own pool of connections, so a connection is never
 * reused with another client's credentials. To change the credentials, create a new client.
 *
 * An HttpRequest is one request and its response. The response arrives either whole, or line by line for a
 * stream such as a Kubernetes watch or an agent's reports. Redirects are not followed. */

#include <curl/curl.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct HttpClient HttpClient;
typedef struct HttpRequest HttpRequest;

/* Everything is copied. */
typedef struct HttpClientOptions {
    const char *ca;          /* PEM; the only CAs to trust, or NULL for the system's */
    const char *certificate; /* PEM; set together with the key, or NULL for none */
    const char *key;
    bool insecure;     /* verify nothing about the server */
    const char *proxy; /* a URL, or NULL for none; proxy variables are ignored */

    /* Set this if the process has thousands of clients, as the daemon has for the agents. Requests then queue
     * in the handshake limiter, and their timeouts count from when they leave the queue. Idle connections are
     * closed a few seconds after the last request. The process must ignore SIGPIPE, and `certificate` must
     * not be a chain. */
    bool one_of_many;
} HttpClientOptions;

/* A client is reference-counted. Each request holds a reference, so the owner may drop its own while requests
 * are still running. */
int http_client_new(sd_event *event, const HttpClientOptions *options, HttpClient **ret, Error *error);
HttpClient *http_client_ref(HttpClient *client);
void http_client_unref(HttpClient *client);
DEFINE_CLEANUP(HttpClient *, http_client_unref)

/* Sets the client's TLS identity and proxy on a libcurl handle that the caller runs itself, as the WebSocket
 * client does. The caller must hold a reference to the client for as long as it has the handle. */
int http_client_configure(HttpClient *client, CURL *easy);

/* Valid only during the callback. */
typedef struct HttpResponse {
    /* 0 if the whole response arrived, whatever its status. Otherwise -EHOSTUNREACH (no connection),
     * -EKEYREJECTED (TLS), -ETIMEDOUT, -EMSGSIZE, -ECONNRESET, -EINVAL or -EIO. */
    int result;
    const char *message; /* the cause if result is negative, and otherwise NULL */
    int status;          /* the HTTP status, or 0 if none arrived */
    const char *body;    /* ends in a NUL, and is never NULL */
    size_t size;
    usec_t retry_after; /* from the Retry-After header, or 0 */
} HttpResponse;

/* Callbacks run from the event loop, never from inside http_request_new(). They may free this request or any
 * other, and may start new requests. */
typedef void (*HttpDone)(HttpRequest *request, const HttpResponse *response, void *userdata);
typedef void (*HttpOpen)(HttpRequest *request, void *userdata);
typedef void (*HttpLine)(HttpRequest *request, const char *line, size_t size, void *userdata);

/* Everything is copied. */
typedef struct HttpRequestOptions {
    const char *method; /* NULL is GET */
    const char *url;
    const char *connect_to;     /* host:port to connect to; the URL then gives only the name to verify */
    const char *const *headers; /* each "Name: value" */
    const char *content_type;
    const char *body;    /* text */
    bool own_connection; /* opens a new connection, and closes it at the end */
    bool urgent;         /* goes first in the handshake limiter */

    usec_t connect_timeout;   /* for DNS, TCP and TLS together; 0 is 10 s */
    usec_t timeout;           /* for the whole request; 0 is none */
    usec_t silence_timeout;   /* between any two pieces of the response; 0 is none */
    usec_t dead_peer_timeout; /* see tcp.h; applies only to a new connection; 0 is 35 s */
    size_t size_max;          /* of the body, or of one line; 0 is 1 MiB */

    /* If on_line is set, the body of a 2xx response goes to it and not to on_done. It is called for each
     * line, even an empty one, with the newline replaced by a NUL. A last line without a newline is
     * dropped. */
    HttpLine on_line;
    HttpOpen on_open; /* optional; called before the first line of such a response */
    HttpDone on_done; /* called once, and last */
    void *userdata;
} HttpRequestOptions;

/* Starts a request. This cannot fail: every failure is reported to on_done. The caller owns the request and
 * must free it, even after on_done. Freeing a running request cancels it without blocking, and no callback
 * follows. */
HttpRequest *http_request_new(HttpClient *client, const HttpRequestOptions *options) _returns_nonnull_;
void http_request_free(HttpRequest *request);
DEFINE_CLEANUP(HttpRequest *, http_request_free)

/* Whether the request is still queued in the handshake limiter, so that nothing has been sent yet. Returns
 * false for NULL. */
bool http_request_is_queued(const HttpRequest *request);
