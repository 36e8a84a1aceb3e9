/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the damage on a Redis member's volume, and repairs it. What a repair changes or removes is first kept
 * in damaged/TIME on the same volume. A repair that is cut short is completed by the next one. */

#include "cmd/mysqlop-agent/redis/aof.h"
#include "protocol/redis-damage.h"

typedef struct RedisVolume RedisVolume;

/* Changes nothing. */
int redis_volume_inspect(const char *directory, AofSnapshotCheck check, const void *userdata,
                         RedisVolume **ret, Error *error);
void redis_volume_free(RedisVolume *volume);
DEFINE_CLEANUP(RedisVolume *, redis_volume_free)

/* NULL if there is none. After a repair, its message also says where the files are kept. */
const RedisDamage *redis_volume_damage(const RedisVolume *volume);

/* Whether starting after a repair could cost keys that the cluster still has, or give up all of its own. Only
 * the daemon, which sees the other members, can then say what to do. */
bool redis_volume_needs_decision(const RedisVolume *volume);

/* The decision is one of the answers in protocol/redis-damage.h. */
int redis_volume_repair(RedisVolume *volume, const char *decision, Error *error);
