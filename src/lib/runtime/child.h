/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How a child is marked as ours, and whether a live object is one. The label is the controller's, and its
 * value is the owner's name. */

#include "lib/runtime/plan.h"

/* The whole object to apply. */
Json *child_render(const Wanted *wanted, Json *owner, const char *label);

/* The annotations that tell Argo CD, Flux and Helm never to delete an object. Argo CD's are lists of options,
 * and keep the other options that they have in the object's present annotations, which may be NULL. */
Json *child_retention_annotations(Json *present);

/* Adds those annotations to an object. child_render() does it for a child that outlives its owner. */
void child_mark_retained(Json *object);

/* Whether the garbage collector would delete it with this owner. */
bool child_is_owned(Json *live, Json *owner);

/* It is owned, or nobody controls it and we made it for a resource of this name. That is recorded in an
 * annotation: a label alone proves nothing, since people copy them. */
bool child_is_ours(Json *live, Json *owner, const char *label);

/* live is trimmed, and rendered comes from child_render(). */
bool child_has_drifted(Json *live, Json *rendered);

/* Changes with anything that child_has_drifted() looks at. */
uint64_t child_fingerprint(Json *live, Json *rendered);
