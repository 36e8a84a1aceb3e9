/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an agent keeps on its volume. It is written before whatever it announces is done. */

#include "topology/report.h"

#define PERSISTENT_STATE_VERSION 1

/* Where the primary's Service may still send clients: see topology/member/former-address.h. */
typedef struct ClosedAddress {
    char address[ADDRESS_SIZE];
    uint64_t until; /* on the real-time clock, since it has to outlast a reboot; 0 for an unused entry */
} ClosedAddress;

#define CLOSED_ADDRESSES_MAX 8

typedef struct PersistentState {
    char volume[VOLUME_ID_SIZE]; /* random, for the life of the volume */
    char uuid[UUID_SIZE];        /* mysqld's server UUID */
    Data data;
    bool has_acked_writes;
    bool exposed;    /* the relay logs may hold what has not reached the disk */
    uint64_t opened; /* since this epoch the binlog may end in commits that nobody acknowledged; else 0 */
    Record record;   /* the highest that it has seen */

    GtidSet harmless; /* until they are in the record's base: see harmless.h */
    ClosedAddress closed[CLOSED_ADDRESSES_MAX];
} PersistentState;

void persistent_state_done(PersistentState *stored);
#define _cleanup_persistent_state_ _cleanup_(persistent_state_done)

void persistent_state_assign(PersistentState *stored, const PersistentState *other);

/* It takes the place of the entry that ends first. */
void persistent_state_close_address(PersistentState *stored, const ClosedAddress *address);

/* To be called on what was read when an agent starts: the machine may have lost power since. */
void persistent_state_after_restart(PersistentState *stored);

/* Replaces what *ret held. */
int persistent_state_from_json(Json *json, PersistentState *ret, Error *error);
Json *persistent_state_to_json(const PersistentState *stored);
