/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Prometheus's text format. What can be read off a program's state is written sample by sample when it is
 * asked for. What has to be counted as it happens goes into a Meter. */

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/hashmap.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A name that ends in _total is a counter, and any other a gauge. */
void metric_write_header(Buffer *out, const char *name, const char *help);

/* Labels are a vector of names and values in turn, or NULL. */
void metric_write_sample(Buffer *out, const char *name, const char *const *labels, double value);

/* Both, for a metric that has one sample. */
void metric_write(Buffer *out, const char *name, const char *help, double value);

static inline double metric_seconds(usec_t span) {
    return (double) span / (double) USEC_PER_SEC;
}

/* A counter, or a histogram of durations, for one thread. It never forgets a set of labels, so their values
 * must come from a short list. */
typedef struct Meter {
    const char *name;
    const char *help;
    const usec_t *bounds; /* of a histogram's buckets: rising, and ending in USEC_INFINITY */
    Hashmap *series;
} Meter;

void meter_done(Meter *meter);

/* Shows the series from now on, so that its first event is seen as an increase. */
void meter_declare(Meter *meter, const char *const *labels);
void meter_count(Meter *meter, const char *const *labels);
void meter_time(Meter *meter, const char *const *labels, usec_t duration);
void meter_write(const Meter *meter, Buffer *out);
