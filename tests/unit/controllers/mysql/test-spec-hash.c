/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/stateful-set.h"
#include "unit/sketch.h"
#include "unit/unit.h"

/* Running pods bear this hash. Were a new daemon to compute another, it would restart every cluster. */
START_TEST(the_hash_of_a_spec_never_changes) {
    _cleanup_json_ Json *object = sketch("{metadata: {name: db}, spec: {version: '8.4'}}");
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    ck_assert_int_eq(cluster_spec_parse(object, &spec, NULL), 0);
    _cleanup_json_ Json *hash = spec_hash(&spec);
    ck_assert_str_eq(json_as_string(hash), "fdd5a5a5debb17db");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_hash_of_a_spec_never_changes);
}
