/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A rollout in words, for the status of its cluster and of a Restart operation. */

#include "controllers/mysql/failover/state.h"
#include "controllers/mysql/rollout/decide.h"

/* The reason for a condition. */
const char *rollout_reason(RolloutStep step);

/* The message, which belongs to the caller. */
char *rollout_describe(const FailoverState *failover, const Rollout *rollout);

/* Names the long write that a switchover is waiting for, whoever has asked for that switchover. NULL if there
 * is none. The message belongs to the caller. */
char *switchover_describe_wait(const FailoverState *failover);
