/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <check.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/yaml.h"

/* Formats the text like printf(), parses it as YAML, and returns a JSON value that the caller owns. The test
 * fails if the text does not parse. Tests write their objects in YAML's flow style, because that needs no
 * quotes, which C would have to escape: "{spec: {replicas: 3}}". */
_printf_(1, 2) static inline Json *from_yaml(const char *format, ...) {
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
