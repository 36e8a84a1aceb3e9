/* SPDX-License-Identifier: Apache-2.0 */

/* spec.source, its Secrets, and the pure decision about the seed. Each test starts from a new cluster with a
 * usable spec.source. */

#include "controllers/mysql/backup/plan.h"
#include "controllers/mysql/backup/status.h"
#include "controllers/mysql/bootstrap/init.h"
#include "controllers/mysql/bootstrap/seed.h"
#include "controllers/mysql/resources/source-secrets.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "protocol/backup.h"
#include "unit/controllers/mysql/backup-fixture.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define GTIDS "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9"
#define PASSWORD "open sesame"
#define COPIED "{\"method\": \"Dump\", \"gtids\": \"" GTIDS "\", \"notes\": [\"one\", \"two\"]}"
#define UNFIT "{\"reason\": \"SourceUnfit\", \"message\": \"GTIDs are off. A table is MyISAM.\"}"

static KeyPair ca;

static Json *secret(const char *name) {
    _cleanup_free_ char *key = lookup_key(&kind_secret, name);

    return json_get(seen.lookups, key, "object");
}

static void save(const char *name, const char *key, const char *value, size_t size) {
    static unsigned version;
    _cleanup_free_ char *encoded = value ? base64_encode(value, size ?: strlen(value)) : NULL;

    json_set(json_get(secret(name), "data"), key, json_string(encoded));
    json_set(json_get(secret(name), "metadata"), "resourceVersion", json_stringf("%u", ++version));
}

/* Stores the status, as a pass would. */
static void decide(void) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    forget_decision();
    ck_assert_int_eq(cluster_spec_parse(seen.object, &spec, NULL), 0);
    backup_plan(&seen, &cluster, &spec, true, &plan, &trouble, &findings);
    plan_status(&plan, "phase", json_string(trouble.reason ? "Failed" : "Creating"));
    backup_plan_status(&seen, &cluster, &spec, &findings, &plan);
    seed_plan_status(&seen, &cluster, findings.bootstrap.seed, &plan);
    put("/status", json_ref(plan.status));
}

static const char *shown(const char *key) {
    return strempty(json_get_string(plan.status, "seed", key));
}

static Cause blocker(void) {
    return bootstrap_blocker(seen.object, observation_get(&seen, &kind_claim, "data-db-0"),
                             failover_report(&failover, 0));
}

static void set_up(void) {
    backup_fixture_set_up("{metadata: {name: db, namespace: n, uid: u}, status: {},"
                          " spec: {source: {host: old, credentialsSecret: login, caSecret: ca}}}",
                          "{secrets/login: {object: {metadata: {}, data: {}}},"
                          " secrets/ca: {object: {metadata: {}, data: {}}}}");
    ck_assert_int_eq(certificate_make_ca("old", USEC_PER_HOUR, &ca, NULL), 0);
    save("login", "username", "mover", 0);
    save("login", "password", PASSWORD, 0);
    save("ca", "ca.crt", ca.certificate, 0);
}

static void tear_down(void) {
    backup_fixture_tear_down();
    key_pair_done(&ca);
}

START_TEST(a_wrong_source_is_named_and_starts_nothing) {
    static const struct {
        const char *source, *message;
    } cases[] = {
        {"{}", "spec.source.host: "},
        {"old", "spec.source"},
        {"{host: 'old:3306', credentialsSecret: login, caSecret: ca}", "spec.source.host: "},
        {"{host: 'mysql://me:" PASSWORD "@old', credentialsSecret: login, caSecret: ca}",
         "spec.source.host: "},
        {"{host: old, port: 65536, credentialsSecret: login, caSecret: ca}", "spec.source.port: "},
        {"{host: old, caSecret: ca}", "spec.source.credentialsSecret: "},
        {"{host: old, credentialsSecret: login}", "spec.source.caSecret: is needed"},
        {"{host: old, credentialsSecret: login, caSecret: ca, tls: Disabled}",
         "spec.source.caSecret: is not"},
        {"{host: old, credentialsSecret: login, tls: none}", "spec.source.tls: "},
        {"{host: old, credentialsSecret: login, caSecret: ca, seed: Copy}", "spec.source.seed: "},
    };

    _cleanup_json_ Json *spec = from_yaml("{source: %s}", cases[_i].source);
    put("/spec", json_ref(spec));
    decide();
    ck_assert_str_eq(trouble.reason, "InvalidSpec");
    ck_assert_msg(text_skip_prefix(trouble.message, cases[_i].message), "%s", trouble.message);
    ck_assert(!strstr(trouble.message, PASSWORD));
    ck_assert(findings.bootstrap.holds_members && plan.n_children == 0);
    ck_assert_int_eq(blocker(), CAUSE_SEEDING);
}
END_TEST

