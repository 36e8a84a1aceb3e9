/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sets of Redis Cluster hash slots, as bitmaps that are passed by value. A zeroed set is empty. */

#include "api/redis/cluster.h"
#include "lib/base/macro.h"
#include "protocol/redis.h"

typedef struct Slots {
    uint64_t words[SLOTS_TOTAL / 64];
} Slots;

/* The lowest slot in the set that is not below "from", or SLOTS_TOTAL if there is none. */
unsigned slots_next(const Slots *slots, unsigned from);

#define SLOT_FOREACH(slot, slots) \
    for (unsigned slot = slots_next((slots), 0); slot < SLOTS_TOTAL; slot = slots_next((slots), slot + 1))

bool slots_has(const Slots *slots, unsigned slot);
bool slots_any(const Slots *slots);
unsigned slots_count(const Slots *slots);

Slots slots_range(unsigned first, unsigned last);
Slots slots_both(const Slots *a, const Slots *b);
Slots slots_without(const Slots *a, const Slots *b);
bool slots_overlap(const Slots *a, const Slots *b);

/* The lowest or the highest "count" slots of the set, or all of them if there are fewer. */
Slots slots_lowest(const Slots *slots, unsigned count);
Slots slots_highest(const Slots *slots, unsigned count);

void slots_add(Slots *slots, unsigned slot);
void slots_merge(Slots *slots, const Slots *more);
