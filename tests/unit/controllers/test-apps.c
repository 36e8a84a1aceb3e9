/* SPDX-License-Identifier: Apache-2.0 */

/* WebApp and Application: the checks of their specs, their admission webhooks, and their status. */

#include "api/apps/application.h"
#include "api/image.h"
#include "cmd/mysqlopd/webhook/admission.h"
#include "controllers/common/deployment-status.h"
#include "controllers/webapp/children.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "template: {spec: {containers: [{name: c, image: i}]}}"

static const struct {
    const char *reference;
    const char *fault;
} images[] = {
    {"nginx"},
    {"nginx:1.27_A-b"},
    {"a.b_c__d---e/f"},
    {"localhost:5000/a/b:c"},
    {"Registry.example.com/a@sha256:" HEX},
    {"[::1]:5000/a:b@sha512:" HEX HEX},
    {"", "its name"},
    {"Nginx", "its name"},
    {"nginx alpine", "its name"},
    {"a//b", "its name"},
    {"a/", "its name"},
    {"a___b", "its name"},
    {"a-.b", "its name"},
    {"ä", "its name"},
    {HEX HEX HEX HEX, "255"},
    {"nginx:", "its tag"},
    {"nginx::a", "its tag"},
    {"nginx:-a", "its tag"},
    {"nginx:a" HEX HEX, "its tag"},
    {"https://example.com/a", "its registry"},
    {"example.com:x/a", "its registry"},
    {"a..b/c", "its registry"},
    {"[::1/a", "its registry"},
    {"[::1]x/a", "its registry"},
    {"a@sha256:abc", "its digest"},
    {"a@md5:" HEX, "its digest"},
};

static void assert_outcome(int r, const Error *error, const char *fault) {
    const char *message = r < 0 ? error_message(error, r) : "no error";

    ck_assert_msg(fault ? strstr(message, fault) != NULL : r >= 0, "%s", message);
}

START_TEST(image_references_follow_the_grammar) {
    _cleanup_error_ Error error = {};

    assert_outcome(image_check(images[_i].reference, &error), &error, images[_i].fault);
}
END_TEST

static const struct {
    const char *selector;
    const char *deployment;
    const char *fault;
} templates[] = {
    {"matchLabels: {a: b}", POD},
    {"matchLabels: {a: c}", POD,
     "spec.selector: does not match spec.template.metadata.labels, which lacks a=c"},
    {"matchExpressions: [{key: a, operator: In, values: [x, b]}, {key: z, operator: NotIn, values: [b]}, "
     "{key: a, operator: Exists}, {key: z, operator: DoesNotExist}]",
     "selector: {matchLabels: {p: q}}, " POD},
    {"matchExpressions: [{key: a, operator: In, values: [x]}]", POD, "labels, for which \"a In\""},
    {"matchExpressions: [{key: a, operator: NotIn, values: [b]}]", POD, "\"a NotIn\""},
    {"matchExpressions: [{key: z, operator: Exists}]", POD, "\"z Exists\""},
    {"matchExpressions: [{key: a, operator: DoesNotExist}]", POD, "\"a DoesNotExist\""},
    {"matchLabels: {a: b}", "template: {metadata: {labels: {a: c}}}",
     "spec.template.spec.selector: does not"},
    {"matchLabels: {a: b}", "selector: {}, " POD, "spec.template.spec.selector: must not be empty"},
    {"matchLabels: {a: b}", "selector: text, " POD, "must be of type object"},
    {"matchLabels: {a: b}", "template: [1]", "spec.template.spec.template: must be of type object"},
    {"matchLabels: {a: b}", "", "must list a container"},
    {"matchLabels: {a: b}", "template: {spec: {containers: [{image: i}, {image: I}]}}",
     ".containers[1].image"},
    {"matchLabels: {a: b}", "template: {spec: {containers: [{image: i}], initContainers: [7]}}",
     ".initContainers[0].image"},
};

START_TEST(a_template_must_fit_its_selectors) {
    _cleanup_json_ Json *object = from_yaml(
        "{metadata: {name: x}, spec: {selector: {%s}, template: {metadata: {labels: {a: b}}, spec: {%s}}}}",
        templates[_i].selector, templates[_i].deployment);
    _cleanup_json_ Json *deployment = NULL;
    _cleanup_error_ Error error = {};

    assert_outcome(application_spec_parse(object, &deployment, &error), &error, templates[_i].fault);
}
END_TEST

static Json *review_application(Json *(*webhook)(Json *review), const char *old, const char *spec) {
    _cleanup_json_ Json *review =
        from_yaml("{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: "
                  "{uid: u, kind: {kind: Application}, oldObject: %s, object: {spec: %s}}}",
                  old, spec);
    _cleanup_json_ Json *reply = webhook(review);

    ck_assert_str_eq(json_get_string(reply, "response", "uid"), "u");
    return json_ref(json_get(reply, "response"));
}

