/* SPDX-License-Identifier: Apache-2.0 */

/* Cron schedules, spec.backup and spec.restore, and the MySQLCluster that `mysqlopctl restore` creates. */

#include "api/mysql/backup.h"
#include "client/restore.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define GTID "3e11fa47-71ca-11e1-9e33-c80aa9429562"

static usec_t at(const char *text) {
    usec_t time = 0;

    ck_assert(!text || timestamp_parse(text, &time) == 0);
    return time;
}

static void assert_time(usec_t time, const char *expected) {
    _cleanup_free_ char *text = timestamp_format(time, false);

    ck_assert_str_eq(text, expected);
}

/* A schedule, and its next run after Friday, 4 January 2030, 10:00:00. */
static const char *const runs[][2] = {
    {"0 2 * * *", "2030-01-05T02:00:00Z"},       {"* * * * *", "2030-01-04T10:01:00Z"},
    {"0 10 * * *", "2030-01-05T10:00:00Z"},      {"10/20 9-11 * * ?", "2030-01-04T10:10:00Z"},
    {"0 2 * * MON-fri", "2030-01-07T02:00:00Z"}, {"0 0 20 * sun", "2030-01-06T00:00:00Z"},
    {"0 0 */10 * mon", "2030-01-07T00:00:00Z"},  {"0 0 29 feb *", "2032-02-29T00:00:00Z"},
    {"@monthly", "2030-02-01T00:00:00Z"},        {" 5,7  3 1 3,6 * ", "2030-03-01T03:05:00Z"},
};

START_TEST(schedule_gives_the_next_run) {
    Cron cron;

    ck_assert_int_eq(cron_parse(runs[_i][0], &cron, NULL), 0);
    assert_time(cron_next(&cron, at("2030-01-04T10:00:00Z")), runs[_i][1]);
}
END_TEST

/* Berlin's clocks go back on 27 October 2030, so its 04:00 moves from 02:00 to 03:00 UTC. */
START_TEST(run_in_a_zone_is_never_expected_too_early) {
    usec_t stored = at("2030-10-26T02:10:00Z");
    Cron cron;

    ck_assert_int_eq(cron_parse("0 4 * * *", &cron, NULL), 0);
    assert_time(cron_next_at_latest(&cron, stored, at("2030-10-26T02:00:00Z")), "2030-10-27T03:00:00Z");
    assert_time(cron_next_at_latest(&cron, stored, 0), "2030-10-27T03:00:00Z");
    assert_time(cron_next_at_latest(&cron, at("2030-10-26T20:10:00Z"), at("2030-10-26T02:00:00Z")),
                "2030-10-27T03:00:00Z");
    assert_time(cron_next_at_latest(&cron, stored, at("2030-10-26T02:07:00Z")), "2030-10-27T03:00:00Z");
}
END_TEST

