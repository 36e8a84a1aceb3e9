/* SPDX-License-Identifier: Apache-2.0 */

/* What the controller of RedisCluster reads from Kubernetes, and which children it plans. */

#include "controllers/redis/observe.h"
#include "controllers/redis/reconcile.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/children.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

/* Returns the Secret as it is after one pass. */
static Json *plan_certificates(Json *secret, const char *pods, bool all_use_tls, usec_t now) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: c, namespace: ns}}");
    _cleanup_json_ Json *related = from_yaml("{pods: [%s], secrets: []}", pods);
    _cleanup_json_ Json *lookups = JSON_OBJECT({"secrets/c-internal-tls", json_new_object()});
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_(plan_done) Plan plan = {};

    if (secret)
        json_append(json_get(related, "secrets"), json_ref(secret));
    ck_assert(redis_certificates_plan(&(Observation){object, related, lookups, .now = now}, all_use_tls,
                                      &plan, &trouble));

    const DesiredChild *wanted = &plan.children[plan.n_children - 1];
    if (wanted->generate)
        ck_assert_int_eq(wanted->generate(object, wanted->object, NULL), 0);
    json_set(json_get(wanted->object, "metadata"), "annotations", from_yaml("{" REDIS_LABEL_CLUSTER ": c}"));
    return json_ref(wanted->object);
}

static char *secret_value(Json *secret, const char *key) {
    char *text = NULL;

    ck_assert_int_eq(base64_decode(json_get_string(secret, "data", key), &text, NULL), 0);
    return text;
}

static bool requires_tls(Json *secret) {
    _cleanup_free_ char *config = secret_value(secret, SECRET_KEY_TLS_CONFIG);

    return strstr(config, "tls-cluster yes");
}

START_TEST(tls_is_required_once_every_member_can_and_stays_so) {
    const char *plain = "{metadata: {name: c-0, annotations: {" REDIS_ANNOTATION_SPEC_HASH ": x}}}";
    usec_t now = clock_realtime();
    _cleanup_json_ Json *fresh = plan_certificates(NULL, "", false, now);
    _cleanup_json_ Json *begun = plan_certificates(NULL, plain, false, now);
    _cleanup_json_ Json *waiting = plan_certificates(begun, "", false, now);
    _cleanup_json_ Json *done = plan_certificates(waiting, "", true, now);
    _cleanup_json_ Json *later = plan_certificates(done, plain, false, now);

    ck_assert(requires_tls(fresh) && !requires_tls(begun) && !requires_tls(waiting));
    ck_assert(requires_tls(done) && json_equal(done, later));
}
END_TEST

START_TEST(renewed_certificates_and_old_ones_verify_each_other) {
    usec_t now = clock_realtime();
    _cleanup_json_ Json *old = plan_certificates(NULL, "", false, now);
    _cleanup_json_ Json *renewed = plan_certificates(old, "", true, now + USEC_PER_DAY * 365 * 14);
    _cleanup_free_ char *old_ca = secret_value(old, "ca.crt"), *old_member = secret_value(old, "tls.crt");
    _cleanup_free_ char *ca = secret_value(renewed, "ca.crt"), *member = secret_value(renewed, "tls.crt");

    ck_assert(!streq(ca, old_ca) && !streq(member, old_member));
    ck_assert(certificate_check(member, NULL, old_ca, NULL) == 0 &&
              certificate_check(old_member, NULL, ca, NULL) == 0);
}
END_TEST

/* Eight members, of which six are wanted. Returns how many pods the plan asks for. */
static int64_t plan_scale_down(const RedisSummary *summary, const char *last_claim, size_t *ret_removals) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: c, namespace: ns, generation: 2}, spec: {replicas: 6}}");
    _cleanup_json_ Json *related =
        from_yaml("{statefulsets: [{metadata: {name: c}, spec: {replicas: 8}}],"
                  " persistentvolumeclaims: [{metadata: {name: data-c-5}}, {metadata: {name: data-c-6}}, %s],"
                  " secrets: [{metadata: {name: c-secret}, data: {password: cHc=}},"
                  "           {metadata: {name: c-internal, annotations: {" REDIS_LABEL_CLUSTER
                  ": c}}, data: {token: %s%s}}]}",
                  last_claim, "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh", "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh");
    _cleanup_(plan_done) Plan plan = {};

    redis_reconcile(&(Observation){.object = object, .related = related}, summary, &plan);
    *ret_removals = plan.n_removals;
    ARRAY_FOREACH (child, plan.children, plan.n_children)
        if (child->kind == &kind_stateful_set)
            return json_get_int(child->object, "spec", "replicas");
    return -1;
}

