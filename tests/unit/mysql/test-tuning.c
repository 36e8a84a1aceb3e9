/* SPDX-License-Identifier: Apache-2.0 */

/* Upgrade paths, the statements that change a setting, and which binlogs go. */

#include "api/mysql/version.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/binlog/purge.h"
#include "mysql/server/tuning.h"
#include "unit/sketch.h"
#include "unit/unit.h"

static const struct {
    const char *from, *to, *refusal;
    bool clones;
} paths[] = {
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

START_TEST(upgrade_paths) {
    _cleanup_error_ Error error = {};

    ck_assert_int_eq(version_check_upgrade(paths[_i].from, paths[_i].to, &error),
                     paths[_i].refusal ? -EOPNOTSUPP : 0);
    ck_assert_ptr_nonnull(strstr(strempty(error.message), strempty(paths[_i].refusal)));
    ck_assert(version_can_clone(paths[_i].from, paths[_i].to) == paths[_i].clones);
}
END_TEST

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

START_TEST(statements) {
    _cleanup_json_ Json *settings = sketch("%s", changes[_i].settings);
    _cleanup_free_ char *statement = tuning_statement(settings, changes[_i].option);

    ck_assert_pstr_eq(statement, changes[_i].statement);
}
END_TEST

START_TEST(earlier_settings_fit_a_smaller_pod) {
    _cleanup_json_ Json *proven = sketch("{innodb_buffer_pool_size: '900', a: b}");
    _cleanup_json_ Json *wanted = sketch("{innodb_buffer_pool_size: '80', bad: c}");
    _cleanup_json_ Json *expected = sketch("{innodb_buffer_pool_size: '80', a: b}");
    _cleanup_json_ Json *settings = tuning_fallback(proven, wanted);

    ck_assert(json_equal(settings, expected));
}
END_TEST

/* Ten files, with sizes in MiB. */
static const struct {
    uint64_t each, available;
    size_t keep, count;
    bool urgent;
    uint64_t file_size;
} disks[] = {
    {100, 100000, 10, 0, false, 128}, {100, 1000, 10, 0, false, 64}, {100, 600, 10, 2, false, 64},
    {100, 600, 1, 1, false, 64},      {100, 0, 0, 3, true, 32},      {100, 0, 10, 5, true, 32},
    {1, 0, 10, 0, true, 4},
};

START_TEST(binlogs_take_half_of_the_room) {
    uint64_t sizes[10];

    ARRAY_FOREACH (size, sizes, ELEMENTSOF(sizes))
        *size = disks[_i].each * MIB;

    Purge purge = purge_decide(&(BinlogList){NULL, sizes, ELEMENTSOF(sizes)}, disks[_i].available * MIB,
                               disks[_i].keep);
    ck_assert_uint_eq(purge.count, disks[_i].count);
    ck_assert(purge.urgent == disks[_i].urgent);
    ck_assert_uint_eq(purge.file_size, disks[_i].file_size * MIB);
}
END_TEST

START_TEST(the_binlog_in_use_stays) {
    ck_assert_uint_eq(purge_decide(&(BinlogList){NULL, (uint64_t[]){MIB, GIB}, 2}, 0, 2).count, 1);
}
END_TEST

/* Running pods bear this hash. Were a new daemon to compute another, it would restart every cluster. */
START_TEST(the_hash_of_a_spec_never_changes) {
    _cleanup_json_ Json *object = sketch("{metadata: {name: db}, spec: {version: '8.4'}}");
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    ck_assert_int_eq(cluster_spec_parse(object, &spec, NULL), 0);
    _cleanup_json_ Json *hash = spec_hash(&spec);
    ck_assert_str_eq(json_as_string(hash), "fdd5a5a5debb17db");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, upgrade_paths, 0, ELEMENTSOF(paths));
    tcase_add_loop_test(tests, statements, 0, ELEMENTSOF(changes));
    tcase_add_test(tests, earlier_settings_fit_a_smaller_pod);
    tcase_add_loop_test(tests, binlogs_take_half_of_the_room, 0, ELEMENTSOF(disks));
    tcase_add_test(tests, the_binlog_in_use_stays);
    tcase_add_test(tests, the_hash_of_a_spec_never_changes);
}
