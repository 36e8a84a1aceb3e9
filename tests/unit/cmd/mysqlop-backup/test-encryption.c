/* SPDX-License-Identifier: Apache-2.0 */
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>

#include "cmd/mysqlop-backup/archiver/rekey.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "cmd/mysqlop-backup/format/retention.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/store/directory.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "unit/unit.h"

#define SOURCE "0123456789abcdef"
#define DOCUMENT SOURCE "/abandoned.json"
#define FOLDER SOURCE "/backups/one/"
#define UUID "aaaaaaaa-0000-0000-0000-000000000000"
#define BYTES(literal) literal, sizeof(literal) - 1

/* The same 32 bytes, which end in a line feed, in three forms. */
#define RAW                                                            \
    "\xfb\xff\x02\x03\x04\x05\x06\x07\x08\x09\x00\x0b\x0c\x0d\x0e\x0f" \
    "\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x0a"
#define HEX "fbff0203040506070809000b0c0d0e0f101112131415161718191a1b1c1d1e0a"
#define BASE64 "+/8CAwQFBgcICQALDA0ODxAREhMUFRYXGBkaGxwdHgo="
#define KEY_ID "7c8e029006c40e01"
#define OTHER_KEY "Zq3xV8mN1pL7tR5wY2cB9dF4gH6jK0sA"

static const Config config = {.source_id = SOURCE, .cluster = "shop/db"};

/* One directory, with and without keys. */
static char *root, *keys;
static Store *store, *keyless;

static void put_key(const char *name, const char *text) {
    _cleanup_free_ char *path = xasprintf("%s/%s", keys, name);

    ck_assert_int_eq(text ? file_write_atomic(path, text, strlen(text), 0600) : unlink(path), 0);
}

static void setup(void) {
    root = unit_directory();
    keys = unit_directory();
    store = store_directory_new(root);
    store->keyring = keyring_new("Secret vault", STRV(keys));
    keyless = store_directory_new(root);
    put_key("key", BASE64);
}

static void teardown(void) {
    store_free(store);
    store_free(keyless);
    free(root);
    free(keys);
}

#define assert_fails(call, code, words)                                   \
    do {                                                                  \
        _cleanup_error_ Error error = {};                                 \
        ck_assert_int_eq(call, code);                                     \
        ck_assert_msg(strstr(error.message, words), "%s", error.message); \
    } while (0)

static Buffer load(const char *key) {
    _cleanup_free_ char *path = xasprintf("%s/%s", root, key);
    Buffer object = {};

    ck_assert_int_eq(file_read(path, 4 * STORE_PART_SIZE, &object.data, &object.size), 0);
    object.allocated = object.size + 1;
    return object;
}

/* Unlike the store, this does not sync, which would take most of the tests' time. */
static void replace(const char *key, const void *data, size_t size) {
    _cleanup_free_ char *path = xasprintf("%s/%s", root, key);
    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    ck_assert(fd >= 0 && fd_write_all(fd, data, size) == 0 && ftruncate(fd, (off_t) size) == 0);
}

static int write_document(Store *to, const char *key, Error *error) {
    return document_write(to, key, JSON_OBJECT({"gtids", json_string(UUID ":7")}), error);
}

static int read_document(Store *from, const char *key, Error *error) {
    _cleanup_json_ Json *content = NULL;

    int r = document_read(from, key, &content, error);
    if (r >= 0)
        ck_assert_str_eq(json_get_string(content, "gtids"), UUID ":7");
    return r;
}

static Buffer noise(size_t size, uint8_t seed) {
    Buffer data = {new0(char, size + 1), size, size + 1};

    randombytes_buf_deterministic(data.data, size, (const uint8_t[randombytes_SEEDBYTES]){seed});
    return data;
}

static Pieces pack(const char *folder, const Buffer *data) {
    _cleanup_(packer_freep) Packer *packer = packer_new(store, folder, "data", STORE_PART_SIZE);
    Pieces pieces;

    ck_assert_int_eq(packer_write(packer, data->data, data->size, NULL), 0);
    ck_assert_int_eq(packer_finish(packer, &pieces, NULL), 0);
    return pieces;
}

