/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/error.h"

#include <string.h>

#include "lib/base/alloc.h"

void error_done(Error *error) {
    if (error)
        free(TAKE_PTR(error->message));
}

const char *error_message(const Error *error, int r) {
    return error && error->message ? error->message : strerror(-r);
}

void error_format(Error *error, int r, bool wrap, const char *format, ...) {
    va_list arguments;

    if (!error)
        return;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    va_end(arguments);

    char *message = wrap ? xasprintf("%s: %s", text, error_message(error, r)) : TAKE_PTR(text);
    free(error->message);
    error->message = message;
}