START_TEST(a_host_is_any_name_or_address) {
    static const char *const hosts[] = {"Old-DB.example.org.", "192.0.2.7", "2001:db8::7"};
    SourceSpec spec;

    put("/spec/source/host", json_string(hosts[_i]));
    ck_assert_int_eq(source_spec_parse(seen.object, &spec, NULL), 0);
    ck_assert(spec.port == 3306 && spec.tls == UPSTREAM_TLS_VERIFY && spec.seed == SEED_AUTO);
}
END_TEST

START_TEST(secrets_are_read_as_people_save_them) {
    _cleanup_upstream_ Upstream upstream = {};
    _cleanup_strv_ char **lines = strv_split(ca.certificate, "\n");
    _cleanup_free_ char *joined = strv_join(lines, "\r\n");
    _cleanup_free_ char *saved = xasprintf(BYTE_ORDER_MARK "%s\r\n", joined);
    SourceSpec spec;

    save("login", "username", "mover\n", 0);
    save("login", "password", BYTE_ORDER_MARK " p\xc3\xa4ss \r\n", 0);
    save("ca", "ca.crt", saved, 0);
    ck_assert_int_eq(source_spec_parse(seen.object, &spec, NULL), 0);
    ck_assert_int_eq(source_secrets_parse(&spec, secret("login"), secret("ca"), &upstream, NULL), 0);
    ck_assert_str_eq(upstream.user, "mover");
    ck_assert_str_eq(upstream.password, " p\xc3\xa4ss ");
    ck_assert(text_skip_prefix(upstream.ca, "-----BEGIN"));
}
END_TEST

START_TEST(an_unusable_secret_is_named_and_not_quoted) {
    static const struct {
        const char *secret, *key, *value;
        size_t size;
        const char *message;
    } cases[] = {
        {"login", "password", NULL, 0,
         "Secret login of spec.source.credentialsSecret: it has no key password."},
        {"login", "username", "\n", 0, "username is empty"},
        {"login", "password", "\xff\xfes\0t\0", 6, "not as UTF-16"},
        {"login", "password", PASSWORD "\xe4", 0, "password is not UTF-8"},
        {"login", "password", PASSWORD PASSWORD PASSWORD "!", 0, "at most 32 bytes"},
        {"ca", "ca.crt", PASSWORD, 0, "Secret ca of spec.source.caSecret: ca.crt is not a certificate"},
        {"ca", NULL, NULL, 0, "there is no such Secret"},
    };

    if (cases[_i].key)
        save(cases[_i].secret, cases[_i].key, cases[_i].value, cases[_i].size);
    else
        json_set(seen.lookups, "secrets/ca", json_new_object());
    decide();
    ck_assert_str_eq(shown("phase"), "Failed");
    ck_assert_msg(strstr(trouble.message, cases[_i].message), "%s", trouble.message);
    ck_assert(!strstr(trouble.message, PASSWORD));
    ck_assert(findings.bootstrap.holds_members && plan.n_children == 0);
}
END_TEST

/* The Job that the last decision wants comes to exist, with a container in this state. */
static void job_has_state(Json *state) {
    Json *job = json_copy(wanted(&kind_job));
    Json *pod = from_yaml("{metadata: {name: p, uid: p, ownerReferences: [{controller: true, uid: j}]},"
                          " status: {containerStatuses: [{name: backup}]}}");

    json_set(json_get(job, "metadata"), "uid", json_string("j"));
    json_set(object_get_pointer(pod, "/status/containerStatuses/0"), "state", state);
    show(&kind_job, JSON_ARRAY(job));
    show(&kind_pod, JSON_ARRAY(pod));
    decide();
}

