/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/directory.h"
#include "cmd/mysqlop-backup/store/retry.h"
#include "cmd/mysqlop-backup/store/s3-signature.h"
#include "cmd/mysqlop-backup/store/throttle.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "unit/unit.h"

#define HOST "host: examplebucket.s3.amazonaws.com"
#define START USEC_PER_DAY
#define CAP ((uint64_t) 1024 * 1024)
#define _cleanup_throttle_ _cleanup_(throttle_freep)

/* The four examples in Amazon's reference for signatures in the Authorization header. */
static const struct {
    const char *method, *path, *query, *body;
    const char *const *headers;
    const char *names, *signature;
} examples[] = {
    {"GET", "/test.txt", NULL, "", STRV("range: bytes=0-9", HOST),
     "host;range;x-amz-content-sha256;x-amz-date",
     "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"},
    {"PUT", "/test%24file.text", NULL, "Welcome to Amazon S3.",
     STRV(HOST, "x-amz-storage-class: REDUCED_REDUNDANCY", "date: Fri, 24 May 2013 00:00:00 GMT"),
     "date;host;x-amz-content-sha256;x-amz-date;x-amz-storage-class",
     "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"},
    {"GET", "/", "lifecycle=", "", STRV(HOST), "host;x-amz-content-sha256;x-amz-date",
     "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"},
    {"GET", "/", "max-keys=2&prefix=J", "", STRV(HOST), "host;x-amz-content-sha256;x-amz-date",
     "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"},
};

START_TEST(signatures_match_amazons_examples) {
    char hash[SIGNATURE_HASH_SIZE];
    SignatureRequest request = {
        .method = examples[_i].method,
        .path = examples[_i].path,
        .query = examples[_i].query,
        .body_hash = hash,
        .headers = examples[_i].headers,
        .region = "us-east-1",
        .key_id = "EXAMPLE",
        .secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
    };

    signature_hash(examples[_i].body, strlen(examples[_i].body), hash);
    ck_assert_int_eq(timestamp_parse("2013-05-24T00:00:00Z", &request.time), 0);

    _cleanup_strv_ char **headers = signature_headers(&request);
    _cleanup_free_ char *expected =
        xasprintf("authorization: AWS4-HMAC-SHA256 Credential=EXAMPLE/20130524/us-east-1/s3/aws4_request, "
                  "SignedHeaders=%s, Signature=%s",
                  examples[_i].names, examples[_i].signature);
    ck_assert_str_eq(headers[strv_length(headers) - 1], expected);
    ck_assert(strv_contains((const char *const *) headers, "x-amz-date: 20130524T000000Z"));
}
END_TEST

/* How long a request lasts whose attempts all fail, each after the given time. */
static usec_t time_to_give_up(RetryPolicy policy, usec_t attempt) {
    Retry retry = {&policy, START};

    for (usec_t now = START + attempt;; now += attempt) {
        usec_t pause = retry_next_pause(&retry, now);
        if (pause == 0)
            return now - START;

        ck_assert_uint_le(pause, 5 * USEC_PER_SEC);
        now += pause;
    }
}

START_TEST(only_a_store_that_has_worked_is_waited_for) {
    const RetryPolicy unknown = {7, USEC_PER_HOUR}, away = {7, USEC_PER_HOUR, true}, impatient = {7, 0, true};

    ck_assert_uint_lt(time_to_give_up(unknown, 0), 15 * USEC_PER_SEC);
    ck_assert_uint_lt(time_to_give_up(unknown, 10 * USEC_PER_SEC), 30 * USEC_PER_SEC);
    ck_assert_uint_lt(time_to_give_up(impatient, 0), 15 * USEC_PER_SEC);
    ck_assert_uint_eq(time_to_give_up(impatient, USEC_PER_MINUTE), USEC_PER_MINUTE);

    for (usec_t attempt = 0; attempt <= USEC_PER_MINUTE; attempt += USEC_PER_MINUTE) {
        ck_assert_uint_ge(time_to_give_up(away, attempt), USEC_PER_HOUR);
        ck_assert_uint_lt(time_to_give_up(away, attempt), USEC_PER_HOUR + 3 * USEC_PER_MINUTE);
    }
}
END_TEST

