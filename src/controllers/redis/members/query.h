/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The questions that make a member's report. */

#include "controllers/redis/decide/layout.h"
#include "controllers/redis/members/connection.h"

/* It logs in with the token, or else with the password. */
void redis_query_add(const RedisDecisionInput *input, RedisConnection *connection, bool with_password);

bool redis_query_auth_failed(const RedisResponse *response);

/* Sets the member's report, or its silence. */
void redis_query_parse(const RedisDecisionInput *input, RedisMember *member, const RedisResponse *response);
