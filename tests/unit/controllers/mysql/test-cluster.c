/* SPDX-License-Identifier: Apache-2.0 */

/* The pure decision about a cluster. Each test starts from three healthy members. */

#include <stdio.h>

#include "controllers/common/stateful.h"
#include "controllers/mysql/bootstrap/init.h"
#include "controllers/mysql/cluster/decide.h"
#include "controllers/mysql/cluster/spec-fallback.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "unit/controllers/mysql/cluster-fixture.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static void forget(const Kind *kind) {
    json_set(seen.related, kind->resource->plural, json_new_array());
}

START_TEST(a_healthy_cluster_keeps_its_version_and_its_agent) {
    Json *pod = json_get(wanted(&kind_stateful_set, "db")->object, "spec", "template");

    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Running");
    ck_assert_str_eq(json_get_string(plan.status, "primary"), "db-0");
    ck_assert_int_eq(json_get_int(plan.status, "readyReplicas"), SIZE);
    ck_assert_str_eq(reason(CONDITION_FAILOVER_READY), "WouldSurvive");
    ck_assert_str_eq(pod_agent_image(pod), "agent:1");
    ck_assert_str_eq(json_as_string(object_get_pointer(pod, "/spec/containers/0/image")), "mysql:8.0");
    ck_assert_str_eq(json_get_string(plan.status, "pendingAgentImage"), "agent:2");
    ck_assert_ptr_null(json_get(plan.status, "topology"));
}
END_TEST

/* As if the plan's StatefulSet had been applied. Returns its template's annotations. */
static Json *apply_stateful_set(void) {
    Json *set = child_render(wanted(&kind_stateful_set, "db"), seen.object, LABEL_CLUSTER);

    put(set, "/metadata/uid", json_string("set"));
    json_set(seen.related, kind_stateful_set.resource->plural, JSON_ARRAY(set));
    JSON_ARRAY_FOREACH (pod, observation_list(&seen, &kind_pod))
        put(pod, "/metadata/ownerReferences", from_yaml("[{controller: true, uid: set}]"));
    return json_get(set, "spec", "template", "metadata", "annotations");
}

START_TEST(a_pod_is_replaced_only_from_the_new_template) {
    apply_stateful_set();
    put(seen.object, "/spec/config", from_yaml("{maxConnections: 77}"));
    put(seen.object, "/spec/resources", from_yaml("{limits: {memory: 2Gi}}"));
    decide();
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "Updating");
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Updating");
    ck_assert_uint_eq(plan.n_removals, 0);

    apply_stateful_set();
    decide();
    ck_assert(plan.n_removals == 1 && plan.removals[0].object == member_pod(&seen, 1));
}
END_TEST

static void assert_versions(const char *reached, const char *begun) {
    decide();
    ck_assert_str_eq(json_get_string(plan.status, "version"), reached);
    ck_assert_pstr_eq(json_get_string(plan.status, "upgradingTo"), begun);
    STRV_FOREACH (key, STRV("version", "upgradingTo"))
        json_set(json_get(seen.object, "status"), *key, json_ref(json_get(plan.status, *key)));
}

static void assert_refused(const char *version) {
    put(seen.object, "/spec/version", json_string(version));
    decide();
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "UpgradeRefused");
    ck_assert(plan.n_children == 0 && plan.n_removals == 0);
}

START_TEST(a_version_counts_once_a_member_has_come_up_with_it) {
    for (int m = 0; m < SIZE; m++)
        contacts[m].report.version = (char *) "8.0.40";
    assert_refused("9.6");
    assert_refused("8.0.39");

    put(seen.object, "/spec/version", json_string("8.4"));
    assert_versions("8.0", NULL);

    Json *annotations = apply_stateful_set();
    for (int m = SIZE - 1; m >= 0; m--) {
        put(seen.object, "/spec/version", json_string("8.4"));
        put(member_pod(&seen, m), "/metadata/annotations", json_ref(annotations));
        contacts[m].report.version = (char *) "8.4.2";
        assert_versions(m > 0 ? "8.0" : "8.4", m > 0 ? "8.4" : NULL);
        assert_refused("8.0");
    }
}
END_TEST

