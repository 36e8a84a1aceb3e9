/* SPDX-License-Identifier: Apache-2.0 */

/* The pure decisions about a cluster's backups and its restore, for what takes too long or is too rare to be
 * brought about end to end. Each test starts from a cluster that was backed up at 02:00. */

#include "api/names.h"
#include "controllers/mysql/backup/decide.h"
#include "controllers/mysql/backup/plan.h"
#include "controllers/mysql/backup/status.h"
#include "lib/base/text.h"
#include "protocol/backup.h"
#include "unit/controllers/mysql/backup-fixture.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define SOURCE "0123456789abcdef"
#define GTIDS "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9"

static Backups backups;
static BackupEntry entry, *entries[] = {&entry};
static BackupList list;

static usec_t at(const char *time) {
    _cleanup_free_ char *text = xasprintf("2030-01-%sZ", time);
    usec_t result;

    ck_assert_int_eq(timestamp_parse(text, &result), 0);
    return result;
}

/* Stores the status, as a pass would. */
static void decide(void) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    forget_decision();
    ck_assert_int_eq(cluster_spec_parse(seen.object, &spec, NULL), 0);
    plan.complete = true;
    backup_plan(&seen, &cluster, &spec, true, &plan, &trouble, &findings);
    plan_status(&plan, "topology", json_ref(json_get(seen.object, "status", "topology")));
    backup_plan_status(&seen, &cluster, &spec, &findings, &plan);
    put("/status", json_ref(plan.status));
}

static const char *backed_up(void) {
    return json_get_string(object_get_condition(seen.object, CONDITION_BACKED_UP), "reason");
}

static void set_up(void) {
    list = (BackupList){.entries = entries};
    backups = (Backups){.listed = true, .list = &list};
    backups.archive = (Archive){.has_catalog = true,
                                .last_backup = (char *) "first",
                                .last_backup_time = (char *) "2030-01-04T02:00:00Z"};
    backup_fixture_set_up("{metadata: {name: db, namespace: n, uid: u}, spec: {backup: {enabled: true}},"
                          " status: {topology: {cluster: '" SOURCE "'}}}",
                          "{persistentvolumeclaims/db-backups: {object: {metadata: {name: db-backups}}}}");
    record.epoch = 2;
    cluster.backups = &backups;
}

static void tear_down(void) {
    backup_fixture_tear_down();
    json_unref(backups.archive.drills);
}

START_TEST(missed_schedule_is_reported_and_made_up_for) {
    seen.now = at("05T02:00:30");
    decide();
    ck_assert_str_eq(backed_up(), "Current");
    ck_assert(!wanted(&kind_backup));
    ck_assert_uint_eq(plan.requeue, 30 * USEC_PER_SEC);

    seen.now += plan.requeue;
    decide();
    ck_assert_str_eq(backed_up(), "ScheduleMissed");
    ck_assert(wanted(&kind_backup));

    entry = (BackupEntry){"next", BACKUP_RUNNING};
    list.count = 1;
    decide();
    ck_assert_str_eq(backed_up(), "ScheduleMissed");
    ck_assert(!wanted(&kind_backup));
}
END_TEST

START_TEST(long_backup_is_no_missed_schedule) {
    entry = (BackupEntry){"next", BACKUP_RUNNING};
    list.count = 1;
    seen.now = at("05T05:00:00");
    decide();
    ck_assert_str_eq(backed_up(), "Current");

    entry =
        (BackupEntry){"next", BACKUP_PENDING, .stalled = true, .message = (char *) "No node can take it."};
    decide();
    ck_assert_str_eq(backed_up(), "ScheduleMissed");
}
END_TEST

START_TEST(failed_backup_is_tried_again_after_a_pause) {
    entry = (BackupEntry){"next", BACKUP_FAILED, false, (char *) SOURCE, seen.now, (char *) "disk full"};
    list.count = 1;
    decide();
    ck_assert_str_eq(backed_up(), "BackupFailed");
    ck_assert(!wanted(&kind_backup));

    seen.now += plan.requeue;
    decide();
    _cleanup_json_ Json *first = json_ref(wanted(&kind_backup));
    seen.now += USEC_PER_MINUTE;
    decide();
    ck_assert(first && json_equal(first, wanted(&kind_backup)));
}
END_TEST

