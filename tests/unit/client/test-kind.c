/* SPDX-License-Identifier: Apache-2.0 */
#include "api/kind.h"
#include "api/names.h"
#include "client/change.h"
#include "client/job.h"
#include "client/resource.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

START_TEST(every_row_is_consistent) {
    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        ck_assert_ptr_nonnull(kind->controller);
        ck_assert(!kind->workload == !kind->ready);
        ck_assert(!kind->workload == !kind->add_images);
        ck_assert(kind->details || api_kind_is_cluster(kind));
        STRV_FOREACH (name, STRV(kind->resource.kind, kind->resource.plural, kind->word, kind->alias))
            ck_assert_ptr_eq(api_kind_find(*name), kind);
    }
}
END_TEST

START_TEST(a_job_needs_the_exact_name_of_its_kind) {
    STRV_FOREACH (name, STRV(KIND_CLUSTER, KIND_BACKUP, KIND_OPERATION))
        ck_assert(job_kind_is_valid(*name));
    STRV_FOREACH (name, STRV("mc", "backups", "mysqlbackup", "MySQLUser", ""))
        ck_assert(!job_kind_is_valid(*name));
    ck_assert(!job_kind_is_valid(NULL));
}
END_TEST

START_TEST(the_kinds_of_job_are_named_in_a_sentence) {
    _cleanup_free_ char *names = job_kind_names();

    ck_assert_str_eq(names, "MySQLOperation, MySQLBackup or MySQLCluster");
}
END_TEST

START_TEST(only_a_kind_that_runs_pods_has_images) {
    _cleanup_json_ Json *object = from_yaml("{spec: {image: nginx}}");
    _cleanup_json_ Json *some = api_kind_images(api_kind_find("WebApp"), object);
    _cleanup_json_ Json *none = api_kind_images(api_kind_find("MySQLUser"), object);

    ck_assert_uint_eq(json_length(some), 1);
    ck_assert_str_eq(json_as_string(json_object_array_get_idx(some, 0)), "nginx");
    ck_assert_uint_eq(json_length(none), 0);
}
END_TEST

START_TEST(an_operation_cannot_be_reconciled) {
    _cleanup_json_ Json *operation = JSON_OBJECT({"kind", json_string(KIND_OPERATION)});
    _cleanup_json_ Json *user = JSON_OBJECT({"kind", json_string("MySQLUser")});
    const Change change = {.type = CHANGE_RECONCILE};

    ck_assert_int_eq(change_check_kind(operation, &change, NULL), -EOPNOTSUPP);
    ck_assert_int_eq(change_check_kind(user, &change, NULL), 0);
}
END_TEST

START_TEST(the_health_of_other_kinds) {
    static const struct {
        const char *object;
        const char *phase;
        bool healthy;
    } cases[] = {
        {"kind: MySQLUser", "Pending", false},
        {"{kind: MySQLUser, status: {observedGeneration: 0, conditions: [{type: Ready, status: 'True'}]}}",
         "Ready", true},
        {"{kind: MySQLUser, metadata: {generation: 1},"
         " status: {observedGeneration: 0, conditions: [{type: Ready, status: 'True'}]}}",
         "Ready", false},
        {"{kind: WebApp, status: {observedGeneration: 0,"
         " conditions: [{type: Ready, status: 'True'}, {type: Healthy, status: 'False'}]}}",
         "Degraded", false},
        {"{kind: Application, spec: {enabled: false}, status: {observedGeneration: 0}}", "Disabled", true},
        {"{kind: MySQLBackup, status: {phase: Failed}}", "Failed", false},
    };

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_json_ Json *object = from_yaml("%s", c->object), *view = resource_view_new(object);

        ck_assert_str_eq(json_get_string(view, "phase"), c->phase);
        ck_assert_msg(json_get_bool(view, "healthy") == c->healthy, "%s", c->object);
    }
}
END_TEST

START_TEST(the_name_in_mysql_is_by_default_the_resources) {
    static const struct {
        const char *object, *key, *name;
    } cases[] = {
        {"{kind: MySQLUser, metadata: {name: shop}}", "user", "shop"},
        {"{kind: MySQLUser, metadata: {name: shop}, spec: {name: Other}}", "user", "Other"},
        {"{kind: MySQLDatabase, metadata: {name: shop}}", "database", "shop"},
    };

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        _cleanup_json_ Json *object = from_yaml("%s", c->object), *view = resource_view_new(object);

        ck_assert_pstr_eq(json_get_string(view, "details", c->key), c->name);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, every_row_is_consistent);
    tcase_add_test(tests, a_job_needs_the_exact_name_of_its_kind);
    tcase_add_test(tests, the_kinds_of_job_are_named_in_a_sentence);
    tcase_add_test(tests, only_a_kind_that_runs_pods_has_images);
    tcase_add_test(tests, an_operation_cannot_be_reconciled);
    tcase_add_test(tests, the_health_of_other_kinds);
    tcase_add_test(tests, the_name_in_mysql_is_by_default_the_resources);
}
