/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Clocks, timestamps and timers. Points in time and durations are in microseconds, as in sd-event. */

#include <systemd/sd-event.h>

#include "lib/base/macro.h"

typedef uint64_t usec_t;

#define USEC_PER_MSEC ((usec_t) 1000)
#define USEC_PER_SEC (1000 * USEC_PER_MSEC)
#define USEC_PER_MINUTE (60 * USEC_PER_SEC)
#define USEC_PER_HOUR (60 * USEC_PER_MINUTE)
#define USEC_PER_DAY (24 * USEC_PER_HOUR)
#define USEC_INFINITY UINT64_MAX

usec_t clock_monotonic(void);
usec_t clock_realtime(void);

/* The time that has passed between the two, or 0 if `past` is the later one. */
static inline usec_t time_since(usec_t present, usec_t past) {
    return present > past ? present - past : 0;
}

/* Formats a real-time clock value as RFC 3339 in UTC: in whole seconds, or with `micro` to the six decimals
 * of a Kubernetes MicroTime. The caller frees the result. */
char *timestamp_format(usec_t time, bool micro);

/* Parses RFC 3339 with any time zone offset. Returns -EINVAL if s is malformed or NULL, and -ERANGE for a
 * time before 1970 or after 9999. */
int timestamp_parse(const char *s, usec_t *ret);

/* Makes *source fire once, within a millisecond after the delay. Use this instead of sd_event_add_time(),
 * where an accuracy of 0 means that the timer may be 250 ms late.
 *
 * If *source is NULL, this creates it. Otherwise it only moves the time, and keeps the handler and userdata
 * of the first call. The owner releases the source with sd_event_source_disable_unref(). As with any sd-event
 * source, a handler that returns a negative value has its source disabled. */
int timer_arm(sd_event *event, sd_event_source **source, usec_t delay, sd_event_time_handler_t handler,
              void *userdata);
