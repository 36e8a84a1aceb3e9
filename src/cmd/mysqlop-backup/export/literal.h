/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Appends values to a dump as SQL, for a session in utf8mb4 that has backslash escapes. */

#include "cmd/mysqlop-backup/export/json-types.h"
#include "lib/base/buffer.h"

void literal_string(Buffer *text, const char *value, size_t size);

/* A field for LOAD DATA in its default format. NULL stands for an SQL NULL. */
void literal_field(Buffer *text, const char *value, size_t size);

/* In hexadecimal, which keeps a dump valid UTF-8. */
void literal_bytes(Buffer *text, const char *value, size_t size);

/* The value is a JSON document as MySQL prints it. MySQL reads each fraction in such a text as a double, and
 * not always as the nearest one. So this builds the document from calls of JSON_OBJECT() and JSON_ARRAY(), to
 * get one that prints the same text again. A number becomes a double if that is how MySQL prints one, and
 * otherwise a decimal. Without `types`, all that is printed as a string becomes one. */
void literal_json(Buffer *text, const char *value, size_t size, JsonTypes *types);
