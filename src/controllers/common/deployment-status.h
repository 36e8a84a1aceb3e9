/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds the status of a resource whose pods are run by a Deployment, such as a WebApp or an Application. */

#include "lib/runtime/plan.h"

/* The Deployment of this name that the resource controls, or with NULL any that it controls. The result may
 * be NULL, and belongs to the observation. */
Json *deployment_find(const Observation *seen, const char *name);

/* Sets phase, replicas, readyReplicas and the conditions Ready and Healthy. The Deployment may be NULL. If
 * several things are wrong, the status names the caller's trouble first, then the runtime's, and then what
 * the Deployment reports. */
void deployment_plan_status(Plan *plan, const Observation *seen, Json *deployment, const Trouble *trouble);

/* The same for a resource that is meant to have no pods. The phase and the message say why. */
void deployment_plan_idle_status(Plan *plan, const Observation *seen, const char *phase, const char *message);
