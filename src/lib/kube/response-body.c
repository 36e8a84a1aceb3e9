/* SPDX-License-Identifier: Apache-2.0 */

/* A scan of the text finds the parts to cut out before json-c sees them. It tracks only strings, brackets and
 * numbers, and leaves it to json-c to decide whether the text is valid. */

#include "lib/kube/response-body.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"

/* The object itself and its top-level fields, such as the spec, are never cut out. */
#define LEVELS_KEPT 2

typedef struct Cut {
    size_t start, end;
} Cut;

typedef struct Opening {
    size_t start;
    size_t values_before;
} Opening;

typedef struct Scan {
    const char *text;
    size_t size;
    size_t envelope;

    Opening openings[KUBE_IN_PAGE + KUBE_DEPTH_MAX + 1];
    size_t level;
    size_t values; /* commas and opening brackets, outside the cuts */
    Cut *cuts;     /* in ascending order, and never nested */
    size_t n_cuts;
} Scan;

static void scan_done(Scan *scan) {
    free(scan->cuts);
}

static void scan_cut(Scan *scan, size_t start, size_t end) {
    while (scan->n_cuts > 0 && scan->cuts[scan->n_cuts - 1].start > start)
        scan->n_cuts--;
    if ((scan->n_cuts & (scan->n_cuts + 1)) == 0)
        scan->cuts = xreallocarray(scan->cuts, 2 * (scan->n_cuts + 1), sizeof(Cut));
    scan->cuts[scan->n_cuts++] = (Cut){start, end};
}

static void scan_open(Scan *scan, size_t at) {
    if (scan->level <= scan->envelope + KUBE_DEPTH_MAX)
        scan->openings[scan->level] = (Opening){at, scan->values};
    scan->level++;
    scan->values++;
}

static void scan_close(Scan *scan, size_t at) {
    size_t deepest = scan->envelope + KUBE_DEPTH_MAX;

    if (scan->level == 0 || --scan->level > deepest || scan->level < scan->envelope + LEVELS_KEPT)
        return;

    const Opening *opening = &scan->openings[scan->level];
    if (scan->level == deepest || scan->values - opening->values_before > KUBE_FIELD_VALUES_MAX) {
        scan_cut(scan, opening->start, at + 1);
        scan->values = opening->values_before;
    }
}

/* This and scan_number() return the index of the token's last byte. */
static size_t scan_string(const Scan *scan, size_t at) {
    for (at++; at < scan->size && scan->text[at] != '"'; at++)
        at += scan->text[at] == '\\';
    return at;
}

/* Go writes a float below 1e21 as an integer, and recent versions of json-c reject an integer that does not
 * fit in 64 bits. */
static size_t scan_number(Scan *scan, size_t at) {
    static const char largest[] = "9223372036854775808";
    size_t first = at + (scan->text[at] == '-'), end = first;
    bool integer = true;

    for (; end < scan->size && scan->text[end] && strchr("0123456789.eE+-", scan->text[end]); end++)
        integer = integer && isdigit((unsigned char) scan->text[end]);

    size_t digits = end - first;
    bool too_large = digits > strlen(largest) ||
                     (digits == strlen(largest) && memcmp(scan->text + first, largest, digits) > 0);
    if (integer && too_large)
        scan_cut(scan, at, end);
    return end - 1;
}

static void scan_run(Scan *scan) {
    for (size_t at = 0; at < scan->size; at++) {
        char c = scan->text[at];

        if (c == '"')
            at = scan_string(scan, at);
        else if (c == '{' || c == '[')
            scan_open(scan, at);
        else if (c == '}' || c == ']')
            scan_close(scan, at);
        else if (c == ',')
            scan->values++;
        else if (c == '-' || isdigit((unsigned char) c))
            at = scan_number(scan, at);
    }
}

int kube_response_body_parse(const char *text, size_t size, KubeEnvelope envelope, size_t values_max,
                             Json **ret) {
    _cleanup_(scan_done) Scan scan = {.text = text, .size = size, .envelope = envelope};
    _cleanup_buffer_ Buffer rest = {};
    size_t from = 0;

    scan_run(&scan);
    if (scan.level > 0)
        return -EBADMSG;
    if (scan.values > values_max)
        return -EMSGSIZE;
    if (scan.n_cuts == 0)
        return json_parse(text, size, ret, NULL);

    ARRAY_FOREACH (cut, scan.cuts, scan.n_cuts) {
        buffer_append(&rest, text + from, cut->start - from);
        buffer_puts(&rest, "\"" KUBE_OMITTED "\"");
        from = cut->end;
    }
    buffer_append(&rest, text + from, size - from);
    return json_parse(rest.data, rest.size, ret, NULL);
}
