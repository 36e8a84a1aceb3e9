/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/unit.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

static char *scratch;

char *unit_directory(void) {
    char *path = xasprintf("%s/XXXXXX", scratch);

    ck_assert_ptr_nonnull(mkdtemp(path));
    return path;
}

Json *unit_read_yaml(const char *name) {
    const char *top = getenv("srcdir") ?: "."; /* `make check` sets it */
    _cleanup_free_ char *path = xasprintf("%s/%s", top, name), *text = NULL;
    Json *json = NULL;

    ck_assert_msg(file_read(path, YAML_SIZE_MAX, &text, NULL) >= 0, "cannot read %s", path);
    ck_assert_msg(yaml_parse(text, strlen(text), &json, NULL) >= 0, "%s is not YAML", path);
    return json;
}

int main(int argc, char **argv) {
    const char *tmp = getenv("TMPDIR");

    scratch = xasprintf("%s/mysqlop-test.XXXXXX", isempty(tmp) ? "/tmp" : tmp);
    if (!mkdtemp(scratch))
        return EXIT_FAILURE;

    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, 120); /* in seconds; only a test that hangs takes this long */
    unit_add_tests(tests);

    Suite *suite = suite_create(basename(argv[0]));
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);

    tree_remove(scratch);
    free(scratch);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
