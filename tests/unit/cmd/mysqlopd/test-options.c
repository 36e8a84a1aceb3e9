/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/options.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "unit/unit.h"

static int load(const char *file, const char *flag, Options *ret, Error *error) {
    _cleanup_free_ char *directory = unit_directory(), *path = xasprintf("%s/conf", directory);
    const char *argv[] = {"mysqlopd", "--config", path, flag, NULL};

    ck_assert_int_eq(file_write_atomic(path, file, strlen(file), 0600), 0);
    return options_load(flag ? 4 : 3, (char **) argv, ret, error);
}

START_TEST(flags_beat_variables_which_beat_the_file) {
    _cleanup_(options_done) Options options = {};

    setenv("MYSQLOP_CONTEXT", "variable", 1);
    setenv("MYSQLOP_AGENT_IMAGE", "variable", 1);
    setenv("MYSQLOP_NAMESPACE", "", 1);
    int r = load("# a comment\n\ncontext=file\nagent-image=file\nnamespace=file\n kubeconfig = /a b=c \n",
                 "--context=flag", &options, NULL);
    STRV_FOREACH (name, STRV("MYSQLOP_CONTEXT", "MYSQLOP_AGENT_IMAGE", "MYSQLOP_NAMESPACE"))
        unsetenv(*name);

    ck_assert_int_eq(r, 0);
    ck_assert_str_eq(options.context, "flag");
    ck_assert_str_eq(options.agent_image, "variable");
    ck_assert_ptr_null(options.namespaces);
    ck_assert_str_eq(options.kubeconfig, "/a b=c");
    ck_assert_str_eq(options.lease_namespace, "mysqlop-system");
}
END_TEST

static const struct {
    const char *file;
    const char *flag;
    const char *message;
} mistakes[] = {
    {"", "--bus=tram", "--bus: expected system, user or none, not 'tram'"},
    {"", "--namespace=a,B", "--namespace: expected names"},
    {"", "--agent-image=", "--agent-image: expected"},
    {"", "--colour", "unknown option --colour"},
    {"", "--context", "--context needs a value"},
    {"", "stray", "unexpected argument 'stray'"},
    {"", "--config=/nonexistent", "cannot read /nonexistent"},
    {"\nlog-level = loud", NULL, "conf:2: log-level: expected"},
    {"colour = red", NULL, "conf:1: unknown key 'colour'"},
    {"bus", NULL, "conf:1: expected KEY = VALUE"},
    {"\r\n\r\nbus = 'none", NULL, "conf:3: the quote is not closed"},
    {"\r\rbus = \"none\" user", NULL, "conf:3: only a comment may follow"},
    {"metrics-address = 8080", NULL, "conf:1: metrics-address: expected [ADDRESS]:PORT"},
    {"controllers = mysql, tram", NULL, "conf:1: controllers: expected names of controllers"},
    {"token: s3cret==", NULL, "conf:1: expected KEY = VALUE"},
    {"password = s3cret", NULL, "conf:1: unknown key 'password'"},
};

START_TEST(an_error_names_the_mistake_and_quotes_no_secret) {
    _cleanup_error_ Error error = {};
    Options options = {};

    ck_assert_int_lt(load(mistakes[_i].file, mistakes[_i].flag, &options, &error), 0);
    ck_assert_msg(strstr(error.message, mistakes[_i].message), "%s", error.message);
    ck_assert_ptr_null(strstr(error.message, "s3cret"));
}
END_TEST

static const char *const spellings[] = {
    "context = a#b c\nnamespace = shop, billing\n",
    "\xef\xbb\xbf"
    "context = a#b c\r\nnamespace = shop, billing\r\n",
    "context = a#b c\rnamespace = shop, billing",
    "\tcontext\t=\ta#b c \t\n  ; off\n\n namespace=shop, billing ",
    "context = a#b c # ours\nnamespace = shop, billing\t; both",
    "context = \"a#b c\"# ours\nnamespace = ' shop, billing '",
    "Context\xc2\xa0=\xc2\xa0"
    "a#b c\nNAMESPACE = shop,\xc2\xa0"
    "billing\xc2\xa0\nlog_level = INFO\nkubeconfig = # none",
    "context = old\ncontext = a#b c\nnamespace = shop, billing\nkubeconfig = ''",
};

START_TEST(a_file_reads_the_same_however_it_was_saved) {
    _cleanup_(options_done) Options options = {};

    ck_assert_int_eq(load(spellings[_i], NULL, &options, NULL), 0);
    ck_assert_str_eq(options.context, "a#b c");
    ck_assert_str_eq(options.namespaces, "shop, billing");
    ck_assert_str_eq(options.log_level, "info");
    ck_assert_ptr_null(options.kubeconfig);
}
END_TEST

START_TEST(utf16_is_not_taken_for_an_empty_file) {
    _cleanup_free_ char *directory = unit_directory(), *path = xasprintf("%s/conf", directory);
    _cleanup_error_ Error error = {};
    Options options = {};

    ck_assert_int_eq(file_write_atomic(path, "\0#\0\n", 4, 0600), 0);
    ck_assert_int_eq(options_load(3, (char **) STRV("mysqlopd", "--config", path), &options, &error),
                     -EINVAL);
    ck_assert_ptr_nonnull(strstr(error.message, "save it as UTF-8"));
}
END_TEST

START_TEST(a_reload_defers_settings_that_need_a_restart) {
    _cleanup_(options_done) Options options = {}, fresh = {};

    ck_assert_int_eq(load("namespace = a", NULL, &options, NULL), 0);
    ck_assert_int_eq(
        load("namespace = a\nlog-level = debug\nbus = none\nhealth-address = :1", NULL, &fresh, NULL), 0);
    text_replace(&fresh.config, options.config);
    ck_assert(!options_differ(&options, &fresh, EFFECT_NEW_MANAGER));

    _cleanup_free_ char *deferred = options_apply_reload(&options, &fresh);
    ck_assert_str_eq(deferred, "bus, health-address");
    ck_assert_str_eq(options.log_level, "debug");
    ck_assert_str_eq(options.bus, "system");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, flags_beat_variables_which_beat_the_file);
    tcase_add_loop_test(tests, an_error_names_the_mistake_and_quotes_no_secret, 0, ELEMENTSOF(mistakes));
    tcase_add_loop_test(tests, a_file_reads_the_same_however_it_was_saved, 0, ELEMENTSOF(spellings));
    tcase_add_test(tests, utf16_is_not_taken_for_an_empty_file);
    tcase_add_test(tests, a_reload_defers_settings_that_need_a_restart);
}
