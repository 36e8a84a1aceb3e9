/* SPDX-License-Identifier: Apache-2.0 */

/* Input at and beyond the limits of docs/limits.md, and what it costs in memory. Some of these inputs take
 * minutes if the work grows with the square of their size. */

#include <malloc.h>

#include "api/apps/application.h"
#include "cmd/mysqlop-backup/store/xml.h"
#include "controllers/redis/members/report.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "lib/gtid.h"
#include "protocol/redis.h"
#include "unit/unit.h"

#define UUID "3e11fa47-71ca-11e1-9e33-c80aa9429562"

/* ASan does not start under RLIMIT_AS, so memory is measured and not limited. ASan has its own allocator,
 * which is asked if it is linked in. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t memory_in_use(void) {
    struct mallinfo2 info = mallinfo2();

    return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
                                                   : info.uordblks + info.hblkhd;
}

/* Returns head, `count` copies of the piece, and tail. In the Nth copy, a # becomes the number 2N. */
static char *repeat(const char *head, const char *piece, size_t count, const char *tail) {
    size_t before = strcspn(piece, "#");
    Buffer text = {};

    buffer_puts(&text, head);
    for (size_t i = 1; i <= count; i++) {
        buffer_append(&text, piece, before);
        if (piece[before])
            buffer_printf(&text, "%zu%s", 2 * i, piece + before + 1);
    }
    buffer_puts(&text, tail);
    return buffer_steal(&text);
}

static const struct {
    const char *head, *piece, *tail;
} shapes[] = {
    {"[", "{},", "0]"},           {"[", "[],", "0]"},          {"[", "0,", "0]"},
    {"[", "1.5,", "0]"},          {"[", "\"\",", "0]"},        {"[", "[[{\"\":{}}]],", "0]"},
    {"{", "\"#\":0,", "\"\":0}"}, {"[\"\\\"\",", "{},", "0]"}, {"{'\"':[", "{},", "0]}"},
};

START_TEST(json_cost_predicts_the_memory_used) {
    _cleanup_free_ char *text = repeat(shapes[_i].head, shapes[_i].piece, 11000, shapes[_i].tail);
    _cleanup_json_ Json *json = NULL;
    size_t cost = json_cost(text, strlen(text)), before = memory_in_use();

    /* Later versions of json-c refuse the single quotes. */
    if (json_parse_within(text, strlen(text), cost, &json, NULL) < 0)
        ck_assert_ptr_nonnull(strchr(text, '\''));
    else
        ck_assert_uint_gt(memory_in_use(), before + cost / 8);
    ck_assert_uint_le(memory_in_use(), before + cost);
    ck_assert_int_eq(json_parse_within(text, strlen(text), cost - 1, &json, NULL), -EMSGSIZE);
}
END_TEST

START_TEST(costly_json_is_refused_and_a_full_account_set_is_not) {
    _cleanup_free_ char *costly = repeat("[", "{},", MIB / 3 - 1, "0]");
    _cleanup_free_ char *grants =
        repeat("[", "{\"database\":\"a\",\"privileges\":[\"ALL\"]},", MIB / 38, "0]");
    _cleanup_free_ char *results = repeat("{", "\"#\":{\"usable\":true},", 8000, "\"\":0}");
    _cleanup_free_ char *quoted = repeat("\"", "{[:,", MIB / 4, "\"");
    _cleanup_json_ Json *a = NULL, *b = NULL, *c = NULL;
    _cleanup_error_ Error error = {};

    ck_assert_int_eq(json_parse_within(costly, strlen(costly), JSON_COST_OF_DOCUMENT, &a, &error), -EMSGSIZE);
    ck_assert_str_eq(error.message, "its JSON would take more than 64 MiB of memory");
    ck_assert_int_eq(json_parse_within(grants, strlen(grants), JSON_COST_OF_DOCUMENT, &a, NULL), 0);
    ck_assert_int_eq(json_parse_within(results, strlen(results), JSON_COST_OF_MESSAGE, &b, NULL), 0);
    ck_assert_int_eq(json_parse_within(quoted, strlen(quoted), JSON_COST_OF_MESSAGE, &c, NULL), 0);
}
END_TEST

static Json *application_with_labels(size_t count) {
    _cleanup_free_ char *text =
        repeat("{\"spec\":{\"template\":{\"spec\":{\"template\":{\"spec\":{\"containers\":"
               "[{\"image\":\"a\"}]}}}},\"selector\":{\"matchLabels\":{",
               "\"label-#\":\"value\",", count, "\"a\":\"b\"}}}}");
    Json *object = NULL;

    ck_assert_int_eq(json_parse(text, strlen(text), &object, NULL), 0);
    return object;
}

