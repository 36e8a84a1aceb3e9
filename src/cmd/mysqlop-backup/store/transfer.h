/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Blocking HTTP requests with binary bodies and retries, for the S3 store and the archiver's client.
 * lib/net/http-client.h needs an event loop, which the code that uses a store does not run.
 *
 * An HttpChannel keeps its connection open between requests, and belongs to one thread. A Transfer is one
 * request and its response. A request that fails for a transient cause is sent again, so every request must
 * be safe to repeat. */

#include <curl/curl.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct HttpChannel {
    CURL *easy;
    unsigned attempts; /* the most times that one request is sent */
} HttpChannel;

void http_channel_done(HttpChannel *channel);

typedef struct Transfer Transfer;
struct Transfer {
    const char *method;
    const char *url;
    const char *const *headers;
    const void *body; /* sent with PUT and POST */
    size_t size;
    const char *range;
    size_t answer_max; /* 0 is 4 MiB */
    long timeout;      /* seconds for each attempt; with 0, only a stalled transfer times out */

    /* Sets libcurl's options for the CA and the client's credentials. */
    void (*prepare)(CURL *easy, const void *userdata);
    const void *userdata;
    /* Optional: whether an answer with a status below 500 is worth another attempt. */
    bool (*is_transient)(const Transfer *transfer);

    /* The response. */
    long status;
    Buffer answer;
    char *etag;
};

void transfer_done(Transfer *transfer);
#define _cleanup_transfer_ _cleanup_(transfer_done)

/* Returns 0 if the server has responded, with whatever status, and otherwise FAILURE_STORE. */
int transfer_run(HttpChannel *channel, Transfer *transfer, Error *error);
