/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Parses cron schedules as a Kubernetes CronJob does. The CronJob starts the backups. The daemon needs the
 * schedule only to refuse a bad one, and to notice that a backup is overdue. */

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
    uint64_t values[CRON_FIELDS]; /* for each field, bit N is set if the value N matches */
    bool either_day;              /* neither day nor weekday is a star, so matching one is enough */
} Cron;

/* Takes five fields, or @daily and the like. Refuses a schedule that never runs, such as one for 30
 * February. */
int cron_parse(const char *text, Cron *ret, Error *error);

/* The first run after this time, if the schedule is in UTC. */
usec_t cron_next(const Cron *cron, usec_t after);

/* The latest time by which the first run after `after` must have started, for a schedule in an unknown time
 * zone. (The daemon's image has no time zone database.) `earlier_run` is a time at which the schedule has run
 * before, which narrows down the zone's offset, or 0. */
usec_t cron_next_at_latest(const Cron *cron, usec_t after, usec_t earlier_run);

/* Whether the name has the form of an IANA time zone, such as Europe/Berlin or UTC. */
bool time_zone_is_plausible(const char *name);
