/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an agent keeps on its volume, in mysqlop/state.json, so that it knows its role and what its data is
 * worth after a restart, with or without a daemon. The file also has the part of the desired state that must
 * outlast a restart, which cmd/mysqlop-agent/instructions.h describes.
 *
 * A change is written before the action that it announces. So after a crash the state may describe a risk
 * that never came about, but it never hides one. role_plan() makes all changes but those at the agent's
 * start. */

#include "topology/report.h"

#define PERSISTENT_STATE_VERSION 1

/* An address to which the primary's Service may still send clients: see former-address.h. */
typedef struct ClosedAddress {
    char address[ADDRESS_SIZE];
    uint64_t until; /* on the real-time clock, since it has to outlast a reboot; 0 for an unused entry */
} ClosedAddress;

#define CLOSED_ADDRESSES_MAX 8

typedef struct PersistentState {
    char volume[VOLUME_ID_SIZE]; /* random, for the life of the volume */
    char uuid[UUID_SIZE];        /* mysqld's server UUID */
    Data data;
    bool filled; /* the data was left by a restore or a seed, and not initialised empty */

    /* The member still has every write that it has acknowledged, so it counts toward an election's quorum. */
    bool has_acked_writes;

    /* The relay logs may hold acknowledged writes that have not reached the disk. */
    bool exposed;

    /* The epoch in which the member opened as the primary, or 0 once its commits have drained. While it is
     * set, the binlog may end in commits that no replica has acknowledged. */
    uint64_t opened;

    Record record;    /* the newest that the member has seen */
    GtidSet harmless; /* kept until they are in the record's base: see topology/election/harmless.h */
    ClosedAddress closed[CLOSED_ADDRESSES_MAX];
} PersistentState;

void persistent_state_done(PersistentState *stored);
#define _cleanup_persistent_state_ _cleanup_(persistent_state_done)

void persistent_state_assign(PersistentState *stored, const PersistentState *other);

/* Adds the address to `closed`, in place of an unused entry or else the entry that expires first. */
void persistent_state_close_address(PersistentState *stored, const ClosedAddress *address);

/* To be called on the state that an agent reads when it starts. The machine may have lost power since the
 * state was written, and with it the unsynced end of the relay logs. */
void persistent_state_after_restart(PersistentState *stored);

/* Replaces what *ret held. */
int persistent_state_from_json(Json *json, PersistentState *ret, Error *error);
Json *persistent_state_to_json(const PersistentState *stored);