START_TEST(a_large_selector_is_not_multiplied) {
    _cleanup_json_ Json *most = application_with_labels(3000), *more = application_with_labels(4000);
    _cleanup_json_ Json *deployment = NULL, *spec = application_spec_defaulted(more);
    _cleanup_error_ Error error = {};

    ck_assert(json_equal(json_get(spec, "template"), json_get(more, "spec", "template")));
    ck_assert_int_eq(application_spec_parse(more, &deployment, &error), -EINVAL);
    ck_assert_str_eq(error.message, "spec.selector: has too many terms");
    ck_assert_int_eq(application_spec_parse(most, &deployment, NULL), 0);
}
END_TEST

START_TEST(yaml_mappings_count_towards_the_limit) {
    _cleanup_free_ char *most = repeat("[", "{},", 41000, "]"), *more = repeat("[", "{},", 43000, "]");
    _cleanup_json_ Json *json = NULL;
    _cleanup_error_ Error error = {};
    size_t before = memory_in_use();

    ck_assert_int_eq(yaml_parse(more, strlen(more), &json, &error), -EBADMSG);
    ck_assert_str_eq(error.message, "line 1: the document expands to too much");
    ck_assert_int_eq(yaml_parse(most, strlen(most), &json, NULL), 0);
    ck_assert_uint_le(memory_in_use(), before + 33 * MIB);
}
END_TEST

START_TEST(xml_has_room_for_a_page_of_a_listing) {
    _cleanup_free_ char *page = repeat("<List>",
                                       "<Contents><Key>#</Key><LastModified/><ETag/><Size/><StorageClass/>"
                                       "<ChecksumAlgorithm/><Owner><ID/><DisplayName/></Owner></Contents>",
                                       1000, "</List>");
    _cleanup_free_ char *wide = repeat("<a>", "<b/>", 30000, "</a>");
    _cleanup_json_ Json *document = xml_parse(page, strlen(page));

    ck_assert_uint_eq(json_length(json_get(xml_child(document, "List"), "Contents")), 1000);
    ck_assert_ptr_null(xml_parse(wide, strlen(wide)));
}
END_TEST

START_TEST(the_largest_gtid_sets_can_be_worked_with) {
    _cleanup_free_ char *most = repeat(UUID, ":#", 100000, ""), *more = repeat(UUID, ":1", 100001, "");
    _cleanup_gtid_set_ GtidSet even = {}, odd = {}, both = {};
    size_t before = memory_in_use();

    ck_assert_int_eq(gtid_set_parse(more, &even), -E2BIG);
    ck_assert_int_eq(gtid_set_parse(most, &even), 0);
    ck_assert_uint_le(memory_in_use(), before + 9 * MIB);

    gtid_set_add_range(&odd, UUID, 1, 200000);
    gtid_set_remove(&odd, &even);
    gtid_set_remove(&odd, &even);
    ck_assert(odd.count == 100000 && odd.ranges[99999].first == 199999);

    gtid_set_assign(&both, &odd);
    gtid_set_keep(&both, &even, NULL);
    ck_assert_uint_eq(both.count, 0);
}
END_TEST

START_TEST(a_time_that_cannot_be_written_is_refused) {
    usec_t time;

    ck_assert_int_eq(timestamp_parse("9999-12-31T23:59:59Z", &time), 0);
    ck_assert_int_eq(timestamp_parse("9999-12-31T23:00:00-01:00", &time), -ERANGE);
}
END_TEST

START_TEST(a_text_of_many_words_is_split) {
    _cleanup_free_ char *text = repeat("", "# ", 300000, "");
    _cleanup_strv_ char **words = strv_split(text, " ");

    ck_assert_uint_eq(strv_length(words), 300000);
    ck_assert_str_eq(words[299999], "600000");
}
END_TEST

#if WITH_REDIS
#define OWN_LINE \
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa 10.0.0.1:6379@16379 myself,master - 0 0 1 connected"

START_TEST(cluster_nodes_has_room_for_each_slot_twice) {
    _cleanup_free_ char *most = repeat(OWN_LINE, " 7", 2 * SLOTS_TOTAL, "\n");
    _cleanup_free_ char *more = repeat(OWN_LINE, " 7", 4 * SLOTS_TOTAL, "\n");
    _cleanup_(redis_report_freep) RedisReport *report = new0(RedisReport, 1);

    ck_assert_int_eq(redis_report_parse_nodes(report, more, NULL), -EMSGSIZE);
    ck_assert_int_eq(redis_report_parse_nodes(report, most, NULL), 0);
}
END_TEST
#endif

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, json_cost_predicts_the_memory_used, 0, ELEMENTSOF(shapes));
    tcase_add_test(tests, costly_json_is_refused_and_a_full_account_set_is_not);
    tcase_add_test(tests, a_large_selector_is_not_multiplied);
    tcase_add_test(tests, yaml_mappings_count_towards_the_limit);
    tcase_add_test(tests, xml_has_room_for_a_page_of_a_listing);
    tcase_add_test(tests, the_largest_gtid_sets_can_be_worked_with);
    tcase_add_test(tests, a_time_that_cannot_be_written_is_refused);
    tcase_add_test(tests, a_text_of_many_words_is_split);
#if WITH_REDIS
    tcase_add_test(tests, cluster_nodes_has_room_for_each_slot_twice);
#endif
}
