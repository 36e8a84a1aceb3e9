/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A Page is a buffer of text for a person to read, which is wrapped, aligned and perhaps coloured as it is
 * added. Control characters are escaped, so that text from a server cannot send commands to the terminal. A
 * verb fills a page and then prints it with output_show(), which knows by then whether a pager is needed. */

#include <stdio.h>

#include "lib/base/buffer.h"

typedef enum Colour {
    COLOUR_NONE,
    COLOUR_BOLD,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD,
} Colour;

typedef struct Page {
    Buffer text;
    size_t width;
    size_t height; /* the terminal's rows; 0 if the output is not a terminal */
    bool colour;
    bool unicode;
    bool shorten; /* table cells may be cut to fit; never in a pipe, where names must stay whole */
    size_t column;
    size_t indent; /* the column at which a wrapped line continues */
    bool spaced;   /* a space is due before the next word */
} Page;

/* An empty page that suits the stream: 80 columns and no colour, unless the stream is a terminal. */
Page page_for(FILE *stream);
void page_done(Page *page);
#define _cleanup_page_ _cleanup_(page_done)

/* Writes the page's text to the stream, and empties the page. */
void page_flush(Page *page, FILE *stream);

/* Adds text, and wraps it between words. */
void page_words(Page *page, Colour colour, const char *format, ...) _printf_(3, 4);

/* The same, and ends the line. */
void page_line(Page *page, Colour colour, const char *format, ...) _printf_(3, 4);

/* Adds text without wrapping: for padding, and for a command that the user will paste. */
void page_literal(Page *page, Colour colour, const char *format, ...) _printf_(3, 4);

/* Sets a hanging indent: until page_newline(), wrapped lines continue at the present column. */
void page_hang(Page *page);
void page_newline(Page *page);

/* A dot that starts a paragraph. */
void page_bullet(Page *page, Colour colour);

/* How many bytes of UTF-8 text fit into this many columns. */
size_t text_prefix_size(const char *s, size_t width);

/* How many columns this many bytes of UTF-8 text take, at one column for each character. */
size_t text_width(const char *s, size_t size);
