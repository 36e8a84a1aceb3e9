/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Polling for work that continues whether or not mysqlopctl waits for it. This module prints progress,
 * applies --timeout, tolerates short outages, and on Ctrl-C tells the user that the work goes on.
 *
 *     _cleanup_wait_ Wait wait = wait_begin(options, "the change");
 *     do {
 *         r = fetch(...);
 *         if (r >= 0 && has_ended(...))
 *             return 0;
 *         wait_note(&wait, progress);
 *     } while ((r = wait_pause(&wait, r, error)) >= 0);
 */

#include "cmd/mysqlopctl/options.h"

typedef struct Wait {
    const char *what; /* names the work in messages, as in "the change goes on"; borrowed */
    bool goes_on;     /* false if the caller ends the work when the wait fails */
    usec_t timeout;
    usec_t poll_max; /* the longest pause between two polls, which the caller may lower */
    usec_t started;
    usec_t last_success; /* of a poll */
    char *printed;       /* the last note that was printed on a line of its own */
    char *note;          /* the latest note */
} Wait;

/* Only one Wait may exist at a time, because it installs the handler for SIGINT. */
Wait wait_begin(const Options *options, const char *what);

/* The same, with advice that Ctrl-C prints on a line of its own. The advice may be NULL. */
Wait wait_begin_advising(const Options *options, const char *what, const char *advice);

/* For work that the caller ends if the wait fails. Signals are then the caller's to handle. */
Wait wait_begin_attached(const Options *options, const char *what);

void wait_done(Wait *wait);
#define _cleanup_wait_ _cleanup_(wait_done)

/* Prints a note on the progress, unless it is empty or repeats the last note. */
void wait_note(Wait *wait, const char *note);

/* Takes the result of a poll after which the work has not ended, and sleeps until the next poll is due. Fails
 * when --timeout expires, when polls have been failing for a minute, and at once on -ENOENT or -EPERM. */
int wait_pause(Wait *wait, int result, Error *error);