START_TEST(only_claims_that_are_short_are_patched) {
    static const char *const sizes[SIZE][2] = {{"1Gi", "1Gi"}, {"2048Mi", "1Gi"}, {"1Gi", "5Gi"}};

    for (int m = 0; m < SIZE; m++) {
        put(member_claim(&seen, m), "/spec",
            from_yaml("{resources: {requests: {storage: %s}}}", sizes[m][0]));
        put(member_claim(&seen, m), "/status/capacity", from_yaml("{storage: %s}", sizes[m][1]));
    }
    put(seen.object, "/spec/storage", json_string("2Gi"));
    decide();
    ck_assert(plan.n_patches == 1 && plan.patches[0].object == member_claim(&seen, 0));
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "VolumeGrowing");
    ck_assert_str_eq(json_get_string(plan.status, "storage"), "2048Mi");
}
END_TEST

START_TEST(a_stopped_cluster_keeps_all_but_its_pods) {
    cluster.stopped = true;
    decide();
    ck_assert_int_eq(json_get_int(wanted(&kind_stateful_set, "db")->object, "spec", "replicas"), 0);
    ck_assert_str_eq(reason(CONDITION_READY), "Stopping");

    forget(&kind_pod);
    decide();
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Stopped");
    ck_assert(plan.n_removals == 0 && wanted(&kind_service, "db"));
}
END_TEST

START_TEST(the_service_never_goes_back_to_an_older_record) {
    Json *service = observation_get(&seen, &kind_service, "db");

    put(service, "/spec/selector", primary_selector("db", 2));
    decide();
    ck_assert_int_eq(route_of_service(wanted(&kind_service, "db")->object, "db").member, 0);

    json_set(json_get(service, "metadata", "annotations"), ANNOTATION_EPOCH, json_string("10"));
    decide();
    Route route = route_of_service(wanted(&kind_service, "db")->object, "db");
    ck_assert(route.member == 2 && route.epoch == 10);
}
END_TEST

START_TEST(members_on_one_node_cannot_fail_over_but_can_be_drained) {
    put(member_pod(&seen, 2), "/spec/nodeName", json_string("n0"));
    decide();
    ck_assert_str_eq(reason(CONDITION_FAILOVER_READY), "MembersShareNode");
    ck_assert_int_eq(json_get_int(wanted(&kind_disruption_budget, "db")->object, "spec", "maxUnavailable"),
                     2);
}
END_TEST

static const struct {
    const char *leader;
    const char *standby;
    const char *reason;
} placements[] = {
    {"n0", NULL, "DaemonOnPrimaryNode"},
    {"N0.example.com", "n0", "DaemonOnPrimaryNode"},
    {"n0", "n1", "WouldSurvive"},
    {"n01", NULL, "WouldSurvive"},
};

START_TEST(some_daemon_has_to_survive_too) {
    site_add_daemon(&operator_info.site, placements[_i].leader);
    site_add_daemon(&operator_info.site, placements[_i].standby);
    decide();
    ck_assert_str_eq(reason(CONDITION_FAILOVER_READY), placements[_i].reason);
    site_done(&operator_info.site);
}
END_TEST

static void assert_failover_ready(const char *expected, const char *words) {
    decide();
    Json *condition = json_find(json_get(plan.status, "conditions"), "type", CONDITION_FAILOVER_READY);
    const char *message = json_get_string(condition, "message");

    ck_assert_str_eq(reason(CONDITION_FAILOVER_READY), expected);
    ck_assert_msg(strstr(message, words), "%s", message);
}

