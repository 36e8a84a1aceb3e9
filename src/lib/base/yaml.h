/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Converts between YAML, as kubectl reads and writes it, and JSON trees. */

#include "lib/base/json.h"

#define YAML_SIZE_MAX ((size_t) 16 * 1024 * 1024)

/* Parses the first document, and returns a new reference, or NULL if the text has no document. The size, the
 * nesting depth and the expansion of aliases are limited. An error message names the line and never quotes
 * the text, which may hold a secret. */
int yaml_parse(const char *text, size_t size, Json **ret, Error *error);

/* Formats one document in block style, with control characters escaped and a final newline. The caller frees
 * the result. */
char *yaml_format(Json *json);
