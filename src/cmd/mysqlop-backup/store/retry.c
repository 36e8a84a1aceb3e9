/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/retry.h"

#include <inttypes.h>

#include "lib/base/log.h"
#include "lib/base/random.h"

#define FIRST_PAUSE_USEC (200 * USEC_PER_MSEC)
#define LONGEST_PAUSE_USEC (5 * USEC_PER_SEC)
#define DOUBLINGS_MAX 8U

/* Attempts that each end in a time-out would add up to minutes, so none begins after this long. */
#define ATTEMPTS_USEC (15 * USEC_PER_SEC)

bool retry_policy_waits(const RetryPolicy *policy) {
    return policy->store_works && policy->patience > 0;
}

usec_t retry_next_pause(Retry *retry, usec_t now) {
    const RetryPolicy *policy = retry->policy;
    usec_t pause = MIN(FIRST_PAUSE_USEC << MIN(retry->failures, DOUBLINGS_MAX), LONGEST_PAUSE_USEC);

    if (retry->failures++ == 0)
        retry->first_failure = now;

    if (retry_policy_waits(policy))
        return now - retry->first_failure < policy->patience ? pause : 0;
    return retry->failures < policy->attempts && now - retry->started < ATTEMPTS_USEC ? pause : 0;
}

bool retry_again(Retry *retry, int r, bool transient, Error *error) {
    RetryPolicy *policy = retry->policy;
    usec_t now = clock_monotonic();

    if (r >= 0 || r == -ENOENT) {
        if (retry->logged > 0)
            log_notice("The store is back after %" PRIu64 " s.", (now - retry->first_failure) / USEC_PER_SEC);
        policy->store_works = true;
        return false;
    }
    if (!transient)
        return false;

    usec_t pause = retry_next_pause(retry, now);
    if (pause == 0) {
        if (retry_policy_waits(policy))
            (void) error_wrap(error, r, "gave up after %" PRIu64 " minutes",
                              policy->patience / USEC_PER_MINUTE);

        /* The caller may go on to clean up in the store, which must not wait all that time again. */
        policy->store_works = false;
        return false;
    }

    if (retry_policy_waits(policy) && (retry->logged == 0 || now - retry->logged >= USEC_PER_MINUTE)) {
        usec_t left = policy->patience - (now - retry->first_failure);

        log_warning("Waiting for the store, for up to %" PRIu64 " more minutes: %s",
                    (left + USEC_PER_MINUTE - 1) / USEC_PER_MINUTE, error_message(error, r));
        retry->logged = now;
    }

    error_done(error);
    usleep((useconds_t) (pause / 2 + random_below(pause)));
    return true;
}
