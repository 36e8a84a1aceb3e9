/* SPDX-License-Identifier: Apache-2.0 */
#include <arpa/inet.h>
#include <pthread.h>
#include <resolv.h>
#include <semaphore.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/compressed-text.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "unit/unit.h"

START_TEST(printable_escapes_control_characters_and_invalid_utf8) {
    _cleanup_free_ char *s = text_printable("a\x1b[2J\n\xc3\xa9\xc2\x9b\xff\xe2\x80");

    ck_assert_str_eq(s, "a\\x1b[2J\\x0a\xc3\xa9\\xc2\\x9b\\xff\\xe2\\x80");
}
END_TEST

START_TEST(numbers_are_digits_only) {
    uint64_t value = 0;

    ck_assert_int_eq(text_to_u64("18446744073709551615", &value), 0);
    ck_assert_uint_eq(value, UINT64_MAX);
    ck_assert_int_eq(text_to_u64("18446744073709551616", &value), -ERANGE);
    STRV_FOREACH (s, STRV("", "-1", "+1", " 1", "1 ", "0x1"))
        ck_assert_int_eq(text_to_u64(*s, &value), -EINVAL);
}
END_TEST

START_TEST(timestamps_honour_their_offset) {
    usec_t time = 0;

    ck_assert_int_eq(timestamp_parse("2024-02-29T01:30:00.25+02:00", &time), 0);
    _cleanup_free_ char *s = timestamp_format(time, true);
    ck_assert_str_eq(s, "2024-02-28T23:30:00.250000Z");

    STRV_FOREACH (bad, STRV("", "2023-02-29T00:00:00Z", "2024-01-01T00:00:00", "2024-01-01T00:00:00Zx"))
        ck_assert_int_eq(timestamp_parse(*bad, &time), -EINVAL);
}
END_TEST

START_TEST(builders_keep_zero_and_false_and_drop_the_absent) {
    _cleanup_json_ Json *json =
        JSON_OBJECT({"zero", json_int(0)}, {"no", json_boolean(false)},
                                            {"absent", json_string(NULL)},
                                            {"list", JSON_ARRAY(NULL, json_string("a/\"b"))});
    _cleanup_free_ char *s = json_format(json);

    ck_assert_str_eq(s, "{\"zero\":0,\"no\":false,\"list\":[\"a/\\\"b\"]}");
    ck_assert_ptr_null(json_get_string(json, "zero"));
    ck_assert_ptr_null(json_get(json, "list", "deeper"));
}
END_TEST

START_TEST(parsing_takes_one_whole_document) {
    _cleanup_json_ Json *json = NULL;

    STRV_FOREACH (s, STRV("", "{", "{} {}", "[1,]", "\"\xff\""))
        ck_assert_int_eq(json_parse(*s, strlen(*s), &json, NULL), -EBADMSG);
    ck_assert_int_eq(json_parse("{\"a\":7}\n", 8, &json, NULL), 0);
    ck_assert_int_eq(json_get_int(json, "a"), 7);
}
END_TEST

START_TEST(files_are_replaced_whole_and_read_within_a_limit) {
    _cleanup_free_ char *directory = unit_directory();
    _cleanup_free_ char *path = xasprintf("%s/file", directory), *text = NULL;

    ck_assert_int_eq(file_write_atomic(path, "longer", 6, 0600), 0);
    ck_assert_int_eq(file_write_atomic(path, "new", 3, 0600), 0);
    ck_assert_int_eq(file_read(path, 2, &text, NULL), -EFBIG);
    ck_assert_int_eq(file_read(path, 3, &text, NULL), 0);
    ck_assert_str_eq(text, "new");
    ck_assert_int_eq(tree_remove(directory), 0);
    ck_assert(!path_exists(directory));
}
END_TEST

START_TEST(compressed_text_expands_to_the_original) {
    _cleanup_free_ char *lengthy = xasprintf("%0100000d", 1), *noise = random_hex(20000);
    const char *const *texts = STRV("", "{}", lengthy, noise);

    ck_assert_ptr_null(compressed_text_expand(NULL));
    STRV_FOREACH (text, texts)
        for (size_t i = 0; i <= strv_length((char *const *) texts); i++) { /* the last dictionary is NULL */
            _cleanup_free_ CompressedText *compressed = compressed_text_new(*text, texts[i]);
            _cleanup_free_ char *back = compressed_text_expand(compressed);

            ck_assert(streq(back, *text));
        }
}
END_TEST

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

static pthread_key_t last_key;
static sem_t thread_is_ending, thread_may_end;

/* Holds the thread in the last round of destructors, in which the sanitizer has just let go of it. */
static void hold_at_end(void *value) {
    static unsigned rounds;

    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(last_key, value);
        return;
    }
    sem_post(&thread_is_ending);
    sem_wait(&thread_may_end);
}

static void *query_and_end(void *name_server) {
    unsigned char answer[NS_PACKETSZ];

    res_init();
    _res.nscount = 1;
    _res.nsaddr_list[0] = *(struct sockaddr_in *) name_server;
    res_query("db.invalid", ns_c_in, ns_t_a, answer, sizeof(answer));
    pthread_setspecific(last_key, name_server);
    return NULL;
}

START_TEST(an_ending_thread_that_has_resolved_a_name_is_no_leak) {
    struct sockaddr_in refusing = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(refusing);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    pthread_t thread;

    /* A socket that is connected to itself keeps its port, and refuses everybody else's datagrams. */
    ck_assert_int_eq(bind(fd, (struct sockaddr *) &refusing, size), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *) &refusing, &size), 0);
    ck_assert_int_eq(connect(fd, (struct sockaddr *) &refusing, size), 0);

    sem_init(&thread_is_ending, 0, 0);
    sem_init(&thread_may_end, 0, 0);
    pthread_key_create(&last_key, hold_at_end);
    ck_assert_int_eq(pthread_create(&thread, NULL, query_and_end, &refusing), 0);
    sem_wait(&thread_is_ending);
    int leaks = __lsan_do_recoverable_leak_check();

    sem_post(&thread_may_end);
    pthread_join(thread, NULL);
    close(fd);
    ck_assert_int_eq(leaks, 0);
}
END_TEST
#endif

void unit_add_tests(TCase *tests) {
#ifdef __SANITIZE_ADDRESS__
    tcase_add_test(tests, an_ending_thread_that_has_resolved_a_name_is_no_leak);
#endif
    tcase_add_test(tests, compressed_text_expands_to_the_original);
    tcase_add_test(tests, printable_escapes_control_characters_and_invalid_utf8);
    tcase_add_test(tests, numbers_are_digits_only);
    tcase_add_test(tests, timestamps_honour_their_offset);
    tcase_add_test(tests, builders_keep_zero_and_false_and_drop_the_absent);
    tcase_add_test(tests, parsing_takes_one_whole_document);
    tcase_add_test(tests, files_are_replaced_whole_and_read_within_a_limit);
}
