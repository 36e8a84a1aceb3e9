/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Removes users' data from mysqld's slow query log and error log, before the agent copies them to the pod's
 * log. People who may read a pod's log need not be allowed to read the database. spec.config.logValues turns
 * this off. */

#include "lib/base/buffer.h"
#include "lib/base/clock.h"

/* The span of wall-clock time in which a piece of the slow query log was written. */
typedef struct TimeSpan {
    usec_t from, until;
} TimeSpan;

/* Appends the redacted entries of a piece of the slow query log to `out`. The piece may start and end
 * anywhere. Each statement becomes one line, with ? for each value and without its comments. Returns how many
 * bytes of the piece were used. The remaining bytes are an unfinished entry, with which the next piece should
 * start. */
size_t redact_slow_log(const Buffer *piece, TimeSpan written, Buffer *out);

/* What earlier lines of the error log have shown. Zero it each time that mysqld starts. */
typedef struct ErrorLogState {
    bool started;      /* mysqld has logged a message in its own format */
    bool in_backtrace; /* in a crash report, before the line that quotes the statement */
} ErrorLogState;

/* Takes a line of the error log without its line feed. Returns a copy of the part that may be shown, or NULL
 * if the whole line must be dropped. */
char *redact_error_line(ErrorLogState *state, const char *line);
