/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides for how long a request to a store is repeated after a transient failure.
 *
 * A store that has never answered is more likely misconfigured than away, and nothing is lost yet by giving
 * up, so its requests get only a few attempts. Once the store has answered, a failure is an outage, and the
 * request is repeated until the store is back. The caller merely blocks meanwhile, so a backup or a restore
 * goes on from the part where it was. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

/* Lasts as long as its store. */
typedef struct RetryPolicy {
    unsigned attempts; /* the most times that a request is sent, unless there is an outage to wait out */
    usec_t patience;   /* for how long to wait out an outage; with 0, `attempts` always applies */
    bool store_works;  /* a request has succeeded, and no outage has outlasted the patience since */
} RetryPolicy;

/* The attempts at one request. The caller sets the first two fields. */
typedef struct Retry {
    RetryPolicy *policy;
    usec_t started; /* by the monotonic clock, as are the other times */
    unsigned failures;
    usec_t first_failure, logged;
} Retry;

/* Whether a transient failure would now be taken for an outage. */
bool retry_policy_waits(const RetryPolicy *policy);

/* Counts a transient failure. Returns the pause before the next attempt, or 0 to give up. */
usec_t retry_next_pause(Retry *retry, usec_t now);

/* Takes the outcome of an attempt. Returns true, after a pause, if the caller is to make another. Logs the
 * start of an outage, its cause once a minute, and its end. */
bool retry_again(Retry *retry, int r, bool transient, Error *error);
