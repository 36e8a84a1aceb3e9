/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Times and spans are microseconds, as in sd-event. */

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

/* RFC 3339 in UTC: whole seconds, or the six decimals of a Kubernetes MicroTime. */
char *timestamp_format(usec_t time, bool micro);

/* RFC 3339 with any offset. */
int timestamp_parse(const char *s, usec_t *ret);

/* Makes *source fire once, after the delay and within a millisecond of it. The first call creates the
 * source, and later ones move it. Its owner releases it with sd_event_source_disable_unref(). */
int timer_arm(sd_event *event, sd_event_source **source, usec_t delay, sd_event_time_handler_t handler,
              void *userdata);
