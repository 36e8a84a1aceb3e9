/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "client/change.h"
#include "client/daemon.h"
#include "client/dbus.h"
#include "client/restore.h"
#include "client/view.h"
#include "cmd/mysqlopctl/output/render.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "unit/unit.h"

#define NOON "2030-01-01T12:00:00Z"

static Json *parse_yaml(const char *text) {
    Json *json = NULL;

    ck_assert_msg(yaml_parse(text, strlen(text), &json, NULL) >= 0, "not YAML: %s", text);
    return json;
}

static Json *healthy_cluster(void) {
    return parse_yaml("metadata: {namespace: shop, name: db, generation: 2}\n"
                      "spec: {replicas: 3}\n"
                      "status:\n"
                      "  observedGeneration: 2\n"
                      "  phase: Running\n"
                      "  primary: db-1\n"
                      "  readyReplicas: 3\n"
                      "  conditions:\n"
                      "  - {type: Ready, status: 'True'}\n"
                      "  - {type: Healthy, status: 'True'}\n"
                      "  - {type: FailoverReady, status: 'True'}\n"
                      "  - {type: BackedUp, status: 'False', message: Not enabled.}\n"
                      "  members:\n"
                      "  - {name: db-0, node: n1, role: Replica, ready: true, version: 8.4.2}\n"
                      "  - {name: db-1, node: n2, role: Primary, ready: true, version: 8.4.2}\n"
                      "  - {name: db-2, node: n3, role: Replica, ready: true, version: 8.4.2}\n");
}

static Json *member_of(Json *cluster, const char *name) {
    return json_find(json_get(cluster, "status", "members"), "name", name);
}

static Json *degraded_cluster(const char *message) {
    Json *cluster = healthy_cluster(), *status = json_get(cluster, "status");

    STRV_FOREACH (type, STRV(CONDITION_HEALTHY, CONDITION_FAILOVER_READY)) {
        Json *condition = json_find(json_get(status, "conditions"), "type", *type);

        json_set(condition, "status", json_string("False"));
        json_set(condition, "message", json_string(message));
    }
    json_set(status, "phase", json_string("Degraded"));
    json_set(status, "readyReplicas", json_int(2));
    json_set(member_of(cluster, "db-2"), "ready", json_boolean(false));
    json_set(member_of(cluster, "db-2"), "message", json_string("the disk is full"));
    return cluster;
}

static char *status_text(Json *cluster, const Report *const *reports, const char *problem, Page page) {
    _cleanup_json_ Json *view = cluster_view_new(cluster, reports);
    _cleanup_json_ Json *daemon = daemon_view_new(&(DaemonState){.leading = true, .problem = problem});

    render_cluster(&page, view, daemon, NULL, &(Style){.legend = true});
    return buffer_steal(&page.text);
}

static bool is_healthy(Json *cluster) {
    _cleanup_json_ Json *view = cluster_view_new(cluster, NULL);

    return json_get_bool(view, "healthy");
}

START_TEST(the_status_of_a_healthy_cluster) {
    const Report *reports[MEMBERS_MAX] = {
        &(Report){.following = true},
        &(Report){.writable = true},
        &(Report){.following = true, .lag = 1500 * USEC_PER_MSEC},
    };
    _cleanup_json_ Json *cluster = healthy_cluster();
    _cleanup_free_ char *text = status_text(cluster, reports, NULL, (Page){.width = 80});

    ck_assert_str_eq(text, "* db in namespace shop: Running, 1 primary and 2 replicas\n"
                           "     MySQL: 8.4, durability Required\n"
                           "    Writes: accepted, through Service db\n"
                           "  Failover: ready\n"
                           "   Backups: none. Not enabled.\n"
                           "\n"
                           "  MEMBER  NODE  ROLE     LAG   STATE\n"
                           "  db-0    n1    Replica  0s    Ready\n"
                           "  db-1    n2    Primary  -     Ready\n"
                           "  db-2    n3    Replica  1.5s  Ready\n");
}
END_TEST

