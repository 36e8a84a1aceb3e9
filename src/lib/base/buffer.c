/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/buffer.h"

#include <string.h>

#include "lib/base/alloc.h"

void buffer_done(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){};
}

void buffer_append(Buffer *buffer, const void *data, size_t size) {
    if (!buffer->data || buffer->size + size >= buffer->allocated) {
        buffer->allocated = MAX(buffer->allocated * 2, buffer->size + size + 1);
        buffer->data = xreallocarray(buffer->data, buffer->allocated, 1);
    }
    if (size > 0)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_puts(Buffer *buffer, const char *s) {
    buffer_append(buffer, s, strlen(s));
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *s = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_puts(buffer, s);
}

void buffer_consume(Buffer *buffer, size_t size) {
    assert(size <= buffer->size);

    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

char *buffer_steal(Buffer *buffer) {
    char *data = TAKE_STRUCT(*buffer).data;

    return data ? data : new0(char, 1);
}
