/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sets of global transaction identifiers. A zeroed GtidSet is empty. */

#include "lib/base/macro.h"

#define UUID_SIZE sizeof("00000000-0000-0000-0000-000000000000")
#define GTID_TAG_MAX 32

typedef struct GtidRange {
    char source[UUID_SIZE + 1 + GTID_TAG_MAX]; /* "uuid" or "uuid:tag", in lower case */
    uint64_t first, last;
} GtidRange;

/* The ranges are sorted, and neither overlap nor touch. */
typedef struct GtidSet {
    GtidRange *ranges;
    size_t count;
} GtidSet;

bool uuid_is_valid(const char *s);

void gtid_set_done(GtidSet *set);
#define _cleanup_gtid_set_ _cleanup_(gtid_set_done)

/* Takes the server's syntax, tags included. NULL is the empty set. Replaces what *ret held. */
int gtid_set_parse(const char *text, GtidSet *ret);
char *gtid_set_format(const GtidSet *set);

void gtid_set_assign(GtidSet *set, const GtidSet *other);
void gtid_set_add_range(GtidSet *set, const char *source, uint64_t first, uint64_t last);
void gtid_set_add(GtidSet *set, const GtidSet *other);
void gtid_set_remove(GtidSet *set, const GtidSet *other);
void gtid_set_intersect(GtidSet *set, const GtidSet *other);

/* Keeps what is in other, and every GTID of the server with this UUID. */
void gtid_set_keep(GtidSet *set, const GtidSet *other, const char *uuid);

bool gtid_set_contains(const GtidSet *set, const GtidSet *subset);

/* As if the set also held every GTID of the server with this UUID. */
bool gtid_set_contains_with(const GtidSet *set, const char *uuid, const GtidSet *subset);

bool gtid_set_equal(const GtidSet *a, const GtidSet *b);

/* The number of transactions, or UINT64_MAX if there are more. */
uint64_t gtid_set_size(const GtidSet *set);
