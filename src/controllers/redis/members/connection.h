/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A connection to one member, on sd-event. Commands are queued, sent together, and answered together. */

#include <hiredis.h>
#include <openssl/types.h>

#include "lib/base/clock.h"

typedef struct RedisConnection RedisConnection;

/* The answers last until the callback returns. It may free the link, or send again. */
typedef struct RedisResponse {
    const char *error; /* why there are none; the link is then of no further use */
    redisReply **replies;
    size_t count;
} RedisResponse;

typedef void (*RedisResponseHandler)(const RedisResponse *response, void *userdata);

/* The address is numeric. A failure to connect shows in the first answer. */
RedisConnection *redis_connection_new(sd_event *event, const char *address, int port);
void redis_connection_free(RedisConnection *connection);

/* Call it before the first command. No command is sent until the context has verified the server. The process
 * has to ignore SIGPIPE. */
void redis_connection_use_tls(RedisConnection *connection, SSL_CTX *context);

/* Whether the link broke because the server's certificate was not accepted. */
bool redis_connection_certificate_rejected(const RedisConnection *connection);

/* Whether the server has shown another certificate than the link's own. */
bool redis_connection_certificates_differ(const RedisConnection *connection);

void redis_connection_add(RedisConnection *connection, const char *const *command);
void redis_connection_add_binary(RedisConnection *connection, size_t count, const char **words,
                                 const size_t *lengths);

/* At least one command is queued. The callback runs once, and never before this returns. */
void redis_connection_send(RedisConnection *connection, usec_t timeout, RedisResponseHandler on_response,
                           void *userdata);

/* The link's error or the first error reply, fit for status; NULL if there is none. The caller owns it. */
char *redis_response_error(const RedisResponse *response);
