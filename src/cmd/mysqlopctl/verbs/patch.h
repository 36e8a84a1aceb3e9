/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verbs that patch a resource's spec or annotations. Unless --no-block is given, each but `reconcile`
 * then waits until the resource has reached the new state. The patch is stored in Kubernetes before the wait
 * begins, so giving up on the wait does not undo it. */

#include "cmd/mysqlopctl/options.h"

extern const Verb scale_verb;
extern const Verb pause_verb;
extern const Verb resume_verb;
extern const Verb stop_verb;
extern const Verb start_verb;
extern const Verb reconcile_verb;
