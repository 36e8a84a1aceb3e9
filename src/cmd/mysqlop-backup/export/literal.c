/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/literal.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static void append_escaped(Buffer *text, const char *value, size_t size,
                           const char *const escapes[static UINT8_MAX + 1]) {
    size_t start = 0;

    for (size_t i = 0; i < size; i++) {
        const char *escape = escapes[(uint8_t) value[i]];
        if (!escape)
            continue;

        buffer_append(text, value + start, i - start);
        buffer_puts(text, escape);
        start = i + 1;
    }
    buffer_append(text, value + start, size - start);
}

void literal_string(Buffer *text, const char *value, size_t size) {
    static const char *const escapes[UINT8_MAX + 1] = {
        ['\0'] = "\\0", ['\n'] = "\\n", ['\r'] = "\\r", ['\032'] = "\\Z", ['\''] = "\\'", ['\\'] = "\\\\",
    };

    buffer_puts(text, "'");
    append_escaped(text, value, size, escapes);
    buffer_puts(text, "'");
}

void literal_field(Buffer *text, const char *value, size_t size) {
    static const char *const escapes[UINT8_MAX + 1] = {
        ['\0'] = "\\0", ['\t'] = "\\t", ['\n'] = "\\n", ['\\'] = "\\\\"};

    if (value)
        append_escaped(text, value, size, escapes);
    else
        buffer_puts(text, "\\N");
}

void literal_bytes(Buffer *text, const char *value, size_t size) {
    _cleanup_free_ char *hex = text_hex(value, size);

    buffer_printf(text, "_binary X'%s'", hex);
}
