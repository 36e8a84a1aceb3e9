/* SPDX-License-Identifier: Apache-2.0 */
#include "ledger.h"

#include <stdio.h>

#include "engine.h"
#include "lib/base/text.h"

#define CACHE_SIZE 61

typedef struct Origin {
    char uuid[UUID_SIZE];
    Writes writes;
} Origin;

static struct {
    Origin origins[WRITES_MAX];
    uint64_t numbers[WRITES_MAX];
    Writes duplicates[WRITES_MAX], reissued;
    unsigned size, origin_count, uuid_count;
} ledger;

/* Members are asked for the same few sets over and over. */
static struct {
    Writes writes;
    GtidSet gtids;
} cache[CACHE_SIZE];

Writes writes_prefix(Writes set, unsigned count) {
    Writes rest = set;

    while (rest && count-- > 0)
        rest &= rest - 1;
    return set & ~rest;
}

void ledger_reset(void) {
    memset(&ledger, 0, sizeof(ledger));
    ARRAY_FOREACH (entry, cache, CACHE_SIZE) {
        entry->writes = 0;
        gtid_set_done(&entry->gtids);
    }
}

unsigned ledger_size(void) {
    return ledger.size;
}

static Origin *origin_get(const char *uuid) {
    ARRAY_FOREACH (origin, ledger.origins, ledger.origin_count)
        if (streq(origin->uuid, uuid))
            return origin;

    Origin *origin = &ledger.origins[ledger.origin_count++];
    memcpy(origin->uuid, uuid, UUID_SIZE);
    return origin;
}

unsigned ledger_issue(const char *uuid, Writes log) {
    assert(ledger.size < WRITES_MAX);

    if (!uuid)
        return ledger.size++;

    Origin *origin = origin_get(uuid);
    unsigned write = ledger.size++;

    ledger.numbers[write] = writes_count(origin->writes & log) + 1;
    WRITES_FOREACH (other, origin->writes & ~log)
        if (ledger.numbers[other] == ledger.numbers[write]) {
            ledger.duplicates[write] |= WRITE_BIT(other);
            ledger.duplicates[other] |= WRITE_BIT(write);
            ledger.reissued |= WRITE_BIT(other) | WRITE_BIT(write);
        }
    origin->writes |= WRITE_BIT(write);
    return write;
}

Writes ledger_duplicates(Writes set) {
    Writes duplicates = 0;

    WRITES_FOREACH (write, set & ledger.reissued)
        duplicates |= ledger.duplicates[write];
    return duplicates;
}

static void add_origin(GtidSet *gtids, const Origin *origin, Writes set) {
    uint64_t first = 1, last = 0;

    WRITES_FOREACH (write, set & origin->writes) {
        if (ledger.numbers[write] != last + 1) {
            if (last > 0)
                gtid_set_add_range(gtids, origin->uuid, first, last);
            first = ledger.numbers[write];
        }
        last = ledger.numbers[write];
    }
    if (last > 0)
        gtid_set_add_range(gtids, origin->uuid, first, last);
}

const GtidSet *ledger_gtids(Writes set) {
    __typeof__(cache[0]) *entry = &cache[((uint64_t) set + 7 * (uint64_t) (set >> 64)) % CACHE_SIZE];

    if (entry->writes != set) {
        entry->writes = set;
        gtid_set_done(&entry->gtids);
        ARRAY_FOREACH (origin, ledger.origins, ledger.origin_count)
            add_origin(&entry->gtids, origin, set);
    }
    return &entry->gtids;
}

Writes ledger_lineage(const Record *record) {
    Writes lineage = 0;

    ARRAY_FOREACH (origin, ledger.origins, ledger.origin_count) {
        if (streq(origin->uuid, record->primary.uuid))
            lineage |= origin->writes;
        ARRAY_FOREACH (range, record->base.ranges, record->base.count)
            WRITES_FOREACH (write, streq(range->source, origin->uuid) ? origin->writes : 0)
                if (ledger.numbers[write] >= range->first && ledger.numbers[write] <= range->last)
                    lineage |= WRITE_BIT(write);
    }
    return lineage;
}

void uuid_invent(char uuid[UUID_SIZE]) {
    snprintf(uuid, UUID_SIZE, "%08x-0000-0000-0000-000000000000", roll(256) << 24 | ++ledger.uuid_count);
}
