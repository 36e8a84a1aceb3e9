/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/stat.h>

#include "cmd/mysqlop-agent/init/files.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "protocol/agent.h"
#include "unit/unit.h"

/* Without a key, the volume is left empty, as for an object that does not exist. */
static void mount_key(const char *directory, const char *source, const char *key, const char *data,
                      size_t size) {
    _cleanup_free_ char *mount = xasprintf("%s/%s", directory, source), *keys = xasprintf("%s/..data", mount);
    _cleanup_free_ char *path = xasprintf("%s/%s", keys, strempty(key));

    (void) mkdir(mount, 0700);
    (void) mkdir(keys, 0700);
    if (key)
        ck_assert_int_eq(file_write_atomic(path, data, size, 0600), 0);
}

START_TEST(the_keys_of_both_sources_are_sorted_together) {
    _cleanup_(init_files_done) InitFiles files = {};
    _cleanup_free_ char *directory = unit_directory();

    ck_assert_int_eq(init_files_read(directory, &files, NULL), -EAGAIN);

    mount_key(directory, AGENT_INIT_CONFIG_MAP, "9.sql", "C", 1);
    mount_key(directory, AGENT_INIT_CONFIG_MAP, "1.sql", "A", 1);
    mount_key(directory, AGENT_INIT_SECRET, "10", "B", 1);
    ck_assert_int_eq(init_files_read(directory, &files, NULL), 0);
    ck_assert_uint_eq(files.count, 3);
    for (size_t i = 0; i < files.count; i++)
        ck_assert_int_eq(*files.items[i].text, "ABC"[i]);
}
END_TEST

static const struct {
    const char *key, *data;
    size_t size;
    const char *words;
} refused[] = {
    {NULL, NULL, 0, "spec.init.secret names does not exist"},
    {"a.sql", "B", 1, "both have the key a.sql"},
    {"b.sh", "true", 4, "b.sh is a shell script"},
    {"b.sql", "\xff\xfeS\0E\0T\0", 8, "b.sql has NUL bytes"},
};

START_TEST(what_is_not_sql_is_refused_before_anything_runs) {
    _cleanup_free_ char *directory = unit_directory();
    _cleanup_error_ Error error = {};
    InitFiles files;

    mount_key(directory, AGENT_INIT_CONFIG_MAP, "a.sql", "A", 1);
    mount_key(directory, AGENT_INIT_SECRET, refused[_i].key, refused[_i].data, refused[_i].size);
    ck_assert_int_eq(init_files_read(directory, &files, &error), -EINVAL);
    ck_assert_msg(strstr(error.message, refused[_i].words), "%s", error.message);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_keys_of_both_sources_are_sorted_together);
    tcase_add_loop_test(tests, what_is_not_sql_is_refused_before_anything_runs, 0, ELEMENTSOF(refused));
}
