/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All that an agent knows about its member. The agent fills it in, and role.h reads from it what to do. */

#include "topology/member/persistent-state.h"

/* Whom mysqld lets in. Only the agent moves the gate, and mysqld always starts with it closed. */
typedef enum AccessMode {
    ACCESS_CLOSED,  /* no clients, and nothing can commit */
    ACCESS_READS,   /* clients read */
    ACCESS_BARRIER, /* no clients; one commit of the agent's waits for the voters */
    ACCESS_OPEN,
    ACCESS_DROPPED, /* was open; the clients are gone, but their commits may still be waiting */
} AccessMode;

typedef enum Clone {
    CLONE_NONE,
    CLONE_RUNNING, /* into a directory beside the data, which stays as it is */
    CLONE_DONE,
    CLONE_NO_ROOM,
} Clone;

/* How a receiver is set up. */
typedef struct ReplicationSource {
    char uuid[UUID_SIZE]; /* only the server with this UUID accepts its password */
    char address[ADDRESS_SIZE];
    bool acknowledges;
    bool syncs; /* each event reaches the disk before it is acknowledged */
} ReplicationSource;

/* The local mysqld. All but the state is reset when it starts. */
typedef struct Server {
    ServerState state;
    AccessMode access;
    GtidSet executed;
    GtidSet held; /* executed, fully received, and behind a gate that lets commits through, waiting */

    unsigned acks;      /* in force; with 0 commits do not wait */
    unsigned followers; /* connected replicas that acknowledge */
    GtidSet barrier;    /* executed when the barrier was sent */

    bool has_channel; /* replication is configured, and there may be relay logs */
    bool receiving;   /* the receiver runs, connected or not */
    bool connected;
    ReplicationSource replication_source;
    bool applying;
    unsigned applier_failures; /* since it last executed anything */

    Clone clone;
    char donor[UUID_SIZE]; /* the source when it began, even if a replica stands in for that */
} Server;

/* The record's source, as a connection of the agent's own finds it. Reset when the source changes. */
typedef struct Source {
    bool reachable;             /* it has just answered */
    char address[ADDRESS_SIZE]; /* there: the record's, or where its name now leads */
    GtidSet executed;
    GtidSet purged;
    bool has_goal;
    GtidSet goal; /* all that it held at its first answer after the receiver was last started */
} Source;

typedef enum Step {
    STEP_IDLE,
    STEP_STORE_STATE, /* store the given memory durably, and then make it the member's */
    STEP_EXIT,

    /* With mysqld stopped. Each may be cut short and repeated. */
    STEP_INITIALIZE,  /* replace whatever data there is with a blank directory */
    STEP_REWIND,      /* cut from the binlog what the lineage lacks, if that is safe; else do nothing */
    STEP_ADOPT_CLONE, /* put the clone, if it is still beside the data, in its place */
    STEP_START,       /* also discards a clone */

    STEP_SYNC_RELAY, /* stopped or running */

    STEP_STOP,  /* cleanly */
    STEP_KILL,  /* which fails the commits that wait */
    STEP_DRAIN, /* to ACCESS_CLOSED from a gate that lets commits through; past a deadline, SIGKILL */
    STEP_CLOSE, /* to ACCESS_CLOSED from ACCESS_READS */
    STEP_ALLOW_READS,
    STEP_BARRIER,
    STEP_OPEN,
    STEP_DROP_CLIENTS,
    STEP_SET_ACKS, /* to member_acks() */
    STEP_FOLLOW, /* start the receiver with member_replication_source(), and the applier; forget the source's
                    goal */
    STEP_STOP_RECEIVING,
    STEP_START_APPLIER,
    STEP_RESET_CHANNEL, /* stop both, and discard the relay logs */
    STEP_CLONE,         /* begin one from the source */
    STEP_CANCEL_CLONE,  /* in whatever state it is */
    _STEP_MAX,
} Step;

typedef struct Member {
    int ordinal;
    PersistentState stored; /* as it is on the volume */
    Record offered;         /* the highest that has arrived from the daemon or a peer, and is acceptable */
    Durability durability;
    uint64_t generation;        /* of the orders that said so */
    char spare_uuid[UUID_SIZE]; /* never used before */

    Server server;
    Source source;
    Step completed; /* the last step but STEP_STORE_STATE, if it succeeded; else STEP_IDLE */
    bool sampled;   /* the server was last looked at after every step had ended */

    bool forgot;            /* a step has cost it something that it had received; cleared with witness */
    bool silent;            /* neither the receiver nor the agent has heard the source for the time-out */
    bool confirmed;         /* since mysqld stopped, the daemon or enough voters have let the record stand */
    bool isolated;          /* hears neither the daemon nor enough voters */
    bool in_demotion_grace; /* was the primary so lately that the Service may still lead here */
    bool terminating;       /* has been told to stop */
    bool handover_expired;  /* and will wait no longer for a switchover */

    /* A commit waits for voters that need a clone, and a clone of this primary waits for that commit. */
    bool deadlocked;

    /* See topology/member/former-address.h. */
    ClosedAddress unanswered; /* where attempts to reach it as the primary may have had no answer, or zeros */
    bool at_former_address;
    bool wants_new_pod;

    GtidSet harmless; /* that it has found or been told of, stored or not: see harmless.h */

    uint64_t acted; /* the latest epoch that it has finished acting on */
    bool has_mark;
    GtidSet mark;
} Member;

void server_done(Server *server);
void source_done(Source *source);
void member_done(Member *member);

/* Keeps the record as the one to act on next, unless it is old or not meant for this volume. */
bool member_offer(Member *member, const Record *record);

/* Whether orders with that epoch and generation come from an earlier state of the cluster than the member
 * knows. To be asked before their record is offered. */
bool member_knows_better(const Member *member, uint64_t epoch, uint64_t generation);

bool member_is(const Member *member, const Instance *instance);

/* Whether the record names this volume. */
bool member_is_in_record(const Member *member);

/* Whether the record lets it take writes. */
bool member_leads(const Member *member);

/* The other member that it should follow, or NULL. */
const Instance *member_source(const Member *member);

/* Takes note of GTIDs that change no data. */
void member_add_harmless(Member *member, const GtidSet *harmless);

/* The set without the harmless GTIDs that the lineage lacks. Replaces what *ret held. */
void member_without_harmless(const Member *member, const GtidSet *set, GtidSet *ret);

bool member_has_diverged(const Member *member);
unsigned member_acks(const Member *member);
ReplicationSource member_replication_source(const Member *member);

/* Whether a running receiver is one that the record allows. */
bool member_replication_source_is_allowed(const Member *member);

/* Fills in what follows from the Member. The agent adds failing, starved, lag and the texts. */
void member_report(Member *member, Report *report);

static inline bool access_allows_commits(AccessMode access) {
    return access >= ACCESS_BARRIER;
}
