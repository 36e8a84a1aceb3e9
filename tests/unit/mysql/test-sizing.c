/* SPDX-License-Identifier: Apache-2.0 */

/* A container's cgroup limits, and the mysqld defaults that follow from them. */

#include <sys/stat.h>

#include "api/mysql/cluster.h"
#include "lib/base/cgroup.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/server/sizing.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static const struct {
    const char *files;
    uint64_t memory, cpus, kills;
} cgroups[] = {
    {"{memory.max: \"536870912\\n\", cpu.max: \"150000 100000\\n\", "
     "memory.events: \"low 0\\noom 5\\noom_kill 2\\noom_group_kill 0\\n\"}",
     512 * MIB, 2, 2},
    {"{memory.max: \"max\\n\", cpu.max: \"max 100000\\n\"}"},
    {"{memory/memory.limit_in_bytes: \"536870912\\n\", cpu/cpu.cfs_quota_us: \"10000\\n\", "
     "cpu/cpu.cfs_period_us: \"100000\\n\", memory/memory.oom_control: \"oom_kill_disable 0\\noom_kill 3\\n\"}",
     512 * MIB, 1, 3},
    {"{memory/memory.limit_in_bytes: \"9223372036854771712\\n\", cpu/cpu.cfs_quota_us: \"-1\\n\", "
     "cpu/cpu.cfs_period_us: \"100000\\n\"}"},
    {"{}"},
};

START_TEST(both_versions_of_cgroups_are_read) {
    _cleanup_json_ Json *files = from_yaml("%s", cgroups[_i].files);
    char root[] = "/tmp/cgroup-XXXXXX";

    ck_assert(mkdtemp(root) && chdir(root) == 0 && mkdir("memory", 0700) == 0 && mkdir("cpu", 0700) == 0);
    JSON_OBJECT_FOREACH (file, files) {
        const char *text = json_as_string(file.value);

        ck_assert_int_eq(file_write_atomic(file.key, text, strlen(text), 0600), 0);
    }

    ck_assert_uint_eq(cgroup_memory_limit(root), cgroups[_i].memory);
    ck_assert_uint_eq(cgroup_cpu_limit(root), cgroups[_i].cpus);
    ck_assert_uint_eq(cgroup_oom_kills(root), cgroups[_i].kills);
    ck_assert_int_eq(tree_remove(root), 0);
}
END_TEST

static uint64_t number(Json *object, const char *name) {
    uint64_t value;

    ck_assert_msg(text_to_u64(strempty(json_get_string(object, name)), &value) >= 0, "no %s", name);
    return value;
}

START_TEST(the_defaults_fit_any_pod_on_a_large_node) {
    uint64_t memory = 512 * MIB << _i;
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: db}, spec: {resources: {limits: {memory: %dMi}}}}", 512 << _i);
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    ck_assert_int_eq(cluster_spec_parse(object, &spec, NULL), 0);
    _cleanup_json_ Json *sized = sizing_defaults((PodSize){memory, 192, 100 * GIB}, spec.settings);
    uint64_t pool = number(spec.settings, "innodb_buffer_pool_size");
    uint64_t sessions = number(spec.settings, "max_connections") * MIB;
    uint64_t instances = number(sized, "innodb_buffer_pool_instances");

    ck_assert_uint_le(pool + sessions + number(sized, "temptable_max_ram") + 200 * MIB, memory);
    ck_assert(instances == 1 || pool % (instances * 128 * MIB) == 0);
    ck_assert_uint_le(number(sized, "innodb_read_io_threads"), memory / (256 * MIB));
}
END_TEST

START_TEST(a_row_event_is_large_and_fits_the_appliers_queue) {
    _cleanup_json_ Json *sized = sizing_defaults((PodSize){256 * MIB << _i, 2, GIB}, NULL);
    uint64_t size = number(sized, "binlog_row_event_max_size");

    ck_assert_uint_ge(size, 256 * KIB);
    ck_assert_uint_eq(size % 256, 0);
    ck_assert_uint_le(size * number(sized, "replica_parallel_workers"),
                      number(sized, "replica_pending_jobs_size_max"));
}
END_TEST

START_TEST(write_sets_are_used_unless_the_user_has_a_say_in_their_extraction) {
    _cleanup_json_ Json *settings = from_yaml("{loose_transaction_write_set_extraction: 'OFF'}");
    _cleanup_json_ Json *plain = sizing_defaults((PodSize){GIB, 2, GIB}, NULL);
    _cleanup_json_ Json *without = sizing_defaults((PodSize){GIB, 2, GIB}, settings);

    ck_assert_str_eq(json_get_string(plain, "binlog_transaction_dependency_tracking"), "WRITESET");
    ck_assert_ptr_null(json_get(without, "binlog_transaction_dependency_tracking"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_row_event_is_large_and_fits_the_appliers_queue, 0, 10);
    tcase_add_test(tests, write_sets_are_used_unless_the_user_has_a_say_in_their_extraction);
    tcase_add_loop_test(tests, both_versions_of_cgroups_are_read, 0, ELEMENTSOF(cgroups));
    tcase_add_loop_test(tests, the_defaults_fit_any_pod_on_a_large_node, 0, 10);
}
