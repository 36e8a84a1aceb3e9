/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The questions that make a member's report. */

#include "controllers/redis/decide/layout.h"
#include "controllers/redis/members/link.h"

/* It logs in with the token, or else with the password. */
void redis_survey_ask(const RedisSituation *situation, RedisLink *link, bool with_password);

bool redis_survey_is_unauthorised(const RedisAnswers *answers);

/* Sets the member's report, or its silence. */
void redis_survey_take(const RedisSituation *situation, RedisMember *member, const RedisAnswers *answers);
