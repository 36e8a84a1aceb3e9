/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/throttle.h"

#include <pthread.h>

#include "lib/base/alloc.h"

/* Bytes are handed out in slices that last this long, but not in less than a packet's worth. */
#define SLICES_PER_SECOND 50
#define SLICE_MIN ((uint64_t) 1024)

/* A sender may make up for this much lateness, or each late wake-up would lower the rate. */
#define SLACK_USEC (50 * USEC_PER_MSEC)

struct Throttle {
    uint64_t cap;

    pthread_mutex_t lock; /* guards all the fields below */
    usec_t busy_until;    /* when the bytes handed out so far are paid for */
    uint64_t share;       /* the rate during a loan */
    usec_t loan_start, loan_end;
    uint64_t sent; /* since the start of the loan */
};

Throttle *throttle_new(uint64_t cap) {
    Throttle *throttle = new0(Throttle, 1);

    assert(cap >= THROTTLE_CAP_MIN);
    *throttle = (Throttle){cap, PTHREAD_MUTEX_INITIALIZER};
    return throttle;
}

void throttle_free(Throttle *throttle) {
    free(throttle);
}

uint64_t throttle_cap(const Throttle *throttle) {
    return throttle->cap;
}

size_t throttle_reserve(Throttle *throttle, size_t wanted, usec_t now, usec_t *ret_due) {
    pthread_mutex_lock(&throttle->lock);
    uint64_t rate = now < throttle->loan_end ? throttle->share : throttle->cap;
    uint64_t size = MIN(wanted, MAX(rate / SLICES_PER_SECOND, SLICE_MIN));

    throttle->busy_until =
        MAX(throttle->busy_until, time_since(now, SLACK_USEC)) + size * USEC_PER_SEC / rate;
    throttle->sent += size;
    *ret_due = throttle->busy_until;
    pthread_mutex_unlock(&throttle->lock);
    return size;
}

size_t throttle_take(Throttle *throttle, size_t wanted) {
    usec_t now = clock_monotonic(), due;

    size_t size = throttle_reserve(throttle, wanted, now, &due);
    if (due > now)
        usleep((useconds_t) (due - now));
    return size;
}

static void start_loan(Throttle *throttle, uint64_t share, usec_t now) {
    throttle->share = share;
    throttle->loan_start = now;
    throttle->loan_end = now + THROTTLE_LOAN_USEC;
    throttle->sent = 0;
}

/* The archive is what keeps recent commits safe, so the archiver comes first. It keeps twice what it has
 * lately used, which lets a share that is too small grow. The bounds keep either side from starving. */
uint64_t throttle_lend(Throttle *throttle, usec_t now) {
    uint64_t least = throttle->cap / 8, most = throttle->cap / 4 * 3, wanted = throttle->cap / 2;

    pthread_mutex_lock(&throttle->lock);
    if (now < throttle->loan_end) {
        uint64_t used = throttle->sent * USEC_PER_SEC / MAX(time_since(now, throttle->loan_start), 1);

        wanted = MAX(2 * used, throttle->share / 2);
    }
    uint64_t share = MIN(MAX(wanted, least), most);
    start_loan(throttle, share, now);
    pthread_mutex_unlock(&throttle->lock);
    return throttle->cap - share;
}

/* The archiver may have another cap, if spec.backup.bandwidth has changed since the backup began. */
void throttle_borrow(Throttle *throttle, uint64_t rate, usec_t now) {
    pthread_mutex_lock(&throttle->lock);
    start_loan(throttle, MIN(MAX(rate, THROTTLE_CAP_MIN / 4), throttle->cap), now);
    pthread_mutex_unlock(&throttle->lock);
}
