/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/report/scrub.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define NOW "2030-01-31T14:30:00.000000Z"

START_TEST(free_text_leaves_an_object_and_the_rest_stays) {
    _cleanup_json_ Json *object = from_yaml(
        "metadata:\n"
        "  annotations: {a/b: canary, database.example.com/settings: canary, database.example.com/epoch: kept-1}\n"
        "  managedFields: [{manager: canary}]\n"
        "mountOptions: [vers=3.0, password=canary]\n"
        "spec:\n"
        "  passwordHash: canary\n"
        "  passwordSecret: {name: kept-2}\n"
        "  endpoint: 'https://me:canary@kept-3/?signature=canary'\n"
        "  config: {parameters: {init_connect: canary, ldap_bind_pwd: 4711, sql-mode: kept-4, a: 64Mi}}\n"
        "  volumes: [{csi: {volumeAttributes: {a: canary}}}]\n"
        "  containers:\n"
        "    - {name: kept-5, env: [{name: kept-6, value: canary}], args: [canary], command: [canary],\n"
        "       livenessProbe: {exec: {command: [canary]}}, readinessProbe: {httpGet: {path: /canary}}}\n"
        "status:\n"
        "  conditions: [{message: \"kept-7: Duplicate entry 'canary' for key 1\"}]\n"
        "  containerStatuses:\n"
        "    - {name: backup, state: {waiting: {reason: kept-8, message: canary}}}\n"
        "    - {name: mysql, state: {waiting: {message: kept-9}}, lastState: {terminated: {message: canary}}}\n"
        "items:\n"
        "  - {involvedObject: {fieldPath: 'spec.containers{proxy}'}, message: canary}\n"
        "  - {involvedObject: {fieldPath: 'spec.containers{mysql}'}, message: kept-10}\n"
        "  - {reason: FailedMount, message: 'kept-11 Mounting arguments: -t cifs -o password=canary'}\n");

    scrub_object(object);
    _cleanup_free_ char *text = json_format(object);
    ck_assert_msg(!strstr(text, "canary") && !strstr(text, "4711") && strstr(text, "64Mi"), "%s", text);
    for (int i = 1; i <= 11; i++) {
        _cleanup_free_ char *kept = xasprintf("kept-%d", i);

        ck_assert_msg(strstr(text, kept), "%s is not in %s", kept, text);
    }
}
END_TEST

START_TEST(a_log_keeps_its_messages_and_backtraces_without_values) {
    static const char *const lines[][2] = {
        {NOW " info: Starting mysqld.", NOW " info: Starting mysqld."},
        {"# Time: " NOW, NULL},
        {"INSERT INTO logs VALUES ('canary", NULL},
        {"2030-01-31T14:00:00Z info: canary", NULL},
        {NOW " canary", NULL},
        {"mysqld: canary", NULL},
        {NOW " 7 [ERROR] [MY-010584] [Repl] Duplicate entry 'canary'",
         NOW " 7 [ERROR] [MY-010584] [Repl] Duplicate entry ..."},
        {NOW " warning: unknown variable 'a=canary'.", NOW " warning: unknown variable 'a..."},
        {NOW " warning: 'a' can't be set to the value of 'canary'",
         NOW " warning: 'a' can't be set to the value of '..."},
        {NOW " UTC - mysqld got signal 11 ;", NOW " UTC - mysqld got signal 11 ;"},
        {"mysqld(handle_fatal_signal+0x38b)", "mysqld(handle_fatal_signal+0x38b)"},
        {"Query (7f0): SELECT 'canary", NULL},
        {"canary'", NULL},
    };
    ErrorLogState state = {};
    usec_t now;

    ck_assert_int_ge(timestamp_parse(NOW, &now), 0);
    for (size_t i = 0; i < ELEMENTSOF(lines); i++) {
        _cleanup_free_ char *shown = scrub_log_line(&state, now, lines[i][0]);

        ck_assert_pstr_eq(shown, lines[i][1]);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, free_text_leaves_an_object_and_the_rest_stays);
    tcase_add_test(tests, a_log_keeps_its_messages_and_backtraces_without_values);
}
