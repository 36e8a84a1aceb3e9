/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The status of a resource whose pods a Deployment runs. */

#include "lib/runtime/plan.h"

/* The Deployment that the resource controls, by that name or, with NULL, by any. The observation owns it. */
Json *deployment_find(const Observation *seen, const char *name);

/* Sets phase, replicas, readyReplicas and the conditions Ready and Healthy. The Deployment may be NULL. The
 * controller's own trouble comes before the runtime's, and both before what the Deployment says. */
void deployment_plan_status(Plan *plan, const Observation *seen, Json *deployment, const Trouble *trouble);

/* The same for a resource that is meant to have no pods, in a phase that says why. */
void deployment_plan_idle_status(Plan *plan, const Observation *seen, const char *phase, const char *message);