static const char *const invalid_specs[][2] = {
    {"backup: {schedule: '0 2 * *'}", "spec.backup.schedule: must be five"},
    {"backup: {schedule: '0 5-1 * * *'}", "spec.backup.schedule: the hour"},
    {"backup: {schedule: '1, * * * *'}", "spec.backup.schedule: the minute"},
    {"backup: {schedule: '*/0 * * * *'}", "spec.backup.schedule: the minute"},
    {"backup: {schedule: '0 0 * * 7'}", "spec.backup.schedule: the weekday"},
    {"backup: {schedule: '0 0 30 2 *'}", "spec.backup.schedule: \"0 0 30 2 *\" names a day that never"},
    {"backup: {timeZone: Local}", "spec.backup.timeZone"},
    {"backup: {timeZone: Europe/../UTC}", "spec.backup.timeZone"},
    {"backup: {retention: 0d}", "spec.backup.retention"},
    {"backup: {retention: '7'}", "spec.backup.retention"},
    {"backup: {store: {volume: {}, s3: {}}}", "spec.backup.store: is either"},
    {"backup: {store: {volume: {size: 1m}}}", "spec.backup.store.volume.size"},
    {"backup: {store: {s3: {bucket: b}}}", "spec.backup.store.s3.credentialsSecret"},
    {"backup: {store: {s3: {bucket: b, credentialsSecret: s, endpoint: 'https://a:b@c'}}}",
     "spec.backup.store.s3.endpoint"},
    {"backup: {scratch: {size: big}}", "spec.backup.scratch.size"},
    {"backup: {pod: {labels: {app: x}}}", "spec.backup.pod.labels"},
    {"backup: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}", "spec.backup.resources.requests.cpu"},
    {"restore: {time: '2030-01-31 14:30'}", "spec.restore.time"},
    {"restore: {beforeGTID: '" GTID ":1-2'}", "spec.restore.beforeGTID"},
    {"restore: {beforeGTID: '" GTID ":1', time: '2030-01-31T14:30:00Z'}", "spec.restore: takes a time"},
    {"restore: {cluster: a, store: {}}", "spec.restore: takes a cluster"},
    {"restore: {sourceID: ../other}", "spec.restore.sourceID"},
    {"restore: {store: {s3: {credentialsSecret: s}}}", "spec.restore.store.s3.bucket"},
};

START_TEST(an_invalid_field_is_named) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: db}, spec: {%s}}", invalid_specs[_i][0]);
    _cleanup_error_ Error error = {};

    ck_assert_int_eq(backup_and_restore_check(object, &error), -EINVAL);
    ck_assert_msg(text_skip_prefix(error.message, invalid_specs[_i][1]), "%s", error.message);
}
END_TEST

static const struct {
    const char *store;
    const char *location;
    bool off_site;
} stores[] = {
    {"{}", "volume:db-backups", false},
    {"{volume: {claimName: nas}}", "volume:nas", false},
    {"{s3: {bucket: b, credentialsSecret: s}}", "s3://b", true},
    {"{s3: {bucket: b, prefix: p, credentialsSecret: s, endpoint: 'https://s3.example.com'}}", "s3://b/p",
     true},
    {"{s3: {bucket: b, credentialsSecret: s, endpoint: 'http://minio.tools.svc:9000'}}", "s3://b", false},
    {"{s3: {bucket: b, credentialsSecret: s, endpoint: 'http://minio:9000/a.b'}}", "s3://b", false},
};

START_TEST(a_store_has_a_location_and_may_be_off_site) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: db}, spec: {backup: {store: %s}}}", stores[_i].store);
    _cleanup_backup_spec_ BackupSpec spec = {};

    ck_assert_int_eq(backup_spec_parse(object, &spec, NULL), 0);
    _cleanup_free_ char *location = store_location(&spec.store);
    ck_assert_str_eq(location, stores[_i].location);
    ck_assert(store_is_off_site(&spec.store) == stores[_i].off_site);
}
END_TEST

START_TEST(restored_cluster_is_like_its_source) {
    _cleanup_json_ Json *source =
        from_yaml("{spec: {replicas: 5, stopped: true, service: {type: LoadBalancer}, restore: {backup: old},"
                  " readService: {nodePort: 30007},"
                  " backup: {enabled: true, store: {volume: {claimName: nas, size: 1Ti}}}},"
                  " status: {version: '8.0', backup: {sourceID: a}}}");
    _cleanup_json_ Json *expected =
        from_yaml("{replicas: 5, version: '8.0', restore: {cluster: db, beforeGTID: '" GTID ":7'},"
                  " backup: {enabled: false, store: {volume: {size: 1Ti}}}}");
    _cleanup_json_ Json *object = NULL;
    const RestoreRequest request = {"new", "db", .time = "", .before_gtid = GTID ":7"};

    ck_assert_int_eq(restore_object_new(&request, source, NULL, &object, NULL), 0);
    ck_assert(json_equal(json_get(object, "spec"), expected));
    ck_assert_int_eq(restore_object_new(&request, NULL, NULL, &object, NULL), -ENOENT);
}
END_TEST

