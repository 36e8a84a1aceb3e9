/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/help.h"

#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define SUMMARY_COLUMN 32

static void help_row(Page *page, const char *term, const char *summary) {
    page_literal(page, COLOUR_NONE, "  %s", term);
    if (page->column + 2 > SUMMARY_COLUMN)
        page_newline(page);
    page_literal(page, COLOUR_NONE, "%*s", (int) (SUMMARY_COLUMN - page->column), "");
    page_hang(page);
    page_words(page, COLOUR_NONE, "%s", summary);
    page_newline(page);
}

static void help_heading(Page *page, const char *heading) {
    page_newline(page);
    page_line(page, COLOUR_BOLD, "%s:", heading);
}

static void help_options(Page *page, const char *heading, const Option *options) {
    if (options)
        help_heading(page, heading);

    OPTION_FOREACH (option, options) {
        char letter[] = {'-', option->letter, ',', '\0'};
        _cleanup_free_ char *term = xasprintf("%3s --%s%s%s", option->letter ? letter : "", option->name,
                                              option->value ? " " : "", strempty(option->value));

        help_row(page, term, option->help);
    }
}

static void help_for_verb(Page *page, const Verb *verb) {
    _cleanup_free_ char *usage = verb_usage(verb);

    page_line(page, COLOUR_NONE, "%s %s [OPTIONS]", program_name(), usage);
    page_newline(page);
    page_line(page, COLOUR_NONE, "%s.", verb->summary);
    help_options(page, "Options", verb->options);
}

static void help_for_all(Page *page, const Verb *const *verbs) {
    page_line(page, COLOUR_NONE, "%s [OPTIONS] [VERB] ...", program_name());
    page_newline(page);
    page_line(
        page, COLOUR_NONE,
        "Show and control what mysqlop runs. NAME is a MySQLCluster, MEMBER one of its pods, and RESOURCE "
        "the name of anything that mysqlop serves, or KIND/NAME.");

    help_heading(page, "Verbs");
    for (const Verb *const *verb = verbs; *verb; verb++) {
        _cleanup_free_ char *usage = verb_usage(*verb);

        help_row(page, usage, (*verb)->summary);
    }
}

int help_print(const Options *options, const Verb *verb) {
    _cleanup_page_ Page page = output_page(options);

    if (verb)
        help_for_verb(&page, verb);
    else
        help_for_all(&page, options->verbs);
    help_options(&page, "Options of every verb", common_options);

    page_newline(&page);
    page_line(&page, COLOUR_NONE, "Exit status: 0 fine, 1 failed, 2 usage, 3 not healthy, 4 not found.");
    page_line(&page, COLOUR_NONE, "See mysqlopctl(1)%s.",
              verb ? "" : ", and VERB --help for a verb's own options");
    output_show(options, &page);
    return EXIT_FINE;
}

static int run_help(const Options *options, Error *error) {
    const char *name = options->arguments[0];
    const Verb *verb = name ? verb_find(options->verbs, name) : NULL;

    if (name && !verb)
        return error_set(error, -EUSAGE, "there is no verb \"%s\"; --help lists them", name);
    return help_print(options, verb);
}

const Verb help_verb = {
    .name = "help",
    .arguments = "[VERB]",
    .summary = "Show this help, or a verb's",
    .run = run_help,
    .arguments_max = 1,
};
