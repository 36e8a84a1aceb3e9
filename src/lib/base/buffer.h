/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A growable array of bytes. A zeroed Buffer is empty and its data is NULL. After the first append, data is
 * always followed by a NUL that size does not count, so it can be used as a string. */

#include "lib/base/macro.h"

typedef struct Buffer {
    char *data;
    size_t size;
    size_t allocated;
} Buffer;

void buffer_done(Buffer *buffer);
#define _cleanup_buffer_ _cleanup_(buffer_done)

void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_puts(Buffer *buffer, const char *s);
void buffer_printf(Buffer *buffer, const char *format, ...) _printf_(2, 3);

/* Drops the first size bytes. */
void buffer_consume(Buffer *buffer, size_t size);

/* Returns the contents as a string that the caller frees, and leaves the buffer empty. */
char *buffer_steal(Buffer *buffer) _returns_nonnull_;
