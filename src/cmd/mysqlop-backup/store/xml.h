/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The little XML that S3 speaks. */

#include "lib/base/json.h"

/* Gives the document as a tree of elements without attributes: one with children is an object that holds an
 * array for each of their names, and any other is its text. NULL if it is not XML. */
Json *xml_parse(const char *text, size_t size);

/* The first child of that name, and its text. */
Json *xml_child(Json *element, const char *name);
const char *xml_text(Json *element, const char *name);

char *xml_escape(const char *s);
