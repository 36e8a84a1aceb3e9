/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Results go to standard output. Progress, questions and errors go to standard error. */

#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/output/render.h"
#include "lib/base/json.h"

static inline bool output_is_data(const Options *options) {
    return options->output == OUTPUT_JSON || options->output == OUTPUT_YAML;
}

void output_data(const Options *options, Json *json);

Page output_page(const Options *options);

/* For lines that a pipe's reader wants whole. */
Page output_line_page(const Options *options);
Style output_style(const Options *options);

/* Prints the page, through a pager if it is taller than the terminal. */
void output_show(const Options *options, Page *page);

/* The view as JSON or YAML if that was asked for, and otherwise the sentence. */
void output_result(const Options *options, Json *view, const char *format, ...) _printf_(3, 4);

void output_note(const char *format, ...) _printf_(1, 2);

/* Says that there is nothing of the kind where the options look. */
void output_none(Page *page, const Options *options, const ViewKind *kind, const char *namespace);

#define ERASE_LINE "\r\033[K"

/* Whether standard error is a terminal on which a line can be rewritten. */
bool output_is_live(void);

/* There, shows a line until the next output of any kind, or until it is called with NULL. */
void output_transient(const char *text);

/* -ECANCELED unless --yes was given or the person at the terminal says yes; -EUSAGE if there is no terminal.
 */
int output_confirm(const Options *options, const char *question, Error *error);