static const struct {
    const char *old;
    const char *spec;
    bool allowed;
    bool warned;
} updates[] = {
    {"null", "{image: good}", true},
    {"null", "{image: BAD}", false},
    {"{spec: {image: good}}", "{image: BAD}", false},
    {"{spec: {image: BAD}}", "{image: BAD}", true},
    {"{spec: {image: BAD}}", "{image: BAD, enabled: false}", true, true},
    {"{spec: {image: BAD}}", "{image: WORSE}", false},
};

START_TEST(only_a_new_fault_is_refused) {
    _cleanup_json_ Json *response = review_application(admission_validate, updates[_i].old, updates[_i].spec);

    ck_assert(json_get_bool(response, "allowed") == updates[_i].allowed);
    ck_assert(json_length(json_get(response, "warnings")) == updates[_i].warned);
}
END_TEST

START_TEST(defaults_are_patched_in_once_and_only_with_a_new_spec) {
    _cleanup_json_ Json *fresh = review_application(admission_default, "null", "{image: a}");
    _cleanup_json_ Json *whole = review_application(admission_default, "null", "{image: a, enabled: false}");
    _cleanup_json_ Json *same = review_application(admission_default, "{spec: {image: a}}", "{image: a}");
    _cleanup_json_ Json *expected =
        from_yaml("[{op: replace, path: /spec, value: {image: a, enabled: true}}]");
    _cleanup_free_ char *text = NULL;

    ck_assert_int_ge(base64_decode(json_get_string(fresh, "patch"), &text, NULL), 0);
    _cleanup_json_ Json *patch = from_yaml("%s", text);
    ck_assert(json_equal(patch, expected));
    ck_assert(!json_get(whole, "patch") && !json_get(same, "patch"));
}
END_TEST

START_TEST(the_connection_digest_is_salted) {
    _cleanup_json_ Json *one = from_yaml("{metadata: {uid: a}, data: {password: p}}");
    _cleanup_json_ Json *other = from_yaml("{metadata: {uid: b}, data: {password: p}}");
    _cleanup_json_ Json *a = webapp_connection_digest(one), *b = webapp_connection_digest(other);

    ck_assert(!json_equal(a, b));
}
END_TEST

#define ROLLED_OUT "conditions: [{type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]"
#define STALLED "conditions: [{type: Progressing, status: 'False'}]"

static const struct {
    const char *before;
    int observed, replicas, updated, available;
    const char *conditions;
    const char *phase;
} rollouts[] = {
    {"Creating", 7, 2, 2, 1, "", "Creating"},        {"Creating", 7, 2, 2, 2, ROLLED_OUT, "Running"},
    {"Running", 6, 2, 2, 2, ROLLED_OUT, "Updating"}, {"Running", 7, 3, 2, 2, "", "Updating"},
    {"Running", 7, 2, 2, 1, ROLLED_OUT, "Degraded"}, {"Updating", 7, 2, 2, 1, ROLLED_OUT, "Updating"},
    {"Updating", 7, 3, 1, 2, STALLED, "Degraded"},   {"Creating", 7, 2, 2, 0, STALLED, "Failed"},
    {"Failed", 6, 2, 2, 0, STALLED, "Updating"},
};

START_TEST(the_phase_follows_the_deployment) {
    const __typeof__(rollouts[0]) *row = &rollouts[_i];
    _cleanup_json_ Json *object = from_yaml("{status: {phase: %s}}", row->before);
    _cleanup_json_ Json *deployment = from_yaml(
        "{metadata: {generation: 7, namespace: n1}, spec: {replicas: 2}, status: {observedGeneration: %d, "
        "replicas: %d, updatedReplicas: %d, availableReplicas: %d, readyReplicas: %d, %s}}",
        row->observed, row->replicas, row->updated, row->available, row->available, row->conditions);
    _cleanup_(plan_done) Plan plan = {};

    deployment_plan_status(&plan, &(Observation){object}, deployment, &(Trouble){});
    ck_assert_str_eq(json_get_string(plan.status, "phase"), row->phase);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, image_references_follow_the_grammar, 0, ELEMENTSOF(images));
    tcase_add_loop_test(tests, a_template_must_fit_its_selectors, 0, ELEMENTSOF(templates));
    tcase_add_loop_test(tests, only_a_new_fault_is_refused, 0, ELEMENTSOF(updates));
    tcase_add_test(tests, defaults_are_patched_in_once_and_only_with_a_new_spec);
    tcase_add_test(tests, the_connection_digest_is_salted);
    tcase_add_loop_test(tests, the_phase_follows_the_deployment, 0, ELEMENTSOF(rollouts));
}
