/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The topology record says which member of a cluster may accept writes, and which replicas acknowledge them.
 *
 * There is one for each cluster, in the MySQLCluster's status.topology. The daemon changes it only by
 * compare-and-swap, and each change raises its epoch, so the API server puts all changes in one order. Each
 * agent keeps the highest record that it has seen on its volume, and derives its own role from that.
 *
 * The words used here:
 *
 *   voter     a replica whose semi-synchronous acknowledgement counts for a commit
 *   holds     a member holds a transaction that it has executed, or has whole in its relay log or binlog
 *   lineage   the transactions that belong to the cluster's history: `base`, and all that carry the primary's
 *             server UUID. A member that holds any other has diverged
 *   source    the member from which the others replicate
 *   upstream  the server outside the cluster that spec.source names
 *   standby   a cluster whose primary replicates from the upstream, and takes no writes from clients
 *
 * docs/failover.md explains the protocol. */

#include <netinet/in.h>

#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/gtid.h"
#include "topology/ordinal.h"

/* Only a standby's record is written as the later version. A program that knows of no standbys has to refuse
 * such a record, since it would open the primary to writers. */
#define RECORD_VERSION 1
#define RECORD_VERSION_STANDBY 2

/* A primary that is stepping down first drains: it waits for the commits under way. After this long its agent
 * kills mysqld instead, and the daemon's deadline for a switchover builds on that. */
#define DRAIN_TIMEOUT_USEC (5 * USEC_PER_SEC)

#define VOLUME_ID_SIZE sizeof("0123456789abcdef")
#define ADDRESS_SIZE INET6_ADDRSTRLEN

/* spec.durability: what happens to writes while too few replicas acknowledge them. */
typedef enum Durability {
    DURABILITY_REQUIRED,  /* they wait */
    DURABILITY_PREFERRED, /* they go on with fewer acknowledgements */
    DURABILITY_FSYNC,     /* they wait, and replicas sync the relay log before they acknowledge */
} Durability;

typedef enum RecordState {
    RECORD_SERVING, /* the primary accepts writes */
    RECORD_FENCING, /* an election has begun: writes are being stopped, so that a candidate can be chosen */
    RECORD_SYNCING, /* the candidate applies its relay log, and the others catch up with it */
} RecordState;

/* Why the latest election was held. */
typedef enum Election {
    ELECTION_BOOTSTRAP,
    ELECTION_FAILOVER,
    ELECTION_SWITCHOVER, /* planned: the voters keep receiving while the primary drains */
    ELECTION_FORCED,     /* a person has named the next primary, and accepted the loss of writes */
} Election;

/* The way of a cluster into the role of a standby, and out of it: see election/cutover.h. */
typedef enum Standby {
    STANDBY_NONE,
    STANDBY_ENTERING, /* not a standby yet, but the election under way makes it one */
    STANDBY_FOLLOWING,
    STANDBY_CHECKING, /* a cutover waits for the primary to find that the upstream has nothing more */
    STANDBY_LEAVING,  /* it has found that, and the election under way opens the cluster to writers */
} Standby;

typedef enum Membership {
    MEMBERSHIP_NONE,     /* the record does not name this member */
    MEMBERSHIP_JOINING,  /* may clone and replicate, but not acknowledge */
    MEMBERSHIP_FULL,     /* the primary, or a voter */
    MEMBERSHIP_RETIRING, /* a voter that has been told to stop acknowledging */
    MEMBERSHIP_RETIRED,  /* a voter that has confirmed that it acknowledges no more */
} Membership;

typedef struct MemberEntry {
    Membership membership;
    char volume[VOLUME_ID_SIZE]; /* the random ID that its agent gave the volume */
    uint64_t since;              /* the epoch that first named this volume; 1 for the first members */
} MemberEntry;

/* A member with one particular copy of the data. The server UUID tells the copies apart: the agent changes it
 * whenever it rewinds the data or replaces it with a clone. */
