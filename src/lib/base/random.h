/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Randomness from the kernel, good enough for keys. */

#include "lib/base/macro.h"

void random_bytes(void *data, size_t size);

/* Returns a number from 0 to limit - 1, or 0 if the limit is 0. */
uint64_t random_below(uint64_t limit);

/* Returns `size` random bytes as hexadecimal digits. The caller frees the result. */
char *random_hex(size_t size);
