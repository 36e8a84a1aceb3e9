/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sets of MySQL global transaction identifiers, as in gtid_executed.
 *
 * A GTID is the UUID of the server on which a transaction originated, an optional tag, and a sequence number.
 * Comparing GTID sets tells which member has every transaction of another, so failover and point-in-time
 * recovery rest on this module. It does no I/O, and the simulator links it.
 *
 * A zeroed GtidSet is empty. Release a set with gtid_set_done(). */

#include "lib/base/macro.h"

#define UUID_SIZE sizeof("00000000-0000-0000-0000-000000000000")
#define GTID_TAG_MAX 32

typedef struct GtidRange {
    char source[UUID_SIZE + 1 + GTID_TAG_MAX]; /* where they originated: "uuid" or "uuid:tag", lower case */
    uint64_t first, last;
} GtidRange;

/* The ranges are sorted by source and number, and no two overlap or are adjacent. So equal sets have equal
 * ranges. */
typedef struct GtidSet {
    GtidRange *ranges;
    size_t count;
} GtidSet;

/* Whether s has the form of a server_uuid. It is here and not in uuid.h because that module needs randomness,
 * which code without I/O must not use. */
bool uuid_is_valid(const char *s);

void gtid_set_done(GtidSet *set);
#define _cleanup_gtid_set_ _cleanup_(gtid_set_done)

/* Parses MySQL's syntax, including tags. NULL is the empty set. *ret must hold a valid set, which is replaced
 * on success and left alone on failure. Returns -EINVAL for malformed text, and -E2BIG for more than 100000
 * intervals and tags. */
int gtid_set_parse(const char *text, GtidSet *ret);

/* Formats the set as MySQL does, but on one line. The caller frees the result. */
char *gtid_set_format(const GtidSet *set);

/* These change `set` in place: to a copy of `other`, to the union, and to the difference. */
void gtid_set_assign(GtidSet *set, const GtidSet *other);
void gtid_set_add(GtidSet *set, const GtidSet *other);
void gtid_set_remove(GtidSet *set, const GtidSet *other);

/* Adds the GTIDs source:first-last. */
void gtid_set_add_range(GtidSet *set, const char *source, uint64_t first, uint64_t last);

/* Intersects `set` with `other`, but also keeps every GTID in `set` that originated on the server with this
 * UUID. With a NULL UUID this is the plain intersection. */
void gtid_set_keep(GtidSet *set, const GtidSet *other, const char *uuid);

bool gtid_set_contains(const GtidSet *set, const GtidSet *subset);

/* Like gtid_set_contains(), but ignores the GTIDs in `subset` that originated on the server with this
 * UUID. */
bool gtid_set_contains_with(const GtidSet *set, const char *uuid, const GtidSet *subset);

bool gtid_set_equal(const GtidSet *a, const GtidSet *b);

/* The number of transactions, or UINT64_MAX if there are more. */
uint64_t gtid_set_size(const GtidSet *set);
