/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Strings, and vectors of them that end in NULL. A NULL vector is an empty one. */

#include <string.h>

#include "lib/base/macro.h"

/* Either may be NULL, which equals only NULL. */
static inline bool streq(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool isempty(const char *s) {
    return !s || !*s;
}

static inline const char *strempty(const char *s) {
    return s ? s : "";
}

/* What follows the prefix, or NULL. */
const char *text_skip_prefix(const char *s, const char *prefix);
bool text_has_suffix(const char *s, const char *suffix);

/* Frees *p and stores a copy of s, which may be NULL. Returns whether that changed it. */
bool text_replace(char **p, const char *s);

/* Cuts white space off both ends, in place. */
char *text_strip(char *s);

/* A copy that is safe on a terminal and on one line of a log: control characters and invalid UTF-8 become
 * \xNN. */
char *text_printable(const char *s);

char *text_hex(const void *data, size_t size);

/* Decimal digits and nothing else. */
int text_to_u64(const char *s, uint64_t *ret);

/* The index of s in a table of names, or -ENOENT. */
int text_lookup(const char *const *names, size_t count, const char *s);

#define STRV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STRV_FOREACH(s, strv) for (__typeof__((strv)[0]) *s = (strv); s && *s; s++)

size_t strv_length(char *const *strv);
bool strv_contains(const char *const *strv, const char *s);
void strv_take(char ***strv, char *s);
void strv_append(char ***strv, const char *s);
char **strv_split(const char *s, const char *separators); /* drops empty pieces */
char *strv_join(char *const *strv, const char *separator);
void strv_free(char **strv);
DEFINE_CLEANUP(char **, strv_free)
#define _cleanup_strv_ _cleanup_(strv_freep)
