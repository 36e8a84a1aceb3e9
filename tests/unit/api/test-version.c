/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/version.h"
#include "lib/base/text.h"
#include "unit/unit.h"

static const struct {
    const char *from, *to, *refusal;
    bool can_clone;
} upgrades[] = {
    {"8.0.33", "8.0.33", NULL, true},
    {"8.0.33", "8.0.37"},
    {"8.0.37", "8.0.100", NULL, true},
    {"8.0.33", "8.4.2"},
    {"8.4.2", "8.4.7", NULL, true},
    {"8.4", "8.4.2", NULL, true},
    {"8.4.2", "9.6.0"},
    {"9.7", "26.10"},
    {"8.4.2", "8.4.1", "keep 8.4.2 or later", true},
    {"26.10", "26.7", "downgraded"},
    {"8.0.33", "9.6.0", "upgrade to 8.4, then 9.6.0"},
    {"8.3", "9.0", "upgrade to 8.4, then 9.0"},
    {"8.0", "26.7", "upgrade to 8.4, then 9.7, then 26.7"},
    {"9.6.0", "26.7", "upgrade to 9.7, then 26.7"},
};

START_TEST(upgrades_and_clones_between_versions_are_checked) {
    _cleanup_error_ Error error = {};

    ck_assert_int_eq(version_check_upgrade(upgrades[_i].from, upgrades[_i].to, &error),
                     upgrades[_i].refusal ? -EOPNOTSUPP : 0);
    ck_assert_ptr_nonnull(strstr(strempty(error.message), strempty(upgrades[_i].refusal)));
    ck_assert(version_can_clone(upgrades[_i].from, upgrades[_i].to) == upgrades[_i].can_clone);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, upgrades_and_clones_between_versions_are_checked, 0, ELEMENTSOF(upgrades));
}
