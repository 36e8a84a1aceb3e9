/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A non-blocking connection to one Redis server, on sd-event.
 *
 * Commands are pipelined: the caller queues any number with redis_connection_add(), sends them with
 * redis_connection_send(), and gets all their replies in one response. The size of a response is capped,
 * since the server is not trusted. */

#include <hiredis.h>
#include <openssl/types.h>

#include "lib/base/clock.h"

typedef struct RedisConnection RedisConnection;

/* A response is valid until its handler returns. The handler may free the connection, or send again. */
typedef struct RedisResponse {
    const char *error; /* why there are no replies; the connection is then broken for good */
    redisReply **replies;
    size_t count;
} RedisResponse;

typedef void (*RedisResponseHandler)(const RedisResponse *response, void *userdata);

/* The address has to be numeric. A failure to connect is reported in the first response. */
RedisConnection *redis_connection_new(sd_event *event, const char *address, int port);
void redis_connection_free(RedisConnection *connection);

/* Call this before the first command. No command is sent until the context has verified the server. The
 * process has to ignore SIGPIPE. */
void redis_connection_use_tls(RedisConnection *connection, SSL_CTX *context);

/* Whether the connection broke because we did not accept the server's certificate. */
bool redis_connection_certificate_rejected(const RedisConnection *connection);

/* Whether the server has shown another certificate than our client certificate. The daemon and the members
 * share one certificate, so such a server has not loaded the current one. */
bool redis_connection_certificates_differ(const RedisConnection *connection);

void redis_connection_add(RedisConnection *connection, const char *const *command);
void redis_connection_add_binary(RedisConnection *connection, size_t count, const char **words,
                                 const size_t *lengths);

/* At least one command has to be queued. The handler runs once, and never before this returns. */
void redis_connection_send(RedisConnection *connection, usec_t timeout, RedisResponseHandler on_response,
                           void *userdata);

/* The connection's error or else the first error reply, made safe for logs and status. NULL if every command
 * has succeeded. The caller frees the result. */
char *redis_response_error(const RedisResponse *response);
