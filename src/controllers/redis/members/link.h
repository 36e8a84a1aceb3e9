/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A connection to one member, on sd-event. Commands are queued, sent together, and answered together. */

#include <hiredis.h>
#include <openssl/types.h>

#include "lib/base/clock.h"

typedef struct RedisLink RedisLink;

/* The answers last until the callback returns. It may free the link, or send again. */
typedef struct RedisAnswers {
    const char *error; /* why there are none; the link is then of no further use */
    redisReply **replies;
    size_t count;
} RedisAnswers;

typedef void (*RedisAnswered)(const RedisAnswers *answers, void *userdata);

/* The address is numeric. A failure to connect shows in the first answer. */
RedisLink *redis_link_new(sd_event *event, const char *address, int port);
void redis_link_free(RedisLink *link);

/* Call it before the first command. No command is sent until the context has verified the server. The process
 * has to ignore SIGPIPE. */
void redis_link_use_tls(RedisLink *link, SSL_CTX *context);

/* Whether the link broke because the server's certificate was not accepted. */
bool redis_link_is_unverified(const RedisLink *link);

/* Whether the server has shown another certificate than the link's own. */
bool redis_link_certificates_differ(const RedisLink *link);

void redis_link_add(RedisLink *link, const char *const *command);
void redis_link_add_binary(RedisLink *link, size_t count, const char **words, const size_t *lengths);

/* At least one command is queued. The callback runs once, and never before this returns. */
void redis_link_send(RedisLink *link, usec_t timeout, RedisAnswered on_answered, void *userdata);

/* The link's error or the first error reply, fit for status; NULL if there is none. The caller owns it. */
char *redis_answers_refusal(const RedisAnswers *answers);