START_TEST(the_control_plane_has_to_survive_too) {
    Site *site = &operator_info.site;

    assert_failover_ready("WouldSurvive", "has not been able to check");

    *site = (Site){SITE_KNOWN, .servers = strv_split("n1", " ")};
    assert_failover_ready("WouldSurvive", "the primary's node.");

    put(member_pod(&seen, 2), "/spec/nodeName", json_string("n1"));
    assert_failover_ready("WritesDependOnNode", "node n0, but not that of n1");
    put(member_pod(&seen, 2), "/spec/nodeName", json_string("n2"));

    text_replace(&site->servers[0], "n0");
    ill_placed = MEMBER_BIT(0);
    assert_failover_ready("ControlPlaneOnPrimaryNode", "about to be moved");

    /* The replicas have been upgraded, and the primary could not replicate from them. */
    for (int m = 0; m < 3; m++)
        text_replace(&contacts[m].report.version, m == 0 ? "8.0.33" : "8.4.2");
    assert_failover_ready("ControlPlaneOnPrimaryNode", site_risk_remedy(SITE_RISK_ONLY_SERVER));
    for (int m = 0; m < 3; m++)
        free(TAKE_PTR(contacts[m].report.version));

    site->quorum = strv_split("n1 n2", " ");
    ill_placed = MEMBERS_ALL;
    assert_failover_ready("ControlPlaneOnPrimaryNode", "on three nodes");
    site_done(site);
}
END_TEST

START_TEST(a_silent_agent_in_a_running_pod_is_named) {
    contacts[1].connected = false;
    contacts[1].error = (char *) "no answer";
    put(member_pod(&seen, 1), "/status/containerStatuses",
        from_yaml("[{name: mysql, state: {running: {startedAt: '" LONG_AGO "'}}}]"));
    decide();
    ck_assert_str_eq(reason(CONDITION_READY), "Serving");
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "AgentUnreachable");
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Degraded");
    ck_assert(json_get_bool(json_find(plan.events, "reason", "AgentUnreachable"), "warning"));

    failover.links_tried = false;
    decide();
    ck_assert_ptr_null(plan.status);
}
END_TEST

START_TEST(a_lost_secret_is_restored_or_reported_and_never_generated_again) {
    forget(&kind_secret);
    decide();
    ck_assert_str_eq(json_get_string(wanted(&kind_secret, "db-secret")->object, "data", "root-password"),
                     "YWJj");

    json_unref(TAKE_PTR(credentials.data[CREDENTIAL_ROOT]));
    forget(&kind_claim);
    decide();
    ck_assert_ptr_null(wanted(&kind_secret, "db-secret"));
    ck_assert_ptr_nonnull(wanted(&kind_stateful_set, "db"));
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "SecretMissing");

    json_set(json_get(seen.object, "status"), "topology", NULL);
    decide();
    ck_assert(wanted(&kind_secret, "db-secret")->generate);
}
END_TEST

START_TEST(a_pod_counts_as_missing_only_while_it_is_expected) {
    pod_facts_update(&pods[1], NULL, NULL);
    member_pods_expect(pods, SIZE);
    usec_t since = pods[1].missing_since;
    ck_assert(since > 0 && pods[0].missing_since == 0 && pods[SIZE].missing_since == 0);

    member_pods_expect(pods, SIZE);
    ck_assert_uint_eq(pods[1].missing_since, since);
    member_pods_expect(pods, 1);
    ck_assert_uint_eq(pods[1].missing_since, 0);
    ck_assert(member_pods_any_running(pods) && member_pods_readable(pods) == MEMBER_BIT(2));
}
END_TEST

START_TEST(an_invalid_spec_deletes_nothing) {
    put(seen.object, "/spec/storage", json_string("plenty"));
    decide();
    ck_assert(!plan.complete && plan.n_children == 0);
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "InvalidSpec");
}
END_TEST

static const char *const wrong_specs[] = {
    "{config: {parameters: {max_allowed_packet: 1M}}}",
    "{storage: plenty}",
    "{version: '9.6'}",
    "{tls: {required: true, extraNames: ['not a name']}}",
    "{durability: Sometimes}",
    "{failover: {timeout: never}}",
    "{service: {type: Wide}}",
};

static void make_spec_wrong(int which) {
    put(seen.object, "/spec", from_yaml("%s", wrong_specs[which]));
    put(seen.object, "/spec/replicas", json_int(2));
    put(seen.object, "/spec/stopped", json_boolean(true));
}