START_TEST(an_outage_that_outlasts_the_patience_is_not_waited_for_twice) {
    _cleanup_error_ Error error = {};
    RetryPolicy policy = {7, USEC_PER_HOUR};
    usec_t now = clock_monotonic();

    ck_assert(!retry_again(&(Retry){&policy, now}, FAILURE_STORE, false, &error));
    ck_assert(!retry_policy_waits(&policy));
    ck_assert(!retry_again(&(Retry){&policy, now}, -ENOENT, false, &error));
    ck_assert(retry_policy_waits(&policy));

    Retry retry = {&policy, now, .failures = 700, .first_failure = now - USEC_PER_HOUR};
    ck_assert(!retry_again(&retry, error_set(&error, FAILURE_STORE, "no route"), true, &error));
    ck_assert_str_eq(error.message, "gave up after 60 minutes: no route");
    ck_assert(!retry_policy_waits(&policy));
}
END_TEST

/* Sends as fast as the throttle allows, and returns the number of bytes. */
static uint64_t send_for(Throttle *throttle, usec_t now, usec_t duration) {
    uint64_t sent = 0;

    for (usec_t end = now + duration, due; now < end; now = MAX(now, due))
        sent += throttle_reserve(throttle, STORE_PART_SIZE, now, &due);
    return sent;
}

START_TEST(a_throttle_keeps_its_rate_in_each_second_even_after_a_pause) {
    static const uint64_t caps[] = {THROTTLE_CAP_MIN, CAP, 1000 * CAP};

    ARRAY_FOREACH (cap, caps, ELEMENTSOF(caps)) {
        _cleanup_throttle_ Throttle *throttle = throttle_new(*cap);

        for (usec_t now = START; now < START + USEC_PER_HOUR; now += 10 * USEC_PER_MINUTE) {
            uint64_t sent = send_for(throttle, now, USEC_PER_SEC);

            ck_assert_uint_ge(sent, *cap);
            ck_assert_uint_le(sent, *cap + *cap / 8);
        }
    }
}
END_TEST

START_TEST(the_archiver_lends_what_it_can_spare_and_the_loan_lapses) {
    _cleanup_throttle_ Throttle *archiver = throttle_new(CAP), *backup = throttle_new(CAP);
    const usec_t period = 2 * USEC_PER_SEC;
    usec_t now = START;
    uint64_t lent = 0;

    for (int i = 0; i < 4; i++, now += period)
        lent = throttle_lend(archiver, now);
    ck_assert_uint_eq(lent, CAP / 8 * 7);

    for (int i = 0; i < 5; i++, now += period) {
        lent = throttle_lend(archiver, now);
        throttle_borrow(backup, lent, now);
        ck_assert_uint_le(send_for(archiver, now, period) + send_for(backup, now, period), 2 * CAP + CAP / 8);
    }
    ck_assert_uint_eq(lent, CAP / 4);

    now += THROTTLE_LOAN_USEC;
    ck_assert_uint_ge(send_for(archiver, now, USEC_PER_SEC), CAP);
    ck_assert_uint_ge(send_for(backup, now, USEC_PER_SEC), CAP);
}
END_TEST

START_TEST(a_directory_takes_a_repeated_part_and_refuses_to_leave_a_hole) {
    _cleanup_free_ char *path = unit_directory();
    _cleanup_store_ Store *store = store_directory_new(path);
    _cleanup_buffer_ Buffer content = {};
    char key[] = "a/b";

    for (uint64_t offset = 0; offset < 4; offset += 2)
        for (int attempt = 0; attempt < 2; attempt++)
            ck_assert_int_eq(store_add_part(store, &(Upload){key, offset}, &"1234"[offset], 2, NULL), 0);
    for (int attempt = 0; attempt < 2; attempt++)
        ck_assert_int_eq(store_complete_upload(store, &(Upload){key, 4}, NULL), 0);
    ck_assert_int_eq(store_read(store, key, 0, 10, &content, NULL), 0);
    ck_assert_str_eq(content.data, "1234");

    ck_assert_int_eq(store_add_part(store, &(Upload){key, 0}, "12", 2, NULL), 0);
    ck_assert_int_eq(store_add_part(store, &(Upload){key, 4}, "56", 2, NULL), FAILURE_STORE);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, signatures_match_amazons_examples, 0, ELEMENTSOF(examples));
    tcase_add_test(tests, only_a_store_that_has_worked_is_waited_for);
    tcase_add_test(tests, an_outage_that_outlasts_the_patience_is_not_waited_for_twice);
    tcase_add_test(tests, a_throttle_keeps_its_rate_in_each_second_even_after_a_pause);
    tcase_add_test(tests, the_archiver_lends_what_it_can_spare_and_the_loan_lapses);
    tcase_add_test(tests, a_directory_takes_a_repeated_part_and_refuses_to_leave_a_hole);
}