START_TEST(backup_that_never_ran_does_not_block_the_next) {
    backups.archive.needs_backup = true;
    decide();
    _cleanup_json_ Json *first = json_ref(wanted(&kind_backup));

    entry = (BackupEntry){kube_object_name(first), BACKUP_FAILED};
    list.count = 1;
    decide();
    ck_assert_str_ne(kube_object_name(wanted(&kind_backup)), kube_object_name(first));
}
END_TEST

static void report_drills(const char *yaml) {
    json_unref(backups.archive.drills);
    backups.archive.drills = from_yaml("%s", yaml);
}

static size_t count_wanted(const Kind *kind) {
    size_t count = 0;

    ARRAY_FOREACH (child, plan.children, plan.n_children)
        count += child->kind == kind;
    return count;
}

#define PASSED "success: {time: '2030-01-03T03:00:00Z', milliseconds: 5}"

START_TEST(drill_follows_each_backup_unless_it_has_a_schedule_or_is_off) {
    decide();
    ck_assert(!wanted(&kind_job));

    backups.archive.undrilled = true;
    report_drills("{" PASSED "}");
    decide();
    ck_assert(wanted(&kind_job) && count_wanted(&kind_cron_job) == 1);
    ck_assert_int_eq(json_get_int(plan.status, "backup", "drill", "restoreMilliseconds"), 5);

    put("/spec/backup/drill", from_yaml("{schedule: '@weekly'}"));
    decide();
    ck_assert(!wanted(&kind_job) && count_wanted(&kind_cron_job) == 2);

    put("/spec/backup/drill/enabled", json_boolean(false));
    decide();
    ck_assert(!wanted(&kind_job) && count_wanted(&kind_cron_job) == 1);
}
END_TEST

START_TEST(failed_drill_brings_a_fresh_backup_and_ever_more_slowly) {
    put("/spec/backup/drill", from_yaml("{schedule: '@weekly'}"));
    backups.archive.needs_backup = true;
    report_drills("{failures: 1, failure: {time: '2030-01-04T12:00:00Z', message: table x differs}}");
    decide();
    ck_assert_str_eq(backed_up(), "DrillFailed");
    ck_assert(wanted(&kind_backup) && !wanted(&kind_job));

    json_set(backups.archive.drills, "failures", json_int(3));
    seen.now = at("04T12:19:59");
    decide();
    ck_assert(!wanted(&kind_backup));
    seen.now = at("04T12:20:00");
    decide();
    ck_assert(wanted(&kind_backup));

    backups.archive.needs_backup = false;
    backups.archive.undrilled = true;
    decide();
    ck_assert_str_eq(backed_up(), "DrillFailed");
    ck_assert(!wanted(&kind_backup) && wanted(&kind_job));

    put("/spec/backup/drill/enabled", json_boolean(false));
    decide();
    ck_assert_str_eq(backed_up(), "Current");
}
END_TEST

START_TEST(drill_without_a_verdict_is_tried_again_and_reported_the_second_time) {
    backups.archive.undrilled = true;
    for (int round = 1; round <= 2; round++) {
        decide();
        show(&kind_job, from_yaml("[{metadata: {name: %s, uid: j%d, labels: {" LABEL_TASK ": drill}},"
                                  " status: {conditions: [{type: Failed, status: 'True'}]}}]",
                                  kube_object_name(wanted(&kind_job)), round));
        decide();
        ck_assert_uint_eq(plan.n_removals, 0);
        decide();
        ck_assert_uint_eq(plan.n_removals, 1);
        ck_assert_str_eq(backed_up(), round == 1 ? "Current" : "DrillIncomplete");

        show(&kind_job, json_new_array());
        decide();
        ck_assert(!wanted(&kind_job) && !wanted(&kind_backup));
        seen.now += 2 * USEC_PER_MINUTE;
    }

    backups.archive.undrilled = false;
    report_drills("{success: {time: '2030-01-04T12:05:00Z'}}");
    decide();
    ck_assert_str_eq(backed_up(), "Current");
    ck_assert(!wanted(&kind_job) && !json_get(plan.status, "backup", "drill", "incomplete"));
}
END_TEST