START_TEST(copy_takes_its_size_and_backups_from_the_request) {
    _cleanup_json_ Json *source =
        from_yaml("{spec: {replicas: 5, storage: 1Ti, durability: Fsync, router: {enabled: true},"
                  " backup: {enabled: true, schedule: '@hourly', encryption: {secretName: k}}},"
                  " status: {backup: {sourceID: a}}}");
    _cleanup_json_ Json *expected = from_yaml(
        "{replicas: 1, storage: 2Gi, durability: Fsync, router: {enabled: true}, restore: {cluster: db},"
        " backup: {enabled: true, schedule: '@hourly', encryption: {secretName: k}}}");
    _cleanup_json_ Json *object = NULL;
    RestoreRequest request = {"new", "db", .replicas = 1, .storage = "2Gi", .with_backups = true};

    ck_assert_int_eq(restore_object_new(&request, source, NULL, &object, NULL), 0);
    ck_assert(json_equal(json_get(object, "spec"), expected));

    STRV_FOREACH (wrong, STRV("2", "512m", "2GB", "-1Gi", "large")) {
        request.storage = *wrong;
        ck_assert_int_eq(restore_object_new(&request, source, NULL, &object, NULL), -EINVAL);
    }
    request = (RestoreRequest){"new", "db", .replicas = 10};
    ck_assert_int_eq(restore_object_new(&request, source, NULL, &object, NULL), -EINVAL);
}
END_TEST

START_TEST(copy_of_an_encrypted_store_encrypts_its_own_backups) {
    _cleanup_json_ Json *expected =
        from_yaml("{restore: {store: {volume: {claimName: nas}}, encryption: {secretName: k}},"
                  " backup: {enabled: true, encryption: {secretName: k}}}");
    _cleanup_json_ Json *object = NULL;
    const RestoreRequest request = {"new", "db", .store = "volume:nas", .key_secret = "k",
                                    .with_backups = true};

    ck_assert_int_eq(restore_object_new(&request, NULL, NULL, &object, NULL), 0);
    ck_assert(json_equal(json_get(object, "spec"), expected));
}
END_TEST

START_TEST(store_is_read_from_its_url) {
    _cleanup_json_ Json *expected = from_yaml(
        "{s3: {bucket: b, prefix: a/b, endpoint: 'https://s3.example.com:9000', credentialsSecret: s, pathStyle: true,"
        " proxy: 'http://proxy.example.com:3128'}}");
    _cleanup_json_ Json *object = NULL;
    RestoreRequest request = {
        "new", "db",
        .store = "s3://b/a/b?endpoint=https://s3.example.com:9000&credentialsSecret=s&pathStyle"
                 "&proxy=http://proxy.example.com:3128"};

    ck_assert_int_eq(restore_object_new(&request, NULL, NULL, &object, NULL), 0);
    ck_assert(json_equal(json_get(object, "spec", "restore", "store"), expected));

    STRV_FOREACH (wrong, STRV("nas", "volume:", "s3://b", "s3://?credentialsSecret=s",
                              "s3://b?credentialsSecret=s&key=k")) {
        request.store = *wrong;
        ck_assert_int_eq(restore_object_new(&request, NULL, NULL, &object, NULL), -EINVAL);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, schedule_gives_the_next_run, 0, ELEMENTSOF(runs));
    tcase_add_test(tests, run_in_a_zone_is_never_expected_too_early);
    tcase_add_loop_test(tests, an_invalid_field_is_named, 0, ELEMENTSOF(invalid_specs));
    tcase_add_loop_test(tests, a_store_has_a_location_and_may_be_off_site, 0, ELEMENTSOF(stores));
    tcase_add_test(tests, restored_cluster_is_like_its_source);
    tcase_add_test(tests, copy_takes_its_size_and_backups_from_the_request);
    tcase_add_test(tests, copy_of_an_encrypted_store_encrypts_its_own_backups);
    tcase_add_test(tests, store_is_read_from_its_url);
}
