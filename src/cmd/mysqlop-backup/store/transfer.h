/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* HTTP requests that block, with binary bodies and retries. A channel keeps its connection, and belongs to
 * one thread. Every request that we make can be repeated. */

#include <curl/curl.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

typedef struct HttpChannel {
    CURL *easy;
    unsigned attempts;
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
    long timeout;      /* seconds for all of one attempt; 0 only gives up on silence */

    /* Sets the options for trust and identity. */
    void (*prepare)(CURL *easy, const void *userdata);
    const void *userdata;
    /* Optional: whether an answer with a status below 500 is worth another attempt. */
    bool (*is_transient)(const Transfer *transfer);

    long status;
    Buffer answer;
    char *etag;
};

void transfer_done(Transfer *transfer);
#define _cleanup_transfer_ _cleanup_(transfer_done)

/* 0 once there is an answer, whatever its status, and otherwise FAILURE_STORE. */
int transfer_run(HttpChannel *channel, Transfer *transfer, Error *error);
