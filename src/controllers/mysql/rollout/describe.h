/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A rollout in words, for the status of its cluster and of a Restart operation. */

#include "controllers/mysql/rollout/decide.h"

/* The reason for a condition. */
const char *rollout_reason(RolloutStep step);

/* The message, which belongs to the caller. */
char *rollout_describe(const DecisionInput *input, const Rollout *rollout);
