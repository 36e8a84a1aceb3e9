/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as two GTID sets with a bar between them, which must obey the laws of sets. */

#include "fuzz.h"
#include "lib/base/text.h"
#include "lib/gtid.h"

static void check_form(const GtidSet *set) {
    _cleanup_free_ char *text = gtid_set_format(set);
    _cleanup_gtid_set_ GtidSet again = {};

    /* Parsing sorts and joins, so this also shows that the set was in order. */
    assert(gtid_set_parse(text, &again) >= 0 && gtid_set_equal(set, &again));
}

static void check_laws(const GtidSet *a, const GtidSet *b) {
    _cleanup_gtid_set_ GtidSet only = {}, both = {}, either = {};

    gtid_set_assign(&only, a);
    gtid_set_remove(&only, b);
    gtid_set_assign(&both, a);
    gtid_set_keep(&both, b, NULL);
    gtid_set_assign(&either, a);
    gtid_set_add(&either, b);
    check_form(a);
    check_form(&only);
    check_form(&both);
    check_form(&either);

    assert(gtid_set_contains(b, a) == (only.count == 0));
    assert(gtid_set_contains(a, &both) && gtid_set_contains(b, &both));
    assert(gtid_set_contains(&either, a) && gtid_set_contains(&either, b));
    if (gtid_set_size(&either) < UINT64_MAX)
        assert(gtid_set_size(&either) == gtid_set_size(&only) + gtid_set_size(b));

    gtid_set_add(&only, &both);
    assert(gtid_set_equal(&only, a));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_free_ char *text = fuzz_text(data, size);
    _cleanup_gtid_set_ GtidSet a = {}, b = {};
    char *rest = text;
    const char *first = strsep(&rest, "|");

    if (gtid_set_parse(first, &a) >= 0 && gtid_set_parse(rest, &b) >= 0) {
        check_laws(&a, &b);
        check_laws(&b, &a);
    }
    return 0;
}
