/* SPDX-License-Identifier: Apache-2.0 */

/* What the status of a cluster says about its source. Each test starts from three healthy members. */

#include "api/names.h"
#include "lib/base/text.h"
#include "unit/controllers/mysql/cluster-fixture.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define SOURCE "{host: %s, credentialsSecret: old, tls: Unverified}"

static void give_source(const char *host) {
    put(seen.object, "/spec/source", from_yaml(SOURCE, host));
    json_set(seen.lookups, "secrets/old", from_yaml("{object: {data: {username: dQ==, password: cA==}}}"));
}

static void become_standby(void) {
    give_source("old");
    record.standby = STANDBY_FOLLOWING;
    contacts[0].report.writable = false;
    contacts[0].report.upstream = UPSTREAM_FOLLOWING;
}

/* Decides, stores the status, and returns status.source. */
static Json *decide_source(void) {
    decide();
    STRV_FOREACH (key, STRV("source", "conditions"))
        json_set(json_get(seen.object, "status"), *key, json_ref(json_get(plan.status, *key)));
    return json_get(plan.status, "source");
}

static bool has_event(const char *name) {
    return json_find(plan.events, "reason", name);
}

START_TEST(a_standby_is_ready_and_its_role_changes_are_events) {
    ck_assert_ptr_null(decide_source());

    give_source("old");
    ck_assert_str_eq(json_get_string(decide_source(), "state"), "Unused");
    ck_assert_ptr_nonnull(strstr(json_get_string(plan.status, "source", "message"), "mysqlopctl demote db"));
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Running");

    become_standby();
    ck_assert_str_eq(json_get_string(decide_source(), "host"), "old:3306");
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Standby");
    ck_assert_str_eq(reason(CONDITION_READY), "ServingReads");
    ck_assert_str_eq(reason(CONDITION_FOLLOWING), "Following");
    ck_assert_str_eq(reason(CONDITION_FAILOVER_READY), "WouldSurvive");
    ck_assert(has_event("Demoted"));
    decide_source();
    ck_assert_uint_eq(json_length(plan.events), 0);

    record.standby = STANDBY_NONE;
    contacts[0].report.writable = true;
    ck_assert_str_eq(json_get_string(decide_source(), "state"), "Unused");
    ck_assert_str_eq(reason(CONDITION_FOLLOWING), "");
    ck_assert(has_event("CutOver"));
}
END_TEST

START_TEST(the_lag_of_a_standby_is_coarse_and_never_made_up) {
    static const struct {
        UpstreamState state;
        int64_t lag, shown; /* in seconds; -1 for none */
    } cases[] = {
        {UPSTREAM_FOLLOWING, 0, 0},     {UPSTREAM_FOLLOWING, 9, 0},   {UPSTREAM_FOLLOWING, 27, 20},
        {UPSTREAM_FOLLOWING, 179, 120}, {UPSTREAM_CONNECTING, 0, -1}, {UPSTREAM_UNREACHABLE, 3, -1},
        {UPSTREAM_UNREACHABLE, 61, 60}, {UPSTREAM_NONE, 61, -1},
    };

    become_standby();
    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        contacts[0].report.upstream = c->state;
        contacts[0].report.upstream_lag = (usec_t) c->lag * USEC_PER_SEC;
        ck_assert_int_eq(json_as_int(json_get(decide_source(), "lagSeconds"), -1), c->shown);
        ck_assert(c->shown <= 0 || (plan.requeue > 0 && plan.requeue <= LAG_LIMIT_USEC));
    }

    contacts[0].report.upstream = UPSTREAM_FOLLOWING;
    contacts[0].connected = false;
    ck_assert_ptr_null(json_get(decide_source(), "lagSeconds"));
    ck_assert_str_eq(json_get_string(plan.status, "source", "state"), "Unknown");
}
END_TEST

START_TEST(trouble_with_the_source_leaves_the_members_healthy) {
    become_standby();
    contacts[0].report.upstream = UPSTREAM_PURGED;
    contacts[0].report.upstream_message = (char *) "it has purged a:1-5";

    ck_assert_ptr_nonnull(strstr(json_get_string(decide_source(), "message"), "it has purged a:1-5."));
    ck_assert_str_eq(reason(CONDITION_FOLLOWING), "SourcePurged");
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Standby");
    ck_assert(has_event("SourcePurged"));
}
END_TEST

START_TEST(a_standby_names_the_source_that_its_primary_has) {
    become_standby();
    decide_source();

    give_source("other");
    put(seen.object, "/metadata/generation", json_int(2));
    ck_assert_str_eq(json_get_string(decide_source(), "host"), "old:3306");
    contacts[0].report.generation = 2;
    ck_assert_str_eq(json_get_string(decide_source(), "host"), "other:3306");

    give_source("'not a host'");
    ck_assert_str_eq(json_get_string(decide_source(), "host"), "other:3306");
    ck_assert_ptr_nonnull(strstr(json_get_string(plan.status, "source", "message"), "spec.source.host"));

    give_source("third");
    json_set(seen.lookups, "secrets/old", json_new_object());
    ck_assert_str_eq(json_get_string(decide_source(), "host"), "other:3306");
    ck_assert(has_event("SecretMissing"));

    json_set(json_get(seen.object, "spec"), "source", NULL);
    ck_assert_str_eq(json_get_string(decide_source(), "host"), "other:3306");
    ck_assert_ptr_nonnull(strstr(json_get_string(plan.status, "source", "message"), "stays a standby"));
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Standby");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, cluster_fixture_set_up, cluster_fixture_tear_down);
    tcase_add_test(tests, a_standby_is_ready_and_its_role_changes_are_events);
    tcase_add_test(tests, the_lag_of_a_standby_is_coarse_and_never_made_up);
    tcase_add_test(tests, trouble_with_the_source_leaves_the_members_healthy);
    tcase_add_test(tests, a_standby_names_the_source_that_its_primary_has);
}
