/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Randomness from the kernel, good enough for keys. */

#include "lib/base/macro.h"

void random_bytes(void *data, size_t size);
uint64_t random_below(uint64_t limit);

/* 2 * size hexadecimal digits. */
char *random_hex(size_t size);
