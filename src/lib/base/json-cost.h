/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A json-c tree can take 270 times the memory of its text, so a cap on the text alone is not enough. This
 * tells beforehand what the tree would cost. */

#include "lib/base/json.h"
#include "lib/base/quantity.h"

/* In bytes of memory, for a text of up to 1 MiB: one that is mostly strings, as a report is, and one that is
 * mostly small objects, as a roster is. */
#define JSON_COST_OF_MESSAGE (16 * MIB)
#define JSON_COST_OF_DOCUMENT (64 * MIB)

/* No less than the memory that parsing it would keep, whether or not it is JSON. */
size_t json_cost(const char *text, size_t size);

/* json_parse(), but -EMSGSIZE for what would cost more. */
int json_parse_within(const char *text, size_t size, size_t cost_max, Json **ret, Error *error);
