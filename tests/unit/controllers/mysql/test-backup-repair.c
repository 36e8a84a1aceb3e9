/* SPDX-License-Identifier: Apache-2.0 */

/* Which members are rebuilt after a backup has found damage. Each test starts from three ready members with
 * db-0 as the primary, and a backup that has succeeded from db-2. */

#include <stdio.h>

#include "controllers/mysql/backup/repair.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static Record record;
static Json *cluster;
static BackupEntry entry, later, *entries[] = {&entry, &later};
static const BackupList list = {entries, ELEMENTSOF(entries)};
static Backups backups;
static Observation seen;
static char step[128];

static void set_volume(int member, char digit) {
    memset(record.members[member].volume, digit, VOLUME_ID_SIZE - 1);
}

static void set_ready(int member, bool ready) {
    json_set(json_object_array_get_idx(json_get(cluster, "status", "members"), (size_t) member), "ready",
             json_boolean(ready));
}

static void report_damage(BackupEntry *report, MemberSet members) {
    report->damaged = json_new_array();
    MEMBER_FOREACH (m, members)
        json_append(report->damaged, from_yaml("{name: db-%d, volume: '%s'}", m, record.members[m].volume));
}

static void show_operation(const char *name, const char *phase) {
    _cleanup_free_ char *key = xasprintf("mysqloperations/%s", name);

    json_set(seen.lookups, key,
             from_yaml("{object: {status: {phase: %s, completionTime: '1970-01-01T00:10:00Z'}}}", phase));
}

/* The operation that is created, in words. As the runtime would, it answers lookups and asks again. */
static const char *decide(void) {
    json_set(json_get(cluster, "status"), "topology", record_to_json(&record));

    for (bool again = true; again;) {
        Plan plan = {};

        again = false;
        backup_plan_repair(&seen, cluster, &backups, &plan);
        ARRAY_FOREACH (lookup, plan.lookups, plan.n_lookups) {
            _cleanup_free_ char *key = lookup_key(lookup->kind, lookup->name);

            if (!json_get(seen.lookups, key)) {
                json_set(seen.lookups, key, json_new_object());
                again = true;
            }
        }

        ck_assert(plan.n_children <= 1 && plan.n_removals == 0);
        step[0] = '\0';
        ARRAY_FOREACH (child, plan.children, plan.n_children)
            snprintf(step, sizeof(step), "%s %s as %s", json_get_string(child->object, "spec", "type"),
                     json_get_string(child->object, "spec", "member"), kube_object_name(child->object));
        plan_done(&plan);
    }
    return step;
}

static void set_up(void) {
    record = (Record){.epoch = 2,
                      .cluster = "0123456789abcdef",
                      .acks = 1,
                      .proven = 1,
                      .primary = {0, "3e11fa47-71ca-11e1-9e33-c80aa9429562", "127.0.0.1"},
                      .candidate.member = MEMBER_NONE,
                      .previous = MEMBER_NONE,
                      .passed_over = MEMBER_NONE};
    for (int m = 0; m < 3; m++) {
        record.members[m] = (MemberEntry){MEMBERSHIP_FULL, .since = 1};
        set_volume(m, (char) ('0' + m));
    }

    cluster = from_yaml("{metadata: {name: db}, spec: {}, status: {members: [{name: db-0, ready: true},"
                        " {name: db-1, ready: true}, {name: db-2, ready: true}]}}");
    entry = (BackupEntry){"nightly", BACKUP_SUCCEEDED, .ended = 1};
    later = (BackupEntry){"later", BACKUP_FAILED, .ended = 2};
    backups = (Backups){.listed = true, .list = &list};
    seen = (Observation){.object = from_yaml("{metadata: {name: nightly}, status: {donor: db-2}}"),
                         .lookups = json_new_object(),
                         .now = 10 * USEC_PER_MINUTE};
}

static void tear_down(void) {
    json_unref(cluster);
    json_unref(entry.damaged);
    json_unref(later.damaged);
    json_unref(seen.object);
    json_unref(seen.lookups);
}

START_TEST(damaged_replica_is_rebuilt_once) {
    report_damage(&entry, MEMBER_BIT(1));
    set_ready(1, false);
    ck_assert_uint_eq(backups_damaged_members(&backups, &record), MEMBER_BIT(1));
    ck_assert_str_eq(decide(), "Rebuild db-1 as db-rebuild-11111111-1");

    show_operation("db-rebuild-11111111-1", "Running");
    ck_assert_str_eq(decide(), "");

    set_volume(1, 'a');
    set_ready(1, true);
    ck_assert_uint_eq(backups_damaged_members(&backups, &record), 0);
    ck_assert_str_eq(decide(), "");
}
END_TEST

START_TEST(damaged_primary_is_switched_over_and_members_are_rebuilt_one_by_one) {
    report_damage(&entry, MEMBER_BIT(0) | MEMBER_BIT(1));
    ck_assert_str_eq(decide(), "Switchover db-2 as db-switchover-00000000-1");

    record.primary.member = 2;
    ck_assert_str_eq(decide(), "Rebuild db-0 as db-rebuild-00000000-1");

    set_volume(0, 'a');
    record.members[0].membership = MEMBERSHIP_JOINING;
    ck_assert_str_eq(decide(), "");

    record.members[0].membership = MEMBERSHIP_FULL;
    ck_assert_str_eq(decide(), "Rebuild db-1 as db-rebuild-11111111-1");
}
END_TEST

START_TEST(nothing_is_erased_without_an_undamaged_member_and_a_backup) {
    report_damage(&entry, MEMBER_BIT(1));

    switch (_i) {
    case 0:
        entry.phase = BACKUP_FAILED;
        break;
    case 1:
        report_damage(&later, MEMBER_BIT(0) | MEMBER_BIT(1) | MEMBER_BIT(2));
        break;
    case 2:
        set_ready(2, false);
        break;
    case 3:
        record.members[2].membership = MEMBERSHIP_NONE;
        break;
    case 4:
        record.members[1].volume[0] = 'f'; /* the report is about a predecessor */
        break;
    case 5:
        backups.listed = false;
        break;
    default:
        json_set(json_get(cluster, "spec"), "paused", json_boolean(true));
    }
    ck_assert_str_eq(decide(), "");
}
END_TEST

START_TEST(refused_operation_is_tried_again_a_few_times) {
    report_damage(&entry, MEMBER_BIT(1));
    show_operation("db-rebuild-11111111-1", "Failed");
    ck_assert_str_eq(decide(), "");

    seen.now += 2 * USEC_PER_MINUTE;
    ck_assert_str_eq(decide(), "Rebuild db-1 as db-rebuild-11111111-2");

    show_operation("db-rebuild-11111111-2", "Failed");
    show_operation("db-rebuild-11111111-3", "Failed");
    ck_assert_str_eq(decide(), "");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, damaged_replica_is_rebuilt_once);
    tcase_add_test(tests, damaged_primary_is_switched_over_and_members_are_rebuilt_one_by_one);
    tcase_add_loop_test(tests, nothing_is_erased_without_an_undamaged_member_and_a_backup, 0, 7);
    tcase_add_test(tests, refused_operation_is_tried_again_a_few_times);
}
