/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide() for members on whose volumes mysqlop-agent has found damaged files.
 * protocol/redis-damage.h says how the agent and the daemon tell each other.
 *
 * A damaged replica repairs its files, starts, and copies its master again. That only has to be reported.
 *
 * A master that has lost writes must not simply start, since its replicas would copy the loss. It awaits
 * recovery instead: a placeholder server answers the daemon, until a replica with a more complete copy has
 * taken over, or until it is clear that there is no such replica.
 *
 * A member that has lost its node ID awaits recovery too. It starts empty if the other members serve every
 * slot, and otherwise gets back the node ID and the slots that the others are missing. */

#include "controllers/redis/decide/decision.h"

/* Promotes the replica of a member that awaits recovery, or tells such a member how to start. */
bool redis_step_recover_damaged(const RedisLayout *layout, RedisDecision *decision);

/* Reports a member that awaits recovery, and for which redis_step_recover_damaged() can find no way. */
bool redis_step_check_unrecoverable(const RedisLayout *layout, RedisDecision *decision);

/* Emits an Event for a member that has started after a repair, and deletes the member's damage report. It
 * must run only once every replica is in sync, since the Event says that a replica has copied its master. */
bool redis_step_report_damage(const RedisLayout *layout, RedisDecision *decision);