START_TEST(a_wrong_spec_keeps_failover_and_the_size) {
    SpecFallback from = {seen.object, &record, observation_get(&seen, &kind_stateful_set, "db")};
    ClusterSpec spec = {};

    make_spec_wrong(_i);
    ck_assert_int_lt(spec_accept(seen.object, &spec, NULL), 0);
    spec = spec_fallback(&from);
    ck_assert(spec.replicas == SIZE && spec.failover_enabled && !spec.stopped);
    ck_assert(spec.durability == DURABILITY_REQUIRED && spec.failover_timeout == 2 * USEC_PER_SEC);

    put(seen.object, "/spec/failover", from_yaml("{enabled: false, timeout: 9s}"));
    put(from.stateful_set, "/spec/replicas", json_int(0));
    spec = spec_fallback(&from);
    ck_assert(spec.replicas == SIZE && !spec.failover_enabled && spec.stopped);
    ck_assert_uint_eq(spec.failover_timeout, 9 * USEC_PER_SEC);
}
END_TEST

START_TEST(a_wrong_spec_changes_no_member_but_allows_a_restart) {
    apply_stateful_set();
    make_spec_wrong(_i);
    decide();
    ck_assert(plan.n_children == 0 && plan.n_removals == 0 && rollout.gets_settings == 0);
    ck_assert_str_eq(reason(CONDITION_FAILOVER_READY), "WouldSurvive");
    ck_assert_uint_eq(json_length(json_get(plan.status, "members")), SIZE);

    restarting = MEMBER_BIT(2);
    forget(&kind_service);
    forget(&kind_secret);
    decide();
    ck_assert(plan.n_removals == 1 && plan.removals[0].object == member_pod(&seen, 2));
    ck_assert(wanted(&kind_service, "db") && wanted(&kind_secret, "db-internal"));
    ck_assert(!plan.complete && !wanted(&kind_stateful_set, "db"));
}
END_TEST

#define SYNC_OPTIONS "argocd.argoproj.io/sync-options"

START_TEST(existing_claims_are_protected_and_their_template_is_left_alone) {
    const char *marks = "/spec/volumeClaimTemplates/0/metadata/annotations";
    Json *set = observation_get(&seen, &kind_stateful_set, "db");

    ck_assert(object_get_pointer(wanted(&kind_stateful_set, "db")->object, marks) && plan.n_patches == 0);

    json_set(object_get_pointer(set, "/spec/volumeClaimTemplates/0/metadata"), "annotations", NULL);
    put(member_claim(&seen, 1), "/metadata/annotations",
        JSON_OBJECT({SYNC_OPTIONS, json_string("Prune=confirm, Replace=true")}));
    decide();
    ck_assert(!object_get_pointer(wanted(&kind_stateful_set, "db")->object, marks));

    put(seen.object, "/spec/paused", json_boolean(true));
    decide();
    ck_assert(plan.n_patches == 1 && plan.patches[0].object == member_claim(&seen, 1));
    ck_assert_str_eq(json_get_string(plan.patches[0].fields, "metadata", "annotations", SYNC_OPTIONS),
                     "Replace=true,Prune=false,Delete=false");
}
END_TEST

/* Lets the Job that inspects the member's volume end with this result. */
static void volume_shows(int m, const char *result) {
    json_append(observation_list(&seen, &kind_job),
                from_yaml("{metadata: {name: db-inspect-%d-u, uid: j%d}}", m, m));
    json_append(
        observation_list(&seen, &kind_pod),
        from_yaml(
            "{metadata: {name: p%d, ownerReferences: [{controller: true, uid: j%d}]}, status:"
            " {containerStatuses: [{name: backup, state: {terminated: {exitCode: 0, message: '%s'}}}]}}",
            m, m, result));
}