static const struct {
    RedisSummary summary;
    const char *last_claim;
    int pods;
    size_t removals;
} scale_downs[] = {
    {{.generation = 2}, "{metadata: {name: data-c-7}}", 8, 0},
    {{.generation = 1, .scale_down = true}, "{metadata: {name: data-c-7}}", 8, 0},
    {{.generation = 2, .scale_down = true}, "{metadata: {name: data-c-7}}", 8, 2},
    {{.generation = 2}, "{metadata: {name: data-c-7, deletionTimestamp: x}}", 8, 0},
    {{.generation = 2, .scale_down = true}, "{metadata: {name: data-c-7, deletionTimestamp: x}}", 7, 1},
    {{.generation = 2}, "{metadata: {name: data-c-7}, status: {phase: Pending}}", 7, 1},
    {{.generation = 2}, "{}", 8, 0},
    {{.generation = 2, .scale_down = true}, "{}", 7, 1},
};

START_TEST(pods_are_removed_only_once_a_poll_allows_the_scale_down) {
    size_t removals;

    ck_assert_int_eq(plan_scale_down(&scale_downs[_i].summary, scale_downs[_i].last_claim, &removals),
                     scale_downs[_i].pods);
    ck_assert_uint_eq(removals, scale_downs[_i].removals);
}
END_TEST

START_TEST(a_pod_that_has_ended_is_not_connected_to) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: c, namespace: ns}, spec: {replicas: 6}}");
    _cleanup_json_ Json *related =
        from_yaml("{pods: [{metadata: {name: c-0}, status: {podIP: 10.0.0.1, phase: Running}},"
                  "        {metadata: {name: c-1}, status: {podIP: 10.0.0.2, phase: Failed}}],"
                  " secrets: [{metadata: {name: c-internal, annotations: {" REDIS_LABEL_CLUSTER
                  ": c}}, data: {password: cHc=, token: %s%s}}]}",
                  "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh", "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh");
    RedisDecisionInput input = redis_observe(&(Observation){.object = object, .related = related});

    ck_assert_ptr_null(input.members[0].why_unreachable);
    ck_assert_pstr_eq(input.members[1].why_unreachable, "its pod has ended");
    redis_decision_input_done(&input);
}
END_TEST

/* Running pods bear these hashes. Were a new daemon to compute others, it would restart every cluster. */
static const struct {
    const char *spec;
    const char *hash;
} pinned[] = {
    {"version: '7.4'", "51db662f627a999f"},
    {"version: '7.4', imagePullSecrets: [{name: registry}], resources: {limits: {memory: 2Gi}},"
     " config: {hz: 20}, pod: {labels: {team: a}, topologySpreadConstraints: [{maxSkew: 1}]}",
     "4ddf4a08db5b734c"},
};

START_TEST(the_hash_of_a_spec_never_changes) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: c}, spec: {%s}}", pinned[_i].spec);
    _cleanup_redis_spec_ RedisSpec spec = {};

    ck_assert_int_eq(redis_spec_parse(object, &spec, NULL), 0);
    _cleanup_json_ Json *hash = redis_spec_hash(object, &spec);
    ck_assert_str_eq(json_as_string(hash), pinned[_i].hash);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_hash_of_a_spec_never_changes, 0, ELEMENTSOF(pinned));
    tcase_add_test(tests, a_pod_that_has_ended_is_not_connected_to);
    tcase_add_test(tests, tls_is_required_once_every_member_can_and_stays_so);
    tcase_add_test(tests, renewed_certificates_and_old_ones_verify_each_other);
    tcase_add_loop_test(tests, pods_are_removed_only_once_a_poll_allows_the_scale_down, 0,
                        ELEMENTSOF(scale_downs));
}
