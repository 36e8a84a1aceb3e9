/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The commands with which a poll asks one member for its report, and the parsing of the replies.
 *
 * The caller queues the commands on a connection with redis_query_add(), sends them, and gives the response
 * to redis_query_parse(). */

#include "controllers/redis/members/connection.h"
#include "controllers/redis/members/decision-input.h"

/* The first command logs in: to the daemon's account with the token, or else to the default account with the
 * user's password. */
void redis_query_add(const RedisDecisionInput *input, RedisConnection *connection, bool with_password);

bool redis_query_auth_failed(const RedisResponse *response);

/* Sets either the member's report or its why_unreachable, and also auth_failed and any damage. */
void redis_query_parse(const RedisDecisionInput *input, RedisMember *member, const RedisResponse *response);
