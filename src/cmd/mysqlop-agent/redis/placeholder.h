/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a Redis member's real server from starting until the daemon has decided what to do about the member's
 * damaged files.
 *
 * Meanwhile an empty Redis server, the placeholder, answers the daemon. So the agent needs no listener of its
 * own, and the daemon needs no second protocol. The placeholder has no cluster bus, so the other members take
 * this member for dead and can fail it over. It has no plain port and demands the cluster's certificate, so
 * no client reaches it. */

#include "protocol/redis-damage.h"

/* Runs the placeholder, blocks until the daemon has sent one of the answers in protocol/redis-damage.h, and
 * stops the placeholder. The options are those of the real server, without its configuration file. */
int redis_placeholder_wait_for_decision(const char *server, char *const *options, const RedisDamage *damage,
                                        char **ret_decision, Error *error);