START_TEST(store_grows_and_never_shrinks) {
    show(&kind_claim, from_yaml("[{metadata: {name: db-backups, annotations: {" LABEL_CLUSTER ": db}},"
                                " spec: {resources: {requests: {storage: 2Gi}}}}]"));
    put("/spec/backup/store", from_yaml("{volume: {size: %s}}", _i ? "3Gi" : "1Gi"));
    decide();
    ck_assert_uint_eq(plan.n_patches, _i);
}
END_TEST

START_TEST(silent_archiver_is_tolerated_for_a_while) {
    decide();
    backups.archive = (Archive){.silent_since = seen.now};
    decide();
    ck_assert_str_eq(backed_up(), "Current");

    seen.now += plan.requeue;
    decide();
    ck_assert_str_eq(backed_up(), "ArchiverDown");
    ck_assert_str_eq(json_get_string(plan.status, "backup", "lastBackup"), "first");
}
END_TEST

START_TEST(invalid_backup_spec_leaves_backups_running) {
    decide();
    put("/spec/backup/schedule", json_string("0 5-1 * * *"));
    decide();
    ck_assert_str_eq(backed_up(), "InvalidSpec");
    ck_assert(!plan.complete && !trouble.reason && !findings.bootstrap.holds_members);
    ck_assert_str_eq(json_get_string(plan.status, "backup", "sourceID"), SOURCE);
}
END_TEST

START_TEST(users_text_is_not_expanded_by_the_kubelet) {
    put("/spec/backup/store", from_yaml("{s3: {bucket: b, credentialsSecret: s, prefix: '$(HOME)'}}"));
    decide();
    Json *variables = object_get_pointer(wanted(&kind_deployment), "/spec/template/spec/containers/0/env");
    ck_assert(
        strstr(json_get_string(json_find(variables, "name", "MYSQLOP_STORE"), "value"), "\"$$(HOME)\""));
}
END_TEST

START_TEST(purge_of_the_same_folder_is_cancelled) {
    show(&kind_job,
         from_yaml("[{metadata: {name: db-purge-fedcba98}}, {metadata: {name: db-purge-01234567}}]"));
    decide();
    ck_assert_uint_eq(plan.n_removals, 1);
    ck_assert_str_eq(kube_object_name(plan.removals[0].object), "db-purge-01234567");
}
END_TEST

#define OTHER "fedcba9876543210"

/* Of a cluster that has recovered its record from a claim with the UID c, made on the 3rd. */
START_TEST(only_the_original_volumes_continue_a_folder) {
    static const struct {
        const char *annotation, *backed_up, *source; /* a source of NULL is a new one */
    } cases[] = {
        {SOURCE "/" SOURCE "/c", NULL, SOURCE},
        {OTHER "/" SOURCE "/c", NULL, OTHER},                 /* an earlier copy, re-created */
        {SOURCE "/" SOURCE "/original", "04T02:00:00", NULL}, /* copied with its annotations */
        {OTHER "/" OTHER "/c", NULL, NULL},                   /* filled with another cluster's data */
        {NULL, NULL, NULL},
        {NULL, "02T02:00:00", NULL}, /* put in the place of the original */
        {NULL, "04T02:00:00", SOURCE},
    };
    Json *claim = from_yaml("{metadata: {name: data-db-0, uid: c, creationTimestamp: '2030-01-03T00:00:00Z',"
                            " annotations: {}}}");

    json_set(json_get(claim, "metadata", "annotations"), ANNOTATION_BACKUP_SOURCE,
             json_string(cases[_i].annotation));
    show(&kind_claim, JSON_ARRAY(claim));
    record.epoch += RECOVERY_LEAP;
    record.members[0].membership = MEMBERSHIP_FULL;
    if (cases[_i].backed_up) {
        entry = (BackupEntry){"old", BACKUP_SUCCEEDED, false, (char *) SOURCE, at(cases[_i].backed_up)};
        list.count = 1;
    }
    decide();

    Json *variables = object_get_pointer(wanted(&kind_deployment), "/spec/template/spec/containers/0/env");
    _cleanup_free_ char *source = xstrdup(json_get_string(plan.status, "backup", "sourceID"));
    _cleanup_free_ char *annotation = xasprintf("%s/" SOURCE "/c", source);
    ck_assert_str_eq(json_get_string(json_find(variables, "name", "MYSQLOP_SOURCE_ID"), "value"), source);
    ck_assert(cases[_i].source ? streq(source, cases[_i].source)
                               : !streq(source, SOURCE) && !streq(source, OTHER));
    ck_assert_str_eq(json_get_string(plan.n_patches ? plan.patches[0].fields : claim, "metadata",
                                     "annotations", ANNOTATION_BACKUP_SOURCE),
                     annotation);

    decide();
    ck_assert_str_eq(json_get_string(plan.status, "backup", "sourceID"), source);
}
END_TEST

