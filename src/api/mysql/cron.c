/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/cron.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "lib/base/text.h"

#define MINUTE 60
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* 29 February can be eight years away. */
#define SEARCH_DAYS (9 * 366)

/* The offsets from UTC that a time zone can have. */
#define OFFSET_MIN (-12 * HOUR)
#define OFFSET_MAX (14 * HOUR)
#define OFFSET_STEP (15 * MINUTE)
#define ALL_HOURS ((UINT64_C(1) << 24) - 1)

typedef struct FieldSyntax {
    const char *name;
    unsigned min, max;
    const char *const *words; /* names for the values from min on, or NULL */
} FieldSyntax;

static const FieldSyntax syntax[CRON_FIELDS] = {
    [CRON_MINUTE] = {"minute", 0, 59},
    [CRON_HOUR] = {"hour", 0, 23},
    [CRON_DAY] = {"day", 1, 31},
    [CRON_MONTH] = {"month", 1, 12,
                    STRV("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")},
    [CRON_WEEKDAY] = {"weekday", 0, 6, STRV("sun", "mon", "tue", "wed", "thu", "fri", "sat")},
};

static const struct {
    const char *name;
    const char *fields;
} shorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"}, {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@hourly", "0 * * * *"},
};

static bool scan_char(const char **s, const char *choices) {
    bool found = **s && strchr(choices, **s);

    *s += found;
    return found;
}

static bool scan_number(const char **s, unsigned *ret) {
    size_t digits = strspn(*s, "0123456789");

    if (digits == 0 || digits > 2)
        return false;

    *ret = (unsigned) strtoul(*s, NULL, 10);
    *s += digits;
    return true;
}

static bool scan_value(const char **s, const FieldSyntax *field, unsigned *ret) {
    STRV_FOREACH (word, field->words)
        if (strncasecmp(*s, *word, strlen(*word)) == 0) {
            *ret = field->min + (unsigned) (word - field->words);
            *s += strlen(*word);
            return true;
        }
    return scan_number(s, ret) && *ret >= field->min && *ret <= field->max;
}

/* One item of a list: a star, a value or a range, each with an optional step. */
static bool scan_item(const char **s, const FieldSyntax *field, uint64_t *values, bool *starred) {
    unsigned first = field->min, last = field->max, step = 1;
    bool star = scan_char(s, "*?");

    if (!star) {
        if (!scan_value(s, field, &first))
            return false;
        if (scan_char(s, "-")) {
            if (!scan_value(s, field, &last) || last < first)
                return false;
        } else if (**s != '/')
            last = first;
    }
    if (scan_char(s, "/") && (!scan_number(s, &step) || step == 0))
        return false;

    for (unsigned value = first; value <= last; value += step)
        *values |= UINT64_C(1) << value;
    *starred = *starred || (star && step == 1);
    return true;
}

static bool scan_field(const char *s, const FieldSyntax *field, uint64_t *values, bool *starred) {
    while (scan_item(&s, field, values, starred))
        if (!scan_char(&s, ","))
            return !*s;
    return false;
}

static bool cron_has(const Cron *cron, CronField field, int value) {
    return cron->values[field] >> value & 1;
}

static bool cron_has_day(const Cron *cron, const struct tm *date) {
    bool day = cron_has(cron, CRON_DAY, date->tm_mday), weekday = cron_has(cron, CRON_WEEKDAY, date->tm_wday);

    return cron_has(cron, CRON_MONTH, date->tm_mon + 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* The first run after a time, or 0 if there is none. Both are in seconds of the schedule's local time. */
static time_t cron_search(const Cron *cron, time_t after) {
    time_t t = after - after % MINUTE + MINUTE, end = t + (time_t) SEARCH_DAYS * DAY;
    struct tm date;

    while (t < end && gmtime_r(&t, &date)) {
        if (!cron_has_day(cron, &date))
            t += DAY - t % DAY;
        else if (!cron_has(cron, CRON_HOUR, date.tm_hour))
            t += HOUR - t % HOUR;
        else if (!cron_has(cron, CRON_MINUTE, date.tm_min))
            t += MINUTE;
        else
            return t;
    }
    return 0;
}

int cron_parse(const char *text, Cron *ret, Error *error) {
    bool starred[CRON_FIELDS] = {};
    Cron cron = {};

    ARRAY_FOREACH (shorthand, shorthands, ELEMENTSOF(shorthands))
        if (streq(text, shorthand->name))
            text = shorthand->fields;

    _cleanup_strv_ char **fields = strv_split(text, " ");
    if (strv_length(fields) != CRON_FIELDS)
        return error_set(
            error, -EINVAL,
            "must be five cron fields (minute, hour, day, month, weekday), such as \"0 2 * * *\"");

    for (CronField f = 0; f < CRON_FIELDS; f++)
        if (!scan_field(fields[f], &syntax[f], &cron.values[f], &starred[f]))
            return error_set(error, -EINVAL,
                             "the %s \"%s\" is not a list of values or rising ranges from %u to %u",
                             syntax[f].name, fields[f], syntax[f].min, syntax[f].max);

    cron.either_day = !starred[CRON_DAY] && !starred[CRON_WEEKDAY];
    if (cron_search(&cron, 0) == 0)
        return error_set(error, -EINVAL, "\"%s\" names a day that never comes", text);

    *ret = cron;
    return 0;
}

usec_t cron_next(const Cron *cron, usec_t after) {
    return (usec_t) cron_search(cron, (time_t) (after / USEC_PER_SEC)) * USEC_PER_SEC;
}

usec_t cron_next_at_latest(const Cron *cron, usec_t after, usec_t earlier_run) {
    time_t start = (time_t) (after / USEC_PER_SEC), run = (time_t) (earlier_run / USEC_PER_SEC), latest = 0;

    /* Try each offset under which the earlier run was on schedule. */
    for (int offset = OFFSET_MIN; offset <= OFFSET_MAX; offset += OFFSET_STEP)
        if (run == 0 || cron_search(cron, run + offset - 1) == run + offset)
            latest = MAX(latest, cron_search(cron, start + offset) - offset);

    if (latest == 0 && run > 0) /* the schedule has changed since that run */
        return cron_next_at_latest(cron, after, 0);

    /* Daylight saving time may end in between, which delays a run at a fixed hour by one hour. */
    return (usec_t) latest * USEC_PER_SEC + (cron->values[CRON_HOUR] == ALL_HOURS ? 0 : USEC_PER_HOUR);
}

bool time_zone_is_plausible(const char *name) {
    const char *const *areas =
        STRV("Africa/", "America/", "Antarctica/", "Arctic/", "Asia/", "Atlantic/", "Australia/", "Brazil/",
             "Canada/", "Chile/", "Etc/", "Europe/", "Indian/", "Mexico/", "Pacific/", "US/");

    STRV_FOREACH (area, areas) {
        const char *place = text_skip_prefix(name, *area);

        if (!place || !isupper((unsigned char) *place))
            continue;
        while (isalnum((unsigned char) *place) || (*place && strchr("/_+-", *place)))
            place++;
        return !*place && place[-1] != '/';
    }
    return streq(name, "UTC");
}
