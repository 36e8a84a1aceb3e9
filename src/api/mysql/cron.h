/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Schedules as a CronJob reads them. Kubernetes runs them; we only have to tell when it has not. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef enum CronField {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELDS,
} CronField;

typedef struct Cron {
    uint64_t values[CRON_FIELDS]; /* a bit for each */
    bool either_day;              /* both the day and the weekday are given, and one of them will do */
} Cron;

/* Five fields, or @daily and the like. A schedule whose day never comes is refused. */
int cron_parse(const char *text, Cron *ret, Error *error);

/* The first run after this time, in UTC. */
usec_t cron_next(const Cron *cron, usec_t after);

/* By when a run after this time has come for certain, in a zone whose rules we do not know: the daemon's
 * image has no time zone database. A time at which it has run before, or else 0, narrows the zone down. */
usec_t cron_next_at_latest(const Cron *cron, usec_t after, usec_t earlier_run);

/* Whether it has the form of an IANA name, such as Europe/Berlin or UTC. */
bool time_zone_is_plausible(const char *name);
