/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Takes the values of rows out of mysqld's logs. A pod's log is open to people who may not read the data. */

#include "lib/base/buffer.h"
#include "lib/base/clock.h"

/* When the entries in a piece of the slow query log can have been written, on the real-time clock. */
typedef struct TimeSpan {
    usec_t from, until;
} TimeSpan;

/* Appends the entries in a piece of the slow query log, which may start and end anywhere. Each statement
 * becomes one line, with ? for each value and without its comments. Returns how many bytes were used. The
 * rest is an unfinished entry, with which the next piece should start. */
size_t redact_slow_log(const Buffer *piece, TimeSpan written, Buffer *out);

/* What is known from earlier lines of the error log. Zeroed for each run of mysqld. */
typedef struct ErrorLogState {
    bool started;      /* mysqld has logged a message in its own format */
    bool in_backtrace; /* of a crash, up to where that quotes the statement */
} ErrorLogState;

/* Takes a line of the error log without its newline. Returns what may be shown of it, or NULL for nothing. */
char *redact_error_line(ErrorLogState *state, const char *line);
