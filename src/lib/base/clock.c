/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "lib/base/alloc.h"

/* A time zone offset can push a time past this year, which RFC 3339 cannot represent. */
#define YEAR_10000 INT64_C(253402300800)

static usec_t clock_read(clockid_t id) {
    struct timespec now;

    clock_gettime(id, &now);
    return (usec_t) now.tv_sec * USEC_PER_SEC + (usec_t) now.tv_nsec / 1000;
}

usec_t clock_monotonic(void) {
    return clock_read(CLOCK_MONOTONIC);
}

usec_t clock_realtime(void) {
    return clock_read(CLOCK_REALTIME);
}

char *timestamp_format(usec_t time, bool micro) {
    time_t seconds = (time_t) (time / USEC_PER_SEC);
    char date[sizeof("-2147483648-12-31T23:59:59")];
    struct tm tm;

    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &tm));
    return micro ? xasprintf("%s.%06" PRIu64 "Z", date, time % USEC_PER_SEC) : xasprintf("%sZ", date);
}

int timestamp_parse(const char *s, usec_t *ret) {
    struct tm tm = {}, zone = {};
    usec_t fraction = 0;

    s = s ? strptime(s, "%Y-%m-%dT%H:%M:%S", &tm) : NULL;
    if (!s)
        return -EINVAL;

    if (*s == '.') {
        if (!isdigit((unsigned char) *++s))
            return -EINVAL;
        for (usec_t unit = USEC_PER_SEC / 10; isdigit((unsigned char) *s); s++, unit /= 10)
            fraction += (usec_t) (*s - '0') * unit;
    }

    s = strptime(s, "%z", &zone);
    if (!s || *s)
        return -EINVAL;

    int day = tm.tm_mday;
    time_t seconds = timegm(&tm) - zone.tm_gmtoff;
    if (tm.tm_mday != day) /* a day such as February 30, which timegm() has moved into March */
        return -EINVAL;
    if (seconds < 0 || seconds >= YEAR_10000)
        return -ERANGE;

    *ret = (usec_t) seconds * USEC_PER_SEC + fraction;
    return 0;
}

int timer_arm(sd_event *event, sd_event_source **source, usec_t delay, sd_event_time_handler_t handler,
              void *userdata) {
    usec_t now = clock_monotonic();
    usec_t when = delay < USEC_INFINITY - now ? now + delay : USEC_INFINITY;

    /* sd-event may sleep for the timer's accuracy even when the time is now. That would add a millisecond to
     * each step of a request and each TLS record of a transfer, so an immediate timer is set in the past. */
    if (delay == 0)
        when -= USEC_PER_MSEC;

    if (!*source)
        return sd_event_add_time(event, source, CLOCK_MONOTONIC, when, USEC_PER_MSEC, handler, userdata);

    int r = sd_event_source_set_time(*source, when);
    if (r < 0)
        return r;
    return sd_event_source_set_enabled(*source, SD_EVENT_ONESHOT);
}
