/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/cluster-metrics.h"
#include "lib/base/alloc.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "unit/unit.h"

#define DB "{namespace=\"shop\",mysqlcluster=\"db\"} "
#define METADATA "metadata: {namespace: shop, name: db, creationTimestamp: '2030-01-01T00:00:00Z'}\n"
#define HEALTHY "conditions: [{type: Ready, status: 'True'}, {type: Healthy, status: 'True'}]"

static ClusterMetrics *metrics;
static Json *cached;
static const Report *report_of_db_1;

static Json *parse(const char *yaml) {
    Json *json = NULL;

    ck_assert_int_eq(yaml_parse(yaml, strlen(yaml), &json, NULL), 0);
    return json;
}

static void setup(void) {
    metrics = cluster_metrics_new();
}

static void teardown(void) {
    cluster_metrics_free(metrics);
    json_unref(TAKE_PTR(cached));
    report_of_db_1 = NULL;
}

static void update_cluster(const char *yaml, usec_t now) {
    _cleanup_json_ Json *old = cached;

    cached = yaml ? parse(yaml) : NULL;
    cluster_metrics_update(metrics, old, cached, now);
}

static void update_record(const char *state, const char *election, int primary, usec_t now) {
    _cleanup_free_ char *yaml =
        xasprintf(METADATA "status: {topology: {state: %s, election: %s, primary: {member: %d}}}", state,
                  election, primary);

    update_cluster(yaml, now);
}

static const Report *find_report(void *userdata, const char *namespace, const char *cluster,
                                 unsigned member) {
    return streq(namespace, "shop") && streq(cluster, "db") && member == 1 ? report_of_db_1 : NULL;
}

static bool shows(const char *text) {
    _cleanup_buffer_ Buffer page = {};
    usec_t now = 0;

    ck_assert_int_eq(timestamp_parse("2030-01-02T00:00:00Z", &now), 0);
    cluster_metrics_write_elections(metrics, &page);
    cluster_metrics_write_clusters(metrics, now, find_report, NULL, &page);
    cluster_metrics_describe(metrics, &page);
    buffer_puts(&page, "\n");
    return strstr(page.data, text);
}

START_TEST(a_histogram_is_cumulative_and_labels_are_escaped) {
    static const usec_t bounds[] = {USEC_PER_MSEC, USEC_PER_SEC, USEC_INFINITY};
    _cleanup_(metric_family_done) MetricFamily family = {"t_seconds", "Time.", bounds};
    _cleanup_buffer_ Buffer page = {};

    metric_family_observe(&family, NULL, USEC_PER_MSEC);
    metric_family_observe(&family, NULL, 500 * USEC_PER_MSEC);
    metric_family_observe(&family, NULL, 2 * USEC_PER_SEC);
    metric_family_write(&family, &page);
    metric_write_sample(&page, "n", STRV("a", "\"\\\n", "b", ""), 107374182400.0);

    ck_assert_str_eq(page.data, "# HELP t_seconds Time.\n# TYPE t_seconds histogram\n"
                                "t_seconds_bucket{le=\"0.001\"} 1\nt_seconds_bucket{le=\"1\"} 2\n"
                                "t_seconds_bucket{le=\"+Inf\"} 3\nt_seconds_sum 2.501\nt_seconds_count 3\n"
                                "n{a=\"\\\"\\\\\\n\",b=\"\"} 107374182400\n");
}
END_TEST

START_TEST(an_election_is_counted_once_and_timed_to_its_end) {
    update_record("Serving", "Founding", 0, USEC_PER_SEC);
    update_record("Fencing", "Failover", 0, 10 * USEC_PER_SEC);
    update_record("Syncing", "Failover", 0, 11 * USEC_PER_SEC);
    update_record("Fencing", "Failover", 0, 12 * USEC_PER_SEC);
    ck_assert(shows("mysqlop_election_duration_seconds_count{cause=\"Failover\"} 0\n"));
    update_record("Serving", "Failover", 1, 13 * USEC_PER_SEC);
    update_record("Serving", "Failover", 1, 20 * USEC_PER_SEC);

    ck_assert(shows("mysqlop_elections_total{cause=\"Failover\"} 1\n"));
    ck_assert(shows("mysqlop_election_duration_seconds_sum{cause=\"Failover\"} 3\n"));

    update_record("Serving", "Switchover", 2, 30 * USEC_PER_SEC);
    ck_assert(shows("mysqlop_elections_total{cause=\"Switchover\"} 1\n"));
    ck_assert(shows("mysqlop_election_duration_seconds_count{cause=\"Switchover\"} 0\n"));
    ck_assert(shows("mysqlop_cluster_failovers_total" DB "1\n"));
}
END_TEST

START_TEST(an_election_that_began_before_the_daemon_started_is_not_counted) {
    update_record("Fencing", "Failover", 0, USEC_PER_SEC);
    update_record("Serving", "Failover", 1, 2 * USEC_PER_SEC);

    ck_assert(shows("mysqlop_cluster_failovers_total" DB "0\n"));
    ck_assert(shows("mysqlop_election_duration_seconds_count{cause=\"Failover\"} 0\n"));
}
END_TEST

