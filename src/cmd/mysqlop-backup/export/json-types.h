/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A JSON document may hold dates, times and binary strings, as after JSON_OBJECT('at', NOW()). MySQL prints
 * them as strings, but they compare and sort otherwise.
 *
 * JSON_SEARCH() finds only true strings. So a value that looks like one of those types, and that it does not
 * find, is of that type. */

#include "lib/base/buffer.h"

typedef struct JsonTypes JsonTypes;

/* An expression for the paths of the true strings that look like something else. The column is quoted. */
char *json_types_expression(const char *column);

/* `found` is that expression's value for one document. */
JsonTypes *json_types_new(const char *found);
void json_types_free(JsonTypes *types);
DEFINE_CLEANUP(JsonTypes *, json_types_free)

/* The document's text is passed in order: each of {}[], here, and each string with its quotes below. */
void json_types_step(JsonTypes *types, char punctuation);

/* If the string stands for another type, appends SQL for that value and returns true. */
bool json_types_append(JsonTypes *types, Buffer *text, const char *string, size_t size);

/* After the last call: whether no value had to stay a string, and none may have been mistaken. */
bool json_types_are_exact(const JsonTypes *types);
