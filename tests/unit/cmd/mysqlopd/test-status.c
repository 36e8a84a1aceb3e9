/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/status.h"
#include "lib/base/alloc.h"
#include "unit/unit.h"

static const Options options = {};
static char problem[] = "Waiting for a kubeconfig";

START_TEST(a_daemon_without_a_kubeconfig_is_alive_but_not_ready) {
    const DaemonStatus status = {.options = &options, .kubeconfig_problem = problem};
    _cleanup_free_ char *line = daemon_status_describe(&status);

    ck_assert_ptr_null(daemon_status_liveness_error(&status));
    ck_assert_str_eq(daemon_status_readiness_error(&status), problem);
    ck_assert_str_eq(line, problem);
}
END_TEST

START_TEST(stopping_hides_a_problem_but_not_a_failed_reload) {
    char reload_error[] = "unknown key";
    const DaemonStatus status = {
        .options = &options,
        .kubeconfig_problem = problem,
        .reload_error = reload_error,
        .stopping = true,
    };
    _cleanup_free_ char *line = daemon_status_describe(&status);

    ck_assert_str_eq(daemon_status_readiness_error(&status), "the daemon is stopping");
    ck_assert_str_eq(line, "Stopping (not reloaded: unknown key)");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, a_daemon_without_a_kubeconfig_is_alive_but_not_ready);
    tcase_add_test(tests, stopping_hides_a_problem_but_not_a_failed_reload);
}
