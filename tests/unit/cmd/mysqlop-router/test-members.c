/* SPDX-License-Identifier: Apache-2.0 */
#include <stdio.h>

#include "cmd/mysqlop-router/address-book.h"
#include "cmd/mysqlop-router/stream-parser.h"
#include "lib/base/text.h"
#include "unit/unit.h"

#define NOW USEC_PER_HOUR

static size_t count_entries(const AddressBook *book, const char *address) {
    size_t count = 0;

    ARRAY_FOREACH (entry, book->entries, ADDRESSES_MAX)
        count += streq(entry->address, address);
    return count;
}

START_TEST(the_book_has_each_address_once_until_nothing_names_it) {
    AddressBook book = {};

    STRV_FOREACH (address, STRV("10.0.0.1", "fd00::1", "FD00:0::0:1", "db-0", "", "10.0.0.1:3306"))
        address_book_name(&book, *address, NOW);
    address_book_name(&book, NULL, NOW);
    ck_assert_uint_eq(count_entries(&book, ""), ADDRESSES_MAX - 2);

    address_book_name(&book, "fd00::1", NOW + 1);
    address_book_forget_unnamed(&book, NOW + ADDRESS_FORGET_USEC);
    ck_assert_uint_eq(count_entries(&book, "10.0.0.1"), 0);
    ck_assert_uint_eq(count_entries(&book, "fd00::1"), 1);
}
END_TEST

START_TEST(a_long_list_pushes_out_only_older_addresses) {
    AddressBook book = {};
    char address[ADDRESS_SIZE];

    address_book_name(&book, "10.1.0.1", NOW - 1);
    address_book_name(&book, "10.1.0.2", NOW);
    for (int i = 0; i < 100; i++) {
        snprintf(address, sizeof(address), "10.0.0.%d", i);
        address_book_name(&book, address, NOW);
    }

    ck_assert_uint_eq(count_entries(&book, "10.1.0.1"), 0);
    ck_assert_uint_eq(count_entries(&book, "10.1.0.2"), 1);
    ck_assert_uint_eq(count_entries(&book, "10.0.0.30"), 1);
    ck_assert_uint_eq(count_entries(&book, "10.0.0.31"), 0);
}
END_TEST

START_TEST(a_stream_may_arrive_byte_by_byte) {
    _cleanup_(stream_parser_done) StreamParser parser = {};
    _cleanup_announcement_ Announcement announcement = {};
    MemberSet members = 0;

    for (const char *p = "HTTP/1.1 200 OK\r\nA: b\r\n\r\n{\"version\":1,\"member\":1,\"new\":[]}\n\n"
                         "{\"version\":1,\"member\":2}\n{\"version\":1,\"member\":3}";
         *p; p++) {
        stream_parser_feed(&parser, p, 1);

        int r = stream_parser_next(&parser, &announcement, NULL);
        ck_assert_int_ge(r, 0);
        if (r > 0)
            members |= MEMBER_BIT(announcement.member);
    }
    ck_assert_uint_eq(members, 0b110);
}
END_TEST

static const struct {
    const char *text, *message;
} bad_streams[] = {
    {"HTTP/1.1 503 Service Unavailable\r\n", "it answers with 'HTTP/1.1 503 Service Unavailable'"},
    {"HTTP/1.0 200 OK\n\n{\"version\":2}\n", "its format is version 2"},
    {"HTTP/1.0 200 OK\n\n{\"version\":1}\n", "'member' is missing"},
    {"HTTP/1.0 200 OK\n\n{\"version\":1,\"member\":0,\"epoch\":1}\n", "'cluster' is missing"},
    {"HTTP/1.0 200 OK\n\n{\n", "cannot read the announcement"},
};

START_TEST(a_bad_stream_is_refused) {
    _cleanup_(stream_parser_done) StreamParser parser = {};
    _cleanup_announcement_ Announcement announcement = {};
    _cleanup_error_ Error error = {};

    stream_parser_feed(&parser, bad_streams[_i].text, strlen(bad_streams[_i].text));
    ck_assert_int_lt(stream_parser_next(&parser, &announcement, &error), 0);
    ck_assert_msg(strstr(error.message, bad_streams[_i].message), "%s", error.message);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_book_has_each_address_once_until_nothing_names_it);
    tcase_add_test(tests, a_long_list_pushes_out_only_older_addresses);
    tcase_add_test(tests, a_stream_may_arrive_byte_by_byte);
    tcase_add_loop_test(tests, a_bad_stream_is_refused, 0, ELEMENTSOF(bad_streams));
}
