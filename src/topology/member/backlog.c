/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/backlog.h"

#define PERIOD_USEC (300 * USEC_PER_MSEC)

/* A transaction that should have ended by now is taken to need this part of the time that it has taken. */
#define OVERRUN_DIVISOR 10

#define ESTIMATE_MAX_USEC (7 * USEC_PER_DAY)

static void begin_transaction(Backlog *backlog, usec_t now) {
    backlog->committed_at = now;
    backlog->first_at = 0;
}

static void begin_period(Backlog *backlog, usec_t now) {
    backlog->period_began_at = now;
    backlog->period_executed = backlog->executed;
}

void backlog_note_transactions(Backlog *backlog, usec_t now, uint64_t executed, uint64_t pending) {
    if (pending == 0 || backlog->pending == 0 || executed < backlog->executed) {
        *backlog = (Backlog){.executed = executed, .pending = pending, .committed_at = now};
        return begin_period(backlog, now);
    }

    backlog->pending = pending;
    if (executed == backlog->executed)
        return;

    backlog->executed = executed;
    begin_transaction(backlog, now);

    usec_t period = time_since(now, backlog->period_began_at);
    if (period >= PERIOD_USEC) {
        backlog->paces[1] = backlog->paces[0];
        backlog->paces[0] = period / (executed - backlog->period_executed);
        begin_period(backlog, now);
    }
}

void backlog_note_blocked(Backlog *backlog, usec_t now) {
    begin_transaction(backlog, now);
    begin_period(backlog, now);
}

bool backlog_needs_progress(const Backlog *backlog, usec_t now) {
    return backlog->pending > 0 && time_since(now, backlog->committed_at) >= PERIOD_USEC;
}

void backlog_note_progress(Backlog *backlog, usec_t now, ApplierProgress progress) {
    /* The counter starts again with the applier. */
    if (backlog->first_at == 0 || progress.applied_bytes < backlog->last.applied_bytes) {
        backlog->first = progress;
        backlog->first_at = backlog->moved_at = now;
    } else if (progress.applied_bytes > backlog->last.applied_bytes)
        backlog->moved_at = now;

    backlog->last = progress;
}

static usec_t to_usec(double estimate) {
    return (usec_t) MIN(estimate, (double) ESTIMATE_MAX_USEC);
}

static usec_t estimate_from_progress(const Backlog *backlog, usec_t now) {
    usec_t spent = time_since(now, backlog->committed_at);

    if (backlog->first_at == 0 || backlog->moved_at == backlog->first_at)
        return spent;

    double usec_per_byte = (double) (backlog->moved_at - backlog->first_at) /
                           (double) (backlog->last.applied_bytes - backlog->first.applied_bytes);
    usec_t total = to_usec(usec_per_byte * (double) backlog->last.unapplied_bytes);
    usec_t standstill = time_since(now, backlog->moved_at);
    usec_t least = MAX(standstill, spent / OVERRUN_DIVISOR);

    return total > spent + least ? total - spent : least;
}

usec_t backlog_estimate(const Backlog *backlog, usec_t now) {
    if (backlog->pending == 0)
        return 0;

    usec_t pace = MIN(backlog->paces[0], backlog->paces[1]);
    usec_t from_commits = to_usec((double) pace * (double) backlog->pending);
    usec_t from_progress = estimate_from_progress(backlog, now);

    return MAX(from_commits, from_progress);
}