static void job_runs(void) {
    _cleanup_free_ char *now = timestamp_format(seen.now, false);

    job_has_state(from_yaml("{running: {startedAt: '%s'}}", now));
}

static void job_ends(int status, const char *result) {
    _cleanup_free_ char *now = timestamp_format(seen.now, false);

    job_has_state(
        from_yaml("{terminated: {exitCode: %d, message: '%s', finishedAt: '%s'}}", status, result, now));
}

static void job_goes(void) {
    show(&kind_job, json_new_array());
    show(&kind_pod, json_new_array());
    decide();
}

static void begin(void) {
    decide();
    ck_assert(findings.bootstrap.holds_members && !wanted(&kind_job));
    show(&kind_claim, JSON_ARRAY(json_ref(wanted(&kind_claim))));
    decide();
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Seeding");
}

static void first_member_starts(Data data, uint64_t epoch, const char *gtids) {
    show(&kind_stateful_set, from_yaml("[{metadata: {name: db}}]"));
    first_member_reports(data, epoch, gtids);
}

START_TEST(a_standby_is_bootstrapped_only_on_the_copied_data) {
    begin();
    _cleanup_free_ char *job = json_format(wanted(&kind_job));
    ck_assert(strstr(job, BACKUP_ENV_UPSTREAM) && !strstr(job, PASSWORD) && !strstr(job, "replication-key"));
    ck_assert_int_eq(blocker(), CAUSE_SEEDING);

    job_ends(0, COPIED);
    ck_assert_str_eq(shown("method"), "Dump");
    ck_assert_uint_eq(json_length(json_get(plan.status, "seed", "notes")), 2);

    first_member_starts(DATA_BLANK, 0, GTIDS);
    decide();
    ck_assert(!findings.bootstrap.holds_members && !wanted(&kind_job) && plan.n_removals == 0);
    ck_assert_str_eq(json_get_string(plan.status, "phase"), "Seeding");
    ck_assert_int_eq(blocker(), CAUSE_NONE);

    first_member_starts(DATA_BLANK, 0, "");
    decide();
    ck_assert_str_eq(trouble.reason, "SeedLost");
    ck_assert_int_eq(blocker(), CAUSE_SEEDING);
}
END_TEST

START_TEST(an_emptied_volume_does_not_pass_for_a_copy_without_gtids) {
    begin();
    job_ends(0, "{\"method\": \"Dump\", \"gtids\": \"\"}");

    first_member_starts(DATA_BLANK, 0, "");
    decide();
    ck_assert_str_eq(trouble.reason, "SeedLost");
    ck_assert_int_eq(blocker(), CAUSE_SEEDING);

    contacts[0].report.filled = true;
    decide();
    ck_assert_ptr_null(trouble.reason);
    ck_assert_int_eq(blocker(), CAUSE_NONE);
}
END_TEST

START_TEST(progress_is_shown_for_the_present_pod_only) {
    SeedProgress progress = {(char *) "earlier", "Clone", (char *) "cloning", 40};

    cluster.seed = &progress;
    begin();
    job_runs();
    ck_assert_str_eq(shown("stage"), "");

    progress.pod_uid = (char *) "p";
    decide();
    ck_assert_str_eq(shown("stage"), "cloning");
    ck_assert_int_eq(json_get_int(plan.status, "seed", "percent"), 40);
}
END_TEST

START_TEST(a_refusal_is_tried_again_ever_more_slowly_and_stays_on_show) {
    static const unsigned pauses[] = {2, 4, 8, 16, 32, 60, 60};

    begin();
    ARRAY_FOREACH (pause, pauses, ELEMENTSOF(pauses)) {
        job_ends(BACKUP_EXIT_REFUSED, UNFIT);
        ck_assert(plan.n_removals == 0 && plan.requeue == *pause * USEC_PER_SEC);

        seen.now += plan.requeue;
        decide();
        ck_assert(removes(&kind_job) && !removes(&kind_claim));
        job_goes();
        job_runs();
        ck_assert_str_eq(shown("phase"), "Failed");
        ck_assert(text_has_suffix(trouble.message, ": GTIDs are off. A table is MyISAM."));
    }

    cluster.seed = &(SeedProgress){(char *) "p", "Dump", NULL, -1};
    decide();
    ck_assert(streq(shown("phase"), "Running") && !trouble.reason);
}
END_TEST

