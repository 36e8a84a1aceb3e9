/* SPDX-License-Identifier: Apache-2.0 */

/* Which damage the agent finds on a Redis member's volume, and which files a repair leaves there. */

#include <glob.h>
#include <sys/stat.h>

#include "cmd/mysqlop-agent/redis/volume.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "unit/unit.h"

#define A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define MASTER A " 10.0.0.1:6379@16379,,tls-port=6380 myself,master - 0 0 1 connected 0-9 11 [5->-" B "]\n"
#define ITS_REPLICA B " 10.0.0.2:6379@16379 slave " A " 0 0 1 disconnected\n"
#define REPLICA A " 10.0.0.1:6379@16379 myself,slave " B " 0 0 1 connected\n"
#define VARS "vars currentEpoch 3 lastVoteEpoch 0\n"

#define BASE AOF_DIRECTORY "/appendonly.aof.2.base.rdb"
#define FIRST AOF_DIRECTORY "/appendonly.aof.9.incr.aof"
#define LAST AOF_DIRECTORY "/appendonly.aof.10.incr.aof"
#define MANIFEST AOF_DIRECTORY "/" AOF_MANIFEST

#define BASE_LINE "file appendonly.aof.2.base.rdb seq 2 type b\n"
#define FIRST_LINE "file appendonly.aof.9.incr.aof seq 9 type i\n"
#define LAST_LINE "file appendonly.aof.10.incr.aof seq 10 type i\n"

/* An empty snapshot, with the checksum that Redis accepts. */
#define SNAPSHOT "REDIS0009\xff\x9a\xac\x7a\xbc\xfb\x0f\xad\x74"
#define SET "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\n\0\r\n*\r\n"
#define MULTI "*1\r\n$5\r\nMULTI\r\n"
#define COMMANDS "#TS:1\r\n" SET MULTI SET "*1\r\n$4\r\nexec\r\n"

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

#define BYTES(text) \
    { (text), sizeof(text) - 1 }

static char *directory;
static RedisVolume *volume;
static bool server_loads;

static void put(const char *name, Bytes bytes, Bytes tail) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name);
    _cleanup_buffer_ Buffer content = {};

    buffer_append(&content, bytes.data, bytes.size);
    buffer_append(&content, strempty(tail.data), tail.size);
    ck_assert_int_eq(file_write_atomic(path, content.data, content.size, 0644), 0);
}

#define PUT(name, text) put((name), (Bytes) BYTES(text), (Bytes){})

/* The size of the one file that matches, or -1. */
static ssize_t size_of(const char *pattern) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, pattern);
    struct stat status = {.st_size = -1};
    glob_t found = {};

    if (glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1)
        ck_assert_int_eq(stat(found.gl_pathv[0], &status), 0);
    globfree(&found);
    return status.st_size;
}

static void assert_text(const char *name, const char *expected) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name), *text = NULL;

    ck_assert_int_eq(file_read(path, 4096, &text, NULL), 0);
    ck_assert_str_eq(text, expected);
}

static void erase(const char *name) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name);

    ck_assert_int_eq(tree_remove(path), 0);
}

static bool check_snapshot(const char *path, const void *userdata) {
    return server_loads;
}

static const RedisDamage *inspect(void) {
    redis_volume_free(TAKE_PTR(volume));
    ck_assert_int_eq(redis_volume_inspect(directory, check_snapshot, NULL, &volume, NULL), 0);
    return redis_volume_damage(volume);
}

static void repair(const char *decision) {
    ck_assert_int_eq(redis_volume_repair(volume, decision, NULL), 0);
    ck_assert_ptr_null(inspect());
}

static void setup(void) {
    directory = unit_directory();
    server_loads = false;

    _cleanup_free_ char *path = xasprintf("%s/" AOF_DIRECTORY, directory);
    ck_assert_ptr_null(inspect());
    ck_assert_int_eq(mkdir(path, 0755), 0);
    PUT("nodes.conf", ITS_REPLICA MASTER VARS);
    PUT(MANIFEST, BASE_LINE "file appendonly.aof.1.base.rdb seq 1 type h\n" FIRST_LINE LAST_LINE);
    PUT(BASE, SNAPSHOT);
    PUT(FIRST, COMMANDS);
    PUT(LAST, COMMANDS);
    ck_assert_ptr_null(inspect());
}

