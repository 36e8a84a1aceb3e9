/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/slots.h"
#include "protocol/redis.h"

#define WORD_FOREACH(i) for (size_t i = 0; i < SLOTS_TOTAL / 64; i++)

unsigned slots_next(const Slots *slots, unsigned from) {
    for (; from < SLOTS_TOTAL; from = (from | 63) + 1) {
        uint64_t rest = slots->words[from / 64] >> from % 64;

        if (rest)
            return from + (unsigned) __builtin_ctzll(rest);
    }
    return SLOTS_TOTAL;
}

bool slots_has(const Slots *slots, unsigned slot) {
    return slots->words[slot / 64] >> slot % 64 & 1;
}

bool slots_any(const Slots *slots) {
    return slots_overlap(slots, slots);
}

unsigned slots_count(const Slots *slots) {
    unsigned count = 0;

    WORD_FOREACH (i)
        count += (unsigned) __builtin_popcountll(slots->words[i]);
    return count;
}

Slots slots_range(unsigned first, unsigned last) {
    Slots range = {};

    for (unsigned word = first / 64; word <= last / 64; word++)
        range.words[word] = UINT64_MAX;
    range.words[first / 64] &= UINT64_MAX << first % 64;
    range.words[last / 64] &= UINT64_MAX >> (63 - last % 64);
    return range;
}

Slots slots_both(const Slots *a, const Slots *b) {
    Slots both = *a;

    WORD_FOREACH (i)
        both.words[i] &= b->words[i];
    return both;
}

Slots slots_without(const Slots *a, const Slots *b) {
    Slots rest = *a;

    WORD_FOREACH (i)
        rest.words[i] &= ~b->words[i];
    return rest;
}

bool slots_overlap(const Slots *a, const Slots *b) {
    WORD_FOREACH (i)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

Slots slots_lowest(const Slots *slots, unsigned count) {
    Slots lowest = {};

    SLOT_FOREACH (slot, slots) {
        if (count-- == 0)
            break;
        slots_add(&lowest, slot);
    }
    return lowest;
}

Slots slots_highest(const Slots *slots, unsigned count) {
    unsigned all = slots_count(slots);
    Slots lower = slots_lowest(slots, all - MIN(count, all));

    return slots_without(slots, &lower);
}

void slots_add(Slots *slots, unsigned slot) {
    slots->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

void slots_merge(Slots *slots, const Slots *more) {
    WORD_FOREACH (i)
        slots->words[i] |= more->words[i];
}
