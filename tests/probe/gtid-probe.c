/* SPDX-License-Identifier: Apache-2.0 */

/* Reads lines "A|B" of two GTID sets. For each, it prints as JSON how src/lib/gtid.c compares and combines
 * the sets, or null if either cannot be parsed. tests/e2e/lib/test_gtid_sets.py compares the output with a
 * real server's results. */

#include <stdio.h>

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/gtid.h"

static Json *set_to_json(const GtidSet *set) {
    _cleanup_free_ char *text = gtid_set_format(set);

    return json_string(text);
}

static Json *compare(char *line) {
    _cleanup_gtid_set_ GtidSet a = {}, b = {}, only = {}, both = {}, either = {};
    const char *first = strsep(&line, "|");

    if (gtid_set_parse(first, &a) < 0 || gtid_set_parse(line, &b) < 0)
        return NULL;

    gtid_set_assign(&only, &a);
    gtid_set_remove(&only, &b);
    gtid_set_assign(&both, &a);
    gtid_set_keep(&both, &b, NULL);
    gtid_set_assign(&either, &a);
    gtid_set_add(&either, &b);
    return JSON_OBJECT({"subset", json_boolean(gtid_set_contains(&b, &a))},
                       {"equal", json_boolean(gtid_set_equal(&a, &b))},
                       {"difference", set_to_json(&only)},
                       {"intersection", set_to_json(&both)},
                       {"union", set_to_json(&either)});
}

int main(void) {
    _cleanup_free_ char *line = NULL;

    for (size_t allocated = 0; getline(&line, &allocated, stdin) > 0;) {
        _cleanup_json_ Json *result = compare(line);
        _cleanup_free_ char *text = json_format(result);

        puts(text);
    }
    return EXIT_SUCCESS;
}
