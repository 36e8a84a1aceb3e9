/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Writes metrics in Prometheus's text format.
 *
 * There are two ways to use it. A value that can be read from the program's state is written with the
 * metric_write functions at each scrape. Events that must be counted as they happen are recorded in a
 * MetricFamily. */

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/hashmap.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Writes the HELP and TYPE lines. A name that ends in _total is a counter, and any other is a gauge. */
void metric_write_header(Buffer *out, const char *name, const char *help);

/* `labels` alternates names and values, as in STRV("kind", kind), or is NULL. */
void metric_write_sample(Buffer *out, const char *name, const char *const *labels, double value);

/* Writes the header and the sample of a metric without labels. */
void metric_write(Buffer *out, const char *name, const char *help, double value);

static inline double metric_seconds(usec_t span) {
    return (double) span / (double) USEC_PER_SEC;
}

/* A counter, or a histogram of durations, with one series for each set of labels. It is not thread-safe.
 * Series are never removed, so label values must come from a short list. Initialise the name, the help text
 * and, for a histogram, the bounds. */
typedef struct MetricFamily {
    const char *name;
    const char *help;
    const usec_t *bounds; /* the buckets' upper bounds, ascending and ending in USEC_INFINITY */
    Hashmap *series;
} MetricFamily;

void metric_family_done(MetricFamily *family);

/* Creates the series with the value 0, so that Prometheus sees its first event as an increase. */
void metric_family_declare(MetricFamily *family, const char *const *labels);

/* Adds one to a counter, or a duration to a histogram. */
void metric_family_increment(MetricFamily *family, const char *const *labels);
void metric_family_observe(MetricFamily *family, const char *const *labels, usec_t duration);
void metric_family_write(const MetricFamily *family, Buffer *out);
