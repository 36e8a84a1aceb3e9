/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Small helpers for reading and patching Kubernetes objects of any kind. Nothing here does I/O. */

#include "lib/base/json.h"

/* The value at a JSON pointer, and the status condition of a type. Both are borrowed from the object, and
 * NULL if it has none. */
Json *object_get_pointer(Json *object, const char *pointer);
Json *object_get_condition(Json *object, const char *type);

/* Whether the object has a deletionTimestamp: it still exists, but its deletion has begun. */
bool object_is_deleted(Json *object);
bool object_has_finalizer(Json *object, const char *finalizer);

/* One operation of a JSON patch (RFC 6902). Takes ownership of the value. */
Json *patch_step(const char *op, const char *pointer, Json *value);

/* The operation that makes a JSON patch a compare-and-swap: the patch fails with -ESTALE unless the object
 * on the API server still has this object's resourceVersion. */
Json *patch_step_unchanged(Json *object);

/* Whether the result of a request for an object means that the API server refused it, for example through
 * RBAC or validation. Unlike a conflict or a timeout, a refusal is not cured by retrying at once. */
bool result_is_refusal(int result);
