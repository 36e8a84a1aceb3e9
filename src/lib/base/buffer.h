/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Growing bytes. A zeroed Buffer is empty, and data, once there is any, ends in a NUL that size leaves out.
 */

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

/* Hands the contents over as a string, and leaves the buffer empty. */
char *buffer_steal(Buffer *buffer) _returns_nonnull_;