static void job_ends(const char *name, int status, const char *result) {
    show(&kind_job,
         from_yaml("[{metadata: {name: %s, uid: j}, status: {succeeded: %d}}]", name, status == 0));
    show(&kind_pod,
         from_yaml("[{metadata: {name: p, ownerReferences: [{controller: true, uid: j}]}, status:"
                   " {containerStatuses: [{name: backup, state: {terminated: {exitCode: %d, message: '%s',"
                   " finishedAt: '2030-01-04T12:00:00Z'}}}]}}]",
                   status, result));
}

static void decide_deletion(void) {
    forget_decision();
    plan.complete = plan.finalized = true;
    backup_plan_deletion(&seen, &cluster, &plan);
}

START_TEST(backup_jobs_go_with_the_cluster_although_the_backups_stay) {
    show(&kind_job, from_yaml("[{metadata: {name: b, labels: {" LABEL_TASK ": " TASK_SNAPSHOT "}}},"
                              " {metadata: {name: other}}]"));
    decide();
    decide_deletion();
    ck_assert_uint_eq(plan.n_removals, 1);
    ck_assert_str_eq(kube_object_name(plan.removals[0].object), "b");
}
END_TEST

START_TEST(store_claim_goes_only_if_no_other_cluster_uses_it) {
    static const struct {
        const char *result;
        bool named_by_another, goes;
    } cases[] = {
        {"{\"sourcesLeft\": 0}", false, true},
        {"{\"sourcesLeft\": 1}", false, false},
        {"{\"sourcesLeft\": 0}", true, false},
        {"{}", false, false},
    };

    put("/spec/backup/deletionPolicy", json_string("Delete"));
    show(&kind_claim, from_yaml("[{metadata: {name: db-backups, annotations: {" ANNOTATION_SOURCE_ID
                                ": '" SOURCE "'}}}]"));
    backups.store_shared = cases[_i].named_by_another;
    decide();
    decide_deletion();
    ck_assert(plan.n_removals == 0 && !plan.finalized);

    job_ends(kube_object_name(wanted(&kind_job)), 0, cases[_i].result);
    decide_deletion();
    json_set(json_get(plan.patches[0].object, "metadata"), "ownerReferences",
             json_ref(json_get(plan.patches[0].fields, "metadata", "ownerReferences")));
    decide_deletion();
    ck_assert(plan.n_removals == cases[_i].goes && plan.finalized == !cases[_i].goes);
}
END_TEST

/* The store has backups of an earlier cluster of this name, as the source SOURCE. */
START_TEST(restore_does_not_pass_over_newer_backups_unasked) {
    static const struct {
        const char *restore;
        bool begins;
    } cases[] = {
        {"{}", true},
        {"{sourceID: '" SOURCE "'}", true},
        {"{backup: last}", true},
        {"{time: '2030-01-04T03:00:00Z'}", true},
        {"{sourceID: '" OTHER "'}", false},
        {"{store: {s3: {bucket: b, credentialsSecret: s}}}", false},
        {"{backup: first}", false},
        {"{time: '2030-01-04T01:00:00Z'}", false},
        {"{beforeGTID: '3e11fa47-71ca-11e1-9e33-c80aa9429562:5'}", false},
    };

    record.epoch = 0;
    put("/status", json_new_object());
    put("/spec/restore", from_yaml("%s", cases[_i].restore));
    put("/metadata/annotations", from_yaml("{" ANNOTATION_RESTORE_DESPITE ": '" OTHER "'}"));
    decide();
    ck_assert(findings.bootstrap.holds_members && !wanted(&kind_claim));

    job_ends(kube_object_name(wanted(&kind_job)), 0,
             "{\"sources\": [{\"sourceID\": \"" SOURCE "\", \"lastBackup\": \"last\","
             " \"lastBackupTime\": \"2030-01-04T02:00:00Z\"}]}");
    decide();
    ck_assert(findings.bootstrap.holds_members && !!wanted(&kind_claim) == cases[_i].begins);
    ck_assert_pstr_eq(trouble.reason, cases[_i].begins ? NULL : "NewerBackupsFound");

    put("/metadata/annotations", from_yaml("{" ANNOTATION_RESTORE_DESPITE ": '" SOURCE "'}"));
    decide();
    ck_assert(wanted(&kind_claim) && !trouble.reason);
}
END_TEST

