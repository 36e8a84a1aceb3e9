/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/repair.h"

#include "api/kind.h"
#include "api/mysql/cluster.h"
#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* An operation can be refused for a temporary cause. After the last try, the repair is left to the user. */
#define TRIES_MAX 3
#define TRY_PAUSE (2 * USEC_PER_MINUTE)

/* A MySQLBackup that has ended gets no pass when its cluster changes, so a repair polls. */
#define RECHECK_PERIOD (5 * USEC_PER_SEC)

static const Kind kind_operation = {
    .resource = &api_kinds[API_KIND_OPERATION].resource,
    .kept = STRV("/metadata/annotations", "/status/phase", "/status/completionTime"),
    .write_once = true,
};

static const BackupEntry *latest_damage_report(const Backups *backups) {
    const BackupEntry *latest = NULL;

    if (!backups)
        return NULL;

    ARRAY_FOREACH (entry, backups->list->entries, backups->list->count)
        if (json_length((*entry)->damaged) > 0 && (!latest || (*entry)->ended > latest->ended))
            latest = *entry;
    return latest;
}

static int member_number(const char *name) {
    _cleanup_free_ char *cluster = NULL;
    unsigned ordinal;

    if (!name || member_name_parse(name, &cluster, &ordinal) < 0 || ordinal >= MEMBERS_MAX)
        return MEMBER_NONE;
    return (int) ordinal;
}

MemberSet backups_damaged_members(const Backups *backups, const Record *record) {
    const BackupEntry *report = latest_damage_report(backups);
    MemberSet damaged = 0;

    if (!report)
        return 0;

    JSON_ARRAY_FOREACH (finding, report->damaged) {
        int member = member_number(json_get_string(finding, "name"));

        if (member != MEMBER_NONE &&
            streq(json_get_string(finding, "volume"), record->members[member].volume))
            damaged |= MEMBER_BIT(member);
    }
    return damaged & record_members(record);
}

/* A damaged member may well be crashing, so only the others have to be ready. */
static bool others_are_ready(Json *cluster, const Record *record, MemberSet damaged) {
    MemberSet others = record_members(record), ready = 0;

    JSON_ARRAY_FOREACH (member, json_get(cluster, "status", "members")) {
        int number = member_number(json_get_string(member, "name"));

        others |= MEMBER_BIT(number);
        if (json_get_bool(member, "ready"))
            ready |= MEMBER_BIT(number);
    }

    others &= ~damaged;
    return (others & ready & record_members_with(record, MEMBERSHIP_FULL)) == others;
}

typedef struct RepairStep {
    OperationType type;
    int member;         /* the operation's */
    const char *volume; /* the damaged one */
} RepairStep;

static void plan_operation(const Observation *seen, const char *cluster, RepairStep step, const char *name,
                           Plan *plan) {
    _cleanup_free_ char *member = member_name(cluster, (unsigned) step.member);
    _cleanup_free_ char *requester = xasprintf(KIND_BACKUP " %s", kube_object_name(seen->object));
    Json *operation = operation_object_new(cluster, step.type, member, false, requester);

    json_set(json_get(operation, "metadata"), "generateName", NULL);
    json_set(json_get(operation, "metadata"), "name", json_string(name));
    plan_child(plan, (DesiredChild){&kind_operation, operation, .outlives = true});
}

static void plan_step(const Observation *seen, const char *cluster, RepairStep step, Plan *plan) {
    usec_t not_before = 0;

    for (unsigned try = 1; try <= TRIES_MAX; try++) {
        _cleanup_free_ char *name =
            xasprintf("%s-%s-%.8s-%u", cluster, step.type == OPERATION_REBUILD ? "rebuild" : "switchover",
                      step.volume, try);
        Json *operation = NULL;

        if (plan_lookup(plan, seen, &kind_operation, name, &operation, NULL) < 0)
            return;
        if (!operation && time_has_come(not_before, seen->now, plan))
            plan_operation(seen, cluster, step, name, plan);
        if (!operation || !operation_phase_is_final(operation_phase(operation)))
            return;

        not_before = timestamp_or_zero(json_get_string(operation, "status", "completionTime")) + TRY_PAUSE;
    }
}

void backup_plan_repair(const Observation *seen, Json *cluster, const Backups *backups, Plan *plan) {
    const BackupEntry *report = latest_damage_report(backups);
    _cleanup_record_ Record record = {};

    if (!report || !streq(report->name, kube_object_name(seen->object)) || report->phase != BACKUP_SUCCEEDED)
        return;
    if (!cluster || object_is_deleted(cluster) ||
        record_from_json(json_get(cluster, "status", "topology"), &record, NULL) < 0)
        return;

    MemberSet damaged = backups_damaged_members(backups, &record);
    int donor = member_number(json_get_string(seen->object, "status", "donor"));
    if (!damaged || !(record_members(&record) & ~damaged & MEMBER_BIT(donor)))
        return;

    plan_requeue(plan, RECHECK_PERIOD);
    if (!backups->listed || record.state != RECORD_SERVING || cluster_is_paused(cluster) ||
        json_get_bool(cluster, "spec", "stopped") || !others_are_ready(cluster, &record, damaged))
        return;

    int primary = record.primary.member, first = __builtin_ctz(damaged);
    RepairStep step = damaged & MEMBER_BIT(primary)
                          ? (RepairStep){OPERATION_SWITCHOVER, donor, record.members[primary].volume}
                          : (RepairStep){OPERATION_REBUILD, first, record.members[first].volume};
    plan_step(seen, kube_object_name(cluster), step, plan);
}
