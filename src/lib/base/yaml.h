/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* YAML as kubectl reads and writes it, to and from JSON trees. */

#include "lib/base/json.h"

#define YAML_SIZE_MAX ((size_t) 16 * 1024 * 1024)

/* The first document, which is absent if the text has none. Size, depth and the growth through aliases are
 * capped. The message names the line, and never quotes the text, which may hold a secret. */
int yaml_parse(const char *text, size_t size, Json **ret, Error *error);

/* One document in block style, ending in a newline, with control characters escaped. The text belongs to the
 * caller. */
char *yaml_format(Json *json);