typedef struct Instance {
    int member;
    char uuid[UUID_SIZE];
    char address[ADDRESS_SIZE];
} Instance;

typedef struct Record {
    uint64_t epoch;               /* 0: there is no record, and no other field means anything */
    char cluster[VOLUME_ID_SIZE]; /* an ID that tells this cluster's volumes from another's */
    RecordState state;
    Instance primary;
    Instance candidate; /* MEMBER_NONE while there is none */
    MemberEntry members[MEMBERS_MAX];

    /* How many voters a commit waits for. */
    unsigned acks;

    /* The guarantee: every acknowledged write is on the primary and on at least this many voters. After
     * `acks` is raised, this stays lower until the voters also hold the earlier writes. */
    unsigned proven;

    GtidSet base;   /* the primary's GTIDs when it was elected, and the harmless GTIDs added since */
    GtidSet target; /* in Syncing, what the candidate must execute before it may accept writes */

    Standby standby;

    /* All GTIDs that a standby's primaries and candidates may have logged since it became one, as open-ended
     * ranges. They were read-only, so these change no data, and it is no fault that the upstream lacks them.
     */
    GtidSet local;

    Election election;
    int previous;              /* the primary when the latest election began */
    int passed_over;           /* a candidate that the latest election gave up on */
    char operation[UUID_SIZE]; /* the UID of the latest MySQLOperation that changed the record */
    uint64_t forced;           /* the epoch in which the latest forced promotion began */
    bool waived; /* a forced promotion has left `acks` low, until enough voters replicate again */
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

extern const char *const record_state_names[], *const election_names[];

const char *record_state_to_string(RecordState state);
const char *election_to_string(Election election);

static inline bool record_is_standby(const Record *record) {
    return record->standby >= STANDBY_FOLLOWING;
}

MemberSet record_members_with(const Record *record, Membership membership);

/* Every member that the record names. */
MemberSet record_members(const Record *record);

/* Every member but the primary whose acknowledgement may have counted, reachable or not. */
MemberSet record_voters(const Record *record);

/* How many voters a failover has to hear from, of those that still have every write that they acknowledged.
 * Any set of that size includes, for each acknowledged write, a voter that has it. And once they are fenced,
 * the remaining voters are too few to acknowledge another write of the old primary.
 *
 * The primary's own answer can stand in for the quorum. With `proven` 0 nothing else can, since the quorum is
 * then more voters than there are. */
unsigned record_quorum(const Record *record);

/* The member to replicate from: the primary in Serving, the candidate in Syncing, and the draining primary in
 * a switchover. NULL in any other Fencing, and while there is no record. */
const Instance *record_source(const Record *record);

/* Whether the set lies within the lineage. In Syncing the GTIDs with the candidate's UUID belong to the
 * lineage too, since the candidate's replicas receive any harmless GTIDs that it has logged. */
bool record_in_lineage(const Record *record, const GtidSet *set);
void record_remove_lineage(const Record *record, GtidSet *set);

/* Whether the server with this UUID may hold the set, as far as the record can tell.
 *
 * A standby's lineage also has all that comes from the upstream, under whichever UUIDs. The record cannot
 * list those, since the upstream's own failover brings a new one unannounced. So on a standby only a server's
 * own GTIDs can be told to be foreign, and a replica finds any other fork by comparing itself with its
 * source. */
bool record_admits(const Record *record, const char *uuid, const GtidSet *set);

/* Brings `local` up to date with a record that is about to be stored. */
void record_update_local(Record *record);

/* Whether a replica that has executed this set may be the donor for a clone, in place of the primary. `goal`
 * is what the primary held after the recipient had stopped receiving. It therefore includes all that the
 * recipient may have acknowledged, and which the clone is about to erase. */
bool record_allows_donor(const Record *record, const GtidSet *goal, const GtidSet *executed);

/* How many acknowledgements a commit should wait for: half of the voters, rounded up. */
static inline unsigned acks_for(unsigned voters) {
    return (voters + 1) / 2;
}