static Json *standby_cluster(const char *following, const char *source) {
    const Record record = {1,
                           "0123456789abcdef",
                           .primary = {1, "11111111-1111-1111-1111-111111111111"},
                           .candidate.member = MEMBER_NONE,
                           .members[1] = {MEMBERSHIP_FULL, "0123456789abcdef", 1},
                           .standby = STANDBY_FOLLOWING};
    Json *cluster = healthy_cluster(), *status = json_get(cluster, "status");

    json_set(status, "phase", json_string("Standby"));
    json_set(status, "topology", record_to_json(&record));
    json_set(status, "source", parse_yaml(source));
    json_append(json_get(status, "conditions"),
                JSON_OBJECT({"type", json_string(CONDITION_FOLLOWING)}, {"status", json_string(following)}));
    return cluster;
}

START_TEST(a_standby_shows_its_source_and_claims_no_writes) {
    const Report *reports[MEMBERS_MAX] = {
        [1] = &(Report){.upstream = UPSTREAM_FOLLOWING, .upstream_lag = 1500 * USEC_PER_MSEC},
    };
    _cleanup_json_ Json *cluster =
        standby_cluster("True", "{host: 'old:3306', state: Following, lagSeconds: 0, message: Fine.}");
    _cleanup_free_ char *text = status_text(cluster, reports, NULL, (Page){.width = 80});

    ck_assert(is_healthy(cluster));
    ck_assert_msg(strstr(text, "    Writes: refused until a cutover, since the cluster is a standby\n"
                               "     Reads: served, through Service db\n"
                               "    Source: old:3306, Following, 1.5s behind. Fine.\n"),
                  "%s", text);

    _cleanup_json_ Json *view = cluster_view_new(cluster, NULL);
    _cleanup_page_ Page page = {.width = 80};
    render_cluster(&page, view, NULL, NULL, &(Style){});
    ck_assert_ptr_nonnull(strstr(page.text.data, "Following, under 10s behind."));
}
END_TEST

START_TEST(a_standby_that_does_not_follow_is_not_healthy_and_has_no_lag) {
    _cleanup_json_ Json *cluster =
        standby_cluster("False", "{host: 'old:3306', state: Purged, message: Gone.}");
    _cleanup_free_ char *text = status_text(cluster, NULL, NULL, (Page){.width = 80});

    ck_assert(!is_healthy(cluster));
    ck_assert_msg(strstr(text, "Source: old:3306, Purged. Gone.\n"), "%s", text);
    ck_assert_msg(strstr(text, "Next: mysqlopctl logs db-1 -n shop\n"), "%s", text);
}
END_TEST

START_TEST(a_seed_shows_its_progress_and_its_notes_until_the_cutover) {
    _cleanup_json_ Json *standby = standby_cluster("True", "{}"), *open = healthy_cluster();
    _cleanup_json_ Json *seeding = parse_yaml(
        "{metadata: {name: db}, status: {seed: {phase: Running, method: Dump, stage: copying, percent: 7, message: On.}}}");
    Json *done = parse_yaml("{phase: Succeeded, method: Clone, message: Copied., notes: [One., Two.]}");

    json_set(json_get(standby, "status"), "seed", done);
    json_set(json_get(open, "status"), "seed", json_ref(done));

    _cleanup_free_ char *during = status_text(seeding, NULL, NULL, (Page){.width = 80});
    _cleanup_free_ char *after = status_text(standby, NULL, NULL, (Page){.width = 80});
    _cleanup_free_ char *later = status_text(open, NULL, NULL, (Page){.width = 80});
    ck_assert_msg(strstr(during, "Seed: copying, 7% (Dump). On.\n"), "%s", during);
    ck_assert_msg(strstr(after, "Seed: done (Clone). Copied.\n      Note: One.\n      Note: Two.\n"), "%s",
                  after);
    ck_assert_ptr_null(strstr(later, "Seed"));
}
END_TEST

START_TEST(a_restored_copy_is_no_standby) {
    _cleanup_json_ Json *cluster = healthy_cluster(), *copy = NULL;
    const RestoreRequest request = {.name = "copy", .cluster = "db", .store = "volume:db-backups"};

    json_set(json_get(cluster, "spec"), "source",
             parse_yaml("{host: old, credentialsSecret: a, caSecret: b}"));
    ck_assert_int_eq(restore_object_new(&request, cluster, NULL, &copy, NULL), 0);
    ck_assert(json_get(copy, "spec", "replicas") && !json_get(copy, "spec", "source"));
}
END_TEST

