/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The requests that put one object right, or delete it. */

#include "lib/runtime/runtime.h"

typedef struct Task Task;

/* Called once, from the loop. A failure without a trouble is one that trying again is likely to mend. */
typedef void (*TaskDone)(bool failed, const Trouble *trouble, void *userdata);

/* NULL if there is nothing to do. The owner and what is wanted must outlive the task. */
Task *task_new_apply(ResourceHandle *handle, Json *owner, const Wanted *wanted, TaskDone on_done,
                     void *userdata);

/* With unchanged, only the very version that was seen is deleted. */
Task *task_new_remove(ResourceHandle *handle, const Removal *removal, bool unchanged, TaskDone on_done,
                      void *userdata);

Task *task_new_patch(ResourceHandle *handle, const Patch *patch, TaskDone on_done, void *userdata);

void task_free(Task *task);
