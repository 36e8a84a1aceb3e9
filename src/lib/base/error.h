/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The error convention. A function that can fail returns a negative errno, and writes its ret_ arguments
 * only on success. Where the errno alone would not name the cause, it also takes an Error as its last
 * argument, which may be NULL, and leaves a phrase for a person in it. The caller that decides logs once. */

#include "lib/base/macro.h"

typedef struct Error {
    char *message;
} Error;

void error_done(Error *error);
#define _cleanup_error_ _cleanup_(error_done)

/* The message, or the text of the errno r where there is none. */
const char *error_message(const Error *error, int r) _returns_nonnull_;

void error_format(Error *error, int r, bool wrap, const char *format, ...) _printf_(4, 5);

/* Both return r, which is negative. error_set() replaces the message, and error_wrap() puts its text and a
 * colon in front of what error_message() would give. They are macros so that analysers see the result. */
#define error_set(error, r, ...) ERROR_RETURN(error, r, false, __VA_ARGS__)
#define error_wrap(error, r, ...) ERROR_RETURN(error, r, true, __VA_ARGS__)

#define ERROR_RETURN(error, r, wrap, ...)                  \
    ({                                                     \
        int _code = (r);                                   \
        error_format((error), _code, (wrap), __VA_ARGS__); \
        _code < 0 ? _code : -EIO;                          \
    })

/* The errno of the call that has just failed, negated. */
static inline int errno_negative(void) {
    int r = -errno;

    return r < 0 ? r : -EIO;
}
