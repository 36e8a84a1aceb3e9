/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an agent keeps on its volume. It is written before whatever it announces is done. */

#include "topology/report.h"

#define MEMORY_VERSION 1

/* Where the primary's Service may still send clients: see cmd/mysqlop-agent/replication/former-address.h. */
typedef struct ClosedAddress {
    char address[ADDRESS_SIZE];
    uint64_t until; /* on the real-time clock, since it has to outlast a reboot; 0 for an unused entry */
} ClosedAddress;

#define CLOSED_ADDRESSES_MAX 8

typedef struct Memory {
    char volume[VOLUME_ID_SIZE]; /* random, for the life of the volume */
    char uuid[UUID_SIZE];        /* mysqld's server UUID */
    Data data;
    bool witness;
    bool exposed;    /* the relay logs may hold what has not reached the disk */
    uint64_t opened; /* since this epoch the binlog may end in commits that nobody acknowledged; else 0 */
    Record record;   /* the highest that it has seen */

    GtidSet harmless; /* until they are in the record's base: see harmless.h */
    ClosedAddress closed[CLOSED_ADDRESSES_MAX];
} Memory;

void memory_done(Memory *memory);
#define _cleanup_memory_ _cleanup_(memory_done)

void memory_assign(Memory *memory, const Memory *other);

/* It takes the place of the entry that ends first. */
void memory_close_address(Memory *memory, const ClosedAddress *address);

/* To be called on what was read when an agent starts: the machine may have lost power since. */
void memory_wake(Memory *memory);

/* Replaces what *ret held. */
int memory_from_json(Json *json, Memory *ret, Error *error);
Json *memory_to_json(const Memory *memory);