START_TEST(kept_volumes_give_the_version) {
    static const struct {
        const char *remembered, *chosen;
    } cases[] = {{NULL, "8.0.35"}, {"8.0", "8.0"}, {"8.4", "8.0.35"}, {"8.0.40", "8.0.35"}};

    put(seen.object, "/status", json_new_object());
    json_set(json_get(observation_get(&seen, &kind_secret, "db-internal"), "metadata", "annotations"),
             ANNOTATION_VERSION, json_string(cases[_i].remembered));
    forget(&kind_stateful_set);
    forget(&kind_job);
    volume_shows(0, "{\"serverVersion\": \"8.0.33\"}");
    volume_shows(1, "{}");
    decide();
    ck_assert(wanted(&kind_job, "db-inspect-2-u") && !wanted(&kind_stateful_set, "db"));
    ck_assert(plan.status && !json_get(plan.status, "version"));

    volume_shows(2, "{\"serverVersion\": \"8.0.35\"}");
    assert_versions(cases[_i].chosen, NULL);
    ck_assert(!wanted(&kind_stateful_set, "db"));

    decide();
    Json *image = object_get_pointer(wanted(&kind_stateful_set, "db")->object,
                                     "/spec/template/spec/containers/0/image");
    ck_assert_str_eq(json_as_string(image) + strlen("mysql:"), cases[_i].chosen);
}
END_TEST

START_TEST(members_that_were_left_running_give_the_version) {
    put(seen.object, "/status", json_new_object());
    assert_versions("8.0", NULL);
    ck_assert(!plan.complete && !wanted(&kind_stateful_set, "db") && plan.n_removals == 0);
}
END_TEST

START_TEST(data_goes_last_and_only_on_request) {
    put(seen.object, "/metadata/deletionTimestamp", json_string(LONG_AGO));
    put(seen.object, "/spec/deletionPolicy", json_string("Delete"));
    json_append(observation_list(&seen, &kind_claim), from_yaml("{metadata: {name: somebody-elses}}"));
    decide();
    ck_assert(plan.complete && !plan.finalized && plan.n_removals == 0);

    forget(&kind_stateful_set);
    forget(&kind_pod);
    decide();
    ck_assert(!plan.finalized && plan.n_removals == SIZE + CREDENTIAL_COUNT);

    put(seen.object, "/spec/deletionPolicy", json_string("Retain"));
    decide();
    ck_assert(plan.finalized && plan.n_removals == 0);
}
END_TEST

START_TEST(ready_waits_for_the_service_and_warns_only_if_that_is_stuck) {
    put(seen.object, "/status/conditions", json_ref(json_get(plan.status, "conditions")));

    routing.reach = REACH_PENDING;
    decide();
    ck_assert_str_eq(reason(CONDITION_READY), "ServicePending");
    ck_assert(!json_get_bool(json_find(plan.events, "reason", "ServicePending"), "warning"));

    routing.reach = REACH_STUCK;
    decide();
    ck_assert(json_get_bool(json_find(plan.events, "reason", "ServiceStuck"), "warning"));

    routing.known = false;
    decide();
    ck_assert_ptr_null(plan.status);
}
END_TEST

static void enable_routers(void) {
    put(seen.object, "/spec/router", from_yaml("{enabled: true}"));
    for (int m = 0; m < SIZE; m++)
        contacts[m].report.announces = true;
    decide();
}

START_TEST(routers_need_members_that_announce) {
    enable_routers();
    Json *template = json_get(wanted(&kind_daemon_set, "db-router")->object, "spec", "template");
    ck_assert_str_eq(json_as_string(object_get_pointer(template, "/spec/containers/0/image")), "agent:1");
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "RouterStarting");

    contacts[2].report.announces = false;
    decide();
    ck_assert_ptr_null(wanted(&kind_daemon_set, "db-router"));
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "RouterNeedsRestart");

    contacts[2].connected = false;
    put(member_pod(&seen, 2), "/spec/initContainers", from_yaml("[{name: agent, image: 'agent:0'}]"));
    decide();
    ck_assert_ptr_null(wanted(&kind_daemon_set, "db-router"));

    put(member_pod(&seen, 2), "/spec/initContainers/0/image", json_string("agent:1"));
    decide();
    ck_assert_ptr_nonnull(wanted(&kind_daemon_set, "db-router"));
}
END_TEST

