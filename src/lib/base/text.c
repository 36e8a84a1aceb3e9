/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/text.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"

const char *text_skip_prefix(const char *s, const char *prefix) {
    size_t length = strlen(prefix);

    return s && strncmp(s, prefix, length) == 0 ? s + length : NULL;
}

bool text_has_suffix(const char *s, const char *suffix) {
    size_t length = strlen(s), suffix_length = strlen(suffix);

    return length >= suffix_length && streq(s + length - suffix_length, suffix);
}

bool text_replace(char **p, const char *s) {
    if (streq(*p, s))
        return false;

    char *copy = xstrdup(s);
    free(*p);
    *p = copy;
    return true;
}

char *text_strip(char *s) {
    size_t length = strlen(s), start = 0;

    while (length > 0 && isspace((unsigned char) s[length - 1]))
        length--;
    while (start < length && isspace((unsigned char) s[start]))
        start++;
    s[length] = '\0';
    return memmove(s, s + start, length - start + 1);
}

/* The length of the UTF-8 character at s, or 0 if it is malformed or a control character. */
static size_t printable_length(const unsigned char *s) {
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};

    if (*s < 0x80)
        return *s >= 0x20 && *s != 0x7f;
    if (*s < 0xc0 || *s > 0xf4)
        return 0;

    size_t length = 2;
    if (*s >= 0xf0)
        length = 4;
    else if (*s >= 0xe0)
        length = 3;

    uint32_t code = *s & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s[i] & 0x3f);
    }

    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool noncharacter = (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;
    if (code < smallest[length] || code > 0x10ffff || surrogate || noncharacter || reorders)
        return 0;
    return length;
}

char *text_printable(const char *s) {
    Buffer buffer = {};

    for (const unsigned char *p = (const unsigned char *) strempty(s); *p;) {
        size_t length = printable_length(p);

        if (length == 0)
            buffer_printf(&buffer, "\\x%02x", *p++);
        else
            buffer_append(&buffer, p, length);
        p += length;
    }
    return buffer_steal(&buffer);
}

char *text_hex(const void *data, size_t size) {
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = data;
    char *hex = new0(char, size * 2 + 1);

    for (size_t i = 0; i < size; i++) {
        hex[i * 2] = digits[bytes[i] >> 4];
        hex[i * 2 + 1] = digits[bytes[i] & 15];
    }
    return hex;
}

int text_to_u64(const char *s, uint64_t *ret) {
    uint64_t value = 0;

    if (isempty(s))
        return -EINVAL;
    for (; *s; s++) {
        if (!isdigit((unsigned char) *s))
            return -EINVAL;
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, *s - '0', &value))
            return -ERANGE;
    }
    *ret = value;
    return 0;
}

int text_lookup(const char *const *names, size_t count, const char *s) {
    for (size_t i = 0; s && i < count; i++)
        if (streq(names[i], s))
            return (int) i;
    return -ENOENT;
}

size_t strv_length(char *const *strv) {
    size_t length = 0;

    STRV_FOREACH (s, strv)
        length++;
    return length;
}

bool strv_contains(const char *const *strv, const char *s) {
    STRV_FOREACH (item, strv)
        if (streq(*item, s))
            return true;
    return false;
}

void strv_take(char ***strv, char *s) {
    size_t length = strv_length(*strv);

    *strv = xreallocarray(*strv, length + 2, sizeof(char *));
    (*strv)[length] = s;
    (*strv)[length + 1] = NULL;
}

void strv_append(char ***strv, const char *s) {
    strv_take(strv, xstrdup(s));
}

char **strv_split(const char *s, const char *separators) {
    char **strv = NULL;
    size_t count = 0;

    /* strv_take() would count the strings again for each piece. Here the vector doubles whenever count + 1 is
     * a power of two. */
    for (s = strempty(s); *(s += strspn(s, separators));) {
        size_t length = strcspn(s, separators);

        if ((count & (count + 1)) == 0)
            strv = xreallocarray(strv, 2 * (count + 1), sizeof(char *));
        strv[count++] = xstrndup(s, length);
        strv[count] = NULL;
        s += length;
    }
    return strv;
}

char *strv_join(char *const *strv, const char *separator) {
    Buffer buffer = {};

    STRV_FOREACH (s, strv)
        buffer_printf(&buffer, "%s%s", s == strv ? "" : separator, *s);
    return buffer_steal(&buffer);
}

void strv_free(char **strv) {
    STRV_FOREACH (s, strv)
        free(*s);
    free(strv);
}
