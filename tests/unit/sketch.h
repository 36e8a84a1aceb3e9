/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <check.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/yaml.h"

/* An object from YAML, whose flow style needs no quotes that C would have to escape. */
_printf_(1, 2) static inline Json *sketch(const char *format, ...) {
    _cleanup_error_ Error error = {};
    Json *json = NULL;
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    va_end(arguments);

    int r = yaml_parse(text, strlen(text), &json, &error);
    ck_assert_msg(r >= 0, "%s: %s", text, error_message(&error, r));
    return json;
}
