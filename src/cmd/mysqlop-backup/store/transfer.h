/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Blocking HTTP requests with binary bodies, for the S3 store and the archiver's client.
 * lib/net/http-client.h needs an event loop, which the code that uses a store does not run.
 *
 * An HttpChannel keeps its connection open between requests, and belongs to one thread. A Transfer is one
 * request and its response. The caller sends a request again if it fails for a transient cause (retry.h), so
 * every request must be safe to repeat. */

#include <curl/curl.h>

#include "cmd/mysqlop-backup/store/throttle.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct HttpChannel {
    CURL *easy;
    Throttle *throttle;   /* borrowed; paces the bodies of requests, unless it is NULL */
    long backlog_seconds; /* added to the limit on silence for a large body; see adapt_patience() */
} HttpChannel;

void http_channel_done(HttpChannel *channel);

typedef struct Transfer {
    const char *method;
    const char *url;
    const char *const *headers;
    const void *body; /* sent with PUT and POST */
    size_t size;
    const char *range;
    size_t answer_max; /* 0 is 4 MiB */
    long timeout;      /* in seconds; with 0, only a stalled transfer times out */

    /* Sets libcurl's options for the CA, the client's certificate and any proxy. */
    void (*prepare)(CURL *easy, const void *userdata);
    const void *userdata;
    /* The server's certificate has been accepted before. If it is refused now, something else has answered in
     * the server's place, such as the portal of a link that is down, and that counts as transient. */
    bool server_known;

    /* The response. */
    long status;
    Buffer answer;
    char *etag;
    bool transient; /* the request has failed, by its status or with no response, and may yet succeed */
} Transfer;

void transfer_done(Transfer *transfer);
#define _cleanup_transfer_ _cleanup_(transfer_done)

/* Makes one attempt, in place of any earlier one. Returns 0 if the server has responded, with whatever
 * status, and otherwise FAILURE_STORE. */
int transfer_run(HttpChannel *channel, Transfer *transfer, Error *error);