START_TEST(a_change_ends_the_pause_and_only_some_lose_the_volume) {
    begin();
    job_ends(BACKUP_EXIT_REFUSED, UNFIT);

    if (_i == 0)
        save("login", "password", "another", 0);
    else if (_i == 1)
        put("/spec/source/seed", json_string("Dump"));
    else
        put("/spec/storage", json_string("200Gi"));
    decide();
    ck_assert(removes(&kind_job));
    ck_assert_int_eq(removes(&kind_claim), _i == 2);
}
END_TEST

START_TEST(a_running_job_outlasts_a_change_of_the_secret) {
    begin();
    job_runs();
    save("login", "password", _i ? "another" : NULL, 0);
    put("/spec/source/port", json_int(3306));
    decide();
    ck_assert(plan.n_removals == 0 && wanted(&kind_job) && !trouble.reason);
}
END_TEST

START_TEST(another_host_starts_afresh) {
    begin();
    _cleanup_free_ char *attempt = xstrdup(shown("attempt"));
    job_runs();

    put("/spec/source/host", json_string("other"));
    for (int pass = 0; pass < 2; pass++) {
        decide();
        ck_assert(removes(&kind_claim) && !wanted(&kind_job) && findings.bootstrap.holds_members);
    }

    show(&kind_claim, json_new_array());
    job_goes();
    ck_assert(wanted(&kind_claim) && !streq(shown("attempt"), attempt));
}
END_TEST

START_TEST(another_host_erases_no_data_that_the_job_has_found) {
    begin();
    job_ends(BACKUP_EXIT_REFUSED,
             "{\"reason\": \"" BACKUP_REASON_INVALID "\", \"message\": \"It has data.\"}");

    put("/spec/source/host", json_string("other"));
    for (int pass = 0; pass < 2; pass++) {
        decide();
        ck_assert(!removes(&kind_claim) && !findings.bootstrap.holds_members);
    }

    first_member_starts(_i ? DATA_JOINED : DATA_BLANK, 0, "");
    decide();
    ck_assert_int_eq(removes(&kind_claim), !_i);
}
END_TEST

START_TEST(removing_the_source_opens_no_copy) {
    _cleanup_json_ Json *source = json_ref(json_get(seen.object, "spec", "source"));
    bool finished = _i;

    begin();
    if (finished) {
        job_ends(0, COPIED);
        first_member_starts(DATA_BLANK, 0, GTIDS);
    }

    json_set(json_get(seen.object, "spec"), "source", NULL);
    for (int pass = 0; pass < 2; pass++) {
        decide();
        ck_assert_str_eq(trouble.reason, "SourceRemoved");
        ck_assert(!wanted(&kind_job) && plan.n_removals == 0 &&
                  findings.bootstrap.holds_members == !finished);
        ck_assert_int_eq(blocker(), CAUSE_SEEDING);
    }

    put("/spec/source", json_ref(source));
    decide();
    ck_assert(!trouble.reason && plan.n_removals == 0);
    ck_assert_int_eq(blocker(), finished ? CAUSE_NONE : CAUSE_SEEDING);
}
END_TEST

START_TEST(deleting_the_abandoned_claim_starts_empty) {
    begin();
    json_set(json_get(seen.object, "spec"), "source", NULL);
    show(&kind_claim, json_new_array());
    decide();
    ck_assert(!trouble.reason && !findings.bootstrap.holds_members && !json_get(plan.status, "seed"));
    ck_assert_int_eq(blocker(), CAUSE_NONE);
}
END_TEST

/* The claim was once seeded, and the resource is created again: from its manifest, or with a status from the
 * middle of that seed, as a tool for backups of Kubernetes may do. */
START_TEST(volumes_that_may_hold_a_cluster_are_started_and_never_erased) {
    begin();
    put("/metadata/uid", json_string("v"));
    if (_i & 1)
        put("/status", json_new_object());
    if (_i & 2)
        json_set(json_get(seen.object, "spec"), "source", NULL);

    decide();
    ck_assert(!findings.bootstrap.holds_members && plan.n_removals + plan.n_children == 0 && !trouble.reason);
    first_member_starts(DATA_JOINED, 7, GTIDS);
    decide();
    ck_assert(!findings.bootstrap.holds_members && plan.n_removals + plan.n_children == 0 && !trouble.reason);

    record.epoch = 8;
    decide();
    ck_assert(!json_get(plan.status, "seed"));
}
END_TEST

