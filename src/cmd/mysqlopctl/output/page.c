/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/page.h"

#include <langinfo.h>
#include <sys/ioctl.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define WIDTH_DEFAULT 80
#define WIDTH_MIN 40

static const char *const escapes[] = {
    [COLOUR_BOLD] = "\033[1m",
    [COLOUR_GOOD] = "\033[32m",
    [COLOUR_WARNING] = "\033[33m",
    [COLOUR_BAD] = "\033[1;31m",
};

Page page_for(FILE *stream) {
    Page page = {.width = WIDTH_DEFAULT, .unicode = streq(nl_langinfo(CODESET), "UTF-8")};
    struct winsize size;

    if (!isatty(fileno(stream)))
        return page;

    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        page.width = MAX(size.ws_col, WIDTH_MIN);
        page.height = size.ws_row;
    }
    page.colour = isempty(getenv("NO_COLOR")) && !streq(getenv("TERM"), "dumb");
    page.shorten = true;
    return page;
}

void page_done(Page *page) {
    buffer_done(&page->text);
}

void page_flush(Page *page, FILE *stream) {
    _cleanup_free_ char *text = buffer_steal(&page->text);

    /* main() checks standard output for errors before it exits. */
    (void) fputs(text, stream);
    (void) fflush(stream);
}

size_t text_width(const char *s, size_t size) {
    size_t width = 0;

    for (size_t i = 0; i < size; i++)
        width += ((unsigned char) s[i] & 0xc0) != 0x80;
    return width;
}

size_t text_prefix_size(const char *s, size_t width) {
    size_t size = 0;

    for (; width > 0 && s[size]; width--)
        do
            size++;
        while (((unsigned char) s[size] & 0xc0) == 0x80);
    return size;
}

static void page_put(Page *page, Colour colour, const char *s, size_t size) {
    const char *escape = page->colour && size > 0 ? escapes[colour] : NULL;

    if (page->spaced) {
        buffer_puts(&page->text, " ");
        page->column++;
        page->spaced = false;
    }
    buffer_printf(&page->text, "%s%.*s%s", strempty(escape), (int) size, s, escape ? "\033[0m" : "");
    page->column += text_width(s, size);
}

static void page_word(Page *page, Colour colour, const char *word, size_t size) {
    if (page->spaced && page->column + 1 + text_width(word, size) > page->width) {
        buffer_printf(&page->text, "\n%*s", (int) page->indent, "");
        page->column = page->indent;
        page->spaced = false;
    }
    page_put(page, colour, word, size);
}

void page_words(Page *page, Colour colour, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *raw = xvasprintf(format, arguments);
    va_end(arguments);

    _cleanup_free_ char *text = text_printable(raw);
    for (const char *p = text; *p;) {
        size_t size = strcspn(p, " ");

        if (size > 0)
            page_word(page, colour, p, size);
        else
            page->spaced = true;
        p += MAX(size, 1);
    }
}

void page_line(Page *page, Colour colour, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    va_end(arguments);

    page_words(page, colour, "%s", text);
    page_newline(page);
}

void page_literal(Page *page, Colour colour, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *raw = xvasprintf(format, arguments);
    va_end(arguments);

    _cleanup_free_ char *text = text_printable(raw);
    page_put(page, colour, text, strlen(text));
}

void page_hang(Page *page) {
    page->indent = page->column;
}

void page_newline(Page *page) {
    buffer_puts(&page->text, "\n");
    page->column = page->indent = 0;
    page->spaced = false;
}

void page_bullet(Page *page, Colour colour) {
    page_literal(page, colour, "%s", page->unicode ? "\u25cf" : "*");
    page_literal(page, COLOUR_NONE, " ");
    page_hang(page);
}
