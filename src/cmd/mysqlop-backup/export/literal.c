/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/literal.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Outside this range, MySQL may print a double with an exponent. */
#define FIXED_POINT_MIN 1e-15
#define FIXED_POINT_MAX 1e15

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

/* MySQL prints a double with the fewest decimals that identify it, but with at least one. */
static bool is_printed_double(const char *number, int decimals) {
    double value = strtod(number, NULL);
    _cleanup_free_ char *same = xasprintf("%.*f", decimals, value);
    _cleanup_free_ char *shorter = xasprintf("%.*f", decimals - 1, value);

    if (value != 0 && (fabs(value) < FIXED_POINT_MIN || fabs(value) >= FIXED_POINT_MAX))
        return false;
    return streq(same, number) && (decimals == 1 || strtod(shorter, NULL) != value);
}

/* Takes a number, true, false or null, and returns its end. In SQL, only an exponent makes a number a
 * double. */
static const char *append_json_word(Buffer *text, const char *start, const char *end) {
    const char *p = start + 1;

    while (p < end && !strchr(",]}", *p))
        p++;

    _cleanup_free_ char *word = xasprintf("%.*s", (int) (p - start), start);
    const char *point = strchr(word, '.');

    buffer_puts(text, word);
    if (point && !strchr(point, 'e') && is_printed_double(word, (int) strlen(point + 1)))
        buffer_puts(text, "e0");
    return p;
}

/* Starts at the opening quote, and returns what follows the closing one. */
static const char *append_json_string(Buffer *text, const char *start, const char *end, JsonTypes *types) {
    const char *p = start + 1;

    while (p + 1 < end && *p != '"')
        p += *p == '\\' ? 2 : 1;
    p = MIN(p + 1, end);

    size_t size = (size_t) (p - start);
    if (types && json_types_append(types, text, start, size))
        return p;
    if (size >= 2 && !memchr(start, '\\', size)) {
        literal_string(text, start + 1, size - 2);
        return p;
    }

    buffer_puts(text, "JSON_UNQUOTE(");
    literal_string(text, start, size);
    buffer_puts(text, ")");
    return p;
}

void literal_json(Buffer *text, const char *value, size_t size, JsonTypes *types) {
    static const char *const punctuation[UINT8_MAX + 1] = {
        ['{'] = "JSON_OBJECT(",
        ['['] = "JSON_ARRAY(",
        ['}'] = ")",
        [']'] = ")",
        [','] = ",",
        [':'] = ",",
        [' '] = "",
    };
    const char *end = value + size;

    if (size > 0 && *value == '"' && !types)
        return literal_string(text, value, size);

    buffer_puts(text, "CAST(");
    if (size > 0 && *value == '"') {
        if (!json_types_append(types, text, value, size))
            literal_string(text, value, size);
        value = end;
    }
    for (const char *p = value; p < end;)
        if (punctuation[(uint8_t) *p]) {
            if (types)
                json_types_step(types, *p);
            buffer_puts(text, punctuation[(uint8_t) *p++]);
        } else if (*p == '"')
            p = append_json_string(text, p, end, types);
        else
            p = append_json_word(text, p, end);
    buffer_puts(text, " AS JSON)");
}
