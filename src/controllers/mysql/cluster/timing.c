/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/timing.h"

/* A plan's requeue replaces the runtime's periodic pass, which a later time would therefore put off. */
#define REQUEUE_MAX (10 * USEC_PER_MINUTE)

usec_t timestamp_or_zero(const char *timestamp) {
    usec_t time;

    if (!timestamp || timestamp_parse(timestamp, &time) < 0)
        return 0;
    return time;
}

bool time_has_come(usec_t time, usec_t now, Plan *plan) {
    if (now < time)
        plan_requeue(plan, MIN(time - now, REQUEUE_MAX));
    return now >= time;
}
