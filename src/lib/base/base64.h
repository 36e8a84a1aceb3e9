/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The standard alphabet, with padding. */

#include "lib/base/json.h"

char *base64_encode(const void *data, size_t size) _returns_nonnull_;

/* The text as a value of a Secret's data. Absent for NULL. */
Json *base64_to_json(const char *text);

/* Skips white space. The result gets a NUL after it. ret_size may be NULL. -EINVAL for bad text or NULL. */
int base64_decode(const char *text, char **ret, size_t *ret_size);