START_TEST(routers_stay_until_the_services_have_left_them) {
    enable_routers();
    put(seen.related, "/daemonsets",
        JSON_ARRAY(child_render(wanted(&kind_daemon_set, "db-router"), seen.object, LABEL_CLUSTER)));
    put(observation_get(&seen, &kind_service, "db"), "/spec/selector", router_selector("db"));
    routing.routers = (RouterFacts){.pods = 3, .ready = 3};
    routing.routers_serve = routing.routers_in_use = true;
    decide();
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "AsSpecified");
    ck_assert(route_of_service(wanted(&kind_service, "db")->object, "db").routers);

    for (int m = 0; m < SIZE; m++)
        contacts[m].connected = false;
    decide();
    ck_assert_ptr_nonnull(wanted(&kind_daemon_set, "db-router"));

    put(seen.object, "/spec/router", json_new_object());
    decide();
    ck_assert(!plan.complete && !wanted(&kind_daemon_set, "db-router"));

    routing.routers_in_use = false;
    decide();
    ck_assert(plan.complete && !wanted(&kind_daemon_set, "db-router"));
}
END_TEST

START_TEST(tables_without_a_key_stay_until_a_primary_has_looked) {
    _cleanup_json_ Json *stored = from_yaml("{count: 1, names: [a.b]}"), *none = json_new_array();

    put(seen.object, "/status/tablesWithoutKey", json_ref(stored));
    decide();
    ck_assert(json_equal(json_get(plan.status, "tablesWithoutKey"), stored));

    contacts[0].report.keyless_tables = none;
    decide();
    ck_assert_ptr_null(json_get(plan.status, "tablesWithoutKey"));
}
END_TEST

START_TEST(a_rollout_names_the_write_that_it_waits_for) {
    contacts[0].report.long_write = (char *) "session 7";
    restarting = MEMBER_BIT(0);
    decide();
    failover.input.to_restart = restarting;
    failover.input.switchover_wait = USEC_PER_MINUTE;
    decision_done(&failover.decision);
    topology_decide(&failover.input, &failover.decision);
    plan_done(&plan);
    cluster_decide(&seen, &cluster, &plan);

    Json *healthy = json_find(json_get(plan.status, "conditions"), "type", CONDITION_HEALTHY);
    ck_assert_ptr_nonnull(strstr(json_get_string(healthy, "message"), "session 7"));
    ck_assert_ptr_nonnull(
        strstr(json_as_string(object_get_pointer(plan.status, "/members/0/message")), "session 7"));
}
END_TEST

static const char *init_phase(void) {
    decide();
    put(seen.object, "/status/init", json_ref(json_get(plan.status, "init")));
    return json_get_string(plan.status, "init", "phase");
}

START_TEST(init_sql_is_ignored_by_a_cluster_that_exists) {
    put(seen.object, "/spec/init", from_yaml("{configMap: sql}"));
    ck_assert_str_eq(init_phase(), "Ignored");
    ck_assert_str_eq(reason(CONDITION_READY), "Serving");
    ck_assert_int_eq(init_permission(seen.object, &record), INIT_FORBIDDEN);
}
END_TEST

START_TEST(init_sql_begins_only_on_data_that_was_seen_blank_and_holds_ready_back) {
    Report *first = &contacts[0].report;

    put(seen.object, "/spec/init", from_yaml("{configMap: sql}"));
    record.epoch = first->record.epoch = 0;
    first->data = DATA_BLANK;
    ck_assert(init_delays_bootstrap(seen.object, first));
    ck_assert_str_eq(init_phase(), "Pending");
    ck_assert(!init_delays_bootstrap(seen.object, first));

    record.epoch = first->epoch;
    first->data = DATA_JOINED;
    memcpy(record.cluster, "ffffffffffffffff", sizeof(record.cluster));
    ck_assert_int_eq(init_permission(seen.object, &record), INIT_MAY_CONTINUE);
    memcpy(record.cluster, first->volume, sizeof(record.cluster));
    ck_assert_int_eq(init_permission(seen.object, &record), INIT_MAY_BEGIN);
    ck_assert_str_eq(init_phase(), "Pending");
    ck_assert_str_eq(reason(CONDITION_READY), "Initializing");

    /* A primary that has not looked yet leaves the failure on show. */
    first->init = INIT_FAILED;
    ck_assert_str_eq(init_phase(), "Failed");
    first->init = INIT_UNKNOWN;
    ck_assert_str_eq(init_phase(), "Failed");
    ck_assert_str_eq(reason(CONDITION_READY), "InitFailed");

    first->init = INIT_SUCCEEDED;
    ck_assert_str_eq(init_phase(), "Succeeded");
    ck_assert_str_eq(reason(CONDITION_READY), "Serving");
    ck_assert_int_eq(init_permission(seen.object, &record), INIT_FORBIDDEN);
}
END_TEST