static void teardown(void) {
    redis_volume_free(TAKE_PTR(volume));
    free(directory);
}

static const char zeros[4096];
static const Bytes tails[] = {
    {zeros, sizeof(zeros)},
    BYTES("*"),
    BYTES("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\nva"),
    BYTES("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\nva\0\0\0\0\0\0"),
    BYTES("*2\r\n$3\r\nDEL\r\n$18446744073709551615\r\nk\r\n"),
    BYTES("*99999999999\r\n$3\r\nDEL\r\n"),
    BYTES("*0\r\n"),
    BYTES("*1\r\n$3\r\n\0\0\0\r\n"),
    BYTES("#\xff\xfe\r\n"),
    BYTES("garbage\r\n" SET),
    BYTES(MULTI SET),
};

START_TEST(a_damaged_tail_of_any_file_is_saved_and_cut_off) {
    const char *name = STRV(BASE, FIRST, LAST)[_i % 3];
    Bytes good = _i % 3 == 0 ? (Bytes) BYTES(SNAPSHOT) : (Bytes) BYTES(COMMANDS), tail = tails[_i / 3];

    put(name, good, tail);
    const RedisDamage *damage = inspect();
    ck_assert(damage && damage->dropped == tail.size && !damage->unreadable && streq(damage->node_id, A));
    ck_assert(redis_volume_needs_decision(volume));

    repair(REDIS_RECOVERY_KEEP);
    ck_assert_int_eq(size_of("damaged/*/*"), good.size + tail.size);
    ck_assert_int_eq(size_of(name), good.size);
    ck_assert_int_eq(size_of(LAST), sizeof(COMMANDS) - 1);
}
END_TEST

START_TEST(only_a_master_with_a_replica_waits_for_the_daemon) {
    put(LAST, (Bytes) BYTES(COMMANDS), tails[0]);
    PUT("nodes.conf", MASTER VARS);
    ck_assert(inspect() && !redis_volume_needs_decision(volume));
    PUT("nodes.conf", REPLICA VARS);
    ck_assert(inspect() && !redis_volume_needs_decision(volume));
}
END_TEST

static const Bytes manifests[] = {
    {},
    BYTES(""),
    {zeros, sizeof(zeros)},
    BYTES(BASE_LINE),
    BYTES(BASE_LINE FIRST_LINE),
    BYTES(FIRST_LINE LAST_LINE),
    BYTES(BASE_LINE LAST_LINE FIRST_LINE),
    BYTES(BASE_LINE FIRST_LINE "file appendonly.aof.10.in"),
    BYTES(BASE_LINE FIRST_LINE LAST_LINE "\0\0\0"),
    BYTES(BASE_LINE FIRST_LINE LAST_LINE "file ../nodes.conf seq 11 type i\n"),
};

START_TEST(a_manifest_is_made_again_from_the_files) {
    if (manifests[_i].data)
        put(MANIFEST, manifests[_i], (Bytes){});
    else
        erase(MANIFEST);

    ck_assert(inspect() && !redis_volume_needs_decision(volume));
    repair(REDIS_RECOVERY_KEEP);
    assert_text(MANIFEST, BASE_LINE FIRST_LINE LAST_LINE);
}
END_TEST

START_TEST(the_leftovers_of_a_rewrite_are_no_damage_while_the_manifest_is_intact) {
    PUT(AOF_DIRECTORY "/appendonly.aof.3.base.rdb", SNAPSHOT);
    PUT(AOF_DIRECTORY "/appendonly.aof.11.incr.aof", COMMANDS);
    ck_assert_ptr_null(inspect());

    erase(MANIFEST);
    ck_assert(inspect()->unreadable);
}
END_TEST

