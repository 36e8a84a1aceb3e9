/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Base64 with the standard alphabet and padding, as in Secrets and kubeconfigs. The caller owns all
 * results. */

#include "lib/base/json.h"

char *base64_encode(const void *data, size_t size) _returns_nonnull_;

/* Encodes the text as a JSON string, for a Secret's `data`. Returns NULL for NULL. */
Json *base64_to_json(const char *text);

/* Ignores white space. The result is followed by a NUL that *ret_size does not count. ret_size may be NULL.
 * Returns -EINVAL if the text is malformed or NULL. */
int base64_decode(const char *text, char **ret, size_t *ret_size);
