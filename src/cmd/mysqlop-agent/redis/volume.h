/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the damage on a Redis member's volume, and repairs it. Whatever a repair changes or removes is first
 * saved in damaged/TIME on the same volume. A repair that is interrupted is completed at the next start. */

#include "cmd/mysqlop-agent/redis/aof.h"
#include "protocol/redis-damage.h"

typedef struct RedisVolume RedisVolume;

/* Only reads the volume. */
int redis_volume_inspect(const char *directory, AofSnapshotCheck check, const void *userdata,
                         RedisVolume **ret, Error *error);
void redis_volume_free(RedisVolume *volume);
DEFINE_CLEANUP(RedisVolume *, redis_volume_free)

/* NULL if the volume is intact. After a repair, the message also says where the old files are saved. */
const RedisDamage *redis_volume_damage(const RedisVolume *volume);

/* Whether starting after a repair could destroy keys that the rest of the cluster still has, or would give up
 * all of this member's keys. Only the daemon, which sees the other members, can then say what to do. */
bool redis_volume_needs_decision(const RedisVolume *volume);

/* The decision is one of the answers in protocol/redis-damage.h. */
int redis_volume_repair(RedisVolume *volume, const char *decision, Error *error);