START_TEST(a_sidecar_without_its_image_is_named_and_gets_no_running_member_replaced) {
    Json *pod = member_pod(&seen, 0);

    put(pod, "/status/containerStatuses",
        from_yaml(
            "[{name: helper, state: {waiting: {reason: ErrImagePull}}}, {name: mysql, state: {running: {}}}]"));
    put(seen.object, "/spec/pod", from_yaml("{env: [{name: A}]}"));
    decide();
    apply_stateful_set();
    decide();
    ck_assert_str_eq(reason(CONDITION_HEALTHY), "SidecarFailing");
    ck_assert_str_eq(reason(CONDITION_READY), "Serving");
    ARRAY_FOREACH (removal, plan.removals, plan.n_removals)
        ck_assert_ptr_ne(removal->object, pod);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, cluster_fixture_set_up, cluster_fixture_tear_down);
    tcase_add_test(tests, a_healthy_cluster_keeps_its_version_and_its_agent);
    tcase_add_test(tests, a_pod_is_replaced_only_from_the_new_template);
    tcase_add_test(tests, a_version_counts_once_a_member_has_come_up_with_it);
    tcase_add_test(tests, only_claims_that_are_short_are_patched);
    tcase_add_test(tests, a_stopped_cluster_keeps_all_but_its_pods);
    tcase_add_test(tests, the_service_never_goes_back_to_an_older_record);
    tcase_add_test(tests, members_on_one_node_cannot_fail_over_but_can_be_drained);
    tcase_add_loop_test(tests, some_daemon_has_to_survive_too, 0, ELEMENTSOF(placements));
    tcase_add_test(tests, the_control_plane_has_to_survive_too);
    tcase_add_test(tests, a_silent_agent_in_a_running_pod_is_named);
    tcase_add_test(tests, a_lost_secret_is_restored_or_reported_and_never_generated_again);
    tcase_add_test(tests, a_pod_counts_as_missing_only_while_it_is_expected);
    tcase_add_test(tests, an_invalid_spec_deletes_nothing);
    tcase_add_loop_test(tests, a_wrong_spec_keeps_failover_and_the_size, 0, ELEMENTSOF(wrong_specs));
    tcase_add_loop_test(tests, a_wrong_spec_changes_no_member_but_allows_a_restart, 0,
                        ELEMENTSOF(wrong_specs));
    tcase_add_test(tests, existing_claims_are_protected_and_their_template_is_left_alone);
    tcase_add_loop_test(tests, kept_volumes_give_the_version, 0, 4);
    tcase_add_test(tests, members_that_were_left_running_give_the_version);
    tcase_add_test(tests, ready_waits_for_the_service_and_warns_only_if_that_is_stuck);
    tcase_add_test(tests, routers_need_members_that_announce);
    tcase_add_test(tests, routers_stay_until_the_services_have_left_them);
    tcase_add_test(tests, tables_without_a_key_stay_until_a_primary_has_looked);
    tcase_add_test(tests, a_rollout_names_the_write_that_it_waits_for);
    tcase_add_test(tests, init_sql_is_ignored_by_a_cluster_that_exists);
    tcase_add_test(tests, init_sql_begins_only_on_data_that_was_seen_blank_and_holds_ready_back);
    tcase_add_test(tests, a_sidecar_without_its_image_is_named_and_gets_no_running_member_replaced);
    tcase_add_test(tests, data_goes_last_and_only_on_request);
}
