/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/base64.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "unit/unit.h"

static const struct {
    const char *yaml;
    const char *json;
} documents[] = {
    {"", "null"},
    {"# nothing\n---\n", "null"},
    {"[1, -0x10, 010, 1.5, yes, Off, ~, '1', \"no\", !!str 2, 1.2.3, 8.4.2, 1e999]",
     "[1,-16,8,1.5,true,false,null,\"1\",\"no\",\"2\",\"1.2.3\",\"8.4.2\",\"1e999\"]"},
    {"\xef\xbb\xbfk: v\r\nt: |\r\n  x\r\n  y\r\n", "{\"k\":\"v\",\"t\":\"x\\ny\\n\"}"},
    {"{\n\t\"a\": [\"\\/\", null],\n\t\"b\":{}\n}", "{\"a\":[\"/\",null],\"b\":{}}"},
    {"a: &a {x: 1, y: 2}\nb: {x: 3, <<: *a}\nc: {<<: [{y: 4}, *a], x: 5}",
     "{\"a\":{\"x\":1,\"y\":2},\"b\":{\"x\":3,\"y\":2},\"c\":{\"y\":4,\"x\":5}}"},
    {"first: 1\n---\nsecond: 2\n", "{\"first\":1}"},
};

START_TEST(reads_documents) {
    _cleanup_json_ Json *json = NULL;

    ck_assert_int_eq(yaml_parse(documents[_i].yaml, strlen(documents[_i].yaml), &json, NULL), 0);
    _cleanup_free_ char *text = json_format(json);
    ck_assert_str_eq(text, documents[_i].json);
}
END_TEST

static void assert_refused(const char *yaml, const char *start) {
    _cleanup_error_ Error error = {};
    Json *json = NULL;

    ck_assert_int_eq(yaml_parse(yaml, strlen(yaml), &json, &error), -EBADMSG);
    ck_assert_msg(strstr(error.message, start), "got: %s", error.message);
}

START_TEST(errors_name_the_line) {
    assert_refused("a:\n\tb: 2\n", "line 2: YAML is indented with spaces");
    assert_refused("a: 1\nb: 2\nc: d: e\n", "line 3: ");
    assert_refused("a: 1\nb: *nowhere\n", "line 2: an alias has no anchor");
    assert_refused("a: &a [*a]\n", "line 1: an alias has no anchor");
    assert_refused("a:\n  <<: 1\n", "line 2: only mappings");
    assert_refused("[1]: 2\n", "line 1: a key must be text");
    assert_refused("a: \"x\\0y\"\n", "NUL");
    assert_refused("a: \xff\n", "byte 3: ");
}
END_TEST

START_TEST(growth_is_capped) {
    _cleanup_buffer_ Buffer wide = {}, deep = {}, stacked = {};

    buffer_puts(&wide, "- &a0 x\n");
    buffer_puts(&stacked, "- &a0 x\n");
    for (int i = 0; i < 100; i++) {
        buffer_printf(&wide, "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
        buffer_printf(&stacked, "- &a%d [*a%d]\n", i + 1, i);
        buffer_puts(&deep, "[");
    }
    assert_refused(wide.data, "expands to too much");
    assert_refused(deep.data, "nested too deeply");
    assert_refused(stacked.data, "nested too deeply");
}
END_TEST

START_TEST(formats_as_kubectl_does) {
    _cleanup_json_ Json *json = JSON_OBJECT({"name", json_string("db")},
                                            {"list", JSON_ARRAY(json_int(0), json_string("0"), json_new_object())},
                                            {"text", json_string("a\nb\n")},
                                            {"raw", json_string("\x1b[2J")});
    _cleanup_free_ char *text = yaml_format(json);

    ck_assert_str_eq(text, "name: db\nlist:\n- 0\n- \"0\"\n- {}\ntext: |\n  a\n  b\nraw: \"\\e[2J\"\n");
}
END_TEST

START_TEST(strings_come_back_as_they_were) {
    _cleanup_json_ Json *json = json_new_object(), *again = NULL;

    STRV_FOREACH (s, STRV("", " ", "~", "No", "<<", "1e3", "0x1f", "-1", ".5", "a: b", "# c", "- d", "*e",
                          " f\n g", "h\r\n", "\xc3\xa9", "\xe2\x80\xa8", "---"))
        json_set(json, *s, json_string(*s));

    _cleanup_free_ char *text = yaml_format(json);
    ck_assert_int_eq(yaml_parse(text, strlen(text), &again, NULL), 0);
    ck_assert_msg(json_equal(json, again), "%s", text);
}
END_TEST

START_TEST(base64_counts_its_padding) {
    for (size_t length = 0; length <= 4; length++) {
        _cleanup_free_ char *text = base64_encode("\xff\0ab", length), *data = NULL;
        size_t size = 0;

        ck_assert_int_eq(base64_decode(text, &data, &size), 0);
        ck_assert_uint_eq(size, length);
        ck_assert_mem_eq(data, "\xff\0ab", length);
    }

    _cleanup_free_ char *data = NULL;
    STRV_FOREACH (bad, STRV("a", "a===", "YQ==YQ==", "Y*==", "YQ"))
        ck_assert_int_eq(base64_decode(*bad, &data, NULL), -EINVAL);
    ck_assert_int_eq(base64_decode(" aGVs\r\nbG8=\n", &data, NULL), 0);
    ck_assert_str_eq(data, "hello");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, reads_documents, 0, ELEMENTSOF(documents));
    tcase_add_test(tests, errors_name_the_line);
    tcase_add_test(tests, growth_is_capped);
    tcase_add_test(tests, formats_as_kubectl_does);
    tcase_add_test(tests, strings_come_back_as_they_were);
    tcase_add_test(tests, base64_counts_its_padding);
}
