/* SPDX-License-Identifier: Apache-2.0 */
#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/retention.h"
#include "cmd/mysqlop-backup/format/tar.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/store/directory.h"
#include "cmd/mysqlop-backup/store/xml.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "unit/unit.h"

#define A "aaaaaaaa-0000-0000-0000-000000000000"
#define B "bbbbbbbb-0000-0000-0000-000000000000"
#define SOURCE "0123456789abcdef"

static void add_backup(Catalog *catalog, const char *name, usec_t time, const char *gtids) {
    Manifest backup = {.name = xstrdup(name), .started = time, .time = time, .completed = time};

    ck_assert_int_eq(gtid_set_parse(gtids, &backup.gtids), 0);
    catalog->backups = xreallocarray(catalog->backups, catalog->backup_count + 1, sizeof(Manifest));
    catalog->backups[catalog->backup_count++] = backup;
}

static bool is_needed(const Catalog *catalog, usec_t cutoff, const char *gtids) {
    _cleanup_gtid_set_ GtidSet set = {};

    ck_assert_int_eq(gtid_set_parse(gtids, &set), 0);
    return retention_needs(catalog, cutoff, true, &set);
}

static size_t count_expired(const Catalog *catalog, usec_t cutoff) {
    size_t count = 0;

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        count += retention_expires(catalog, backup, cutoff);
    return count;
}

static void judge(Catalog *catalog, size_t index, Verdict verdict) {
    const Manifest *backup = &catalog->backups[index];

    findings_set_backup(&catalog->findings,
                        &(BackupFinding){backup->name, backup->time, verdict, .message = (char *) "why"});
}

START_TEST(retention_keeps_what_restoring_the_cutoff_needs) {
    _cleanup_catalog_ Catalog catalog = {};

    add_backup(&catalog, "one", 100, A ":1-10");
    add_backup(&catalog, "two", 200, A ":1-20");
    add_backup(&catalog, "from-a-slow-replica", 300, A ":1-15");
    add_backup(&catalog, "four", 400, A ":1-40");

    static const struct {
        usec_t cutoff;
        size_t expired;
    } cases[] = {{0, 0}, {99, 0}, {199, 0}, {200, 1}, {299, 1}, {399, 2}, {400, 3}, {USEC_INFINITY, 3}};
    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases))
        ck_assert_uint_eq(count_expired(&catalog, c->cutoff), c->expired);

    ck_assert(!is_needed(&catalog, 250, A ":1-15"));
    ck_assert(is_needed(&catalog, 250, A ":1-16"));
    ck_assert(!is_needed(&catalog, 400, A ":1-40"));
    ck_assert(is_needed(&catalog, 400, A ":1-41"));

    /* A backup that has abandoned transactions does not let the older ones expire. */
    ck_assert_int_eq(gtid_set_parse(A ":31-40", &catalog.abandoned), 0);
    ck_assert_uint_eq(count_expired(&catalog, 500), 2);
}
END_TEST

START_TEST(retention_keeps_the_last_backup_that_is_known_to_restore) {
    _cleanup_catalog_ Catalog catalog = {};
    _cleanup_gtid_set_ GtidSet later = {};

    add_backup(&catalog, "proven", 100, A ":1-10");
    add_backup(&catalog, "untried", 200, A ":1-20");
    add_backup(&catalog, "newest", 300, A ":1-30");
    judge(&catalog, 0, VERDICT_RESTORED);
    ck_assert(count_expired(&catalog, 999) == 1 && retention_expires(&catalog, &catalog.backups[1], 999));
    ck_assert_int_eq(gtid_set_parse(A ":11", &later), 0);
    ck_assert(retention_needs(&catalog, 999, true, &later) && !retention_needs(&catalog, 999, false, &later));

    judge(&catalog, 2, VERDICT_DAMAGED);
    ck_assert_uint_eq(count_expired(&catalog, 999), 0);

    judge(&catalog, 2, VERDICT_RESTORED);
    ck_assert_uint_eq(count_expired(&catalog, 999), 2);
    ck_assert(!retention_needs(&catalog, 999, true, &later));
}
END_TEST

static void add_segment(Store *store, Segment segment, const char *before, const char *after) {
    _cleanup_segment_header_ SegmentHeader header = {};
    _cleanup_(packer_freep) Packer *packer = NULL;

    ck_assert(gtid_set_parse(before, &header.before) == 0 && gtid_set_parse(after, &header.after) == 0);
    ck_assert_int_eq(segment_begin(store, SOURCE, &segment, &header, &packer, NULL), 0);
    ck_assert_int_eq(packer_finish(packer, NULL, NULL), 0);
}