START_TEST(a_degraded_cluster_shows_the_cause_and_a_command) {
    _cleanup_json_ Json *cluster =
        degraded_cluster("db-2 is not ready, so a commit has only db-0 to acknowledge it.");
    _cleanup_free_ char *text = status_text(cluster, NULL, NULL, (Page){.width = 80});

    ck_assert_str_eq(text, "* db in namespace shop: Degraded, 1 primary and 1 of 2 replicas\n"
                           "     MySQL: 8.4, durability Required\n"
                           "    Writes: accepted, through Service db\n"
                           "   Members: not healthy. db-2 is not ready, so a commit has only db-0 to\n"
                           "            acknowledge it.\n"
                           "  Failover: not ready, for the same reason\n"
                           "   Backups: none. Not enabled.\n"
                           "\n"
                           "  MEMBER  NODE  ROLE     LAG  STATE\n"
                           "  db-0    n1    Replica  -    Ready\n"
                           "  db-1    n2    Primary  -    Ready\n"
                           "  db-2    n3    Replica  -    NotReady\n"
                           "\n"
                           "  db-2: the disk is full\n"
                           "\n"
                           "  Next: mysqlopctl logs db-2 -n shop\n");
}
END_TEST

START_TEST(a_command_in_a_message_is_not_wrapped) {
    _cleanup_json_ Json *cluster =
        degraded_cluster("To replace one that is gone for good: mysqlopctl rebuild MEMBER");
    _cleanup_free_ char *text = status_text(cluster, NULL, NULL, (Page){.width = 80});

    ck_assert_ptr_nonnull(strstr(text, "for good:\n            mysqlopctl rebuild MEMBER -n shop\n"));
}
END_TEST

START_TEST(failover_is_not_ready_without_a_daemon) {
    _cleanup_json_ Json *cluster = healthy_cluster();
    _cleanup_free_ char *text = status_text(cluster, NULL, "connection refused", (Page){.width = 80});

    ck_assert_ptr_nonnull(strstr(text, "Failover: not ready"));
}
END_TEST

START_TEST(an_old_status_or_a_deletion_is_not_healthy) {
    _cleanup_json_ Json *changed = healthy_cluster(), *deleted = healthy_cluster();

    ck_assert(is_healthy(changed));
    json_set(json_get(changed, "metadata"), "generation", json_int(3));
    ck_assert(!is_healthy(changed));
    json_set(json_get(deleted, "metadata"), "deletionTimestamp", json_string(NOON));
    ck_assert(!is_healthy(deleted));
}
END_TEST

START_TEST(control_characters_reach_no_view) {
    _cleanup_json_ Json *cluster = degraded_cluster("a\033[2J\nb"), *view = cluster_view_new(cluster, NULL);

    ck_assert_str_eq(json_get_string(cluster_view_condition(view, CONDITION_HEALTHY), "message"),
                     "a\\x1b[2J\\x0ab");
}
END_TEST

START_TEST(long_names_are_cut_only_for_a_terminal) {
    static const char node[] =
        "ip-10-200-113-247.eu-central-1.compute.internal.a-rather-long-domain.example.org";
    _cleanup_json_ Json *cluster = healthy_cluster();

    json_set(member_of(cluster, "db-0"), "node", json_string(node));
    _cleanup_free_ char *piped = status_text(cluster, NULL, NULL, (Page){.width = 80});
    _cleanup_free_ char *shown =
        status_text(cluster, NULL, NULL, (Page){.width = 80, .shorten = true, .unicode = true});
    _cleanup_strv_ char **lines = strv_split(shown, "\n");

    ck_assert_ptr_nonnull(strstr(piped, node));
    ck_assert_ptr_nonnull(strstr(shown, "example.org  Replica"));
    STRV_FOREACH (line, lines)
        ck_assert_uint_le(text_width(*line, strlen(*line)), 80);
}
END_TEST

START_TEST(an_expired_lease_has_no_leader) {
    _cleanup_json_ Json *lease =
        parse_yaml("spec: {holderIdentity: hub, leaseDurationSeconds: 5, renewTime: '" NOON "'}");
    usec_t noon = 0;

    ck_assert_int_eq(timestamp_parse(NOON, &noon), 0);
    _cleanup_json_ Json *fresh = daemon_view_from_lease(lease, "", noon + USEC_PER_SEC);
    _cleanup_json_ Json *stale = daemon_view_from_lease(lease, "", noon + USEC_PER_MINUTE);
    _cleanup_json_ Json *missing = daemon_view_from_lease(NULL, "", noon);

    ck_assert_str_eq(json_get_string(fresh, "leader"), "hub");
    ck_assert_str_eq(json_get_string(fresh, "problem"), "");
    ck_assert_str_eq(json_get_string(stale, "leader"), "");
    ck_assert_str_eq(json_get_string(stale, "problem"), "hub last renewed the Lease 1m ago");
    ck_assert_str_eq(json_get_string(missing, "problem"), "nobody holds the Lease");
}
END_TEST

