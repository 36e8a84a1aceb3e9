/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Text on its way to a person: wrapped, aligned and perhaps coloured. Whatever is put on a page is made
 * printable, so that nothing from a server can command the terminal. */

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
    size_t height; /* 0 unless it is for a terminal */
    bool colour;
    bool unicode;
    bool shorten; /* table cells may be cut to fit; never for a pipe, whose reader wants whole names */
    size_t column;
    size_t indent; /* of the lines that wrapping starts */
    bool spaced;   /* a space is due before the next word */
} Page;

/* Suited to the stream: 80 columns and no colour unless it is a terminal. */
Page page_for(FILE *stream);
void page_done(Page *page);
#define _cleanup_page_ _cleanup_(page_done)

/* Writes out what it holds, and empties it. */
void page_flush(Page *page, FILE *stream);

/* Breaks lines between words. */
void page_words(Page *page, Colour colour, const char *format, ...) _printf_(3, 4);

/* The same, and ends the line. */
void page_line(Page *page, Colour colour, const char *format, ...) _printf_(3, 4);

/* Never breaks the line: for padding, and for a command that will be pasted. */
void page_literal(Page *page, Colour colour, const char *format, ...) _printf_(3, 4);

/* Lines that wrap will start at the present column, until page_newline(). */
void page_hang(Page *page);
void page_newline(Page *page);

/* A dot that starts a paragraph. */
void page_bullet(Page *page, Colour colour);

/* The start of printable text, up to so many columns, in bytes. */
size_t text_prefix_size(const char *s, size_t width);

/* The columns that printable text takes. */
size_t text_width(const char *s, size_t size);
