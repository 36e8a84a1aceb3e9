/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the rollout decision (decide.h) of one cluster current, and makes no request itself. Others carry the
 * decision out: the topology decision switches the primary over, the desired state takes the settings to the
 * agents, and cluster_decide() deletes the pods. */

#include "controllers/mysql/cluster/config.h"
#include "controllers/mysql/cluster/step-trigger.h"
#include "controllers/mysql/rollout/decide.h"

typedef struct RolloutDriver RolloutDriver;

RolloutDriver *rollout_driver_new(ResourceHandle *handle, StepTrigger *trigger);
void rollout_driver_free(RolloutDriver *driver);

void rollout_driver_observe_config(RolloutDriver *driver, const ClusterConfig *config);

/* Decides again, and asks for a pass if the result differs. The arguments are those of RolloutInput. */
void rollout_driver_update(RolloutDriver *driver, const DecisionInput *topology,
                           const PodFacts pods[static MEMBERS_MAX], MemberSet orphaned,
                           MemberSet restart_requested);

const RolloutGoal *rollout_driver_goal(const RolloutDriver *driver);
const Rollout *rollout_driver_state(const RolloutDriver *driver);

/* The primary if it is next and has to be switched over first, and otherwise the empty set. */
MemberSet rollout_driver_primary_to_restart(const RolloutDriver *driver);

/* For how long the same members have been unreachable or failing, or have kept the rollout waiting for the
 * user. */
usec_t rollout_driver_stalled_for(const RolloutDriver *driver);

/* A new object for DesiredState.settings, or NULL if no member is to get them now. */
Json *rollout_driver_settings(const RolloutDriver *driver, const ClusterConfig *config,
                              const PodFacts pods[static MEMBERS_MAX]);
