/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"

#include <stdio.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
/* glibc frees a thread's resolver state only after the sanitizer has let go of the thread. So a detached
 * thread that has resolved a name, and ends just as the program exits, would seem to leak that state. */
const char *__lsan_default_suppressions(void) {
    return "leak:__res_context_send";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#endif

void *alloc_check(void *p) {
    if (!p) {
        fputs("Out of memory.\n", stderr);
        abort();
    }
    return p;
}

void *xcalloc(size_t count, size_t size) {
    return alloc_check(calloc(MAX(count, 1U), MAX(size, 1U)));
}

void *xreallocarray(void *p, size_t count, size_t size) {
    return alloc_check(reallocarray(p, MAX(count, 1U), MAX(size, 1U)));
}

char *xstrdup(const char *s) {
    return s ? alloc_check(strdup(s)) : NULL;
}

char *xstrndup(const char *s, size_t length) {
    return alloc_check(strndup(s, length));
}

char *xvasprintf(const char *format, va_list arguments) {
    char *s;

    return alloc_check(vasprintf(&s, format, arguments) < 0 ? NULL : s);
}

char *xasprintf(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    char *s = xvasprintf(format, arguments);
    va_end(arguments);
    return s;
}
