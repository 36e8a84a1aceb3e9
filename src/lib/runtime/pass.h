/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A pass is one reconciliation of one resource: what controller-runtime does in one call of Reconcile().
 *
 *  1. If the controller has a finalizer that the resource lacks, add it. The changed resource causes the next
 *     pass.
 *  2. Observe and decide. Then start a task (task.h) for each child that differs, each removal and each
 *     patch. The tasks run concurrently.
 *  3. If there were any tasks, observe and decide again, so that the status shows what they did and what the
 *     API server refused. The writes that this second plan asks for are left to a later pass.
 *  4. Write the status if it differs, and then emit the plan's Events. For a deleted resource whose plan says
 *     `finalized`, remove the finalizer instead.
 *  5. Queue the next pass: after a back-off if this one failed, else when the plan asks for it, else after
 *     10 to 12.5 minutes.
 *
 * The runtime has one PassRunner for each cached resource. It owns the resource's handle, its place in the
 * work queue, the pass under way, and the little that is remembered from one pass to the next. */

#include "lib/base/buffer.h"
#include "lib/runtime/resource-handle.h"

/* How many resources may have a pass under way at once. */
#define PASSES_MAX 16

typedef struct PassRunner PassRunner;

/* The context and the cache must outlive the runner. */
PassRunner *pass_runner_new(const RuntimeContext *context, ControllerCache *cache, Json *object);
void pass_runner_free(PassRunner *runner);

ResourceHandle *pass_runner_handle(const PassRunner *runner);

/* Asks for a pass without the short delay of resource_handle_enqueue(). */
void pass_runner_enqueue_now(PassRunner *runner);

/* Abandons the pass under way with its requests, and takes the resource out of the queue. */
void pass_runner_cancel(PassRunner *runner);

/* Starts a pass. This is the QueueHandler for the context's queue. */
void pass_runner_start(void *runner);

/* The counts are kept for the whole process, so they continue when a reload replaces the runtime. */
void pass_write_metrics(Buffer *out);
