/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon holds for one MySQLOperation: the way to its cluster, whose queue (queue.h) runs the
 * operation, or in whose caches the operation's Job is (job.h). */

#include "controllers/mysql/operation/decide.h"
#include "controllers/mysql/operation/job.h"
#include "lib/runtime/runtime.h"

typedef struct OperationResource OperationResource;

OperationResource *operation_resource_new(ResourceHandle *handle, const Controller *clusters);
void operation_resource_free(OperationResource *operation);

/* Tells the cluster that the operation has changed. */
void operation_resource_notify(OperationResource *operation);

/* Has no side effects. The cluster's state is current whenever the runtime acts on a plan: it does so only
 * for the first decision of a pass, and a step that is due always runs before a pass begins. */
OperationObservation operation_resource_observation(const OperationResource *operation);

/* The same for an operation that runs a Job, of which `object` is the resource. */
JobObservation operation_resource_job_observation(const OperationResource *operation, Json *object);
