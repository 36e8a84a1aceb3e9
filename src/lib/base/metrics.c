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

void metric_family_done(MetricFamily *family) {
    hashmap_free(TAKE_PTR(family->series));
}

static size_t family_buckets(const MetricFamily *family) {
    size_t count = 0;

    while (family->bounds && family->bounds[count] != USEC_INFINITY)
        count++;
    return count;
}

static Series *family_series(MetricFamily *family, const char *const *labels) {
    _cleanup_buffer_ Buffer key = {};

    labels_append(&key, labels);
    Series *series = hashmap_get(family->series, strempty(key.data));
    if (series)
        return series;

    if (!family->series)
        family->series = hashmap_new(free);
    series = xcalloc(1, sizeof(Series) + family_buckets(family) * sizeof(uint64_t));
    hashmap_put(family->series, strempty(key.data), series);
    return series;
}

void metric_family_declare(MetricFamily *family, const char *const *labels) {
    (void) family_series(family, labels);
}

void metric_family_increment(MetricFamily *family, const char *const *labels) {
    family_series(family, labels)->count++;
}

void metric_family_observe(MetricFamily *family, const char *const *labels, usec_t duration) {
    Series *series = family_series(family, labels);

    series->count++;
    series->sum += duration;
    for (size_t i = 0; i < family_buckets(family); i++)
        series->buckets[i] += duration <= family->bounds[i];
}

static void write_histogram(const MetricFamily *family, const char *labels, const Series *series,
                            Buffer *out) {
    const char *comma = isempty(labels) ? "" : ",";

    for (size_t i = 0; i < family_buckets(family); i++) {
        _cleanup_free_ char *bucket =
            xasprintf("%s%sle=\"%g\"", labels, comma, metric_seconds(family->bounds[i]));

        write_line(out, family->name, "_bucket", bucket, (double) series->buckets[i]);
    }

    _cleanup_free_ char *last = xasprintf("%s%sle=\"+Inf\"", labels, comma);
    write_line(out, family->name, "_bucket", last, (double) series->count);
    write_line(out, family->name, "_sum", labels, metric_seconds(series->sum));
    write_line(out, family->name, "_count", labels, (double) series->count);
}

void metric_family_write(const MetricFamily *family, Buffer *out) {
    write_header(out, family->name, family->help, family->bounds ? "histogram" : "counter");

    HASHMAP_FOREACH (entry, family->series) {
        const Series *series = entry.value;

        if (family->bounds)
            write_histogram(family, entry.key, series, out);
        else
            write_line(out, family->name, "", entry.key, (double) series->count);
    }
}
