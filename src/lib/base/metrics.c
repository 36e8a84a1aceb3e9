/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/metrics.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

typedef struct Series {
    uint64_t count;
    usec_t sum;
    uint64_t buckets[]; /* cumulative, as Prometheus expects */
} Series;

static void labels_append(Buffer *out, const char *const *labels) {
    for (const char *const *label = labels; label && *label; label += 2) {
        buffer_printf(out, "%s%s=\"", label == labels ? "" : ",", label[0]);
        for (const char *c = label[1]; *c; c++) {
            if (strchr("\\\"\n", *c))
                buffer_puts(out, "\\");
            buffer_append(out, *c == '\n' ? "n" : c, 1);
        }
        buffer_puts(out, "\"");
    }
}

static void write_header(Buffer *out, const char *name, const char *help, const char *type) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_line(Buffer *out, const char *name, const char *suffix, const char *labels, double value) {
    if (isempty(labels))
        buffer_printf(out, "%s%s %.15g\n", name, suffix, value);
    else
        buffer_printf(out, "%s%s{%s} %.15g\n", name, suffix, labels, value);
}

void metric_write_header(Buffer *out, const char *name, const char *help) {
    write_header(out, name, help, text_has_suffix(name, "_total") ? "counter" : "gauge");
}

void metric_write_sample(Buffer *out, const char *name, const char *const *labels, double value) {
    _cleanup_buffer_ Buffer text = {};

    labels_append(&text, labels);
    write_line(out, name, "", text.data, value);
}

void metric_write(Buffer *out, const char *name, const char *help, double value) {
    metric_write_header(out, name, help);
    metric_write_sample(out, name, NULL, value);
}

void meter_done(Meter *meter) {
    hashmap_free(TAKE_PTR(meter->series));
}

static size_t meter_buckets(const Meter *meter) {
    size_t count = 0;

    while (meter->bounds && meter->bounds[count] != USEC_INFINITY)
        count++;
    return count;
}

static Series *meter_series(Meter *meter, const char *const *labels) {
    _cleanup_buffer_ Buffer key = {};

    labels_append(&key, labels);
    Series *series = hashmap_get(meter->series, strempty(key.data));
    if (series)
        return series;

    if (!meter->series)
        meter->series = hashmap_new(free);
    series = xcalloc(1, sizeof(Series) + meter_buckets(meter) * sizeof(uint64_t));
    hashmap_put(meter->series, strempty(key.data), series);
    return series;
}

void meter_declare(Meter *meter, const char *const *labels) {
    (void) meter_series(meter, labels);
}

void meter_count(Meter *meter, const char *const *labels) {
    meter_series(meter, labels)->count++;
}

void meter_time(Meter *meter, const char *const *labels, usec_t duration) {
    Series *series = meter_series(meter, labels);

    series->count++;
    series->sum += duration;
    for (size_t i = 0; i < meter_buckets(meter); i++)
        series->buckets[i] += duration <= meter->bounds[i];
}

static void write_histogram(const Meter *meter, const char *labels, const Series *series, Buffer *out) {
    const char *comma = isempty(labels) ? "" : ",";

    for (size_t i = 0; i < meter_buckets(meter); i++) {
        _cleanup_free_ char *bucket =
            xasprintf("%s%sle=\"%g\"", labels, comma, metric_seconds(meter->bounds[i]));

        write_line(out, meter->name, "_bucket", bucket, (double) series->buckets[i]);
    }

    _cleanup_free_ char *last = xasprintf("%s%sle=\"+Inf\"", labels, comma);
    write_line(out, meter->name, "_bucket", last, (double) series->count);
    write_line(out, meter->name, "_sum", labels, metric_seconds(series->sum));
    write_line(out, meter->name, "_count", labels, (double) series->count);
}

void meter_write(const Meter *meter, Buffer *out) {
    write_header(out, meter->name, meter->help, meter->bounds ? "histogram" : "counter");

    HASHMAP_FOREACH (entry, meter->series) {
        const Series *series = entry.value;

        if (meter->bounds)
            write_histogram(meter, entry.key, series, out);
        else
            write_line(out, meter->name, "", entry.key, (double) series->count);
    }
}
