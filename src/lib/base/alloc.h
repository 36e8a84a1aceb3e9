/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Allocation that cannot fail: running out of memory aborts the program.
 *
 * That is safe for two reasons. Whatever a peer can make larger is capped before it is allocated, and our
 * programs must survive being killed at any instruction anyway. Release the results with free(). */

#include <stdarg.h>

#include "lib/base/macro.h"

#ifdef __SANITIZE_ADDRESS__
/* LeakSanitizer calls these. They are in this module because every program links it. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_options(void);
#endif

/* Wrap this around a library's allocator. It returns p, or aborts if p is NULL. */
void *alloc_check(void *p) _returns_nonnull_;

void *xcalloc(size_t count, size_t size) _returns_nonnull_;
void *xreallocarray(void *p, size_t count, size_t size) _returns_nonnull_;
char *xstrdup(const char *s); /* returns NULL for NULL */
char *xstrndup(const char *s, size_t length) _returns_nonnull_;
char *xasprintf(const char *format, ...) _printf_(1, 2) _returns_nonnull_;
char *xvasprintf(const char *format, va_list arguments) _printf_(1, 0) _returns_nonnull_;

/* Allocates a zeroed array. */
#define new0(type, count) ((type *) xcalloc((count), sizeof(type)))
