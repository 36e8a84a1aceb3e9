/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Telling, without asking the API server, whether an object is as we want it. */

#include "lib/base/json.h"

/* Whether live has all that wanted has. Objects may have further keys, such as defaults and the annotations
 * of other controllers, but lists and selectors may not. What the server respells still counts as equal. */
bool compare_covers(Json *live, Json *wanted);

/* Digests that are the same in every process, whatever the order of keys. The shape leaves out values: it is
 * stored on a child to show when we stop wanting a field, which compare_covers() cannot see. */
uint64_t compare_digest(Json *json);
uint64_t compare_shape(Json *json);

Json *digest_to_json(uint64_t digest);
