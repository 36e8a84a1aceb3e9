/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Strings, and NULL-terminated vectors of strings ("strv"). A NULL vector counts as empty. Unless a comment
 * says otherwise, a `char *` or `char **` result is newly allocated and the caller frees it. */

#include <string.h>

#include "lib/base/macro.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* in UTF-8 */

/* Either string may be NULL, which equals only NULL. */
static inline bool streq(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool isempty(const char *s) {
    return !s || !*s;
}

static inline const char *strempty(const char *s) {
    return s ? s : "";
}

/* Returns a pointer to the rest of s after the prefix, or NULL if s is NULL or does not start with it. */
const char *text_skip_prefix(const char *s, const char *prefix);
bool text_has_suffix(const char *s, const char *suffix);

/* Frees *p and stores a copy of s, which may be NULL. Returns whether the value changed. */
bool text_replace(char **p, const char *s);

/* Removes white space from both ends, in place, and returns s. */
char *text_strip(char *s);

/* Returns a copy that is safe to print on a terminal or on one line of a log: control characters and invalid
 * UTF-8 become \xNN. */
char *text_printable(const char *s);

char *text_hex(const void *data, size_t size);

/* Accepts only decimal digits, without a sign or white space. Returns -EINVAL for anything else, including
 * NULL, and -ERANGE on overflow. */
int text_to_u64(const char *s, uint64_t *ret);

/* Returns the index of s in a table of names, or -ENOENT. */
int text_lookup(const char *const *names, size_t count, const char *s);

#define STRV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STRV_FOREACH(s, strv) for (__typeof__((strv)[0]) *s = (strv); s && *s; s++)

size_t strv_length(char *const *strv);
bool strv_contains(const char *const *strv, const char *s);

/* Both add s at the end. strv_take() takes ownership of s, and strv_append() copies it. */
void strv_take(char ***strv, char *s);
void strv_append(char ***strv, const char *s);
char **strv_split(const char *s, const char *separators); /* drops empty pieces; NULL if none is left */
char *strv_join(char *const *strv, const char *separator);
void strv_free(char **strv);
DEFINE_CLEANUP(char **, strv_free)
#define _cleanup_strv_ _cleanup_(strv_freep)
