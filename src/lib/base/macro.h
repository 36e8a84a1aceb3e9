/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The small macros that all of our code uses, mostly in the manner of systemd. */

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define _cleanup_(f) __attribute__((cleanup(f)))
#define _printf_(format_index, first) __attribute__((format(printf, format_index, first)))
#define _returns_nonnull_ __attribute__((returns_nonnull))

#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Iterates with `item` as a pointer to each element. The array may be NULL. */
#define ARRAY_FOREACH(item, array, count) \
    for (__typeof__((array)[0]) *item = (array); item && item < (array) + (count); item++)

/* Defines FUNCTIONp(), for use in _cleanup_(). */
#define DEFINE_CLEANUP(type, function)        \
    static inline void function##p(type *p) { \
        if (*p)                               \
            function(*p);                     \
    }

/* These move ownership out of a variable: they evaluate to its value and reset it, so that its cleanup
 * attribute releases nothing. */
#define TAKE_PTR(p)                 \
    ({                              \
        __typeof__(p) _taken = (p); \
        (p) = NULL;                 \
        _taken;                     \
    })
#define TAKE_STRUCT(s)              \
    ({                              \
        __typeof__(s) _taken = (s); \
        (s) = (__typeof__(s)){};    \
        _taken;                     \
    })
#define TAKE_FD(fd)        \
    ({                     \
        int _taken = (fd); \
        (fd) = -1;         \
        _taken;            \
    })

static inline void freep(void *p) {
    free(*(void **) p);
}

static inline void closep(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

#define _cleanup_free_ _cleanup_(freep)
#define _cleanup_close_ _cleanup_(closep)
