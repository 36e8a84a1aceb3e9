/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/text.h"
#include "mysql/accounts/privileges.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

START_TEST(privileges_are_granted_before_any_is_revoked) {
    _cleanup_json_ Json *have = from_yaml("{a.*: {SELECT: true, DROP: true}, '': {role: true}}");
    _cleanup_json_ Json *want = from_yaml("{a.*: {SELECT: true}, '*.*': {DROP: true, PROCESS: true}}");
    _cleanup_strv_ char **statements = privileges_statements("u", have, want, true);
    _cleanup_strv_ char **plain = privileges_statements("u", have, want, false);
    _cleanup_free_ char *text = strv_join(statements, "; ");

    ck_assert_str_eq(
        text, "GRANT DROP, PROCESS ON *.* TO u AS `root`@`%`; REVOKE DROP ON a.* FROM u; REVOKE role FROM u");
    ck_assert_str_eq(plain[0], "GRANT DROP, PROCESS ON *.* TO u");
    ck_assert_ptr_null(privileges_statements("u", want, want, false));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, privileges_are_granted_before_any_is_revoked);
}
