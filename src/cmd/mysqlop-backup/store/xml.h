/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Parses the XML of S3's responses into a JSON tree, which the usual JSON functions can then read. */

#include "lib/base/json.h"

/* An element with children becomes an object that maps each child's name to an array of the children with
 * that name. Any other element becomes its text. Attributes are dropped. Returns NULL if the text is not
 * well-formed XML. */
Json *xml_parse(const char *text, size_t size);

/* The first child of that name, or the text of that child. NULL if there is no such child. */
Json *xml_child(Json *element, const char *name);
const char *xml_text(Json *element, const char *name);

char *xml_escape(const char *s);