static void remove_segment(Store *store, Segment segment) {
    _cleanup_free_ char *key = segment_key(SOURCE, &segment);

    ck_assert_int_eq(store_remove(store, key, NULL), 0);
}

static int note_segment(const Segment *segment, const SegmentHeader *header, void *userdata, Error *error) {
    buffer_printf(userdata, "%d-%d ", (int) segment->first, (int) segment->last);
    return 0;
}

START_TEST(a_walk_survives_a_merge_and_a_break_in_the_numbers_is_judged_by_gtid) {
    _cleanup_free_ char *path = unit_directory();
    _cleanup_store_ Store *store = store_directory_new(path);
    _cleanup_close_ int fd = open(path, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    _cleanup_archive_ Archive archive = {};
    _cleanup_buffer_ Buffer seen = {};
    _cleanup_error_ Error error = {};

    add_segment(store, (Segment){1, 1, 10}, "", A ":1");
    add_segment(store, (Segment){2, 2, 20}, A ":1", A ":1-2");
    add_segment(store, (Segment){3, 3, 30}, A ":1-2", A ":1-3");
    add_segment(store, (Segment){5, 5, 50}, A ":1-3", A ":1-3," B ":1");
    add_segment(store, (Segment){7, 7, 70}, A ":1-3," B ":1-2", A ":1-3," B ":1-3");
    ck_assert_int_eq(archive_load(store, SOURCE, &archive, &error), 0);
    ck_assert_uint_eq(archive.run_count, 2);
    ck_assert(archive.runs[0].end == 4 && archive.runs[0].until == 50 && archive.next == 8);

    add_segment(store, (Segment){1, 3, 30}, "", A ":1-3");
    remove_segment(store, (Segment){2, 2, 20});
    ck_assert_int_eq(archive_walk(store, SOURCE, &archive, 0, 4, fd,
                                  &(ArchiveVisitor){note_segment, .userdata = &seen}, &error),
                     0);
    ck_assert_str_eq(seen.data, "1-1 1-3 5-5 ");
}
END_TEST

START_TEST(the_latest_point_is_refused_if_the_store_has_lost_what_the_archiver_wrote) {
    static const struct {
        const char *backup, *archived;
        int result;
    } cases[] = {
        {A ":1", "", 0}, {A ":1", A ":1-2", 0}, {A ":1", A ":1-3", FAILURE_GAP}, {A ":1-3", A ":1-3", 0}};
    _cleanup_free_ char *path = unit_directory();
    _cleanup_store_ Store *store = store_directory_new(path);
    _cleanup_catalog_ Catalog catalog = {};
    _cleanup_gtid_set_ GtidSet archived = {};
    RecoveryPlan plan;

    add_backup(&catalog, "one", 10, cases[_i].backup);
    add_segment(store, (Segment){1, 1, 20}, "", A ":1-2");
    ck_assert_int_eq(archive_load(store, SOURCE, &catalog.archive, NULL), 0);
    ck_assert_int_eq(gtid_set_parse(cases[_i].archived, &archived), 0);
    catalog_add_progress(&catalog, &archived, 30);
    ck_assert_int_eq(recovery_plan_choose(&catalog, &(RecoveryTarget){}, &plan, NULL), cases[_i].result);
}
END_TEST

static int small_time(Json *json) {
    usec_t time = 0;

    ck_assert(time_from_json(json, &time));
    return (int) time;
}

/* Three backups, at 100, 200 and 300, and an archive that reaches 400. */
START_TEST(findings_narrow_the_windows_and_steer_a_restore) {
    static const struct {
        Verdict verdicts[3];
        usec_t from, until; /* of a barrier */
        const char *windows, *to_present, *for_250;
    } cases[] = {
        {{}, 0, 0, "100-400 ", "a", "b"},
        {{VERDICT_DAMAGED}, 0, 0, "200-400 ", "b", "b"},
        {{[1] = VERDICT_DAMAGED}, 0, 0, "100-400 ", "a", "a"},
        {{VERDICT_DAMAGED, VERDICT_DAMAGED, VERDICT_DAMAGED}, 0, 0, "", NULL, "b"},
        {{}, 150, 160, "100-150 200-400 ", "b", "b"},
        {{}, 350, 360, "100-350 ", NULL, "b"},
        {{[1] = VERDICT_DISPUTED}, 100, 199, "100-100 300-400 ", "c", "b"},
    };
    _cleanup_free_ char *path = unit_directory();
    _cleanup_store_ Store *store = store_directory_new(path);
    _cleanup_catalog_ Catalog catalog = {};
    _cleanup_buffer_ Buffer windows = {};
    RecoveryPlan plan;

    add_backup(&catalog, "a", 100, A ":1");
    add_backup(&catalog, "b", 200, A ":1-2");
    add_backup(&catalog, "c", 300, A ":1-3");
    add_segment(store, (Segment){1, 1, 400}, "", A ":1-4");
    ck_assert_int_eq(archive_load(store, SOURCE, &catalog.archive, NULL), 0);
    for (size_t i = 0; i < 3; i++)
        judge(&catalog, i, cases[_i].verdicts[i]);
    if (cases[_i].until > 0)
        findings_set_barrier(&catalog.findings, &(Barrier){cases[_i].from, cases[_i].until, (char *) "why"});

    ck_assert_int_eq(findings_write(store, SOURCE, &catalog.findings, NULL), 0);
    findings_done(&catalog.findings);
    ck_assert_int_eq(findings_read(store, SOURCE, &catalog.findings, &(Error){}), 0);

    _cleanup_json_ Json *described = catalog_describe(&catalog);
    JSON_ARRAY_FOREACH (window, json_get(described, "windows"))
        buffer_printf(&windows, "%d-%d ", small_time(json_get(window, "from")),
                      small_time(json_get(window, "until")));
    ck_assert_str_eq(strempty(windows.data), cases[_i].windows);
    ck_assert_uint_eq(json_length(json_get(described, "holes")), cases[_i].until > 0);

    const Manifest *first = run_first_backup(&catalog, catalog.archive.runs);
    ck_assert_pstr_eq(first ? first->name : NULL, cases[_i].to_present);
    ck_assert_int_eq(
        recovery_plan_choose(&catalog, &(RecoveryTarget){.has_time = true, .time = 250}, &plan, NULL), 0);
    ck_assert_str_eq(plan.backup->name, cases[_i].for_250);
}
END_TEST

START_TEST(a_stream_is_cut_into_pieces_and_each_is_checked) {
    _cleanup_free_ char *path = unit_directory(), *data = unit_directory(),
                        *noise = new0(char, STORE_PART_SIZE + 1000);
    _cleanup_free_ char *folder = xasprintf("%s/#a folder", data),
                        *file = xasprintf("%s/@00e9 %0150d.ibd", folder, 0);
    _cleanup_store_ Store *store = store_directory_new(path);
    _cleanup_(packer_freep) Packer *packer = packer_new(store, "x/", "data", STORE_PART_SIZE);
    _cleanup_manifest_ Manifest manifest = {};
    _cleanup_error_ Error error = {};

    random_bytes(noise, STORE_PART_SIZE + 1000);
    ck_assert(mkdir(folder, 0700) == 0 && file_write_atomic(file, noise, STORE_PART_SIZE + 1000, 0600) == 0);
    ck_assert_int_eq(tar_write(data, packer, &manifest.data_size, &error), 0);
    ck_assert_int_eq(packer_finish(packer, &manifest.pieces, &error), 0);
    ck_assert_uint_eq(manifest.pieces.count, 2);

    /* 0: the stream is intact. 1: its last piece is missing. 2: that piece has another checksum. */
    for (int damage = 0; damage < 3; damage++) {
        _cleanup_free_ char *copy = xasprintf("%s/copy%d", path, damage), *text = NULL;
        _cleanup_free_ char *copied = xasprintf("%s%s", copy, file + strlen(data));
        Piece items[] = {manifest.pieces.items[0], manifest.pieces.items[1]};
        const Pieces pieces = {items, damage == 1 ? 1 : 2};
        size_t size = 0;

        items[1].sha256[0] ^= damage == 2;
        _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(store, "x/", &pieces);
        ck_assert_int_eq(tar_extract(unpacker, copy, &error), damage ? FAILURE_DAMAGED : 0);
        if (damage)
            continue;
        ck_assert_int_eq(file_read(copied, SIZE_MAX, &text, &size), 0);
        ck_assert(size == manifest.data_size && memcmp(text, noise, size) == 0);
    }
}
END_TEST

START_TEST(every_byte_of_a_document_is_checked_and_a_later_version_is_named) {
    static const char later[] =
        "{\"sha256\": \"732322c128ed67841ef5aa42c7cd04ffcd74a61b2d17d710cd502b713d62930d\", "
        "\"content\": {\"version\":2}}\n";
    _cleanup_free_ char *text = document_serialize(JSON_OBJECT({"name", json_string("one")}));
    _cleanup_json_ Json *json = NULL;

    for (size_t i = 0, size = strlen(text); i < size; i++) {
        ck_assert_int_eq(document_parse(text, i, &json, NULL), FAILURE_DAMAGED);
        text[i] ^= 1;
        ck_assert_int_eq(document_parse(text, size, &json, NULL), FAILURE_DAMAGED);
        text[i] ^= 1;
    }
    ck_assert_int_eq(document_parse(later, strlen(later), &json, NULL), -EPROTONOSUPPORT);
    ck_assert_int_eq(document_parse(text, strlen(text), &json, NULL), 0);
    ck_assert_str_eq(json_get_string(json, "name"), "one");
}
END_TEST

static const struct {
    const char *name, *value;
    int result;
} recorded_settings[] = {
    {"innodb_page_size", "16384", 0},
    {"lower_case_table_names", "1", 0},
    {"innodb_page_size", "large", FAILURE_DAMAGED},
    {"plugin_dir", "1", FAILURE_DAMAGED},
    {"init_file", "/var/lib/mysql/restoring/data/x.sql", FAILURE_DAMAGED},
};

START_TEST(a_manifest_cannot_choose_the_options_of_mysqld) {
    _cleanup_json_ Json *settings =
        JSON_OBJECT({recorded_settings[_i].name, json_string(recorded_settings[_i].value)});
    Piece piece = {.name = "data-0", .size = 1};
    _cleanup_manifest_ Manifest manifest = {};
    _cleanup_error_ Error error = {};

    memset(piece.sha256, '0', DIGEST_SIZE - 1);
    _cleanup_json_ Json *json = manifest_to_json(&(Manifest){.name = (char[]){"one"},
                                                             .source_id = (char[]){SOURCE},
                                                             .server_version = (char[]){"8.4.2"},
                                                             .settings = settings,
                                                             .pieces = {&piece, 1}});

    ck_assert_int_eq(manifest_from_json(json, &manifest, &error), recorded_settings[_i].result);
    ck_assert(error.message ? strstr(error.message, "settings") != NULL
                            : json_equal(manifest.settings, settings));
}
END_TEST

START_TEST(keys_stay_inside_the_store) {
    STRV_FOREACH (key, STRV("", "/a", "a/", "a//b", "..", "a/../b", "a/.b", "a b", "a%2f", "a~", "a?b"))
        ck_assert_msg(!key_is_valid(*key), "%s", *key);
    ck_assert(key_is_valid(SOURCE "/backups/my-db.1/manifest.json"));
}
END_TEST

START_TEST(xml_is_read_as_s3_writes_it) {
    static const char page[] =
        "<?xml version=\"1.0\"?>\n<R xmlns=\"x\">\n <C><K>a&amp;b</K></C>\n <C><K/></C></R>";
    static const char entity[] = "<!DOCTYPE R [<!ENTITY a \"b\">]><R>&a;</R>";
    _cleanup_json_ Json *document = xml_parse(page, strlen(page));

    ck_assert_uint_eq(json_length(json_get(xml_child(document, "R"), "C")), 2);
    ck_assert_str_eq(xml_text(xml_child(xml_child(document, "R"), "C"), "K"), "a&b");
    ck_assert_ptr_null(xml_parse(page, strlen(page) - 1));
    ck_assert_ptr_null(xml_parse(entity, strlen(entity)));
    ck_assert_ptr_null(xml_parse(NULL, 0));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, retention_keeps_what_restoring_the_cutoff_needs);
    tcase_add_test(tests, retention_keeps_the_last_backup_that_is_known_to_restore);
    tcase_add_loop_test(tests, findings_narrow_the_windows_and_steer_a_restore, 0, 7);
    tcase_add_test(tests, a_walk_survives_a_merge_and_a_break_in_the_numbers_is_judged_by_gtid);
    tcase_add_loop_test(tests, the_latest_point_is_refused_if_the_store_has_lost_what_the_archiver_wrote, 0,
                        4);
    tcase_add_test(tests, a_stream_is_cut_into_pieces_and_each_is_checked);
    tcase_add_test(tests, every_byte_of_a_document_is_checked_and_a_later_version_is_named);
    tcase_add_loop_test(tests, a_manifest_cannot_choose_the_options_of_mysqld, 0,
                        ELEMENTSOF(recorded_settings));
    tcase_add_test(tests, keys_stay_inside_the_store);
    tcase_add_test(tests, xml_is_read_as_s3_writes_it);
}
