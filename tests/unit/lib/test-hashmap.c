/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"
#include "unit/unit.h"

START_TEST(keeps_order_and_owns_its_values) {
    _cleanup_(hashmap_freep) Hashmap *map = hashmap_new(free);
    _cleanup_buffer_ Buffer seen = {};

    STRV_FOREACH (key, STRV("c", "a", "b", "d"))
        hashmap_put(map, *key, xstrdup(*key));
    hashmap_put(map, "a", xstrdup("A"));
    _cleanup_free_ char *stolen = hashmap_steal(map, "d");

    HASHMAP_FOREACH (entry, map) {
        buffer_puts(&seen, entry.value);
        if (streq(entry.key, "c"))
            ck_assert(hashmap_remove(map, entry.key));
    }
    ck_assert_str_eq(seen.data, "cAb");
    ck_assert_str_eq(stolen, "d");
    ck_assert_str_eq(hashmap_get(map, "a"), "A");
    ck_assert_uint_eq(hashmap_size(map), 2);
    ck_assert(!hashmap_remove(map, "c") && !hashmap_contains(NULL, "a") && !hashmap_get(map, NULL));
}
END_TEST

START_TEST(survives_churn) {
    _cleanup_(hashmap_freep) Hashmap *map = hashmap_new(free);

    for (int i = 0; i < 5000; i++) {
        _cleanup_free_ char *key = xasprintf("%d", i), *old = xasprintf("%d", i - 100);

        hashmap_put(map, key, xstrdup(key));
        ck_assert_pstr_eq(hashmap_get(map, old), i < 100 ? NULL : old);
        hashmap_remove(map, old);
    }
    ck_assert_uint_eq(hashmap_size(map), 100);
    ck_assert_str_eq(hashmap_get(map, "4900"), "4900");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, keeps_order_and_owns_its_values);
    tcase_add_test(tests, survives_churn);
}
