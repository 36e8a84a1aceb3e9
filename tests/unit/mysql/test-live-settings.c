/* SPDX-License-Identifier: Apache-2.0 */

/* The an_option_has_a_set_statement_or_needs_a_restart that change a setting at run time, and the settings
 * that a member falls back on. */

#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/live-settings.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static const struct {
    const char *settings, *option, *statement;
} changes[] = {
    {"{loose_a: '-1.5'}", "loose_a", "SET @@GLOBAL.a = -1.5"},
    {"{a: 1; it's}", "a", "SET @@GLOBAL.a = '1; it''s'"},
    {"{a: ''}", "a", "SET @@GLOBAL.a = ''"},
    {"{}", "a", "SET @@GLOBAL.a = DEFAULT"},
    {"{loose_a: '1'}", "a", "SET @@GLOBAL.a = 1"},
    {"{}", "max_binlog_size", "SET @@GLOBAL.max_binlog_size = 134217728"},
    {"{}", "log_bin_trust_function_creators", "SET @@GLOBAL.log_bin_trust_function_creators = 'ON'"},
    {"{}", "default_time_zone", "SET @@GLOBAL.time_zone = 'SYSTEM'"},
    {"{}", "collation_server", "SET @@GLOBAL.character_set_server = 'utf8mb4'"},
    {"{optimizer_switch: mrr=off}", "optimizer_switch", "SET @@GLOBAL.optimizer_switch = 'default,mrr=off'"},
    {"{replica_parallel_workers: '8'}", "replica_parallel_workers"},
    {"{}", "thread_cache_size"},
};

START_TEST(an_option_has_a_set_statement_or_needs_a_restart) {
    _cleanup_json_ Json *settings = from_yaml("%s", changes[_i].settings);
    _cleanup_free_ char *statement = live_settings_statement(settings, changes[_i].option);

    ck_assert_pstr_eq(statement, changes[_i].statement);
}
END_TEST

START_TEST(earlier_settings_fit_a_smaller_pod) {
    _cleanup_json_ Json *known_good = from_yaml("{innodb_buffer_pool_size: '900', a: b}");
    _cleanup_json_ Json *wanted = from_yaml("{innodb_buffer_pool_size: '80', bad: c}");
    _cleanup_json_ Json *expected = from_yaml("{innodb_buffer_pool_size: '80', a: b}");
    _cleanup_json_ Json *settings = live_settings_fallback(known_good, wanted);

    ck_assert(json_equal(settings, expected));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_option_has_a_set_statement_or_needs_a_restart, 0, ELEMENTSOF(changes));
    tcase_add_test(tests, earlier_settings_fit_a_smaller_pod);
}
