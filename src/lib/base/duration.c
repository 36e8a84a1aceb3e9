/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/duration.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/decimal.h"
#include "lib/base/text.h"

/* The first prefix that matches wins, so "ms" must come before "m". */
static const struct {
    const char *name;
    usec_t length;
} units[] = {
    {"us", 1},
    {"ms", USEC_PER_MSEC},
    {"s", USEC_PER_SEC},
    {"m", USEC_PER_MINUTE},
    {"h", USEC_PER_HOUR},
    {"d", USEC_PER_DAY},
    {"w", 7 * USEC_PER_DAY},
};

static int term_scan(const char **s, usec_t *ret) {
    Decimal decimal;

    int r = decimal_scan(s, &decimal);
    if (r < 0)
        return r;

    ARRAY_FOREACH (unit, units, ELEMENTSOF(units)) {
        const char *rest = text_skip_prefix(*s, unit->name);
        if (rest) {
            *s = rest;
            return decimal_multiply(decimal, unit->length, ret);
        }
    }
    return -EINVAL;
}

int duration_parse(const char *s, usec_t *ret) {
    usec_t total = 0;

    do {
        usec_t term;

        int r = term_scan(&s, &term);
        if (r < 0)
            return r;
        total += term;
        if (total > INT64_MAX)
            return -ERANGE;
    } while (*s != '\0');

    *ret = total;
    return 0;
}

static char *format_pair(usec_t duration, usec_t large, char large_name, usec_t small, char small_name) {
    usec_t rest = duration % large / small;

    if (rest == 0)
        return xasprintf("%" PRIu64 "%c", duration / large, large_name);
    return xasprintf("%" PRIu64 "%c%" PRIu64 "%c", duration / large, large_name, rest, small_name);
}

char *duration_format(usec_t duration) {
    if (duration >= USEC_PER_DAY)
        return format_pair(duration, USEC_PER_DAY, 'd', USEC_PER_HOUR, 'h');
    if (duration >= USEC_PER_HOUR)
        return format_pair(duration, USEC_PER_HOUR, 'h', USEC_PER_MINUTE, 'm');
    if (duration >= USEC_PER_MINUTE)
        return format_pair(duration, USEC_PER_MINUTE, 'm', USEC_PER_SEC, 's');

    unsigned msec = (unsigned) (duration / USEC_PER_MSEC);
    if (msec > 0 && msec < 1000)
        return xasprintf("%ums", msec);
    if (msec % 1000 < 100)
        return xasprintf("%us", msec / 1000);
    return xasprintf("%u.%us", msec / 1000, msec % 1000 / 100);
}
