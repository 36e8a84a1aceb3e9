/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/duration.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "unit/unit.h"

typedef struct Case {
    const char *text;
    uint64_t value;
} Case;

typedef int (*Parser)(const char *s, uint64_t *ret);

static void check_values(Parser parse, const Case *cases, size_t count) {
    ARRAY_FOREACH (c, cases, count) {
        uint64_t value = 0;

        ck_assert_msg(parse(c->text, &value) == 0, "%s was refused", c->text);
        ck_assert_msg(value == c->value, "%s gave %ju", c->text, (uintmax_t) value);
    }
}

static void check_refused(Parser parse, int code, const char *const *texts) {
    uint64_t value;

    STRV_FOREACH (text, texts)
        ck_assert_msg(parse(*text, &value) == code, "\"%s\" did not give %d", *text, code);
}

START_TEST(quantities_mean_what_they_do_in_kubernetes) {
    static const Case cases[] = {
        {"0", 0},
        {"+12", 12},
        {"2G", 2000000000},
        {"2Gi", 2 * GIB},
        {"1.5Gi", 1536 * MIB},
        {".5Ki", 512},
        {"1.1Gi", 1181116007},
        {"500m", 1},
        {"1e3", 1000},
        {"12E-1", 2},
        {"1E", 1000000000000000000},
        {"7Ei", UINT64_C(7) << 60},
    };
    static const Case milli[] = {{"500m", 500}, {"0.5", 500}, {"2", 2000}, {"100u", 1}, {"1Ki", 1024000}};

    check_values(quantity_parse, cases, ELEMENTSOF(cases));
    check_values(quantity_parse_milli, milli, ELEMENTSOF(milli));
    check_refused(quantity_parse, -EINVAL,
                  STRV("", ".", "Gi", "-1", "1K", "1gi", "1GB", "1 Gi", "1.2.3", "1e", "1e1.5"));
    check_refused(quantity_parse, -ERANGE, STRV("8Ei", "1e19", "1e100", "99999999999999999999"));
}
END_TEST

START_TEST(sizes_for_mysqld_are_binary) {
    static const Case cases[] = {
        {"2G", 2 * GIB},   {"2g", 2 * GIB},    {"2Gi", 2 * GIB},        {"2GB", 2 * GIB},
        {"2GiB", 2 * GIB}, {"2048M", 2 * GIB}, {"2147483648", 2 * GIB}, {"1.5G", 1536 * MIB},
        {"16k", 16 * KIB}, {"1T", 1024 * GIB},
    };

    check_values(mysql_size_parse, cases, ELEMENTSOF(cases));
    check_refused(mysql_size_parse, -EINVAL, STRV("", "G", "0.5", "-2G", "2 G", "2X", "2Gx", "75%"));
    check_refused(mysql_size_parse, -ERANGE, STRV("9000000T"));
}
END_TEST

START_TEST(durations_add_up_their_terms) {
    static const Case cases[] = {
        {"2s", 2 * USEC_PER_SEC},     {"500ms", 500 * USEC_PER_MSEC}, {"0.3s", 300 * USEC_PER_MSEC},
        {"1m30s", 90 * USEC_PER_SEC}, {"7d", 7 * USEC_PER_DAY},       {"4w", 28 * USEC_PER_DAY},
        {"1h1us", USEC_PER_HOUR + 1},
    };

    check_values(duration_parse, cases, ELEMENTSOF(cases));
    check_refused(duration_parse, -EINVAL, STRV("", "2", "s", "-2s", "2 s", "1m30", "2sec", "2S"));
    check_refused(duration_parse, -ERANGE, STRV("99999999w", "15000000w15000000w"));
}
END_TEST

START_TEST(formatted_durations_read_back) {
    STRV_FOREACH (text, STRV("0s", "250ms", "1s", "1.5s", "59s", "1m", "3m20s", "2h5m", "5d2h", "400d")) {
        usec_t duration = 0;

        ck_assert_int_eq(duration_parse(*text, &duration), 0);
        _cleanup_free_ char *again = duration_format(duration);
        ck_assert_str_eq(again, *text);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, quantities_mean_what_they_do_in_kubernetes);
    tcase_add_test(tests, sizes_for_mysqld_are_binary);
    tcase_add_test(tests, durations_add_up_their_terms);
    tcase_add_test(tests, formatted_durations_read_back);
}