START_TEST(a_claim_that_was_made_by_hand_is_started) {
    json_set(seen.lookups, "persistentvolumeclaims/data-db-0",
             from_yaml("{object: {metadata: {name: data-db-0}}}"));
    decide();
    ck_assert(!findings.bootstrap.holds_members && plan.n_removals + plan.n_children == 0);
    ck_assert_int_eq(blocker(), CAUSE_SEEDING);
}
END_TEST

START_TEST(the_backups_of_a_predecessor_come_first) {
    put("/spec/backup", from_yaml("{enabled: true}"));
    json_set(seen.lookups, "persistentvolumeclaims/db-backups",
             from_yaml("{object: {metadata: {name: db-backups}}}"));
    decide();
    ck_assert_str_eq(shown("reason"), "CheckingStore");

    job_ends(0, "{\"sources\": [{\"sourceID\": \"0123456789abcdef\", \"backups\": 1}]}");
    ck_assert_str_eq(shown("reason"), "PredecessorFound");
    ck_assert(findings.bootstrap.holds_members && !wanted(&kind_claim));

    put("/metadata/annotations", from_yaml("{" ANNOTATION_START_AFRESH ": '0123456789abcdef'}"));
    decide();
    ck_assert(wanted(&kind_claim));
}
END_TEST

START_TEST(a_stopped_cluster_runs_no_job) {
    begin();
    put("/spec/stopped", json_boolean(true));
    decide();
    ck_assert(findings.bootstrap.holds_members && !wanted(&kind_job) && !removes(&kind_claim));
}
END_TEST

START_TEST(init_does_not_run_on_copied_data) {
    _cleanup_trouble_ Trouble fault = {}, wait = {};

    put("/spec/init", from_yaml("{configMap: sql}"));
    first_member_starts(DATA_BLANK, 0, "");
    ck_assert(!init_delays_bootstrap(seen.object, &contacts[0].report));
    init_plan_status(&seen, &failover, &plan, &fault, &wait);
    ck_assert(streq(json_get_string(plan.status, "init", "phase"), "Ignored") && !wait.reason);

    put("/status/init", from_yaml("{phase: Running}"));
    ck_assert_int_eq(init_permission(seen.object, &(Record){.epoch = 2, .standby = STANDBY_FOLLOWING}),
                     INIT_FORBIDDEN);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_wrong_source_is_named_and_starts_nothing, 0, 10);
    tcase_add_loop_test(tests, a_host_is_any_name_or_address, 0, 3);
    tcase_add_test(tests, secrets_are_read_as_people_save_them);
    tcase_add_loop_test(tests, an_unusable_secret_is_named_and_not_quoted, 0, 7);
    tcase_add_test(tests, a_standby_is_bootstrapped_only_on_the_copied_data);
    tcase_add_test(tests, an_emptied_volume_does_not_pass_for_a_copy_without_gtids);
    tcase_add_test(tests, progress_is_shown_for_the_present_pod_only);
    tcase_add_test(tests, a_refusal_is_tried_again_ever_more_slowly_and_stays_on_show);
    tcase_add_loop_test(tests, a_change_ends_the_pause_and_only_some_lose_the_volume, 0, 3);
    tcase_add_loop_test(tests, a_running_job_outlasts_a_change_of_the_secret, 0, 2);
    tcase_add_test(tests, another_host_starts_afresh);
    tcase_add_loop_test(tests, another_host_erases_no_data_that_the_job_has_found, 0, 2);
    tcase_add_loop_test(tests, removing_the_source_opens_no_copy, 0, 2);
    tcase_add_test(tests, deleting_the_abandoned_claim_starts_empty);
    tcase_add_loop_test(tests, volumes_that_may_hold_a_cluster_are_started_and_never_erased, 0, 4);
    tcase_add_test(tests, a_claim_that_was_made_by_hand_is_started);
    tcase_add_test(tests, the_backups_of_a_predecessor_come_first);
    tcase_add_test(tests, a_stopped_cluster_runs_no_job);
    tcase_add_test(tests, init_does_not_run_on_copied_data);
}
