/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/controllers/mysql/cluster-fixture.h"

#include <stdio.h>

#include "controllers/common/stateful.h"
#include "controllers/mysql/cluster/decide.h"
#include "controllers/mysql/cluster/spec-fallback.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "unit/from-yaml.h"

OperatorInfo operator_info;
Contact contacts[MEMBERS_MAX];
Record record;
FailoverState failover;
RoutingState routing;
PodFacts pods[MEMBERS_MAX];
Credentials credentials;
RolloutGoal goal;
Rollout rollout;
ClusterObservation cluster;
Observation seen;
Plan plan;
MemberSet restarting, ill_placed;

void put(Json *object, const char *pointer, Json *value) {
    ck_assert_int_eq(json_pointer_set(&object, pointer, value), 0);
}

static void add_member(int m) {
    Contact *contact = &contacts[m];
    MemberEntry *entry = &record.members[m];

    *entry = (MemberEntry){MEMBERSHIP_FULL, .since = 1};
    snprintf(entry->volume, sizeof(entry->volume), "%016d", m);
    contact->connected = true;
    contact->report = (Report){.member = m,
                               .epoch = record.epoch,
                               .data = DATA_JOINED,
                               .server = SERVER_RUNNING,
                               .has_acked_writes = true,
                               .serving = true,
                               .settings = SETTINGS_IN_FORCE,
                               .writable = m == 0,
                               .following = m != 0};
    memcpy(contact->report.volume, entry->volume, sizeof(entry->volume));

    json_append(observation_list(&seen, &kind_claim),
                from_yaml("{metadata: {name: data-db-%d, uid: claim%d}, status: {phase: Bound}}", m, m));
    child_mark_retained(member_claim(&seen, m));
    json_append(observation_list(&seen, &kind_pod),
                from_yaml("{metadata: {name: db-%d, labels: {" LABEL_READABLE
                          ": '%s'}}, spec: {nodeName: n%d},"
                          " status: {conditions: [{type: Ready, status: 'True'}]}}",
                          m, m ? "true" : "false", m));
}

static void decide_rollout(void) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    goal.spec_refused = spec_accept(seen.object, &spec, NULL) < 0;
    if (!goal.spec_refused)
        version_parse(spec.version, &goal.version, NULL);
    for (int m = 0; m < SIZE; m++)
        pod_facts_update(&pods[m], member_pod(&seen, m), goal.spec_refused ? NULL : &spec);
    rollout = rollout_decide(&(RolloutInput){&failover.input, &goal, pods, .restart_requested = restarting});
}

void decide(void) {
    failover.input = (DecisionInput){
        "db", &record, NOW, .size = SIZE, .failover_enabled = true, .failover_timeout = USEC_PER_SEC};
    failover.input.ill_placed = ill_placed;
    for (int m = 0; m < SIZE; m++) {
        record_assign(&contacts[m].report.record, &record);
        failover.input.members[m].report = contacts[m].connected ? &contacts[m].report : NULL;
    }

    decide_rollout();
    decision_done(&failover.decision);
    topology_decide(&failover.input, &failover.decision);
    plan_done(&plan);
    cluster_decide(&seen, &cluster, &plan);
}

const DesiredChild *wanted(const Kind *kind, const char *name) {
    ARRAY_FOREACH (child, plan.children, plan.n_children)
        if (child->kind == kind && streq(kube_object_name(child->object), name))
            return child;
    return NULL;
}

const char *reason(const char *type) {
    return strempty(json_get_string(json_find(json_get(plan.status, "conditions"), "type", type), "reason"));
}

void cluster_fixture_set_up(void) {
    operator_info = (OperatorInfo){"agent:2"};
    failover = (FailoverState){.record = &record, .decided = true, .links_tried = true};
    routing = (RoutingState){.known = true, .reach = REACH_PRIMARY};
    goal = (RolloutGoal){};
    cluster = (ClusterObservation){.pods = pods,
                                   .credentials = &credentials,
                                   .failover = &failover,
                                   .routing = &routing,
                                   .goal = &goal,
                                   .rollout = &rollout};
    restarting = ill_placed = 0;
    memset(contacts, 0, sizeof(contacts));
    for (int m = 0; m < MEMBERS_MAX; m++)
        failover.contacts[m] = &contacts[m];
    record = (Record){7, .candidate.member = MEMBER_NONE, .acks = 1, .proven = 1, .passed_over = MEMBER_NONE};
    credentials.data[CREDENTIAL_ROOT] = from_yaml("{root-password: YWJj}");
    credentials.data[CREDENTIAL_INTERNAL] =
        from_yaml("{ca.crt: a, ca.key: a, tls.crt: a, tls.key: a, replication-key: a}");
    seen = (Observation){
        .object = from_yaml("{metadata: {name: db, namespace: n, uid: u}, spec: {replicas: 3},"
                            " status: {agentImage: 'agent:1', version: '8.0', topology: {}}}"),
        .related =
            from_yaml("{pods: [], persistentvolumeclaims: [], services: [], secrets: [], statefulsets: []}"),
        .lookups = from_yaml("{secrets/db-secret: {}, secrets/db-internal: {}}"),
        .operator_info = &operator_info,
        .now = NOW,
    };
    for (int m = 0; m < SIZE; m++)
        add_member(m);

    /* Twice, since the StatefulSet follows the Secrets. */
    for (int pass = 0; pass < 2; pass++) {
        decide();
        ARRAY_FOREACH (child, plan.children, plan.n_children)
            if (child->kind != &kind_disruption_budget &&
                !observation_get(&seen, child->kind, kube_object_name(child->object)))
                json_append(observation_list(&seen, child->kind),
                            child_render(child, seen.object, LABEL_CLUSTER));
    }

    Json *template = json_get(wanted(&kind_stateful_set, "db")->object, "spec", "template", "metadata");
    JSON_ARRAY_FOREACH (pod, observation_list(&seen, &kind_pod))
        put(pod, "/metadata/annotations", json_ref(json_get(template, "annotations")));
    decide();
}

void cluster_fixture_tear_down(void) {
    plan_done(&plan);
    json_unref(seen.object);
    json_unref(seen.related);
    json_unref(seen.lookups);
    ARRAY_FOREACH (credential, credentials.data, CREDENTIAL_COUNT)
        json_unref(*credential);
    member_pods_done(pods);
    decision_done(&failover.decision);
}
