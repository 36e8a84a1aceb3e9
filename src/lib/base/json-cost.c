/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/json-cost.h"

/* The bytes that json-c allocates from glibc, in addition to the text itself. An object starts with a table
 * of 16 entries, and tables and arrays grow by doubling. A value is counted at the colon, comma or bracket
 * before it. */
#define COST_SCALAR 104
#define COST_OBJECT 800
#define COST_ARRAY 160
#define COST_KEY 48
#define COST_SLOT 16

/* Returns the index of the closing quote. */
static size_t skip_string(const char *text, size_t size, size_t at) {
    char quote = text[at];

    for (at++; at < size && text[at] != quote; at++)
        at += text[at] == '\\';
    return at;
}

size_t json_cost(const char *text, size_t size) {
    size_t cost = size + COST_SCALAR;

    for (size_t at = 0; at < size; at++)
        switch (text[at]) {
        case '"':
        case '\'': /* json-c accepts a key in single quotes even in strict mode */
            at = skip_string(text, size, at);
            break;
        case '{':
            cost += COST_OBJECT;
            break;
        case '[':
            cost += COST_ARRAY;
            break;
        case ':':
            cost += COST_KEY + COST_SCALAR;
            break;
        case ',':
            cost += COST_SLOT + COST_SCALAR;
            break;
        default:
            break;
        }
    return cost;
}

int json_parse_within(const char *text, size_t size, size_t cost_max, Json **ret, Error *error) {
    if (json_cost(text, size) > cost_max)
        return error_set(error, -EMSGSIZE, "its JSON would take more than %zu MiB of memory",
                         (size_t) (cost_max / MIB));
    return json_parse(text, size, ret, error);
}
