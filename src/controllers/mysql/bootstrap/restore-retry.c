/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/restore-retry.h"

#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/backup.h"

/* Before a failed Job is run again. The last doubles with each failure. */
#define PAUSE_INTERRUPTED (2 * USEC_PER_SEC)
#define PAUSE_STORE (15 * USEC_PER_SEC)
#define PAUSE_OTHERWISE (5 * USEC_PER_SEC)

#define PATIENCE (30 * USEC_PER_MINUTE)

/* A Job that has run for this long is taken to have got past what stopped the one before it. */
#define RETRY_PROVEN_AFTER USEC_PER_MINUTE

void restore_setback_done(RestoreSetback *setback) {
    trouble_done(&setback->trouble);
}

/* A registry that is away for a moment looks like an image that does not exist, and a node may be on its way.
 * A pod that is merely pending may be pulling its image over a slow link. */
static usec_t start_patience(const char *reason) {
    if (streq(reason, "ImageMissing"))
        return USEC_PER_MINUTE;
    return streq(reason, "PodPending") ? PATIENCE : 10 * USEC_PER_MINUTE;
}

/* The cause lies outside the cluster's spec, and can go away without the daemon seeing a change. */
static bool reason_may_pass(const char *reason) {
    return streq(reason, BACKUP_REASON_STORE) || streq(reason, BACKUP_REASON_KEY);
}

static usec_t stored_since(Json *stored) {
    return timestamp_or_zero(json_get_string(stored, "heldUpSince"));
}

static usec_t retry_pause(const char *reason, unsigned failures) {
    if (reason_may_pass(reason))
        return PAUSE_STORE;
    return streq(reason, REASON_INTERRUPTED) ? PAUSE_INTERRUPTED : PAUSE_OTHERWISE << failures;
}

static void judge_failure(RestoreSetback *setback, const JobOutcome *outcome, Json *stored,
                          const char *advice, usec_t now, Plan *plan) {
    const char *reason = outcome->trouble.reason, *message = outcome->trouble.message;
    bool lasting = outcome->refused || json_get_bool(outcome->result, "storeRefuses");
    bool counts = !lasting && !reason_may_pass(reason);

    setback->failures += counts;
    bool exhausted = counts && setback->failures >= RESTORE_TRIES_MAX;
    _cleanup_free_ char *tries =
        counts ? xasprintf(" That was try %u of %d.", setback->failures, RESTORE_TRIES_MAX) : NULL;
    trouble_set(&setback->trouble, reason, "%s%s%s %s", message, text_has_suffix(message, ".") ? "" : ".",
                strempty(tries), advice);

    if (exhausted || (lasting && !reason_may_pass(reason))) {
        setback->failed = true;
        return;
    }

    setback->held_up_since = stored_since(stored) ?: now;
    setback->failed = lasting || time_has_come(setback->held_up_since + PATIENCE, now, plan);
    setback->run_again = time_has_come(outcome->since + retry_pause(reason, setback->failures), now, plan);
}

/* The last Job's failure stays on show until the present one has run for long enough to do better. */
static void keep_earlier_failure(RestoreSetback *setback, const JobOutcome *outcome, Json *stored, usec_t now,
                                 Plan *plan) {
    const char *reason = json_get_string(stored, "reason");

    if (stored_since(stored) == 0)
        return;
    if (outcome->state == JOB_RUNNING && time_has_come(outcome->since + RETRY_PROVEN_AFTER, now, plan))
        return;

    trouble_set(&setback->trouble,
                streq(reason, REASON_INTERRUPTED) ? REASON_INTERRUPTED : backup_reason(reason), "%s",
                strempty(json_get_string(stored, "message")));
    setback->held_up_since = stored_since(stored);
    setback->failed = streq(json_get_string(stored, "phase"), "Failed");
}

RestoreSetback restore_setback_judge(const JobOutcome *outcome, Json *stored, unsigned failures,
                                     const char *advice, usec_t now, Plan *plan) {
    const Trouble *trouble = &outcome->trouble;
    RestoreSetback setback = {.failures = MIN(failures, RESTORE_TRIES_MAX - 1U)};

    if (outcome->state == JOB_FAILED)
        judge_failure(&setback, outcome, stored, advice, now, plan);
    else if (trouble->reason) {
        trouble_set(&setback.trouble, trouble->reason, "%s", trouble->message);
        setback.failed = time_has_come(outcome->since + start_patience(trouble->reason), now, plan);
    } else
        keep_earlier_failure(&setback, outcome, stored, now, plan);
    return setback;
}

/* InvalidRequest is also the Job's answer to a volume that has data, and with a reason that is not one of its
 * own the program may never have looked. */
bool restore_reason_proves_empty(const char *reason) {
    return streq(reason, backup_reason(reason)) && !streq(reason, BACKUP_REASON_INVALID) &&
           !streq(reason, BACKUP_REASON_FAILED);
}