START_TEST(members_start_on_a_claim_that_was_made_by_hand) {
    record.epoch = 0;
    put("/status", json_new_object());
    decide();
    ck_assert(findings.bootstrap.holds_members);

    json_set(seen.lookups, "persistentvolumeclaims/data-db-0",
             from_yaml("{object: {metadata: {name: data-db-0}}}"));
    decide();
    ck_assert(!findings.bootstrap.holds_members);
    ck_assert_int_eq(bootstrap_blocker(seen.object, NULL, NULL), CAUSE_CHECKING_STORE);
}
END_TEST

static void ask_for_restore(void) {
    record.epoch = 0;
    put("/status", json_new_object());
    put("/spec/restore", json_new_object());
    put("/spec/backup/enabled", json_boolean(false));
}

START_TEST(restore_erases_only_volumes_that_are_shown_blank) {
    ask_for_restore();
    show(&kind_claim, from_yaml("[{metadata: {name: data-db-0}}]"));
    decide();
    ck_assert(!findings.bootstrap.holds_members && plan.n_removals == 0 && !wanted(&kind_job));

    first_member_reports(DATA_JOINED, 7, GTIDS);
    decide();
    ck_assert(!findings.bootstrap.holds_members && plan.n_removals == 0 && !wanted(&kind_job));

    first_member_reports(DATA_BLANK, 0, "");
    show(&kind_claim, from_yaml("[{metadata: {name: data-db-0}}, {metadata: {name: data-db-7}}]"));
    decide();
    ck_assert(!findings.bootstrap.holds_members && plan.n_removals == 0);

    show(&kind_claim, from_yaml("[{metadata: {name: data-db-0}}]"));
    decide();
    ck_assert(findings.bootstrap.holds_members && plan.n_removals == 1 && !wanted(&kind_job));
}
END_TEST

static void restore_job_ends(int status, const char *result) {
    Json *job = wanted(&kind_job);

    job_ends(kube_object_name(job), status, result);
    json_set(json_get(observation_get(&seen, &kind_job, kube_object_name(job)), "metadata"), "annotations",
             json_ref(json_get(job, "metadata", "annotations")));
}

static void restore_job_goes(void) {
    show(&kind_job, json_new_array());
    show(&kind_pod, json_new_array());
    decide();
}

static const char *restore_phase(void) {
    return json_get_string(plan.status, "restore", "phase");
}

/* Returns the claim, which the observation owns. */
static Json *restore_ends(int status, const char *result) {
    ask_for_restore();
    decide();
    ck_assert(findings.bootstrap.holds_members && !wanted(&kind_job));
    Json *claim = json_ref(wanted(&kind_claim));
    show(&kind_claim, JSON_ARRAY(claim));

    decide();
    restore_job_ends(status, result);
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, NULL), CAUSE_RESTORING);
    decide();
    return claim;
}

START_TEST(cluster_is_bootstrapped_only_on_the_restored_data) {
    Json *claim = restore_ends(0, "{\"gtids\": \"" GTIDS "\"}");
    _cleanup_json_ Json *another = from_yaml("{metadata: {name: data-db-0}}");
    const Report *report = &contacts[0].report;

    first_member_reports(DATA_BLANK, 0, GTIDS);
    decide();
    ck_assert(!findings.bootstrap.holds_members && !wanted(&kind_job) && plan.n_removals == 0);
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, report), CAUSE_NONE);
    ck_assert_int_eq(bootstrap_blocker(seen.object, another, report), CAUSE_RESTORING);

    first_member_reports(DATA_BLANK, 0, "");
    decide();
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, report), CAUSE_RESTORING);
    ck_assert_str_eq(trouble.reason, "RestoreLost");

    first_member_reports(DATA_BLANK, 0, GTIDS);
    put("/spec/restore/backup", json_string("other"));
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, report), CAUSE_RESTORING);
}
END_TEST

