/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Allocation that cannot fail. Whatever a peer can grow is capped before it is allocated, and our programs
 * survive being killed at any instruction, so running out of memory aborts instead of unwinding. */

#include <stdarg.h>

#include "lib/base/macro.h"

/* Returns p, which came from a library's allocator, and aborts if it is NULL. */
void *alloc_check(void *p) _returns_nonnull_;

void *xcalloc(size_t count, size_t size) _returns_nonnull_;
void *xreallocarray(void *p, size_t count, size_t size) _returns_nonnull_;
char *xstrdup(const char *s); /* NULL stays NULL */
char *xstrndup(const char *s, size_t length) _returns_nonnull_;
char *xasprintf(const char *format, ...) _printf_(1, 2) _returns_nonnull_;
char *xvasprintf(const char *format, va_list arguments) _printf_(1, 0) _returns_nonnull_;

#define new0(type, count) ((type *) xcalloc((count), sizeof(type)))
