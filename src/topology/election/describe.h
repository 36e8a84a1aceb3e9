/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The topology in words, for status, Events and logs. No text holds a figure that changes with every write,
 * such as a GTID, since status would then have to be written all the time. */

#include "topology/election/decide.h"

/* A condition's reason, such as "AwaitingMembers". */
const char *blocker_reason(Blocker blocker);

/* A sentence that names the members and, where a person can help, the command. It belongs to the caller. */
char *blocker_message(const DecisionInput *input, Blocker blocker);

/* Such as "my-db-1 is the primary, and commits wait for 1 of 2 replicas (Serving, epoch 7)". It belongs to
 * the caller. */
char *record_describe(const Record *record, const char *name);

typedef struct MemberState {
    const char *role; /* "Primary", "Replica", "Candidate" or "Joining" */
    bool ready;       /* does all that its role asks */
    bool lagging;
    bool readable;       /* belongs behind the read-only Service */
    const char *message; /* why it is not ready, or NULL; lives as long as its report */
} MemberState;

MemberState member_describe(const DecisionInput *input, int member);

/* The replicas that a member could clone in place of the primary, as a new JSON array of instances. */
Json *topology_donors(const DecisionInput *input, MemberSet damaged);

/* Whether the record has nothing left to do for the size and durability that were asked for. */
bool topology_is_settled(const DecisionInput *input);
