/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Holds a Redis member back until the daemon has decided what to do about its damaged files.
 *
 * Meanwhile an empty stand-in server answers the daemon, so that the agent needs no listener and the daemon
 * no second protocol. The stand-in has no cluster bus, so the other members take this one for dead and can
 * fail it over. It has no plain port and demands the cluster's certificate, so no client reaches it. */

#include "protocol/redis-damage.h"

/* Blocks until the daemon answers. The options are those of the real server,
 * without its configuration file. */
int redis_placeholder_wait_for_decision(const char *server, char *const *options, const RedisDamage *damage,
                                        char **ret_decision, Error *error);
