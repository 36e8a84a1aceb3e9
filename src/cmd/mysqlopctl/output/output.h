/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All that mysqlopctl prints goes through here. Results go to standard output: as JSON or YAML if -o asks for
 * that, and otherwise as text that a verb has put on a Page (page.h). Progress, questions and errors go to
 * standard error, so that they never mix with what a script reads. */

#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/output/render.h"
#include "lib/base/json.h"

static inline bool output_is_data(const Options *options) {
    return options->output == OUTPUT_JSON || options->output == OUTPUT_YAML;
}

void output_data(const Options *options, Json *json);

/* An empty page for standard output. */
Page output_page(const Options *options);

/* The same, but lines are wrapped only on a terminal and without -o wide, so that grep finds them whole. */
Page output_line_page(const Options *options);
Style output_style(const Options *options);

/* Prints the page, through a pager if it is taller than the terminal. */
void output_show(const Options *options, Page *page);

/* Prints the view as JSON or YAML if -o asks for that, and otherwise prints the sentence. */
void output_result(const Options *options, Json *view, const char *format, ...) _printf_(3, 4);

/* Prints a line on standard error. */
void output_note(const char *format, ...) _printf_(1, 2);

/* Adds the line that says that no resource of this kind was found, unless --no-legend was given. */
void output_none(Page *page, const Options *options, const ApiKind *kind, const char *namespace);

#define ERASE_LINE "\r\033[K"

/* Whether standard error is a terminal on which a line can be rewritten. */
bool output_is_live(void);

/* If output_is_live(), shows a status line that the next output of any kind erases. NULL only erases it. */
void output_transient(const char *text);

/* Asks a yes-or-no question, unless --yes was given. Fails with -ECANCELED unless the answer is yes, and with
 * -EUSAGE if there is no terminal to ask on. */
int output_confirm(const Options *options, const char *question, Error *error);
