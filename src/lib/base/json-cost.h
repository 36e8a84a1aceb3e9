/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Limits the memory that untrusted JSON can take. A json-c tree can be 270 times as large as its text, so a
 * limit on the size of the text is not enough. This module estimates the size of the tree before parsing. */

#include "lib/base/json.h"
#include "lib/base/quantity.h"

/* Memory limits in bytes, for a text of up to 1 MiB. A message is mostly strings, like an agent's report. A
 * document is mostly small objects, like a cluster's set of accounts. */
#define JSON_COST_OF_MESSAGE (16 * MIB)
#define JSON_COST_OF_DOCUMENT (64 * MIB)

/* Returns an upper bound for the memory of the parsed tree. The text need not be valid JSON. */
size_t json_cost(const char *text, size_t size);

/* Like json_parse(), but returns -EMSGSIZE if json_cost() exceeds cost_max. */
int json_parse_within(const char *text, size_t size, size_t cost_max, Json **ret, Error *error);
