/* SPDX-License-Identifier: Apache-2.0 */

/* The pure decision about a MySQLOperation that runs a Job. The cluster has no primary throughout. */

#include "api/names.h"
#include "controllers/mysql/operation/job.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define OWNED_BY(uid) "ownerReferences: [{uid: " uid ", controller: true}]"
#define CREATED "creationTimestamp: '2030-01-01T00:00:00Z'"

static const OperatorInfo operator_info = {"tools:1"};
static Observation seen;
static JobObservation observation;
static Plan plan;

static void put(Json **object, const char *pointer, Json *value) {
    ck_assert_int_eq(json_pointer_set(object, pointer, value), 0);
}

static void set_up(void) {
    seen = (Observation){
        .object = from_yaml("{metadata: {name: op, uid: abcdefgh-1, " CREATED
                            "}, spec: {cluster: db, type: Verify}}"),
        .operator_info = &operator_info,
    };
    ck_assert_int_eq(timestamp_parse("2030-01-01T00:00:20Z", &seen.now), 0);
    observation = (JobObservation){
        .cluster = from_yaml("{metadata: {name: db, namespace: n}, spec: {backup: {enabled: true}},"
                             " status: {backup: {sourceID: '0123456789abcdef'}}}"),
        .pods = json_new_array(),
    };
}

static void tear_down(void) {
    plan_done(&plan);
    job_observation_done(&observation);
    observation_done(&seen);
}

/* Stores the status, as a pass would. */
static void decide(const char *phase, const char *reason) {
    plan_done(&plan);
    operation_job_decide(&seen, &observation, &plan);
    if (plan.status)
        put(&seen.object, "/status", json_ref(plan.status));

    ck_assert_pstr_eq(json_get_string(seen.object, "status", "phase"), phase);
    ck_assert_pstr_eq(json_get_string(seen.object, "status", "reason"), reason);
}

static void show_job(const char *state) {
    json_unref(observation.job);
    json_unref(observation.pods);
    observation.job = from_yaml("{metadata: {name: job, uid: j, " CREATED ", " OWNED_BY("abcdefgh-1") "}}");
    observation.pods =
        from_yaml("[{metadata: {name: pod, " CREATED
                  ", " OWNED_BY("j") "}, spec: {nodeName: n1},"
                                     " status: {containerStatuses: [{name: backup, state: %s}]}}]",
                  state);
}

static bool planned_job_has(const char *text) {
    ck_assert_uint_eq(plan.n_children, 1);
    _cleanup_free_ char *job = json_format(plan.children[0].object);
    return strstr(job, text);
}

START_TEST(the_result_is_stored_before_the_job_is_deleted) {
    decide("Pending", "Starting");
    ck_assert(planned_job_has("db-verify-abcdefgh") && planned_job_has("\"drill\",\"--all\""));

    show_job("{running: {}}");
    decide("Running", "Started");
    ck_assert_str_eq(json_get_string(plan.status, "pod"), "pod");

    show_job("{terminated: {exitCode: 0, message: '{\"message\": \"It restores.\"}'}}");
    decide("Succeeded", "Verified");
    ck_assert_str_eq(json_get_string(plan.status, "message"), "It restores.");
    ck_assert_uint_eq(plan.n_removals, 0);

    seen.now += USEC_PER_HOUR;
    decide("Succeeded", "Verified");
    ck_assert(plan.n_children == 0 && plan.n_removals == 1 && plan.removals[0].kind == &kind_job);
}
END_TEST

START_TEST(a_named_backup_is_the_only_one_to_be_proved) {
    put(&seen.object, "/spec/backup", json_string("monday"));
    decide("Pending", "Starting");
    ck_assert(planned_job_has("monday") && !planned_job_has("--all"));

    show_job(
        "{terminated: {exitCode: 2, message: '{\"reason\": \"BackupDamaged\", \"message\": \"piece 3\"}'}}");
    decide("Failed", "BackupDamaged");
    ck_assert_str_eq(json_get_string(plan.status, "message"), "piece 3");
}
END_TEST

START_TEST(a_deleted_job_is_not_started_again) {
    show_job("{waiting: {}}");
    decide("Pending", "Starting");

    json_unref(TAKE_PTR(observation.job));
    decide("Failed", "Interrupted");
    ck_assert_uint_eq(plan.n_children, 0);
}
END_TEST

START_TEST(a_job_that_cannot_start_says_why_and_fails_in_the_end) {
    const char *reason = _i == 0 ? "ImageMissing" : "Forbidden";

    if (_i == 0)
        show_job("{waiting: {reason: ImagePullBackOff}}");
    else
        trouble_set(&seen.trouble, reason, "A quota forbids it.");

    decide("Pending", reason);
    seen.now += 29 * USEC_PER_MINUTE;
    decide("Pending", reason);
    seen.now += USEC_PER_MINUTE;
    decide("Failed", reason);
}
END_TEST

START_TEST(no_job_starts_without_backups) {
    static const struct {
        const char *pointer, *value, *reason;
    } cases[] = {
        {"/spec/backup", "{enabled: false}", "Disabled"},
        {"/spec", "{stopped: true, backup: {enabled: true}}", "ClusterStopped"},
        {"/spec/backup", "{enabled: true, retention: never}", "InvalidSpec"},
        {"/metadata", "{name: db, deletionTimestamp: '2030-01-01T00:00:00Z'}", "ClusterNotFound"},
    };

    put(&observation.cluster, cases[_i].pointer, from_yaml("%s", cases[_i].value));
    decide("Failed", cases[_i].reason);
    ck_assert_uint_eq(plan.n_children, 0);
}
END_TEST

START_TEST(an_abandoned_export_removes_itself) {
    put(&seen.object, "/spec", from_yaml("{cluster: db, type: Export, time: '2029-12-31T12:00:00+01:00'}"));
    decide("Pending", "Starting");
    ck_assert(planned_job_has("db-export-abcdefgh") && planned_job_has("2029-12-31T12:00:00+01:00"));

    show_job("{terminated: {exitCode: 0}}");
    decide("Succeeded", "Expired");
    json_unref(TAKE_PTR(observation.job));
    decide("Succeeded", "Expired");
    ck_assert_uint_eq(plan.n_removals, 0);

    seen.now += plan.requeue;
    decide("Succeeded", "Expired");
    ck_assert(plan.n_removals == 1 && streq(kube_object_name(plan.removals[0].object), "op"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_result_is_stored_before_the_job_is_deleted);
    tcase_add_test(tests, a_named_backup_is_the_only_one_to_be_proved);
    tcase_add_test(tests, a_deleted_job_is_not_started_again);
    tcase_add_loop_test(tests, a_job_that_cannot_start_says_why_and_fails_in_the_end, 0, 2);
    tcase_add_loop_test(tests, no_job_starts_without_backups, 0, 4);
    tcase_add_test(tests, an_abandoned_export_removes_itself);
}
