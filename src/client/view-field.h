/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pieces from which views are built (client/view.h says what a view is). A function here that returns
 * Json gives the caller a new reference. */

#include "api/kind.h"
#include "lib/base/json.h"

/* The string with its control characters escaped. NULL gives "". */
Json *view_string(const char *s);

/* The same for each item of an array. NULL gives an empty array. */
Json *view_strings(Json *strings);

/* The number, clamped to 0..INT32_MAX. D-Bus carries counts unsigned, and the CRDs do not stop a client from
 * writing a negative one. */
Json *view_count(int64_t count);

/* An array with the names of the images that the object's pods run or will run. */
Json *images_view_new(const ApiKind *kind, Json *object);

/* From status.conditions, an array of objects with the keys type, status, reason and message. */
Json *conditions_view_new(Json *conditions);

/* Whether the array has a condition of this type whose status is "True". */
bool conditions_hold(Json *conditions, const char *type);

/* Whether status.observedGeneration has caught up, so that the status describes the latest spec. */
bool object_is_current(Json *object);
