/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/stateful-set.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

/* Running pods bear these hashes. Were a new daemon to compute others, it would restart every cluster. The
 * second spec sets each field that the hash of release 0.1.0 covers. */
static const struct {
    const char *spec;
    const char *hash;
} pinned[] = {
    {"version: '8.4'", "fdd5a5a5debb17db"},
    {"version: '8.4', imagePullSecrets: [{name: registry}], resources: {limits: {memory: 2Gi}},"
     " config: {maxConnections: 50},"
     " pod: {labels: {team: a}, annotations: {note: b}, nodeSelector: {disk: ssd},"
     "       tolerations: [{operator: Exists}], affinity: {nodeAffinity: {}},"
     "       topologySpreadConstraints: [{maxSkew: 1}], priorityClassName: high, serviceAccountName: db,"
     "       securityContext: {runAsUser: 1000}}",
     "20255c972a15bf6b"},
};

START_TEST(the_hash_of_a_spec_never_changes) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: db}, spec: {%s}}", pinned[_i].spec);
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    ck_assert_int_eq(cluster_spec_parse(object, &spec, NULL), 0);
    _cleanup_json_ Json *hash = spec_hash(&spec);
    ck_assert_str_eq(json_as_string(hash), pinned[_i].hash);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_hash_of_a_spec_never_changes, 0, ELEMENTSOF(pinned));
}