START_TEST(only_a_standby_is_bootstrapped_on_data_without_gtids) {
    put("/spec/source", from_yaml("{host: old, credentialsSecret: login, tls: Unverified}"));
    Json *claim = restore_ends(0, "{\"gtids\": \"\"}");
    _cleanup_free_ char *job = json_format(wanted(&kind_job));
    ck_assert(strstr(job, BACKUP_ENV_STANDBY));

    first_member_reports(DATA_BLANK, 0, "");
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, &contacts[0].report), CAUSE_RESTORING);
    contacts[0].report.filled = true;
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, &contacts[0].report), CAUSE_NONE);

    json_set(json_get(seen.object, "spec"), "source", NULL);
    decide();
    ck_assert_int_eq(bootstrap_blocker(seen.object, claim, &contacts[0].report), CAUSE_RESTORING);
    ck_assert(streq(trouble.reason, "RestoreLost") && plan.n_removals == 0);
}
END_TEST

START_TEST(restore_is_tried_again_unless_it_was_refused) {
    bool refused = _i;

    restore_ends(refused ? 2 : 1,
                 refused ? "{\"reason\": \"BackupDamaged\"}" : "{\"reason\": \"StoreUnavailable\"}");
    ck_assert(findings.bootstrap.holds_members && plan.n_removals == 0);
    ck_assert_str_eq(trouble.reason, refused ? "BackupDamaged" : "StoreUnavailable");
    ck_assert_str_eq(json_get_string(plan.status, "restore", "phase"), refused ? "Failed" : "Running");

    seen.now += USEC_PER_HOUR;
    decide();
    ck_assert_uint_eq(plan.n_removals, !refused);
}
END_TEST

START_TEST(restore_gives_up_on_an_unknown_failure_until_its_job_is_deleted) {
    const char *result = _i ? "{\"reason\": \"Failed\"}" : ""; /* a pod that is killed leaves none */

    restore_ends(137, result);
    for (int failures = 1; failures < 5; failures++) {
        seen.now += 2 * USEC_PER_MINUTE;
        decide();
        ck_assert_str_eq(restore_phase(), "Running");
        ck_assert_int_eq(json_get_int(plan.status, "restore", "failures"), failures);
        ck_assert_uint_eq(plan.n_removals, 1);

        restore_job_goes();
        restore_job_ends(137, result);
    }

    seen.now += USEC_PER_HOUR;
    decide();
    ck_assert_str_eq(restore_phase(), "Failed");
    ck_assert(plan.n_removals == 0 && strstr(trouble.message, "mysqlopctl logs db -n n"));

    restore_job_goes();
    ck_assert_str_eq(restore_phase(), "Running");
    ck_assert(wanted(&kind_job) && !json_get(plan.status, "restore", "failures"));
}
END_TEST

START_TEST(restore_that_waits_for_its_store_fails_and_recovers) {
    static const struct {
        int status;
        const char *result, *first_phase;
    } cases[] = {
        {1, "{\"reason\": \"StoreUnavailable\"}", "Running"},
        {1, "{\"reason\": \"StoreUnavailable\", \"storeRefuses\": true}", "Failed"},
        {2, "{\"reason\": \"KeyUnavailable\"}", "Failed"},
    };

    restore_ends(cases[_i].status, cases[_i].result);
    for (int minutes = 1; minutes < 40; minutes++) {
        const char *phase = minutes < 30 ? cases[_i].first_phase : "Failed";

        seen.now += USEC_PER_MINUTE;
        decide();
        ck_assert_str_eq(restore_phase(), phase);
        ck_assert_uint_eq(plan.n_removals, 1);

        restore_job_goes();
        ck_assert_str_eq(restore_phase(), phase);
        restore_job_ends(cases[_i].status, cases[_i].result);
    }

    restore_job_ends(0, "{}");
    decide();
    ck_assert_str_eq(restore_phase(), "Succeeded");
}
END_TEST

