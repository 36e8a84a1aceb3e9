/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/gtid.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define UUID_LENGTH (UUID_SIZE - 1)

/* The most intervals and tags in one text. Each takes only two bytes of text, but a whole GtidRange of
 * memory. */
#define PIECES_MAX 100000

bool uuid_is_valid(const char *s) {
    if (!s || strlen(s) != UUID_LENGTH)
        return false;
    for (size_t i = 0; i < UUID_LENGTH; i++) {
        bool dash = i == 8 || i == 13 || i == 18 || i == 23;

        if (dash ? s[i] != '-' : !isxdigit((unsigned char) s[i]))
            return false;
    }
    return true;
}

void gtid_set_done(GtidSet *set) {
    free(set->ranges);
    *set = (GtidSet){};
}

static int range_compare(const void *left, const void *right) {
    const GtidRange *a = left, *b = right;
    int order = strcmp(a->source, b->source);

    return order != 0 ? order : (a->first > b->first) - (a->first < b->first);
}

static void set_normalize(GtidSet *set) {
    size_t kept = 0;

    if (set->count < 2)
        return;

    qsort(set->ranges, set->count, sizeof(GtidRange), range_compare);
    for (size_t i = 1; i < set->count; i++) {
        GtidRange *last = &set->ranges[kept];
        const GtidRange *range = &set->ranges[i];

        if (streq(last->source, range->source) && range->first <= last->last + 1)
            last->last = MAX(last->last, range->last);
        else
            set->ranges[++kept] = *range;
    }
    set->count = kept + 1;
}

static void set_reserve(GtidSet *set, size_t more) {
    if (more > 0)
        set->ranges = xreallocarray(set->ranges, set->count + more, sizeof(GtidRange));
}

/* Appends a range in the room that set_reserve() has made. Unless ranges are pushed in order, the caller must
 * call set_normalize() afterwards. */
static void set_push(GtidSet *set, const char *source, uint64_t first, uint64_t last) {
    assert(set->ranges);

    GtidRange *range = &set->ranges[set->count++];
    *range = (GtidRange){.first = first, .last = last};
    memcpy(range->source, source, strnlen(source, sizeof(range->source) - 1));
}

static bool tag_is_valid(const char *s) {
    size_t length = strspn(s, "abcdefghijklmnopqrstuvwxyz0123456789_");

    return length > 0 && length <= GTID_TAG_MAX && !s[length];
}

static int parse_interval(char *text, const char *source, GtidSet *set) {
    const char *first_text = text_strip(strsep(&text, "-"));
    uint64_t first, last;

    if (text_to_u64(first_text, &first) < 0 || text_to_u64(text ? text_strip(text) : first_text, &last) < 0)
        return -EINVAL;
    if (first < 1 || last < first || last >= INT64_MAX)
        return -EINVAL;

    set_push(set, source, first, last);
    return 0;
}

/* Parses one server's part, such as uuid:1-3:tag:7. A tag applies to the intervals after it. */
static int parse_server(char *text, GtidSet *set) {
    const char *uuid = text_strip(strsep(&text, ":"));
    _cleanup_free_ char *tagged = NULL;

    if (!uuid_is_valid(uuid))
        return -EINVAL;

    while (text) {
        char *piece = text_strip(strsep(&text, ":"));

        if (isdigit((unsigned char) *piece)) {
            int r = parse_interval(piece, tagged ? tagged : uuid, set);
            if (r < 0)
                return r;
        } else if (tag_is_valid(piece)) {
            free(tagged);
            tagged = xasprintf("%s:%s", uuid, piece);
        } else {
            return -EINVAL;
        }
    }
    return 0;
}

int gtid_set_parse(const char *text, GtidSet *ret) {
    _cleanup_free_ char *copy = xstrdup(strempty(text));
    _cleanup_gtid_set_ GtidSet set = {};
    size_t pieces = 0;

    for (char *p = copy; *p; p++) {
        *p = (char) tolower((unsigned char) *p);
        pieces += *p == ':';
    }
    if (pieces > PIECES_MAX)
        return -E2BIG;
    set_reserve(&set, pieces);

    for (char *rest = copy; rest;) {
        char *server = text_strip(strsep(&rest, ","));

        int r = *server ? parse_server(server, &set) : 0;
        if (r < 0)
            return r;
    }

    set_normalize(&set);
    gtid_set_done(ret);
    *ret = TAKE_STRUCT(set);
    return 0;
}

