/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/doctor/finding.h"

#include "client/view-field.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define LISTED_MAX 4

static const struct {
    const char *name;
    Colour colour;
} results[] = {
    [CHECK_OK] = {"ok", COLOUR_GOOD},
    [CHECK_ADVICE] = {"advice", COLOUR_NONE},
    [CHECK_WARNING] = {"warning", COLOUR_WARNING},
    [CHECK_FAILED] = {"failed", COLOUR_BAD},
    [CHECK_SKIPPED] = {"skipped", COLOUR_NONE},
};

void add_finding(Doctor *doctor, CheckResult outcome, const char *remedy, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *message = xvasprintf(format, arguments);
    va_end(arguments);

    json_append(doctor->findings,
                JSON_OBJECT(
        {"check", json_string(doctor->check)},
        {"result", json_string(results[outcome].name)},
        {"message", view_string(message)},
        {"remedy", view_string(remedy)}));
}

char *summarize_list(char *const *items) {
    size_t count = 0;
    Buffer text = {};

    STRV_FOREACH (item, items) {
        if (count < LISTED_MAX)
            buffer_printf(&text, "%s%s", count > 0 ? ", " : "", *item);
        count++;
    }
    if (count > LISTED_MAX)
        buffer_printf(&text, " and %zu more", count - LISTED_MAX);
    return buffer_steal(&text);
}

void render_finding(Page *page, Json *finding) {
    const char *result = json_get_string(finding, "result"), *remedy = json_get_string(finding, "remedy");

    ARRAY_FOREACH (outcome, results, ELEMENTSOF(results))
        if (streq(outcome->name, result))
            page_literal(page, outcome->colour, "%-7s", result);
    page_literal(page, COLOUR_BOLD, "  %-7s", json_get_string(finding, "check"));
    page_literal(page, COLOUR_NONE, "  ");

    size_t indent = page->column;
    page_hang(page);
    page_line(page, COLOUR_NONE, "%s", json_get_string(finding, "message"));
    if (isempty(remedy))
        return;

    page_literal(page, COLOUR_NONE, "%*s", (int) indent, "");
    page_hang(page);
    page_line(page, COLOUR_BOLD, "%s", remedy);
}

bool findings_have_failure(Json *findings) {
    return json_find(findings, "result", results[CHECK_FAILED].name);
}