START_TEST(failed_restore_starts_over_with_a_corrected_spec) {
    static const struct {
        const char *result, *field, *value;
        bool replaces_claim;
    } cases[] = {
        {"{\"reason\": \"Incompatible\"}", "/spec/version", "9.6", false},
        {"{\"reason\": \"VolumeTooSmall\"}", "/spec/storage", "1Ti", true},
        {"{\"reason\": \"InvalidRequest\"}", "/spec/storage", "1Ti", false}, /* the volume may have data */
    };

    restore_ends(2, cases[_i].result);
    put("/spec/replicas", json_int(1));
    decide();
    ck_assert_str_eq(restore_phase(), "Failed");

    put(cases[_i].field, json_string(cases[_i].value));
    decide();
    ck_assert_str_eq(restore_phase(), "Running");
    ck_assert_uint_eq(plan.n_removals, 1 + cases[_i].replaces_claim);
}
END_TEST

START_TEST(restore_fails_if_its_pod_never_starts) {
    restore_ends(1, "");
    Json *job = json_object_array_get_idx(observation_list(&seen, &kind_job), 0);

    json_set(json_get(job, "metadata"), "creationTimestamp", json_string("2030-01-04T12:00:00Z"));
    show(&kind_pod, from_yaml("[{metadata: {name: p, creationTimestamp: '2030-01-04T12:00:00Z',"
                              " ownerReferences: [{controller: true, uid: j}]}, status: {containerStatuses:"
                              " [{name: backup, state: {waiting: {reason: ErrImagePull}}}]}}]"));
    decide();
    ck_assert_str_eq(restore_phase(), "Running");

    seen.now += USEC_PER_MINUTE;
    decide();
    ck_assert_str_eq(restore_phase(), "Failed");
    ck_assert_str_eq(trouble.reason, "ImageMissing");
    ck_assert(wanted(&kind_job) && plan.n_removals == 0);
}
END_TEST

START_TEST(restore_fails_while_its_claim_is_refused) {
    ask_for_restore();
    trouble_set(&seen.trouble, "Forbidden", "exceeded quota");
    decide();
    trouble_done(&seen.trouble);
    ck_assert_str_eq(restore_phase(), "Failed");
    ck_assert(wanted(&kind_claim));

    decide();
    ck_assert_str_eq(restore_phase(), "Running");
}
END_TEST

START_TEST(the_first_record_starts_from_the_restored_gtids) {
    Record none = {};
    DecisionInput input = {"db", &none, .size = 2, .bootstrap_blocker = CAUSE_RESTORING};
    Report blank = {.member = 1, .volume = "b", .data = DATA_BLANK, .server = SERVER_RUNNING};
    _cleanup_decision_ Decision decision = {};

    first_member_reports(DATA_BLANK, 0, GTIDS);
    contacts[0].report.volume[0] = 'a';
    input.members[0].report = &contacts[0].report;
    input.members[1].report = &blank;
    topology_decide(&input, &decision);
    ck_assert(decision.record.epoch == 0 && decision.closed.cause == CAUSE_RESTORING);

    input.bootstrap_blocker = CAUSE_NONE;
    topology_decide(&input, &decision);
    ck_assert(gtid_set_size(&decision.record.base) == 9 && gtid_set_size(&decision.record.target) == 9);
}
END_TEST

