/* SPDX-License-Identifier: Apache-2.0 */
#include "client/job.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static const struct {
    const char *yaml;
    const char *type; /* NULL for an object that is not a job */
    const char *phase;
    int progress;
} jobs[] = {
    {"{kind: MySQLOperation, spec: {type: Switchover}}", "Switchover", "Pending", 0},
    {"{kind: MySQLOperation, spec: {type: Rebuild}, status: {phase: Running, reason: Rebuilding}}", "Rebuild",
     "Running", 50},
    {"{kind: MySQLOperation, spec: {type: Restart}, status: {phase: Running, progress: 66}}", "Restart",
     "Running", 66},
    {"{kind: MySQLOperation, spec: {type: Restart}, status: {phase: Running, progress: 100}}", "Restart",
     "Running", 99},
    {"{kind: MySQLBackup, status: {phase: Succeeded}}", "Backup", "Succeeded", 100},
    {"{kind: MySQLCluster, spec: {restore: {cluster: a}}}", "Restore", "Pending", 0},
    {"{kind: MySQLCluster, status: {phase: Running, restore: {phase: Failed}}}", "Restore", "Failed", 0},
    {"{kind: MySQLCluster, spec: {restore: {cluster: a}}, status: {topology: {epoch: 1}}}"},
    {"{kind: MySQLCluster, spec: {restore: {cluster: a}}, status: {restore: {phase: Ignored}}}"},
    {"{kind: MySQLCluster, status: {phase: Running}}"},
    {"{kind: WebApp, status: {phase: Running}}"},
};

START_TEST(the_type_phase_and_progress_of_a_job) {
    _cleanup_json_ Json *object = from_yaml("%s", jobs[_i].yaml), *view = job_view_new(object);

    ck_assert_pstr_eq(json_get_string(view, "type"), jobs[_i].type);
    ck_assert_pstr_eq(json_get_string(view, "phase"), jobs[_i].phase);
    ck_assert_int_eq(json_get_int(view, "progress"), jobs[_i].progress);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_type_phase_and_progress_of_a_job, 0, ELEMENTSOF(jobs));
}
