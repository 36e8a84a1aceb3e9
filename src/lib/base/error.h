/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The error convention of the whole project.
 *
 * A function that can fail returns a negative errno, and writes its ret_ arguments only on success. If the
 * errno alone would not explain the failure, the function also takes an Error as its last argument, and
 * stores a message for people there. The Error may be NULL. A message is a lower-case phrase without a full
 * stop, so that callers can put their own context in front with error_wrap().
 *
 * Functions that pass an error on do not log it. The caller that decides what to do about the error logs it,
 * once. */

#include "lib/base/macro.h"

typedef struct Error {
    char *message;
} Error;

void error_done(Error *error);
#define _cleanup_error_ _cleanup_(error_done)

/* Returns the stored message, or strerror(-r) if there is none. */
const char *error_message(const Error *error, int r) _returns_nonnull_;

/* Use error_set() or error_wrap() instead. */
void error_format(Error *error, int r, bool wrap, const char *format, ...) _printf_(4, 5);

/* Both evaluate to r, which must be negative. error_set() replaces the message. error_wrap() puts its text
 * and a colon in front of what error_message() would return. They are macros so that static analysers can see
 * that the result is negative. */
#define error_set(error, r, ...) ERROR_RETURN(error, r, false, __VA_ARGS__)
#define error_wrap(error, r, ...) ERROR_RETURN(error, r, true, __VA_ARGS__)

#define ERROR_RETURN(error, r, wrap, ...)                  \
    ({                                                     \
        int _code = (r);                                   \
        error_format((error), _code, (wrap), __VA_ARGS__); \
        _code < 0 ? _code : -EIO;                          \
    })

/* Returns -errno after a failed call, or -EIO if that call did not set errno. */
static inline int errno_negative(void) {
    int r = -errno;

    return r < 0 ? r : -EIO;
}