START_TEST(changes_are_checked_against_the_cluster) {
    static const struct {
        Change change;
        int result;
    } cases[] = {
        {{CHANGE_SWITCHOVER, .member = "db-3"}, -ENXIO},
        {{CHANGE_SWITCHOVER, .member = "other-1"}, -ENXIO},
        {{CHANGE_PROMOTE, .member = "db-0"}, -EINVAL},
        {{CHANGE_REBUILD, .member = ""}, -EINVAL},
        {{CHANGE_SCALE, .replicas = 0}, -EINVAL},
        {{CHANGE_SCALE, .replicas = 10}, -EINVAL},
        {{CHANGE_RESUME}, -EBUSY},
    };
    _cleanup_json_ Json *cluster = healthy_cluster();
    KubeCall call;

    json_set(json_get(cluster, "spec"), "paused", json_boolean(true));
    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases))
        ck_assert_int_eq(change_prepare(&c->change, cluster, NULL, &call, NULL), c->result);
}
END_TEST

START_TEST(the_last_backup_has_its_age) {
    _cleanup_json_ Json *cluster = healthy_cluster();
    _cleanup_page_ Page page = {.width = 80};
    Style style = {};

    json_set(json_get(cluster, "status"), "backup",
             parse_yaml("lastSuccessTime: '2030-01-01T09:30:00Z'\n"
                        "drill: {lastSuccessTime: '2030-01-01T10:00:00Z', restoreMilliseconds: 61000}"));
    ck_assert_int_eq(timestamp_parse(NOON, &style.now), 0);

    _cleanup_json_ Json *view = cluster_view_new(cluster, NULL);
    render_cluster(&page, view, NULL, NULL, &style);
    ck_assert_ptr_nonnull(strstr(page.text.data,
                                 "Backups: not current. Not enabled.\n"
                                 "            The last was 2h30m ago. A drill restored in 1m1s, 2h ago.\n"));
}
END_TEST

START_TEST(bus_paths_are_escaped_and_parsed_back) {
    _cleanup_free_ char *path = bus_cluster_path("1-shop", "my-db"), *namespace = NULL, *name = NULL;

    ck_assert_str_eq(path, "/com/example/MySQLOperator1/cluster/_31_2dshop/my_2ddb");
    ck_assert_int_eq(bus_cluster_path_parse(BUS_PATH_CLUSTERS "/shop", &namespace, &name), -ENOENT);
    ck_assert_int_eq(bus_cluster_path_parse(path, &namespace, &name), 0);
    ck_assert_str_eq(namespace, "1-shop");
    ck_assert_str_eq(name, "my-db");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_status_of_a_healthy_cluster);
    tcase_add_test(tests, a_standby_shows_its_source_and_claims_no_writes);
    tcase_add_test(tests, a_standby_that_does_not_follow_is_not_healthy_and_has_no_lag);
    tcase_add_test(tests, a_seed_shows_its_progress_and_its_notes_until_the_cutover);
    tcase_add_test(tests, a_restored_copy_is_no_standby);
    tcase_add_test(tests, a_degraded_cluster_shows_the_cause_and_a_command);
    tcase_add_test(tests, a_command_in_a_message_is_not_wrapped);
    tcase_add_test(tests, failover_is_not_ready_without_a_daemon);
    tcase_add_test(tests, an_old_status_or_a_deletion_is_not_healthy);
    tcase_add_test(tests, control_characters_reach_no_view);
    tcase_add_test(tests, long_names_are_cut_only_for_a_terminal);
    tcase_add_test(tests, an_expired_lease_has_no_leader);
    tcase_add_test(tests, changes_are_checked_against_the_cluster);
    tcase_add_test(tests, the_last_backup_has_its_age);
    tcase_add_test(tests, bus_paths_are_escaped_and_parsed_back);
}
