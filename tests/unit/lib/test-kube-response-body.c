/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/kube/response-body.h"
#include "unit/unit.h"

static const struct {
    const char *before, *after;
} envelopes[] = {
    [KUBE_BARE] = {"", ""},
    [KUBE_IN_EVENT] = {"{\"object\":", "}"},
    [KUBE_IN_PAGE] = {"{\"items\":[", "]}"},
};

static void repeat(Buffer *buffer, const char *text, size_t count) {
    while (count-- > 0)
        buffer_puts(buffer, text);
}

/* Parses an object whose spec has this field between two others, checks that those two are intact, and
 * returns the spec. */
static Json *spec_with(KubeEnvelope envelope, const char *field) {
    _cleanup_free_ char *text = xasprintf("%s{\"spec\":{\"a\":\"\\\\\\\"[{\\\\\",\"field\":%s,\"z\":-1}}%s",
                                          envelopes[envelope].before, field, envelopes[envelope].after);
    _cleanup_json_ Json *json = NULL;

    ck_assert_int_eq(kube_response_body_parse(text, strlen(text), envelope, SIZE_MAX, &json), 0);
    Json *items = json_get(json, "items");
    Json *spec = json_get(items ? json_object_array_get_idx(items, 0) : json_get(json, "object") ?: json, "spec");

    ck_assert_str_eq(json_get_string(spec, "a"), "\\\"[{\\");
    ck_assert_int_eq(json_get_int(spec, "z"), -1);
    return json_ref(spec);
}

START_TEST(nesting_ends_at_the_same_level_in_every_envelope) {
    static const size_t depths[] = {KUBE_DEPTH_MAX - 2, KUBE_DEPTH_MAX - 1, 10000};

    ARRAY_FOREACH (depth, depths, ELEMENTSOF(depths)) {
        _cleanup_buffer_ Buffer field = {};

        repeat(&field, "{\"x\":", *depth);
        buffer_puts(&field, "7");
        repeat(&field, "}", *depth);

        _cleanup_json_ Json *spec = spec_with(_i, field.data);
        Json *value = json_get(spec, "field");
        for (int level = 2; level < KUBE_DEPTH_MAX; level++)
            value = json_get(value, "x");
        ck_assert_str_eq(json_object_get_string(value), depth == depths ? "7" : KUBE_OMITTED);
    }
}
END_TEST

START_TEST(a_field_with_too_many_values_is_omitted_and_its_parent_stays) {
    for (size_t count = KUBE_FIELD_VALUES_MAX - 1; count <= KUBE_FIELD_VALUES_MAX + 1; count += 2) {
        _cleanup_buffer_ Buffer field = {};

        buffer_puts(&field, "{\"list\":[");
        repeat(&field, "100000000000000000000,", count - 1);
        buffer_puts(&field, "0]}");

        _cleanup_json_ Json *spec = spec_with(_i, field.data);
        if (count < KUBE_FIELD_VALUES_MAX)
            ck_assert_uint_eq(json_length(json_get(spec, "field", "list")), count);
        else
            ck_assert_pstr_eq(json_get_string(spec, "field", "list"), KUBE_OMITTED);
    }
}
END_TEST

START_TEST(only_integers_beyond_64_bits_are_omitted) {
    _cleanup_json_ Json *spec =
        spec_with(KUBE_BARE, "{\"low\":-9223372036854775808,\"high\":9223372036854775807,"
                             "\"lower\":-9223372036854775809,\"float\":0.00000000000000000000001}");

    ck_assert(json_get_int(spec, "field", "low") == INT64_MIN);
    ck_assert(json_get_int(spec, "field", "high") == INT64_MAX);
    ck_assert_pstr_eq(json_get_string(spec, "field", "lower"), KUBE_OMITTED);
    ck_assert(json_object_is_type(json_get(spec, "field", "float"), json_type_double));
}
END_TEST

START_TEST(too_many_values_and_invalid_json_give_different_errors) {
    static const char page[] = "{\"items\":[{},{}]}";
    _cleanup_json_ Json *json = NULL;

    STRV_FOREACH (text, STRV("", "]", "[", "{\"a\\", "\"", "-", "[1}", "{}{}"))
        ck_assert_int_eq(kube_response_body_parse(*text, strlen(*text), KUBE_BARE, SIZE_MAX, &json),
                         -EBADMSG);
    ck_assert_int_eq(kube_response_body_parse(page, strlen(page), KUBE_IN_PAGE, 4, &json), -EMSGSIZE);
    ck_assert_int_eq(kube_response_body_parse(page, strlen(page), KUBE_IN_PAGE, 5, &json), 0);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, nesting_ends_at_the_same_level_in_every_envelope, 0, ELEMENTSOF(envelopes));
    tcase_add_loop_test(tests, a_field_with_too_many_values_is_omitted_and_its_parent_stays, 0,
                        ELEMENTSOF(envelopes));
    tcase_add_test(tests, only_integers_beyond_64_bits_are_omitted);
    tcase_add_test(tests, too_many_values_and_invalid_json_give_different_errors);
}
