/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/gtid.h"
#include "unit/unit.h"

#define A "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define B "b0000000-0000-0000-0000-00000000000b"

static const struct {
    const char *text, *canonical;
} accepted[] = {
    {NULL, ""},
    {" \n,, ", ""},
    {A, ""},
    {A ":5-5", A ":5"},
    {"3E11FA47-71CA-11E1-9E33-C80AA9429562:1", A ":1"},
    {B ":1-3,\n" A ":7:1-2", A ":1-2:7," B ":1-3"},
    {A ":1-3:4-6:2:9, " A " : 8 ", A ":1-6:8-9"},
    {A ":Zeta:2:_a1:5-6," A ":1," A ":zeta:1", A ":1:_a1:5-6:zeta:1-2"},
    {B ":tag:1," A ":tag:1", A ":tag:1," B ":tag:1"},
    {A ":abcdefghijklmnopqrstuvwxyz_01234:1", A ":abcdefghijklmnopqrstuvwxyz_01234:1"},
    {A ":4294967296-9223372036854775806:1-4294967295", A ":1-9223372036854775806"},
};

START_TEST(the_servers_syntax_is_read_and_written) {
    _cleanup_gtid_set_ GtidSet set = {}, again = {};

    ck_assert_int_eq(gtid_set_parse(accepted[_i].text, &set), 0);
    _cleanup_free_ char *text = gtid_set_format(&set);
    ck_assert_str_eq(text, accepted[_i].canonical);
    ck_assert_int_eq(gtid_set_parse(text, &again), 0);
    ck_assert(gtid_set_equal(&set, &again));
}
END_TEST

static const char *const refused[] = {
    "1-5",
    "3e11fa47-71ca-11e1-9e33-c80aa942956:1",
    "3e11fa47-71ca-11e1-9e33-c80aa942956g:1",
    "3e11fa4771ca-11e1-9e33-c80aa9429562-:1",
    A ":",
    A "::1",
    A ":0",
    A ":5-4",
    A ":1-",
    A ":-1",
    A ":1-2-3",
    A ":1 2",
    A ":9223372036854775807",
    A ":18446744073709551616",
    A ":1tag:1",
    A ":ta-g:1",
    A ":abcdefghijklmnopqrstuvwxyz_012345:1",
    A ":1'; DROP TABLE t",
    A ":1\n" B ":1",
};

START_TEST(bad_text_leaves_the_set_alone) {
    _cleanup_gtid_set_ GtidSet set = {};

    gtid_set_add_range(&set, B, 1, 3);
    ck_assert_int_eq(gtid_set_parse(refused[_i], &set), -EINVAL);
    ck_assert_uint_eq(gtid_set_size(&set), 3);
}
END_TEST

START_TEST(the_size_saturates) {
    _cleanup_gtid_set_ GtidSet set = {};

    ck_assert_int_eq(gtid_set_parse(A ":1-9223372036854775806:t:1-9223372036854775806", &set), 0);
    ck_assert_uint_eq(gtid_set_size(&set), UINT64_MAX - 3);
    gtid_set_add_range(&set, B, 1, 4);
    ck_assert_uint_eq(gtid_set_size(&set), UINT64_MAX);
}
END_TEST

/* The reference model of a GTID set is a bitmap, with 16 bits for each of these sources. */
static const char *const sources[] = {A, A ":tag", B};
#define BITS_OF_A 0xffffffffULL

static uint64_t fill_randomly(unsigned *seed, GtidSet *set) {
    uint64_t bits = 0;

    for (int ranges = rand_r(seed) % 8; ranges > 0; ranges--) {
        int source = rand_r(seed) % 3, first = rand_r(seed) % 16, length = rand_r(seed) % 6;
        int last = MIN(first + length, 15);

        gtid_set_add_range(set, sources[source], first + 1, last + 1);
        bits |= ((2ULL << last) - (1ULL << first)) << 16 * source;
    }
    return bits;
}

static void assert_is(const GtidSet *set, uint64_t bits) {
    _cleanup_gtid_set_ GtidSet expected = {};

    for (int bit = 0; bit < 48; bit++)
        if (bits >> bit & 1)
            gtid_set_add_range(&expected, sources[bit / 16], bit % 16 + 1, bit % 16 + 1);
    ck_assert(gtid_set_equal(set, &expected) && gtid_set_size(set) == (uint64_t) __builtin_popcountll(bits));
}

START_TEST(sets_behave_like_bitmaps) {
    for (unsigned round = 0, seed = 1; round < 2000; round++) {
        _cleanup_gtid_set_ GtidSet a = {}, b = {}, result = {};
        uint64_t a_bits = fill_randomly(&seed, &a), b_bits = fill_randomly(&seed, &b);

        ck_assert(gtid_set_contains(&a, &b) == !(b_bits & ~a_bits));
        ck_assert(gtid_set_contains_with(&a, A, &b) == !(b_bits & ~a_bits & ~BITS_OF_A));
        ck_assert(gtid_set_equal(&a, &b) == (a_bits == b_bits));

        gtid_set_assign(&result, &a);
        gtid_set_add(&result, &b);
        assert_is(&result, a_bits | b_bits);
        ck_assert(gtid_set_contains(&result, &a) && gtid_set_contains(&result, &b));

        gtid_set_assign(&result, &a);
        gtid_set_remove(&result, &b);
        assert_is(&result, a_bits & ~b_bits);

        gtid_set_assign(&result, &a);
        gtid_set_keep(&result, &b, A);
        assert_is(&result, a_bits & (b_bits | BITS_OF_A));
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_servers_syntax_is_read_and_written, 0, ELEMENTSOF(accepted));
    tcase_add_loop_test(tests, bad_text_leaves_the_set_alone, 0, ELEMENTSOF(refused));
    tcase_add_test(tests, the_size_saturates);
    tcase_add_test(tests, sets_behave_like_bitmaps);
}