char *gtid_set_format(const GtidSet *set) {
    Buffer buffer = {};
    const char *source = NULL;

    ARRAY_FOREACH (range, set->ranges, set->count) {
        if (!source || strncmp(source, range->source, UUID_LENGTH) != 0)
            buffer_printf(&buffer, "%s%s", source ? "," : "", range->source);
        else if (!streq(source, range->source))
            buffer_puts(&buffer, range->source + UUID_LENGTH);
        source = range->source;

        buffer_printf(&buffer, ":%" PRIu64, range->first);
        if (range->last > range->first)
            buffer_printf(&buffer, "-%" PRIu64, range->last);
    }
    return buffer_steal(&buffer);
}

static void set_append(GtidSet *set, const GtidSet *other) {
    if (other->count == 0)
        return;
    set_reserve(set, other->count);
    memcpy(set->ranges + set->count, other->ranges, other->count * sizeof(GtidRange));
    set->count += other->count;
}

void gtid_set_assign(GtidSet *set, const GtidSet *other) {
    if (set == other)
        return;
    set->count = 0;
    set_append(set, other);
}

void gtid_set_add_range(GtidSet *set, const char *source, uint64_t first, uint64_t last) {
    set_reserve(set, 1);
    set_push(set, source, first, last);
    set_normalize(set);
}

void gtid_set_add(GtidSet *set, const GtidSet *other) {
    if (gtid_set_contains(set, other))
        return;
    set_append(set, other);
    set_normalize(set);
}

static bool range_precedes(const GtidRange *a, const GtidRange *b) {
    int order = strcmp(a->source, b->source);

    return order != 0 ? order < 0 : a->last < b->first;
}

/* Advances *first to the first range of the set that overlaps `range`, and returns how many overlap it. */
static size_t set_seek(const GtidSet *set, const GtidRange *range, size_t *first) {
    while (*first < set->count && range_precedes(&set->ranges[*first], range))
        (*first)++;

    size_t end = *first;
    while (end < set->count && !range_precedes(range, &set->ranges[end]))
        end++;
    return end - *first;
}

void gtid_set_remove(GtidSet *set, const GtidSet *other) {
    GtidSet kept = {};
    size_t first = 0;

    set_reserve(&kept, set->count + other->count);
    ARRAY_FOREACH (a, set->ranges, set->count) {
        size_t overlapping = set_seek(other, a, &first);
        uint64_t next = a->first;

        for (size_t i = 0; i < overlapping; i++) {
            const GtidRange *b = &other->ranges[first + i];

            if (b->first > next)
                set_push(&kept, a->source, next, b->first - 1);
            next = b->last + 1;
        }
        if (next <= a->last)
            set_push(&kept, a->source, next, a->last);
    }
    gtid_set_done(set);
    *set = kept;
}

static bool range_is_of(const GtidRange *range, const char *uuid) {
    return uuid && strncmp(range->source, uuid, UUID_LENGTH) == 0;
}

void gtid_set_keep(GtidSet *set, const GtidSet *other, const char *uuid) {
    GtidSet kept = {};
    size_t first = 0;

    set_reserve(&kept, set->count + other->count);
    ARRAY_FOREACH (a, set->ranges, set->count) {
        if (range_is_of(a, uuid)) {
            set_push(&kept, a->source, a->first, a->last);
            continue;
        }

        size_t overlapping = set_seek(other, a, &first);
        for (size_t i = 0; i < overlapping; i++) {
            const GtidRange *b = &other->ranges[first + i];

            set_push(&kept, a->source, MAX(a->first, b->first), MIN(a->last, b->last));
        }
    }
    gtid_set_done(set);
    *set = kept;
}

bool gtid_set_contains_with(const GtidSet *set, const char *uuid, const GtidSet *subset) {
    size_t i = 0;

    ARRAY_FOREACH (range, subset->ranges, subset->count) {
        if (range_is_of(range, uuid))
            continue;

        /* No two ranges of a set are adjacent, so only one can contain this range: the last that does not
         * start after it. */
        while (i < set->count && range_compare(&set->ranges[i], range) <= 0)
            i++;
        if (i == 0 || set->ranges[i - 1].last < range->last ||
            !streq(set->ranges[i - 1].source, range->source))
            return false;
    }
    return true;
}

bool gtid_set_contains(const GtidSet *set, const GtidSet *subset) {
    return gtid_set_contains_with(set, NULL, subset);
}

bool gtid_set_equal(const GtidSet *a, const GtidSet *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->ranges[i].last != b->ranges[i].last || range_compare(&a->ranges[i], &b->ranges[i]) != 0)
            return false;
    return true;
}

uint64_t gtid_set_size(const GtidSet *set) {
    uint64_t size = 0;

    ARRAY_FOREACH (range, set->ranges, set->count)
        if (__builtin_add_overflow(size, range->last - range->first + 1, &size))
            return UINT64_MAX;
    return size;
}