/* Of a MySQLBackup that succeeded an hour before the latest, in the cluster's present store or another. */
START_TEST(backup_object_goes_only_with_its_backup) {
    static const struct {
        const char *source, *listed;
        bool connected, goes;
    } cases[] = {
        {SOURCE, "first", true, true},
        {SOURCE, "old", true, false},
        {SOURCE, "first", false, false},
        {"a predecessor's", "first", true, false},
    };

    decide();
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: old}, status: {phase: Succeeded, sourceID: \"%s\","
                  " location: 'volume:db-backups', completionTime: '2030-01-04T01:00:00Z'}}",
                  cases[_i].source);
    BackupObservation backup = {.cluster = seen.object, .backups = &backups};

    backups.archive.backups = (char **) STRV(cases[_i].listed);
    backups.archive.silent_since = !cases[_i].connected;
    ck_assert((backup_obsolete_from(object, &backup) <= seen.now) == cases[_i].goes);

    /* The daemon has to note first that the deletion is its own, which must not reach the store. */
    plan_done(&plan);
    backup_decide(&(Observation){object, .now = seen.now}, &backup, &plan);
    ck_assert(plan.n_removals == 0 && (plan.requeue > 0) == cases[_i].goes);

    backup.obsolete = true;
    backup_decide(&(Observation){object, .now = seen.now}, &backup, &plan);
    ck_assert_uint_eq(plan.n_removals, cases[_i].goes);
}
END_TEST

START_TEST(failed_backup_is_kept_for_the_retention_after_a_good_one) {
    put("/spec/backup/retention", json_string("1d"));
    decide();
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: old}, status: {phase: Failed, sourceID: '" SOURCE "',"
                  " location: 'volume:db-backups', completionTime: '2030-01-04T01:00:00Z'}}");
    const BackupObservation backup = {.cluster = seen.object, .backups = &backups};

    ck_assert_uint_eq(backup_obsolete_from(object, &backup), at("05T01:00:00"));
    backups.archive.last_backup_time = (char *) "2030-01-03T02:00:00Z";
    ck_assert_uint_eq(backup_obsolete_from(object, &backup), USEC_INFINITY);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, missed_schedule_is_reported_and_made_up_for);
    tcase_add_test(tests, long_backup_is_no_missed_schedule);
    tcase_add_test(tests, backup_jobs_go_with_the_cluster_although_the_backups_stay);
    tcase_add_test(tests, failed_backup_is_tried_again_after_a_pause);
    tcase_add_test(tests, drill_follows_each_backup_unless_it_has_a_schedule_or_is_off);
    tcase_add_test(tests, failed_drill_brings_a_fresh_backup_and_ever_more_slowly);
    tcase_add_test(tests, drill_without_a_verdict_is_tried_again_and_reported_the_second_time);
    tcase_add_test(tests, backup_that_never_ran_does_not_block_the_next);
    tcase_add_loop_test(tests, store_grows_and_never_shrinks, 0, 2);
    tcase_add_test(tests, silent_archiver_is_tolerated_for_a_while);
    tcase_add_test(tests, invalid_backup_spec_leaves_backups_running);
    tcase_add_test(tests, users_text_is_not_expanded_by_the_kubelet);
    tcase_add_test(tests, purge_of_the_same_folder_is_cancelled);
    tcase_add_loop_test(tests, only_the_original_volumes_continue_a_folder, 0, 7);
    tcase_add_loop_test(tests, store_claim_goes_only_if_no_other_cluster_uses_it, 0, 4);
    tcase_add_loop_test(tests, restore_does_not_pass_over_newer_backups_unasked, 0, 9);
    tcase_add_test(tests, members_start_on_a_claim_that_was_made_by_hand);
    tcase_add_test(tests, restore_erases_only_volumes_that_are_shown_blank);
    tcase_add_test(tests, cluster_is_bootstrapped_only_on_the_restored_data);
    tcase_add_test(tests, only_a_standby_is_bootstrapped_on_data_without_gtids);
    tcase_add_loop_test(tests, restore_is_tried_again_unless_it_was_refused, 0, 2);
    tcase_add_loop_test(tests, restore_gives_up_on_an_unknown_failure_until_its_job_is_deleted, 0, 2);
    tcase_add_loop_test(tests, restore_that_waits_for_its_store_fails_and_recovers, 0, 3);
    tcase_add_loop_test(tests, failed_restore_starts_over_with_a_corrected_spec, 0, 3);
    tcase_add_test(tests, restore_fails_if_its_pod_never_starts);
    tcase_add_test(tests, restore_fails_while_its_claim_is_refused);
    tcase_add_test(tests, the_first_record_starts_from_the_restored_gtids);
    tcase_add_loop_test(tests, backup_object_goes_only_with_its_backup, 0, 4);
    tcase_add_test(tests, failed_backup_is_kept_for_the_retention_after_a_good_one);
}