START_TEST(a_missing_file_is_a_loss) {
    erase(FIRST);
    ck_assert(inspect()->dropped > 0 && redis_volume_needs_decision(volume));
    repair(REDIS_RECOVERY_KEEP);

    erase(BASE);
    ck_assert(inspect()->unreadable);
}
END_TEST

START_TEST(a_snapshot_is_unreadable_only_if_the_server_agrees) {
    PUT("nodes.conf", MASTER VARS);
    PUT(BASE, "REDIS0009\xff\0\0\0\0\0\0\0\0");
    server_loads = true;
    ck_assert_ptr_null(inspect());

    server_loads = false;
    ck_assert(inspect()->unreadable && redis_volume_needs_decision(volume));
    repair(REDIS_RECOVERY_KEEP);
    ck_assert_int_eq(size_of(LAST), -1);
    ck_assert_int_eq(size_of("damaged/*/" LAST), sizeof(COMMANDS) - 1);
}
END_TEST

START_TEST(nodes_conf_keeps_its_good_lines) {
    PUT("nodes.conf",
        "\0\0\0\n" MASTER B " 10.0.0.2:6379@16379 master - 0 0 1 connected 16384\n" VARS "junk");
    ck_assert(inspect() && !redis_volume_needs_decision(volume));
    repair(REDIS_RECOVERY_KEEP);
    assert_text("nodes.conf", MASTER VARS);
}
END_TEST

START_TEST(a_member_without_its_own_line_gets_its_node_id_from_the_daemon) {
    PUT("nodes.conf", ITS_REPLICA A " 10.0.0.1:6379@16379 myself,master - 0 0 1 connected 0-5");
    ck_assert(!inspect()->node_id && redis_volume_needs_decision(volume));
    repair(MASTER);
    assert_text("nodes.conf", MASTER);
    ck_assert_int_gt(size_of(LAST), 0);

    erase("nodes.conf");
    ck_assert(!inspect()->node_id && redis_volume_needs_decision(volume));
    repair(REDIS_RECOVERY_DISCARD);
    ck_assert_int_eq(size_of(LAST), -1);
    ck_assert_int_gt(size_of("damaged/*/" LAST), 0);
}
END_TEST

START_TEST(a_report_of_damage_fits_the_name_of_an_account) {
    _cleanup_(redis_damage_freep) RedisDamage *read = NULL;
    _cleanup_free_ char *name = redis_damage_format(&(RedisDamage){(char *) "a \033b", (char *) A, 7, true});

    ck_assert(!strchr(name, ' ') && redis_damage_parse(name, &read) == 0);
    ck_assert(streq(read->message, "a \\x1bb") && streq(read->node_id, A) && read->dropped == 7 &&
              read->unreadable);
    STRV_FOREACH (other, STRV("default", REDIS_DAMAGE_ACCOUNT_PREFIX, (REDIS_DAMAGE_ACCOUNT_PREFIX "e30=")))
        ck_assert_int_eq(redis_damage_parse(*other, &read), -EINVAL);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, a_damaged_tail_of_any_file_is_saved_and_cut_off, 0, 3 * ELEMENTSOF(tails));
    tcase_add_test(tests, only_a_master_with_a_replica_waits_for_the_daemon);
    tcase_add_loop_test(tests, a_manifest_is_made_again_from_the_files, 0, ELEMENTSOF(manifests));
    tcase_add_test(tests, the_leftovers_of_a_rewrite_are_no_damage_while_the_manifest_is_intact);
    tcase_add_test(tests, a_missing_file_is_a_loss);
    tcase_add_test(tests, a_snapshot_is_unreadable_only_if_the_server_agrees);
    tcase_add_test(tests, nodes_conf_keeps_its_good_lines);
    tcase_add_test(tests, a_member_without_its_own_line_gets_its_node_id_from_the_daemon);
    tcase_add_test(tests, a_report_of_damage_fits_the_name_of_an_account);
}
