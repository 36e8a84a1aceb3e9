/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/compare.h"
#include "lib/runtime/queue.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define LABEL "example.com/owner"
#define OWNER "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a, namespace: n, uid: u1}}"

static const struct {
    const char *live;
    const char *wanted;
    bool covered;
} comparisons[] = {
    {"{a: 1, default: 2}", "{a: 1}", true},
    {"{a: 2}", "{a: 1}", false},
    {"{}", "{a: 0}", false},
    {"{}", "{value: '', list: [], map: {}}", true},
    {"{}", "{allowPrivilegeEscalation: false}", false},
    {"{}", "{publishNotReadyAddresses: false}", true},
    {"{publishNotReadyAddresses: true}", "{publishNotReadyAddresses: false}", false},
    {"{ports: [{port: 1, nodePort: 2}]}", "{ports: [{port: 1}]}", true},
    {"{ports: [{port: 1}, {port: 2}]}", "{ports: [{port: 1}]}", false},
    {"{command: [b, a]}", "{command: [a, b]}", false},
    {"{selector: {a: x, foreign: x}}", "{selector: {a: x}}", false},
    {"{limits: {cpu: 500m, memory: 1Gi}}", "{limits: {cpu: '0.5', memory: 1024Mi}}", true},
    {"{limits: {cpu: '2'}}", "{limits: {cpu: 2}}", true},
    {"{limits: {memory: 1G}}", "{limits: {memory: 1Gi}}", false},
    {"{labels: {size: 1Gi}}", "{labels: {size: 1024Mi}}", false},
};

START_TEST(comparison_finds_drift_but_ignores_defaults_and_normalised_values) {
    _cleanup_json_ Json *live = from_yaml("%s", comparisons[_i].live),
                        *wanted = from_yaml("%s", comparisons[_i].wanted);

    ck_assert_msg(compare_covers(live, wanted) == comparisons[_i].covered, "%s", comparisons[_i].live);
}
END_TEST

START_TEST(digests_ignore_key_order_and_shapes_ignore_values) {
    _cleanup_json_ Json *a = from_yaml("{x: 1, y: [2, 3]}"), *same = from_yaml("{y: [2, 3], x: 1}");
    _cleanup_json_ Json *swapped = from_yaml("{x: 1, y: [3, 2]}"), *fewer = from_yaml("{x: 1, y: [2]}");

    ck_assert(compare_digest(a) == compare_digest(same));
    ck_assert(compare_digest(a) != compare_digest(swapped));
    ck_assert(compare_shape(a) == compare_shape(swapped));
    ck_assert(compare_shape(a) != compare_shape(fewer));
}
END_TEST

static Json *render(const char *text, bool outlives) {
    _cleanup_json_ Json *owner = from_yaml(OWNER), *object = from_yaml("%s", text);

    return child_render(&(DesiredChild){&kind_service, object, outlives}, owner, LABEL);
}

START_TEST(a_field_that_is_no_longer_wanted_is_drift) {
    _cleanup_json_ Json *live = render("{metadata: {name: a}, spec: {x: 1, y: 2}}", false);
    _cleanup_json_ Json *same = json_copy(live), *less = render("{metadata: {name: a}, spec: {x: 1}}", false);

    json_set(json_get(live, "metadata", "annotations"), "theirs", json_string("x"));
    ck_assert(!child_has_drifted(live, same));
    ck_assert(child_has_drifted(live, less));
}
END_TEST

START_TEST(a_label_does_not_make_an_object_ours) {
    _cleanup_json_ Json *owner = from_yaml(OWNER), *owned = render("{}", false), *kept = render("{}", true);
    _cleanup_json_ Json *labelled = from_yaml("{metadata: {labels: {" LABEL ": a}}}");

    json_set(json_get(owned, "metadata"), "labels", NULL);
    ck_assert(child_is_ours(owned, owner, LABEL));
    ck_assert(child_is_ours(kept, owner, LABEL) && !child_is_owned(kept, owner));
    ck_assert(!child_is_ours(labelled, owner, LABEL));

    json_set(json_get(owner, "metadata"), "uid", json_string("a successor's"));
    ck_assert(!child_is_ours(owned, owner, LABEL));
    ck_assert(child_is_ours(kept, owner, LABEL));
}
END_TEST

static bool has_foreign_fields(const char *manager, const char *part) {
    _cleanup_json_ Json *set = from_yaml(
        "{metadata: {managedFields: [{manager: %s, fieldsV1: {'f:spec': {'f:template': {'f:%s': {}}}}}]}}",
        manager, part);

    kind_trim(&kind_stateful_set, set);
    ck_assert_ptr_null(json_get(set, "metadata", "managedFields"));
    return object_has_foreign_fields(set);
}

START_TEST(others_may_annotate_a_template_but_not_change_its_pod) {
    ck_assert(has_foreign_fields("kubectl", "spec"));
    ck_assert(!has_foreign_fields("kubectl", "metadata"));
    ck_assert(!has_foreign_fields(FIELD_MANAGER, "spec"));
}
END_TEST

