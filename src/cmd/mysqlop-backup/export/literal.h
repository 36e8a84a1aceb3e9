/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Appends values to a dump as SQL, for a session in utf8mb4 that has backslash escapes. */

#include "lib/base/buffer.h"

void literal_string(Buffer *text, const char *value, size_t size);

/* A field for LOAD DATA in its default format. NULL stands for an SQL NULL. */
void literal_field(Buffer *text, const char *value, size_t size);

/* In hexadecimal, which keeps a dump valid UTF-8. */
void literal_bytes(Buffer *text, const char *value, size_t size);
