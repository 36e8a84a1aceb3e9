/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cluster "db" of three healthy members with all its children, as the controller observes it. A test
 * changes the variables below, calls decide(), and looks at `plan`. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

#define SIZE 3
#define NOW (1000 * USEC_PER_SEC)
#define LONG_AGO "1970-01-01T00:00:00Z"

extern OperatorInfo operator_info;
extern Contact contacts[MEMBERS_MAX];
extern Record record;
extern FailoverState failover;
extern RoutingState routing;
extern PodFacts pods[MEMBERS_MAX];
extern Credentials credentials;
extern RolloutGoal goal;
extern Rollout rollout;
extern ClusterObservation cluster;
extern Observation seen;
extern Plan plan;
extern MemberSet restarting, ill_placed;

void cluster_fixture_set_up(void);
void cluster_fixture_tear_down(void);

/* Takes over the value. */
void put(Json *object, const char *pointer, Json *value);

/* Runs the decisions about the rollout, the topology and the cluster. The status is not stored. */
void decide(void);

/* The planned child, or NULL. */
const DesiredChild *wanted(const Kind *kind, const char *name);

/* The reason of the planned condition, or "". */
const char *reason(const char *type);
