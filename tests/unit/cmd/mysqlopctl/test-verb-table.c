/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/suggest.h"
#include "cmd/mysqlopctl/verb-table.h"
#include "lib/base/text.h"
#include "unit/unit.h"

START_TEST(every_descriptor_is_complete) {
    ck_assert_str_eq(verb_table[0]->name, "status");

    for (const Verb *const *verb = verb_table; *verb; verb++) {
        size_t count = 0;

        ck_assert_ptr_eq(verb_find(verb_table, (*verb)->name), *verb);
        ck_assert((*verb)->summary && (*verb)->run);
        ck_assert_uint_le((*verb)->arguments_min, (*verb)->arguments_max);
        ck_assert(!(*verb)->arguments == ((*verb)->arguments_max == 0));
        OPTION_FOREACH (option, (*verb)->options)
            count++;
        ck_assert_uint_le(count, VERB_OPTIONS_MAX);
    }
}
END_TEST

static void assert_compatible(const Option *ours, const Option *theirs) {
    OPTION_FOREACH (a, ours)
        OPTION_FOREACH (b, theirs)
            if (streq(a->name, b->name) || (a->letter && a->letter == b->letter))
                ck_assert_msg(!a->value == !b->value, "--%s and --%s", a->name, b->name);
}

/* The descriptors are in many files, and the options of all of them are parsed in one pass. */
START_TEST(verbs_agree_on_whether_a_shared_option_takes_a_value) {
    for (const Verb *const *verb = verb_table; *verb; verb++) {
        assert_compatible((*verb)->options, common_options);
        for (const Verb *const *other = verb + 1; *other; other++)
            assert_compatible((*verb)->options, (*other)->options);
    }
}
END_TEST

START_TEST(only_what_is_close_is_suggested) {
    static const char *const cases[][2] = {
        {"stauts", "status"}, {"STOP", "stop"}, {"switch", "switchover"}, {"delete", NULL}, {"", NULL},
    };

    for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
        Suggestion suggestion = {.typed = cases[i][0]};

        STRV_FOREACH (verb, STRV("start", "status", "stop", "switchover"))
            suggestion_offer(&suggestion, *verb);
        ck_assert_pstr_eq(suggestion.best, cases[i][1]);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, every_descriptor_is_complete);
    tcase_add_test(tests, verbs_agree_on_whether_a_shared_option_takes_a_value);
    tcase_add_test(tests, only_what_is_close_is_suggested);
}
