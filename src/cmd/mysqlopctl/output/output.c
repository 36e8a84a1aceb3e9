/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"

#include <strings.h>

#include "api/kind.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/pager.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"

bool output_is_live(void) {
    return isatty(STDERR_FILENO) && !streq(getenv("TERM"), "dumb");
}

void output_transient(const char *text) {
    static bool shown;

    if ((!text && !shown) || !output_is_live())
        return;

    /* The text is cut to the terminal's width, since ERASE_LINE would not erase a line that has wrapped. */
    _cleanup_free_ char *printable = text_printable(text);
    (void) fprintf(stderr, ERASE_LINE "%.*s", (int) text_prefix_size(printable, page_for(stderr).width - 1),
                   printable);
    shown = text;
}

void output_data(const Options *options, Json *json) {
    bool yaml = options->output == OUTPUT_YAML;
    _cleanup_free_ char *text = yaml ? yaml_format(json) : json_format_pretty(json);

    output_transient(NULL);
    printf("%s%s", text, yaml ? "" : "\n");
}

Page output_page(const Options *options) {
    Page page = page_for(stdout);

    if (options->output == OUTPUT_WIDE)
        page.shorten = false;
    return page;
}

Page output_line_page(const Options *options) {
    Page page = output_page(options);

    if (!page.shorten)
        page.width = SIZE_MAX;
    return page;
}

Style output_style(const Options *options) {
    return (Style){
        .wide = options->output == OUTPUT_WIDE,
        .legend = options->legend,
        .namespaces = option_is_set(options, "all-namespaces"),
        .now = clock_realtime(),
    };
}

void output_show(const Options *options, Page *page) {
    size_t lines = 0;

    for (size_t i = 0; i < page->text.size; i++)
        lines += page->text.data[i] == '\n';

    output_transient(NULL);
    if (options->pager && page->height > 0 && lines >= page->height && !streq(getenv("TERM"), "dumb") &&
        pager_show(page->text.data) >= 0)
        buffer_done(&page->text);
    else
        page_flush(page, stdout);
}

/* The line is wrapped only on a terminal, since a script that reads a pipe searches for whole sentences. */
static void _printf_(2, 0) print_line(FILE *stream, const char *format, va_list arguments) {
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    _cleanup_page_ Page page = page_for(stream);

    if (!isatty(fileno(stream)))
        page.width = SIZE_MAX;
    page_line(&page, COLOUR_NONE, "%s", text);
    output_transient(NULL);
    page_flush(&page, stream);
}

void output_result(const Options *options, Json *view, const char *format, ...) {
    va_list arguments;

    if (output_is_data(options)) {
        output_data(options, view);
        return;
    }

    va_start(arguments, format);
    print_line(stdout, format, arguments);
    va_end(arguments);
}

void output_note(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    print_line(stderr, format, arguments);
    va_end(arguments);
}

void output_none(Page *page, const Options *options, const ApiKind *kind, const char *namespace) {
    const char *what = api_kind_is_cluster(kind) ? kind->word : kind->resource.plural;

    if (!options->legend)
        return;

    if (option_is_set(options, "all-namespaces"))
        page_line(page, COLOUR_NONE, "There are no %s.", what);
    else
        page_line(page, COLOUR_NONE, "There are no %s in namespace %s. -A looks in all of them.", what,
                  namespace);
}

int output_confirm(const Options *options, const char *question, Error *error) {
    _cleanup_free_ char *line = NULL;
    size_t allocated = 0;

    if (options->yes)
        return 0;
    if (!isatty(STDIN_FILENO))
        return error_set(error, -EUSAGE, "there is no terminal to confirm on: add --yes");

    _cleanup_free_ char *printable = text_printable(question);
    (void) fprintf(stderr, "%s [y/N] ", printable);
    const char *answer = getline(&line, &allocated, stdin) < 0 ? "" : text_strip(line);
    if (strcasecmp(answer, "y") != 0 && strcasecmp(answer, "yes") != 0)
        return error_set(error, -ECANCELED, "nothing was done");
    return 0;
}
