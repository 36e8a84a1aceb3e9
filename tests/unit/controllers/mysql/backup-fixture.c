/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/controllers/mysql/backup-fixture.h"

#include "unit/from-yaml.h"

static const OperatorInfo operator_info = {"tools:1"};

Contact contacts[MEMBERS_MAX];
Record record;
FailoverState failover;
ClusterObservation cluster;
Observation seen;
Plan plan;
Trouble trouble;
BackupFindings findings;

void backup_fixture_set_up(const char *object, const char *lookups) {
    contacts[0] = (Contact){};
    record = (Record){};
    failover =
        (FailoverState){.record = &record, .contacts = {contacts}, .decided = true, .decision.pods = 3};
    cluster = (ClusterObservation){.failover = &failover};
    seen = (Observation){
        .object = from_yaml("%s", object),
        .related = json_new_object(),
        .lookups = from_yaml("%s", lookups),
        .operator_info = &operator_info,
    };
    ck_assert_int_eq(timestamp_parse("2030-01-04T12:00:00Z", &seen.now), 0);
}

void backup_fixture_tear_down(void) {
    forget_decision();
    report_done(&contacts[0].report);
    json_unref(seen.object);
    json_unref(seen.related);
    json_unref(seen.lookups);
}

void put(const char *pointer, Json *value) {
    ck_assert_int_eq(json_pointer_set(&seen.object, pointer, value), 0);
}

void show(const Kind *kind, Json *objects) {
    json_set(seen.related, kind->resource->plural, objects);
}

void forget_decision(void) {
    plan_done(&plan);
    trouble_done(&trouble);
    backup_findings_done(&findings);
}

Json *wanted(const Kind *kind) {
    ARRAY_FOREACH (child, plan.children, plan.n_children)
        if (child->kind == kind)
            return child->object;
    return NULL;
}

bool removes(const Kind *kind) {
    ARRAY_FOREACH (removal, plan.removals, plan.n_removals)
        if (removal->kind == kind)
            return true;
    return false;
}

void first_member_reports(Data data, uint64_t epoch, const char *gtids) {
    contacts[0].connected = true;
    contacts[0].report.data = data;
    contacts[0].report.server = SERVER_RUNNING;
    contacts[0].report.record.epoch = epoch;
    ck_assert_int_eq(gtid_set_parse(gtids, &contacts[0].report.executed), 0);
}