START_TEST(a_standby_has_a_lag_only_where_its_primary_can_tell) {
    const Record record = {1,
                           "0123456789abcdef",
                           .primary = {1, "11111111-1111-1111-1111-111111111111"},
                           .candidate.member = MEMBER_NONE,
                           .members[1] = {MEMBERSHIP_FULL, "0123456789abcdef", 1},
                           .standby = STANDBY_FOLLOWING};
    Report report = {.upstream = UPSTREAM_CONNECTING};

    update_cluster(METADATA "status: {" HEALTHY "}", 1);
    ck_assert(shows("mysqlop_cluster_standby" DB "0\n") && !shows("mysqlop_cluster_source_following{"));

    json_set(json_get(cached, "status"), "topology", record_to_json(&record));
    cluster_metrics_update(metrics, cached, cached, 1);
    ck_assert(shows("mysqlop_cluster_standby" DB "1\n") &&
              shows("mysqlop_cluster_source_following" DB "0\n"));
    ck_assert(shows("1 not healthy") && !shows("mysqlop_cluster_source_lag_seconds{"));

    report_of_db_1 = &report;
    ck_assert(!shows("mysqlop_cluster_source_lag_seconds{"));
    report.upstream = UPSTREAM_FOLLOWING;
    ck_assert(shows("mysqlop_cluster_source_lag_seconds" DB "0\n"));
    report = (Report){.upstream = UPSTREAM_UNREACHABLE, .upstream_lag = 1500 * USEC_PER_MSEC};
    ck_assert(shows("mysqlop_cluster_source_lag_seconds" DB "1.5\n"));
}
END_TEST

START_TEST(the_age_of_a_backup_counts_from_creation_until_there_is_one) {
    update_cluster(METADATA, 1);
    ck_assert(!shows("mysqlop_cluster_backup_age_seconds{"));

    update_cluster(METADATA "spec: {backup: {enabled: true}}", 1);
    ck_assert(shows("mysqlop_cluster_backup_age_seconds" DB "86400\n"));

    update_cluster(
        METADATA
        "spec: {backup: {enabled: true}}\nstatus: {backup: {lastSuccessTime: '2030-01-01T23:00:00Z'}}",
        1);
    ck_assert(shows("mysqlop_cluster_backup_age_seconds" DB "3600\n"));
}
END_TEST

START_TEST(drills_show_when_a_restore_last_succeeded_and_how_long_it_took) {
    update_cluster(METADATA "spec: {backup: {enabled: true, drill: {enabled: false}}}", 1);
    ck_assert(!shows("mysqlop_cluster_drill_age_seconds{") && !shows("mysqlop_cluster_drill_failed{"));

    update_cluster(METADATA "spec: {backup: {enabled: true}}", 1);
    ck_assert(shows("mysqlop_cluster_drill_age_seconds" DB "86400\n"));
    ck_assert(shows("mysqlop_cluster_drill_failed" DB "0\n") &&
              !shows("mysqlop_cluster_drill_restore_seconds{"));

    update_cluster(METADATA "spec: {backup: {enabled: true}}\n"
                            "status: {backup: {drill: {lastSuccessTime: '2030-01-01T23:00:00Z',"
                            " restoreMilliseconds: 2500, failure: {message: x}}}}",
                   1);
    ck_assert(shows("mysqlop_cluster_drill_age_seconds" DB "3600\n"));
    ck_assert(shows("mysqlop_cluster_drill_restore_seconds" DB "2.5\n"));
    ck_assert(shows("mysqlop_cluster_drill_failed" DB "1\n"));
}
END_TEST

START_TEST(a_cluster_is_unhealthy_unless_it_is_meant_to_be_down) {
    update_cluster(METADATA, 1);
    ck_assert(shows("; 1 cluster, 1 not healthy\n"));
    update_cluster(METADATA "status: {" HEALTHY "}", 1);
    ck_assert(shows("; 1 cluster\n") && shows("mysqlop_cluster_ready" DB "1\n"));
    update_cluster(METADATA "spec: {stopped: true}", 1);
    ck_assert(shows("; 1 cluster\n") && shows("mysqlop_cluster_ready" DB "0\n"));
    update_cluster(METADATA, 1);
    update_cluster(NULL, 1);
    ck_assert(shows("; 0 clusters\n") && !shows(DB));
}
END_TEST

START_TEST(tables_without_a_key_are_counted_and_named) {
    update_cluster(METADATA "status: {tablesWithoutKey: {count: 12, names: [a.b, 'c.\"']}}", 1);
    ck_assert(shows("mysqlop_cluster_tables_without_key" DB "12\n"));
    ck_assert(shows("table_without_key{namespace=\"shop\",mysqlcluster=\"db\",table=\"c.\\\"\"} 1\n"));
    update_cluster(METADATA, 1);
    ck_assert(shows("mysqlop_cluster_tables_without_key" DB "0\n") && !shows("a.b"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, a_histogram_is_cumulative_and_labels_are_escaped);
    tcase_add_test(tests, an_election_is_counted_once_and_timed_to_its_end);
    tcase_add_test(tests, an_election_that_began_before_the_daemon_started_is_not_counted);
    tcase_add_test(tests, a_standby_has_a_lag_only_where_its_primary_can_tell);
    tcase_add_test(tests, the_age_of_a_backup_counts_from_creation_until_there_is_one);
    tcase_add_test(tests, drills_show_when_a_restore_last_succeeded_and_how_long_it_took);
    tcase_add_test(tests, tables_without_a_key_are_counted_and_named);
    tcase_add_test(tests, a_cluster_is_unhealthy_unless_it_is_meant_to_be_down);
}
