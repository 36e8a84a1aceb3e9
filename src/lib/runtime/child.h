/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A child is an object that a controller creates for a resource, its owner. This module says how a child is
 * marked, whether a live object is such a child, and whether it has drifted from what the controller wants.
 * All of that is read from the objects themselves, so a daemon that has just started rewrites nothing.
 *
 * `label` is always Controller.label, whose value on a child is the owner's name. */

#include "lib/runtime/plan.h"

/* The whole object to apply, as a new reference: the desired child with its type, namespace, owner reference,
 * labels and annotations. One annotation is a digest of which fields are set, so that a field that the
 * controller stops setting shows as drift. */
Json *child_render(const DesiredChild *wanted, Json *owner, const char *label);

/* The annotations that tell Argo CD, Flux and Helm never to delete an object. Argo CD's annotations are lists
 * of options. Other options in those lists are kept from `present`, the object's current annotations, which
 * may be NULL. */
Json *child_retention_annotations(Json *present);

/* Adds those annotations to an object. child_render() does it for a child that outlives its owner. */
void child_mark_retained(Json *object);

/* Whether the live object's controller reference names the owner, so that the garbage collector would delete
 * the object with it. */
bool child_is_owned(Json *live, Json *owner);

/* Whether the live object is owned, or else has no controller and was made for a resource of the owner's
 * name. The second is read from an annotation. The label alone proves nothing, since people copy labels. */
bool child_is_ours(Json *live, Json *owner, const char *label);

/* `live` comes from kind_trim(), and `rendered` from child_render(). */
bool child_has_drifted(Json *live, Json *rendered);

/* A digest that changes whenever anything that child_has_drifted() looks at does. */
uint64_t child_fingerprint(Json *live, Json *rendered);