START_TEST(a_heartbeat_does_not_change_a_node) {
    _cleanup_json_ Json *node =
        from_yaml("{metadata: {name: n1, annotations: {a: b}}, spec: {unschedulable: true}, "
                  "status: {images: [], conditions: [{type: DiskPressure}, "
                  "{type: Ready, status: 'True', lastHeartbeatTime: now}]}}");
    _cleanup_json_ Json *kept = from_yaml("{metadata: {name: n1}, spec: {unschedulable: true}, "
                                          "status: {conditions: [{type: Ready, status: 'True'}]}}");

    kind_trim(&kind_node, node);
    ck_assert(json_equal(node, kept));
}
END_TEST

static void assert_transition(bool status, const char *reason, const char *since, size_t events) {
    _cleanup_json_ Json *object = from_yaml(
        "{status: {conditions: [{type: Ready, status: 'False', reason: A, lastTransitionTime: then}]}}");
    _cleanup_(plan_done) Plan plan = {};

    plan_condition(&plan, &(Observation){object},
                   (Condition){"Ready", status, reason, "new", CONDITION_EVENT_NORMAL});
    ck_assert_str_eq(json_as_string(object_get_pointer(plan.status, "/conditions/0/lastTransitionTime")),
                     since);
    ck_assert_uint_eq(json_length(plan.events), events);
}

START_TEST(a_new_status_moves_the_transition_time_and_a_new_reason_emits_an_event) {
    assert_transition(false, "A", "then", 0);
    assert_transition(false, "B", "then", 1);
    assert_transition(true, "A", "1970-01-01T00:00:00Z", 1);
}
END_TEST

typedef struct Job {
    QueueItem item;
    unsigned runs;
} Job;

static void count_run(void *job) {
    ((Job *) job)->runs++;
}

static void run_until_idle(sd_event *event) {
    while (sd_event_run(event, 50 * USEC_PER_MSEC) > 0)
        ;
}

START_TEST(the_queue_merges_requests_and_keeps_to_its_limit) {
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    Job a = {.item.userdata = &a}, b = {.item.userdata = &b};

    ck_assert_int_ge(sd_event_new(&event), 0);
    Queue *queue = queue_new(event, 1, count_run);
    queue_add(queue, &a.item, USEC_PER_HOUR);
    queue_add(queue, &a.item, 0);
    run_until_idle(event);

    queue_add(queue, &a.item, 0);
    queue_add(queue, &a.item, 0);
    queue_add(queue, &b.item, 0);
    run_until_idle(event);
    ck_assert(a.runs == 1 && b.runs == 0);

    queue_finish(&a.item, false);
    run_until_idle(event);
    ck_assert(a.runs == 1 && b.runs == 1);

    queue_remove(&b.item);
    run_until_idle(event);
    queue_finish(&a.item, false);
    run_until_idle(event);
    ck_assert(a.runs == 2 && b.runs == 1);

    queue_remove(&a.item);
    queue_free(queue);
}
END_TEST

START_TEST(backing_off_doubles_up_to_a_limit) {
    ck_assert_uint_eq(queue_backoff(3), 8 * queue_backoff(0));
    ck_assert_uint_eq(queue_backoff(1000), 20 * USEC_PER_SEC);
}
END_TEST

static void on_run(void *userdata) {
}

START_TEST(a_queue_stalls_only_while_its_work_does_not_end) {
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    QueueItem first = {}, second = {};

    ck_assert_int_ge(sd_event_new(&event), 0);
    Queue *queue = queue_new(event, 1, on_run);
    queue_add(queue, &first, 0);
    ck_assert_uint_eq(queue_load(queue).stalled_for, 0);

    usec_t before = clock_monotonic();
    while (!first.running)
        sd_event_run(event, USEC_INFINITY);
    usec_t started = clock_monotonic();
    queue_add(queue, &second, 10 * USEC_PER_MSEC);
    while (!second.waiting)
        sd_event_run(event, USEC_INFINITY);

    usec_t least = clock_monotonic() - started;
    QueueLoad load = queue_load(queue);
    ck_assert(load.running == 1 && load.waiting == 1);
    ck_assert(load.stalled_for >= least && load.stalled_for <= clock_monotonic() - before);

    before = clock_monotonic();
    queue_finish(&first, false);
    load = queue_load(queue);
    ck_assert_uint_le(load.stalled_for, clock_monotonic() - before);

    queue_remove(&first);
    queue_remove(&second);
    ck_assert_uint_eq(queue_load(queue).stalled_for, 0);
    queue_free(queue);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, comparison_finds_drift_but_ignores_defaults_and_normalised_values, 0,
                        ELEMENTSOF(comparisons));
    tcase_add_test(tests, digests_ignore_key_order_and_shapes_ignore_values);
    tcase_add_test(tests, a_field_that_is_no_longer_wanted_is_drift);
    tcase_add_test(tests, a_label_does_not_make_an_object_ours);
    tcase_add_test(tests, others_may_annotate_a_template_but_not_change_its_pod);
    tcase_add_test(tests, a_heartbeat_does_not_change_a_node);
    tcase_add_test(tests, a_new_status_moves_the_transition_time_and_a_new_reason_emits_an_event);
    tcase_add_test(tests, the_queue_merges_requests_and_keeps_to_its_limit);
    tcase_add_test(tests, backing_off_doubles_up_to_a_limit);
    tcase_add_test(tests, a_queue_stalls_only_while_its_work_does_not_end);
}
