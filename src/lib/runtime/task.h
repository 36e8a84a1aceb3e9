/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A task carries out one item of a plan: it makes the API requests that bring one child to its desired state,
 * or that delete or patch one object. The pass that starts a task owns it, and freeing it cancels its
 * request.
 *
 * The cache shows only objects with the controller's label. So a child that the cache lacks is first read
 * from the API server, in case somebody else's object has its name. The children of a new resource skip that
 * read unless creating them fails.
 *
 * A child that has drifted is corrected by the mildest means that works:
 *
 *  1. a server-side apply;
 *  2. a JSON patch that replaces the paths in Kind.whole, which removes what others have added there;
 *  3. in place of that patch, if an immutable field differs: deleting the child, for the next pass to create.
 *
 * Each of these writes names the resourceVersion that it was decided on. So none of them can hit somebody
 * else's object of the same name, or undo a newer write by this operator. */

#include "lib/base/hashmap.h"
#include "lib/runtime/resource-handle.h"

typedef struct Task Task;

/* The children of one resource that still differ after all of the above, because a mutating admission webhook
 * changes them. They are not written again until the live or the desired child changes. Starts out zeroed. */
typedef struct AcceptedDrift {
    Hashmap *fingerprints; /* from lookup_key() to child_fingerprint() */
} AcceptedDrift;

void accepted_drift_done(AcceptedDrift *drift);

/* Called once, from the event loop, and may free the task. A failure with an unset trouble, such as a
 * conflict or a timeout, is likely to be cured by a retry. */
typedef void (*TaskDone)(bool failed, const Trouble *trouble, void *userdata);

/* Returns NULL if there is nothing to do. The owner, the desired child and the accepted drift must outlive
 * the task. */
Task *task_new_apply(ResourceHandle *handle, Json *owner, const DesiredChild *wanted, AcceptedDrift *accepted,
                     TaskDone on_done, void *userdata);

/* With `unchanged`, the object is deleted only if it still has the resourceVersion that was observed. */
Task *task_new_remove(ResourceHandle *handle, const Removal *removal, bool unchanged, TaskDone on_done,
                      void *userdata);

Task *task_new_patch(ResourceHandle *handle, const Patch *patch, TaskDone on_done, void *userdata);

void task_free(Task *task);
