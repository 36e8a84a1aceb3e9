/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the controllers share about Secrets. */

#include "lib/runtime/plan.h"

/* As plan_lookup(), and sets the trouble if the Secret cannot be read. */
int secret_lookup(Plan *plan, const Observation *seen, const char *name, Json **ret, Trouble *trouble);

/* Sets the trouble NameTaken, for a Secret that has the name of a child but belongs to something else. The
 * kind is that of the resource being reconciled, for the message. */
void secret_note_taken(Trouble *trouble, const char *name, const char *kind);

/* A new source for a projected volume, with a file for each key. NULL stands for all keys. */
Json *secret_projection(const char *name, const char *const *keys, bool optional);
