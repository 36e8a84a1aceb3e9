/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/table.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define GAP 2
#define SHORTENED_MIN 10

void table_done(Table *table) {
    ARRAY_FOREACH (cell, table->cells, table->count)
        free(cell->text);
    free(table->cells);
    *table = (Table){};
}

void table_add(Table *table, Colour colour, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    va_end(arguments);

    table->cells = xreallocarray(table->cells, table->count + 1, sizeof(Cell));
    table->cells[table->count++] = (Cell){text_printable(isempty(text) ? "-" : text), colour};
}

void table_add_headings(Table *table, const char *const *headings) {
    STRV_FOREACH (heading, headings)
        table_add(table, COLOUR_NONE, "%s", *heading);
}

void table_end_heading(Table *table) {
    table->columns = table->count;
}

static size_t *column_widths(const Table *table, bool heading) {
    size_t *widths = new0(size_t, table->columns);

    for (size_t i = heading ? 0 : table->columns; i < table->count; i++) {
        const char *text = table->cells[i].text;
        size_t *width = &widths[i % table->columns];

        *width = MAX(*width, text_width(text, strlen(text)));
    }
    return widths;
}

static void narrow_widest(size_t *widths, size_t columns, size_t room) {
    for (;;) {
        size_t total = GAP * (columns - 1), *widest = widths;

        ARRAY_FOREACH (width, widths, columns) {
            total += *width;
            if (*width > *widest)
                widest = width;
        }
        if (total <= room || *widest <= SHORTENED_MIN)
            return;
        (*widest)--;
    }
}

/* Cuts out the middle, since names that start alike differ at their end. */
static char *shorten(const char *text, size_t width, bool unicode) {
    size_t length = text_width(text, strlen(text)), head = (width - 1) / 2;

    if (length <= width)
        return xstrdup(text);
    return xasprintf("%.*s%s%s", (int) text_prefix_size(text, head), text, unicode ? "\u2026" : "~",
                     text + text_prefix_size(text, length - (width - 1 - head)));
}

void table_print(const Table *table, Page *page, size_t indent, bool heading) {
    assert(table->columns > 0 && table->count % table->columns == 0);

    _cleanup_free_ size_t *widths = column_widths(table, heading);
    if (page->shorten)
        narrow_widest(widths, table->columns, page->width - indent);

    for (size_t row = heading ? 0 : table->columns; row < table->count; row += table->columns) {
        size_t start = indent;

        for (size_t i = 0; i < table->columns; i++) {
            const Cell *cell = &table->cells[row + i];
            _cleanup_free_ char *text = shorten(cell->text, widths[i], page->unicode);

            page_literal(page, COLOUR_NONE, "%*s", (int) (start - page->column), "");
            page_literal(page, row == 0 ? COLOUR_BOLD : cell->colour, "%s", text);
            start += widths[i] + GAP;
        }
        page_newline(page);
    }
}