/* Whatever is returned before a failure must be what was written, too. */
static int unpack(const char *folder, const Pieces *pieces, const Buffer *expected, Error *error) {
    _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(store, folder, pieces);

    for (size_t size = 0;;) {
        const void *data;

        ssize_t n = unpacker_read(unpacker, &data, error);
        if (n <= 0) {
            ck_assert(n < 0 || size == expected->size);
            return (int) n;
        }
        ck_assert(size + (size_t) n <= expected->size &&
                  memcmp(data, expected->data + size, (size_t) n) == 0);
        size += (size_t) n;
    }
}

static void write_segment(Store *to, uint64_t number, const GtidSet *gtids) {
    _cleanup_(packer_freep) Packer *packer = NULL;
    const SegmentHeader header = {.after = gtids ? *gtids : (GtidSet){}};

    ck_assert_int_eq(segment_begin(to, SOURCE, &(Segment){number, number, 10}, &header, &packer, NULL), 0);
    ck_assert_int_eq(packer_finish(packer, NULL, NULL), 0);
}

/* Both ways of reading a segment must come to the same result. */
static int read_segment(uint64_t number, Error *error) {
    Segment segment = {number, number, 10};
    _cleanup_free_ char *key = segment_key(SOURCE, &segment);
    _cleanup_buffer_ Buffer object = load(key);
    _cleanup_segment_header_ SegmentHeader header = {}, fetched = {};
    _cleanup_close_ int fd = open(root, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    segment.size = object.size;
    int r = segment_read_header(store, SOURCE, &segment, &header, error);
    ck_assert_int_eq(segment_fetch(store, SOURCE, &segment, fd, &fetched, error), r);
    ck_assert(r < 0 || gtid_set_equal(&header.after, &fetched.after));
    return r;
}

static const struct {
    const char *data;
    size_t size;
    const char *problem; /* NULL if it is the key KEY_ID */
} key_files[] = {
    {BYTES(RAW)},
    {BYTES(RAW "\n")},
    {BYTES(RAW "\r\n")},
    {BYTES(HEX)},
    {BYTES("FBFF0203040506070809000B0C0D0E0F\r\n101112131415161718191A1B1C1D1E0A\r\n")},
    {BYTES(BASE64 "\n")},
    {BYTES("\xef\xbb\xbf" BASE64 "\r\n")},
    {BYTES("\n  " BASE64 " \n\n")},
    {BYTES("-_8CAwQFBgcICQALDA0ODxAREhMUFRYXGBkaGxwdHgo")},
    {BYTES(""), "is empty"},
    {BYTES("\r\n"), "is empty"},
    {BYTES("Tr0ub4dor&3"), "shorter than 32"},
    {BYTES("Zq3xV8mN1pL7tR5wY2cB9dF4gH6jK0s\n"), "shorter than 32"},
    {BYTES("Correct horse battery staple, and more"), "looks like words"},
    {BYTES("my-very-secret-backup-encryption-key"), "looks like words"},
    {BYTES("AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="), "repetitive"},
    {BYTES("\xff\xfe+\0/\0"), "UTF-16"},
    {BYTES(RAW RAW), "has 64 bytes"},
};

START_TEST(a_key_is_the_same_however_it_was_saved_or_is_refused_with_the_cause) {
    _cleanup_key_ Key key = {};

    if (key_files[_i].problem) {
        assert_fails(key_parse(key_files[_i].data, key_files[_i].size, &key, &error), FAILURE_KEY,
                     key_files[_i].problem);
        return;
    }
    ck_assert_int_eq(key_parse(key_files[_i].data, key_files[_i].size, &key, NULL), 0);
    ck_assert_str_eq(key.id, KEY_ID);
}
END_TEST

/* Users' stores hold such objects, so this one must never be edited. */
START_TEST(an_object_of_version_1_opens) {
    static const char hex[] =
        "4d594f50454e43017c8e029006c40e0100000000000000000fc48bdc50d9ab52c18669b1a657082c2a59273f2aa243e5"
        "9445056396c08c7934a109302d0b2e0fb27f44cc9427e7ff389893684d216251192276bc8640f4ffa9c15df2ed8b06d7"
        "eca7957908b4e56c1c60d35a7be3cfa94d34d36dec1943686a725755ec3da263089f960ffa99b570094b9535c8f3cbee"
        "74cf887d9dcfc32ac75a4c8a39061f1494383c0dcb76ae24bb4c6a0147c52bc5f62a5a5ca5bd535fb42230beeecaebdc"
        "bbd12f76cbe2137c8b2a34430dfeb2c086f2c8bf4606398f4b0ba7d6902c75490b05ad78d248";
    uint8_t object[sizeof(hex) / 2];

    ck_assert_int_eq(sodium_hex2bin(object, sizeof(object), hex, strlen(hex), NULL, NULL, NULL), 0);
    ck_assert_int_eq(store_put(keyless, DOCUMENT, object, sizeof(object), NULL), 0);
    ck_assert_int_eq(read_document(store, DOCUMENT, NULL), 0);
}
END_TEST

START_TEST(every_flipped_bit_and_every_other_length_of_a_document_is_damage) {
    ck_assert_int_eq(write_document(store, DOCUMENT, NULL), 0);
    _cleanup_buffer_ Buffer object = load(DOCUMENT);
    ck_assert_ptr_null(memmem(object.data, object.size, BYTES("gtids")));

    for (size_t bit = 0; bit < object.size * 8; bit++) {
        ((uint8_t *) object.data)[bit / 8] ^= 1U << bit % 8;
        replace(DOCUMENT, object.data, object.size);
        assert_fails(read_document(store, DOCUMENT, &error), FAILURE_DAMAGED, DOCUMENT);
        ((uint8_t *) object.data)[bit / 8] ^= 1U << bit % 8;
    }
    for (size_t size = 0; size <= object.size + 1; size++) {
        replace(DOCUMENT, object.data, size);
        if (size == object.size)
            ck_assert_int_eq(read_document(store, DOCUMENT, NULL), 0);
        else
            assert_fails(read_document(store, DOCUMENT, &error), FAILURE_DAMAGED, DOCUMENT);
    }

    STRV_FOREACH (other, STRV(SOURCE "/source.json", "fedcba9876543210/abandoned.json")) {
        ck_assert_int_eq(store_put(keyless, *other, object.data, object.size, NULL), 0);
        assert_fails(read_document(store, *other, &error), FAILURE_DAMAGED, *other);
    }
}
END_TEST

/* The sizes are such that the objects end just before, at and just after the end of a block or a piece. */
START_TEST(a_stream_of_any_length_comes_back) {
    size_t edge = _i == 0 ? CIPHER_BLOCK_SIZE : STORE_PART_SIZE;
    _cleanup_buffer_ Buffer data = noise(edge, 1);
    size_t stored = 0;

    data.size = edge - edge / 1000 - 100;
    Pieces pieces = pack(FOLDER, &data);
    data.size += edge - pieces.items[0].size - 1;
    free(pieces.items);

    for (unsigned i = 0; i < 3; i++, data.size++) {
        pieces = pack(FOLDER, &data);
        ck_assert_int_eq(unpack(FOLDER, &pieces, &data, NULL), 0);
        stored = manifest_size(&(Manifest){.pieces = pieces});
        ck_assert(i < 2 ? stored == edge - 1 + i : stored > edge);
        free(pieces.items);
    }
}
END_TEST

/* The piece's size and checksum are adjusted, as they are for a segment, so only the cipher can notice. */
START_TEST(a_stream_that_was_tampered_with_is_damaged) {
    enum {
        FLIP,
        CUT,
        CUT_AT_BLOCK,
        EXTEND,
        SWAP_BLOCKS,
        DROP_BLOCK,
        KINDS
    };
    const size_t blocks = 5;
    _cleanup_buffer_ Buffer data = noise(blocks * CIPHER_BLOCK_SIZE, 2);
    Pieces pieces = pack(FOLDER, &data);
    _cleanup_buffer_ Buffer original = load(FOLDER "data.000000");
    unsigned seed = 1;

    for (unsigned round = 0; round < 50 * KINDS; round++) {
        _cleanup_buffer_ Buffer object = {};
        size_t at = (size_t) rand_r(&seed) % original.size;
        size_t block = (size_t) rand_r(&seed) % (blocks - 1) * CIPHER_BLOCK_SIZE;
        size_t next = block + CIPHER_BLOCK_SIZE;

        buffer_append(&object, original.data, original.size);
        switch (round % KINDS) {
        case FLIP:
            ((uint8_t *) object.data)[at] ^= 1U << rand_r(&seed) % 8;
            break;
        case CUT:
            object.size = at;
            break;
        case CUT_AT_BLOCK:
            object.size = next;
            break;
        case EXTEND:
            buffer_append(&object, original.data, at + 1);
            break;
        case SWAP_BLOCKS:
            memcpy(object.data + block, original.data + next, CIPHER_BLOCK_SIZE);
            memcpy(object.data + next, original.data + block, CIPHER_BLOCK_SIZE);
            break;
        default:
            memcpy(object.data + block, original.data + next, original.size - next);
            object.size -= CIPHER_BLOCK_SIZE;
        }

        replace(FOLDER "data.000000", object.data, object.size);
        Piece piece = {"data.000000", object.size};
        assert_fails(unpack(FOLDER, (&(Pieces){&piece, 1}), &data, &error), FAILURE_DAMAGED,
                     FOLDER "data.000000 is damaged");
    }
    free(pieces.items);
}
END_TEST

START_TEST(a_piece_is_bound_to_its_name_and_to_its_manifest) {
    _cleanup_buffer_ Buffer data = noise(2 * STORE_PART_SIZE, 3);
    Pieces other = pack(SOURCE "/backups/two/", &data), earlier = pack(FOLDER, &data);
    Pieces pieces = pack(FOLDER, &data);

    ck_assert_uint_eq(pieces.count, 3);
    ck_assert_int_eq(unpack(FOLDER, &pieces, &data, NULL), 0);
    assert_fails(unpack(FOLDER, &earlier, &data, &error), FAILURE_DAMAGED, "data.000000 is damaged");

    STRV_FOREACH (key, STRV(FOLDER "data.000000", SOURCE "/backups/two/data.000001")) {
        _cleanup_buffer_ Buffer object = load(*key);

        replace(FOLDER "data.000001", object.data, object.size);
        assert_fails(unpack(FOLDER, &pieces, &data, &error), FAILURE_DAMAGED,
                     FOLDER "data.000001 is damaged: it fails authentication");
    }
    free(other.items);
    free(earlier.items);
    free(pieces.items);
}
END_TEST

START_TEST(a_segment_header_may_span_several_blocks) {
    _cleanup_buffer_ Buffer text = {};
    _cleanup_gtid_set_ GtidSet gtids = {};

    for (unsigned i = 0; i < 4000; i++)
        buffer_printf(&text, "%s%08x-0000-0000-0000-000000000000:1", i > 0 ? "," : "", i);
    ck_assert_int_eq(gtid_set_parse(text.data, &gtids), 0);
    write_segment(store, 1, &gtids);
    ck_assert_int_eq(read_segment(1, NULL), 0);
}
END_TEST

START_TEST(a_missing_key_is_not_damage_and_nothing_is_written_without_one) {
    _cleanup_error_ Error cause = {};
    _cleanup_catalog_ Catalog catalog = {};

    ck_assert_int_eq(source_register(store, SOURCE, config.cluster, NULL), 0);
    ck_assert_int_eq(write_document(store, DOCUMENT, NULL), 0);
    write_segment(store, 1, NULL);
    assert_fails(source_register(keyless, SOURCE, config.cluster, &error), FAILURE_KEY, "no Secret");

    put_key("key", NULL);
    assert_fails(write_document(store, SOURCE "/new.json", &error), FAILURE_KEY, "Secret vault is missing");
    put_key("key", "");
    assert_fails(write_document(store, SOURCE "/new.json", &error), FAILURE_KEY, "of Secret vault is empty");

    /* The only key has been overwritten. */
    put_key("key", OTHER_KEY);
    assert_fails(write_document(store, SOURCE "/new.json", &error), FAILURE_KEY, KEY_ID);
    assert_fails(read_segment(1, &error), FAILURE_KEY, "key " KEY_ID ", which is not in Secret vault");
    ck_assert_int_eq(catalog_load(store, SOURCE, &catalog, &cause), 0);
    assert_fails(catalog_check_keys(&catalog, &error), FAILURE_KEY, KEY_ID);
    assert_fails(source_rekey(&config, store, &error), FAILURE_KEY, KEY_ID);
    assert_fails(read_document(keyless, SOURCE "/new.json", &error), -ENOENT, "missing");

    /* With the old key back, the archiver moves the documents to the new key. */
    put_key("old", HEX);
    put_key("README", "Ask the DBA.");
    ck_assert_int_eq(read_segment(1, NULL), 0);
    ck_assert_int_eq(source_rekey(&config, store, NULL), 0);
    put_key("old", NULL);
    ck_assert_int_eq(catalog_load_backups(store, SOURCE, &catalog, NULL), 0);
    ck_assert_uint_eq(catalog.abandoned.count, 1);
    assert_fails(read_segment(1, &error), FAILURE_KEY, "'README' is shorter");
}
END_TEST

START_TEST(a_plain_object_is_read_only_if_it_is_from_before_encryption) {
    _cleanup_free_ char *first = segment_key(SOURCE, &(Segment){1, 1, 10});

    ck_assert_int_eq(source_register(keyless, SOURCE, config.cluster, NULL), 0);
    ck_assert_int_eq(write_document(keyless, DOCUMENT, NULL), 0);
    ck_assert_int_eq(write_document(keyless, FOLDER LAYOUT_STARTED, NULL), 0);
    ck_assert_int_eq(write_document(store, SOURCE "/backups/two/" LAYOUT_MANIFEST, NULL), 0);
    write_segment(keyless, 1, NULL);
    write_segment(store, 2, NULL);
    ck_assert_int_eq(source_rekey(&config, store, NULL), 0);
    assert_fails(read_document(keyless, DOCUMENT, &error), FAILURE_KEY, KEY_ID);

    /* A backup that began before the switch may end after it. Other Jobs from before write nothing more. */
    assert_fails(write_document(keyless, SOURCE "/" LAYOUT_DRILLS, &error), FAILURE_KEY, "has no keys");
    ck_assert_int_eq(write_document(keyless, FOLDER LAYOUT_MANIFEST, NULL), 0);
    ck_assert_int_eq(read_document(store, FOLDER LAYOUT_MANIFEST, NULL), 0);
    ck_assert_int_eq(read_segment(1, NULL), 0);

    write_segment(keyless, 2, NULL);
    assert_fails(read_segment(2, &error), FAILURE_DAMAGED, "it is not encrypted");
    STRV_FOREACH (key, STRV(DOCUMENT, SOURCE "/backups/two/" LAYOUT_MANIFEST)) {
        _cleanup_buffer_ Buffer plain = load(FOLDER LAYOUT_MANIFEST);

        replace(*key, plain.data, plain.size);
        ck_assert_int_eq(source_rekey(&config, store, NULL), 0);
        assert_fails(read_document(store, *key, &error), FAILURE_DAMAGED, "it is not encrypted");
    }

    /* What has been pruned cannot come back. */
    ck_assert(backup_remove(store, SOURCE, "one", NULL) == 0 && store_remove(store, first, NULL) == 0);
    ck_assert_int_eq(source_rekey(&config, store, NULL), 0);
    ck_assert_int_eq(write_document(keyless, FOLDER LAYOUT_MANIFEST, NULL), 0);
    write_segment(keyless, 1, NULL);
    assert_fails(read_document(store, FOLDER LAYOUT_MANIFEST, &error), FAILURE_DAMAGED,
                 "it is not encrypted");
    assert_fails(read_segment(1, &error), FAILURE_DAMAGED, "it is not encrypted");

    /* Only the Secret's word holds against somebody who removes the list too. */
    ck_assert_int_eq(store_remove(store, SOURCE "/" LAYOUT_SOURCE, NULL), 0);
    put_key(KEYRING_ENCRYPTED_ONLY, "");
    assert_fails(read_segment(1, &error), FAILURE_KEY, "is not encrypted, and Secret vault has");
}
END_TEST

/* Of nine segments, those before number _i have one key, and the others have another. */
START_TEST(locked_segments_at_either_end_are_set_aside) {
    _cleanup_error_ Error cause = {};
    const size_t count = 9, older = (size_t) _i - 1;
    _cleanup_archive_ Archive start_locked = {}, end_locked = {};

    for (size_t i = 0; i < count; i++) {
        if (i == older)
            put_key("key", OTHER_KEY);
        write_segment(store, i + 1, NULL);
    }

    ck_assert_int_eq(archive_load(store, SOURCE, &start_locked, &cause), 0);
    ck_assert(start_locked.locked.count == older && start_locked.segments.count == count - older);
    ck_assert(start_locked.segments.items[0].first == older + 1 && start_locked.next == count + 1);
    ck_assert(!start_locked.damage && !start_locked.end_locked && strstr(start_locked.lock, KEY_ID));

    put_key("key", BASE64);
    ck_assert_int_eq(archive_load(store, SOURCE, &end_locked, &cause), 0);
    ck_assert(end_locked.locked.count == count - older && end_locked.segments.count == older);
    ck_assert(!end_locked.damage && end_locked.end_locked && end_locked.next == count + 2);
}
END_TEST

START_TEST(a_locked_backup_expires_only_if_it_would_with_its_key) {
    const usec_t hour = USEC_PER_HOUR;
    Manifest open = {(char *) "open", .started = 2 * hour, .time = 2 * hour, .completed = 2 * hour};
    LockedBackup locked = {(char *) "locked", hour, (char *) "no key"};
    BackupFinding restored[] = {{locked.name, hour, VERDICT_RESTORED},
                                {open.name, open.time, VERDICT_RESTORED}};
    Catalog catalog = {.backups = &open,
                       .backup_count = 1,
                       .locked = &locked,
                       .locked_count = 1,
                       .findings.backups = restored};
    const GtidSet nothing = {};

    ck_assert(retention_expires_locked(&catalog, &locked, 3 * hour));
    ck_assert(!retention_needs(&catalog, 3 * hour, true, &nothing));

    /* The window begins before the open backup. */
    ck_assert(!retention_expires_locked(&catalog, &locked, 2 * hour - 1));
    ck_assert(retention_needs(&catalog, 2 * hour - 1, true, &nothing));

    /* It is the proven backup, until the other is. */
    catalog.findings.backup_count = 1;
    ck_assert(!retention_expires_locked(&catalog, &locked, 3 * hour));
    catalog.findings.backup_count = 2;
    ck_assert(retention_expires_locked(&catalog, &locked, 3 * hour));

    /* It may be the newer one, or is the only one. */
    locked.modified = open.completed;
    ck_assert(!retention_expires_locked(&catalog, &locked, 3 * hour));
    locked.modified = hour;
    catalog.backup_count = 0;
    ck_assert(!retention_expires_locked(&catalog, &locked, 3 * hour));
}
END_TEST

START_TEST(a_locked_document_refuses_only_what_it_could_change) {
    _cleanup_error_ Error cause = {};
    _cleanup_catalog_ Catalog catalog = {};
    Manifest backup = {(char *) "one"};
    RecoveryPlan plan;

    ck_assert_int_eq(findings_write(store, SOURCE, &(Findings){}, NULL), 0);
    ck_assert_int_eq(write_document(store, DOCUMENT, NULL), 0);
    put_key("key", OTHER_KEY);
    ck_assert_int_eq(source_rekey(&config, store, NULL), 0);
    ck_assert_int_eq(catalog_load(store, SOURCE, &catalog, &cause), 0);
    assert_fails(catalog_check_keys(&catalog, &error), FAILURE_KEY, DOCUMENT);

    Catalog view = catalog;
    view.backups = &backup;
    view.backup_count = 1;
    assert_fails(recovery_plan_choose(&view, &(RecoveryTarget){}, &plan, &error), FAILURE_KEY, DOCUMENT);
    ck_assert_int_eq(recovery_plan_choose(&view, &(RecoveryTarget){"one"}, &plan, NULL), 0);

    view.abandoned_lock = NULL;
    ck_assert_int_eq(catalog_check_keys(&view, NULL), 0);
    ck_assert_int_eq(recovery_plan_choose(&view, &(RecoveryTarget){}, &plan, NULL), 0);
    _cleanup_free_ char *doubt = recovery_doubt(&view, &backup, 0);
    ck_assert(strstr(doubt, LAYOUT_DRILLS));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, a_key_is_the_same_however_it_was_saved_or_is_refused_with_the_cause, 0,
                        ELEMENTSOF(key_files));
    tcase_add_test(tests, an_object_of_version_1_opens);
    tcase_add_test(tests, every_flipped_bit_and_every_other_length_of_a_document_is_damage);
    tcase_add_loop_test(tests, a_stream_of_any_length_comes_back, 0, 2);
    tcase_add_test(tests, a_stream_that_was_tampered_with_is_damaged);
    tcase_add_test(tests, a_piece_is_bound_to_its_name_and_to_its_manifest);
    tcase_add_test(tests, a_segment_header_may_span_several_blocks);
    tcase_add_test(tests, a_missing_key_is_not_damage_and_nothing_is_written_without_one);
    tcase_add_test(tests, a_plain_object_is_read_only_if_it_is_from_before_encryption);
    tcase_add_loop_test(tests, locked_segments_at_either_end_are_set_aside, 2, 10);
    tcase_add_test(tests, a_locked_backup_expires_only_if_it_would_with_its_key);
    tcase_add_test(tests, a_locked_document_refuses_only_what_it_could_change);
}
