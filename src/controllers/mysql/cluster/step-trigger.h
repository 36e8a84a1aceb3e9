/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides when a cluster's next step runs (see cluster.h). The Cluster owns the trigger, and each part holds
 * a pointer to it. Any number of requests before a step lead to one step. */

#include "lib/runtime/runtime.h"

typedef struct StepTrigger StepTrigger;

StepTrigger *step_trigger_new(ResourceHandle *handle, void (*on_step)(void *userdata), void *userdata);
void step_trigger_free(StepTrigger *trigger);

sd_event *step_trigger_event(const StepTrigger *trigger);

/* Asks for a step ahead of ordinary I/O. This is for reports and responses, which a failover may be waiting
 * for. */
void step_trigger_urgent(StepTrigger *trigger);

/* Asks for a step after all pending I/O, but still ahead of the work queue. This is for changes in the cache:
 * a relist or a change of leader affects every cluster at once, and must not delay the renewal of the
 * Lease. */
void step_trigger_background(StepTrigger *trigger);

/* Asks, from within a step, for another step and a pass after this delay at the latest. Each step begins with
 * no such request, so a part repeats it for as long as it waits. */
void step_trigger_after(StepTrigger *trigger, usec_t delay);

/* The Cluster calls these around each step. */
void step_trigger_begin(StepTrigger *trigger);
void step_trigger_end(StepTrigger *trigger);
