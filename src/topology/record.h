/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The topology record: the one statement of who may write. It lives in status.topology, changes only by
 * compare-and-swap, and each change raises its epoch. docs/failover.md explains the protocol. */

#include <netinet/in.h>

#include "lib/base/json.h"
#include "lib/gtid.h"

#define RECORD_VERSION 1

/* A member is the ordinal of its pod. */
#define MEMBERS_MAX 9
#define MEMBER_NONE (-1)

typedef unsigned MemberSet;
#define MEMBER_BIT(member) ((member) >= 0 ? 1U << (member) : 0U)
#define MEMBERS_ALL ((1U << MEMBERS_MAX) - 1)
#define MEMBER_FOREACH(member, set)                      \
    for (int member = 0; member < MEMBERS_MAX; member++) \
        if ((set) & (1U << member))

static inline unsigned member_count(MemberSet set) {
    return (unsigned) __builtin_popcount(set);
}

#define VOLUME_ID_SIZE sizeof("0123456789abcdef")
#define ADDRESS_SIZE INET6_ADDRSTRLEN

typedef enum Durability {
    DURABILITY_REQUIRED,
    DURABILITY_PREFERRED,
    DURABILITY_FSYNC,
} Durability;

typedef enum RecordState {
    RECORD_SERVING,
    RECORD_FENCING,
    RECORD_SYNCING,
} RecordState;

/* Why the latest election was held. */
typedef enum Election {
    ELECTION_BOOTSTRAP,
    ELECTION_FAILOVER,
    ELECTION_SWITCHOVER, /* the voters keep receiving while the primary drains */
    ELECTION_FORCED,
} Election;

typedef enum Membership {
    MEMBERSHIP_NONE,     /* the record does not name this member */
    MEMBERSHIP_JOINING,  /* may copy and follow, but not acknowledge */
    MEMBERSHIP_FULL,     /* the primary, or a voter */
    MEMBERSHIP_RETIRING, /* a voter that has been told to stop acknowledging */
    MEMBERSHIP_RETIRED,  /* a voter that has stopped for good */
} Membership;

typedef struct MemberEntry {
    Membership membership;
    char volume[VOLUME_ID_SIZE];
    uint64_t since; /* the epoch that first named this volume; 1 for a founder */
} MemberEntry;

/* One copy of the data on one member. The UUID changes whenever the copy is rewound or replaced. */
typedef struct Instance {
    int member;
    char uuid[UUID_SIZE];
    char address[ADDRESS_SIZE];
} Instance;

typedef struct Record {
    uint64_t epoch;               /* 0: there is no record, and no other field means anything */
    char cluster[VOLUME_ID_SIZE]; /* tells our volumes from another cluster's */
    RecordState state;
    Instance primary;
    Instance candidate; /* MEMBER_NONE while there is none */
    MemberEntry members[MEMBERS_MAX];
    unsigned acks;   /* acknowledgements that a commit waits for */
    unsigned proven; /* each acknowledged write is on the primary and on this many voters */
    GtidSet base;    /* the primary's GTIDs when it opened, and harmless ones since */
    GtidSet target;  /* in Syncing, what the candidate must execute */

    Election election;
    int previous;              /* the primary when the latest election began */
    int passed_over;           /* a candidate that the latest election gave up on */
    char operation[UUID_SIZE]; /* the request that began it, if one did */
    uint64_t forced;           /* the epoch of the latest forced promotion */
    bool waived;               /* acks is low because of it, until enough voters follow again */
} Record;

void record_done(Record *record);
#define _cleanup_record_ _cleanup_(record_done)

void record_assign(Record *record, const Record *other);
bool record_equal(const Record *a, const Record *b);

/* Absent JSON is the record with epoch 0, and the other way round. Replaces what *ret held. */
int record_from_json(Json *json, Record *ret, Error *error);
Json *record_to_json(const Record *record);

int instance_from_json(Json *json, Instance *instance, Error *error);
Json *instance_to_json(const Instance *instance);

const char *record_state_to_string(RecordState state);
const char *election_to_string(Election election);

MemberSet record_members_with(const Record *record, Membership membership);

/* Every member that it names. */
MemberSet record_members(const Record *record);

/* Every member but the primary whose acknowledgement may have counted, reachable or not. */
MemberSet record_voters(const Record *record);

/* So many witnesses include one that acknowledged each write, and leave the primary too few to go on. */
unsigned record_quorum(const Record *record);

/* Whom members follow: the primary in Serving, the candidate in Syncing, the draining primary in a
 * switchover, and otherwise NULL. */
const Instance *record_source(const Record *record);

/* Whether the set lies within the lineage: base, and all GTIDs of the primary's UUID. In Syncing those of the
 * candidate's UUID belong to it too, since its followers get whatever harmless ones it has logged. */
bool record_in_lineage(const Record *record, const GtidSet *set);
void record_remove_lineage(const Record *record, GtidSet *set);

/* Whether a replica that has executed so much may be cloned in place of the primary. The goal is all that the
 * primary held after the recipient had stopped receiving, and so all that the recipient may have
 * acknowledged. */
bool record_allows_donor(const Record *record, const GtidSet *goal, const GtidSet *executed);

/* The acknowledgements to wait for with so many voters. */
static inline unsigned acks_for(unsigned voters) {
    return (voters + 1) / 2;
}
