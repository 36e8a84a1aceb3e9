/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Waiting for something that goes on whether or not anybody waits: progress, --timeout, and Ctrl-C, which
 * says so and ends the program.
 *
 *     _cleanup_wait_ Wait wait = wait_begin(options, "the change");
 *     do {
 *         r = look(...);  return if it has ended
 *         wait_note(&wait, what it is doing);
 *     } while ((r = wait_pause(&wait, r, error)) >= 0);
 */

#include "cmd/mysqlopctl/options.h"

typedef struct Wait {
    const char *what; /* for "... goes on" */
    usec_t timeout;
    usec_t started;
    usec_t last_success;
    char *printed; /* the last note that got a line of its own */
    char *note;
} Wait;

/* One at a time. */
Wait wait_begin(const Options *options, const char *what);
void wait_done(Wait *wait);
#define _cleanup_wait_ _cleanup_(wait_done)

/* Tells of progress, unless the note is empty or the last one again. */
void wait_note(Wait *wait, const char *note);

/* Takes the result of a look at something that has not ended, and pauses until the next is due. A look that
 * fails is borne for a minute, unless with -ENOENT or -EPERM. */
int wait_pause(Wait *wait, int result, Error *error);
