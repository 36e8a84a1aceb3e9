/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A Member is all that an agent knows about its own member of a MySQLCluster: what is stored on the volume,
 * what mysqld was last seen doing, and what the agent has concluded from its timers.
 *
 * The modules of this folder are the agent's decisions. None of them does I/O or reads a clock, so the
 * simulator in tests/sim runs the very code that the agent runs:
 *
 *   failure-detector.h  Has the replication source, mysqld or the disk failed?
 *   shutdown.h          How far may a member go that has been told to stop?
 *   former-address.h    Must a former primary stay closed to clients?
 *   upstream.h          May a standby's primary replicate from the upstream, and has it got everything?
 *   role.h              Which step comes next?
 *
 * The agent (cmd/mysqlop-agent/agent.c) owns the one Member. It feeds its observations in, asks role_plan()
 * for a step, carries the step out, and tells the Member how that went. member_report() turns the Member into
 * the Report that the daemon decides on. docs/failover.md defines the terms of the protocol: voter, base,
 * lineage, and what a member "holds". */

#include "topology/member/persistent-state.h"

/* The life of one mysqld process. A Report knows fewer states: see member_report(). */
typedef enum MysqldState {
    MYSQLD_STOPPED,  /* There is no process. */
    MYSQLD_STARTING, /* It has been spawned, and has not answered a query yet. */
    MYSQLD_RUNNING,  /* It has answered. Only now are its GTIDs known, and can steps send it SQL. */
    MYSQLD_STOPPING, /* It has been sent SIGTERM, and has not exited yet. */
} MysqldState;

/* Who can connect to mysqld, and whether anything can commit. mysqld always starts closed, and only the
 * agent's steps change the mode. A step that widens access sets its mode before the first statement, and a
 * step that narrows access sets it after the last, so the mode never claims that mysqld is more closed than
 * it is. */
typedef enum AccessMode {
    ACCESS_CLOSED,  /* Clients are refused, and nothing can commit. */
    ACCESS_READS,   /* Clients can read. This is a replica in service. */
    ACCESS_BARRIER, /* Clients are refused, and the agent's barrier commit waits for the voters. */
    ACCESS_OPENING, /* STEP_OPEN is under way or has failed, so clients may or may not be able to write. */
    ACCESS_OPEN,    /* Clients can write. This is a primary in service. */
    ACCESS_DROPPED, /* An isolated primary has disconnected its clients. Their commits may still wait. */
} AccessMode;

/* How far a member has got with stopping. The state only ever moves down this list: see shutdown.h. */
typedef enum ShutdownState {
    SHUTDOWN_NONE,

    /* The agent has got SIGTERM while the whole cluster is being stopped. The replica carries on as if it had
     * not, so that it can acknowledge the last commits of the primary. */
    SHUTDOWN_AWAITING_PRIMARY,

    /* The member reports that it is terminating, which makes the daemon switch over from a primary. A member
     * that is the primary, or takes part in an election, keeps mysqld running. Any other stops mysqld. */
    SHUTDOWN_HANDING_OVER,

    /* The time for a switchover has expired, or none can come. mysqld is stopped, whatever its role. */
    SHUTDOWN_STOPPING,
} ShutdownState;

/* A clone is written to a directory beside the data directory, which stays as it is until the clone
 * is done. */
typedef enum CloneState {
    CLONE_NONE, /* None has been started, or the last one has failed or been cancelled. */
    CLONE_RUNNING,
    CLONE_DONE,    /* It is complete, and can replace the data directory once mysqld has stopped. */
    CLONE_NO_ROOM, /* The volume cannot hold both the clone and the old data. */
} CloneState;

/* How a replica's receiver (its I/O thread) is configured. */
typedef struct ReplicationSource {
    char uuid[UUID_SIZE]; /* only the server with this UUID accepts the receiver's password */
    char address[ADDRESS_SIZE];
    bool acknowledges; /* semi-synchronous replication is on */
    bool syncs;        /* each event reaches the disk before it is acknowledged */
} ReplicationSource;

/* The local mysqld. Everything here is reset when mysqld starts. */
typedef struct Server {
    MysqldState state;
    bool dying; /* its threads are ending. It is reported as stopped, but no step may rely on that */

    /* What the agent's steps have set. */
    AccessMode access;
    unsigned acks;   /* the acknowledgements that a commit waits for; with 0 commits do not wait */
    GtidSet barrier; /* what had been executed when the barrier was sent */
    ReplicationSource replication_source;
    CloneState clone;
    char clone_source[UUID_SIZE]; /* the record's source when the clone began */

    /* What mysqld said when it was last polled. */
    GtidSet executed;
    GtidSet held; /* executed, fully received, or in the binlog and waiting for acknowledgements */
    unsigned semi_sync_replicas; /* connected replicas that acknowledge */
    bool has_channel;            /* replication is configured, and there may be relay logs */
    bool receiving;              /* the receiver runs, connected or not */
    bool connected;
    bool applying;
    unsigned applier_failures; /* how often the applier has stopped since it last executed anything */

    /* If the channel leads to the upstream, `held` leaves its relay log out. */
    bool from_upstream;
    GtidSet upstream_received;
    char upstream_uuid[UUID_SIZE]; /* of the server that the receiver is connected to */
    char checked_uuid[UUID_SIZE];  /* of the server that was found fit to follow when it was started */
    bool receiver_failed;          /* it has stopped with an error */
    uint64_t relay_size;           /* in bytes */

    bool has_prepared; /* XA transactions; known only during a cutover, or while the upstream is read-only */
} Server;

/* The member that the record says to replicate from, as the agent's source check finds it over a connection
 * of its own. Everything here is reset when the record names another source. */
typedef struct Source {
    char address[ADDRESS_SIZE]; /* where it answered: the record's address, or the one that DNS has for it */
    GtidSet executed;
    GtidSet purged;

    /* All that the source held at its first answer after the receiver was last started. That includes
     * whatever this replica had acknowledged before, so a replica that holds the goal has lost nothing. */
    bool has_goal;
    GtidSet goal;
} Source;

/* The upstream, as a standby's primary last found it over a connection of its agent's. Everything here is
 * reset when the member ceases to be that primary, or spec.source changes. */
typedef struct UpstreamView {
    uint64_t epoch; /* of the stored record when that connection was tried; 0 before the first result */
    bool answered;  /* the rest is known only if so */
    bool silent;    /* neither the agent nor the receiver has heard from it for a long while */

    /* The look began after the receiver was last started or stopped, and the receiver has not been seen to
     * run since. Each look so allows one attempt to follow. */
    bool fresh;

    char uuid[UUID_SIZE];
    GtidSet executed;
    GtidSet held; /* `executed`, and what is in its own relay logs */
    GtidSet purged;
    usec_t time;     /* by its own clock, before its GTIDs were read. Only the archiver goes by it */
    bool read_only;  /* and was so before its GTIDs were read, and is not seen to commit all the same */
    bool steady;     /* it has been read-only for longer than an election on another site can seem to be */
    bool replicates; /* from a server other than this member */
} UpstreamView;

/* What failure_detect() has concluded. failure-detector.h has the rules. */
typedef struct Failures {
    bool source_silent;    /* Nothing has been heard from the source for the failover time-out. */
    bool source_reachable; /* The source has answered just now. It can be neither silent nor reachable. */
    bool starved;          /* This primary has lacked acknowledgements for the failover time-out. */
    bool isolated;         /* This primary hears neither the daemon nor enough voters. */
    bool deadlocked;       /* A commit waits for voters whose clone of this primary waits for that commit. */
    bool failing;          /* Something on this member makes it unfit to be the primary. */

    /* mysqld has been down for the failover time-out, and the daemon or enough voters know no newer record. A
     * primary that has crashed may then assume that it has not been replaced. */
    bool record_confirmed;
} Failures;

/* One action of the agent, which role_plan() chooses. In cmd/mysqlop-agent, steps.c does the part that can
 * block, and finish_step() in agent.c then starts or stops mysqld or the clone, where the step is about
 * those. */
typedef enum Step {
    STEP_IDLE,
    STEP_STORE_STATE, /* Write the PersistentState that role_plan() gave, and then make it the member's. */
    STEP_EXIT,

    /* These need mysqld stopped. Each can be repeated if the agent dies in the middle of it. */
    STEP_INITIALIZE,  /* Replace whatever data there is with a blank data directory. */
    STEP_REWIND,      /* Cut the commits that the lineage lacks off the binlog, but only if that is safe. */
    STEP_ADOPT_CLONE, /* Replace the data directory with the clone, unless that has already happened. */
    STEP_START,       /* Start mysqld, and discard any clone that was not adopted. */

    STEP_SYNC_RELAY, /* Sync the relay logs to the disk, whether or not mysqld runs. */

    STEP_STOP,  /* Shut mysqld down cleanly. */
    STEP_KILL,  /* Send mysqld SIGKILL, which fails the commits that wait. */
    STEP_DRAIN, /* Let the commits under way end, and go to ACCESS_CLOSED. Past a deadline, kill mysqld. */
    STEP_CLOSE, /* Go from ACCESS_READS to ACCESS_CLOSED. */
    STEP_ALLOW_READS,
    STEP_BARRIER, /* Commit a statement that changes nothing. Its acknowledgement covers the whole binlog. */
    STEP_OPEN,
    STEP_DROP_CLIENTS,
    STEP_SET_ACKS, /* Make commits wait for member_acks() acknowledgements. */
    STEP_FOLLOW,   /* Point the receiver at member_replication_source(), and start it and the applier. */
    STEP_FOLLOW_UPSTREAM, /* The same for the upstream. It discards the relay logs unless the applier runs. */
    STEP_STOP_RECEIVING,
    STEP_START_APPLIER,
    STEP_RESET_CHANNEL, /* Stop the receiver and the applier, and discard the relay logs. */
    STEP_CLONE,         /* Begin a clone, which goes on after the step has ended. */
    STEP_CANCEL_CLONE,  /* End the clone, in whatever state it is, and delete its files. */
    _STEP_MAX,
} Step;

typedef struct Member {
    int ordinal;
    PersistentState stored;     /* exactly as it is on the volume */
    char spare_uuid[UUID_SIZE]; /* a server UUID that has never been used, for when the member needs one */

    /* What the daemon and the other members have said. */
    Record offered; /* the newest acceptable record. The member acts on it only once it is in `stored`. */
    Durability durability;
    uint64_t generation; /* of the spec that the durability comes from */
    GtidSet harmless;    /* found or told of, whether or not stored yet: see topology/election/harmless.h */

    /* What the agent has observed. */
    Server server;
    Source source;
    UpstreamView upstream;
    bool sampled; /* `server` is from a poll that began after the last step had ended */

    /* What has come of its steps. */
    Step completed;       /* the last step other than STEP_STORE_STATE if it succeeded, or else STEP_IDLE */
    bool lost_relay_logs; /* a step has discarded relay logs, and `stored` does not reflect that yet */

    /* What it has concluded. */
    Failures failures;
    ShutdownState shutdown;
    bool in_demotion_grace; /* it was the primary so recently that the Service may still lead here */
    usec_t primary_at;      /* when it was last the record's primary with mysqld running; 0 if never */

    /* It may have accounts with an upstream's privileges, which a primary revokes before it opens. */
    bool confining_accounts;

    /* See former-address.h. */
    ClosedAddress unanswered; /* where clients of this primary may have got no answer */
    bool at_former_address;
    bool wants_new_pod;

    /* See member_update_progress(). */
    uint64_t acted; /* the latest epoch that the member has finished acting on */
    bool has_mark;
    GtidSet mark; /* what a primary held at that moment */
} Member;

void server_done(Server *server);
void source_done(Source *source);
void upstream_view_done(UpstreamView *upstream);
void member_done(Member *member);

/* ---- What the agent tells the Member */

/* Keeps the record as the one to act on next. Returns false if it is old, or not meant for this volume. */
bool member_offer(Member *member, const Record *record);

/* Takes note of GTIDs that change no data. */
void member_add_harmless(Member *member, const GtidSet *harmless);

/* To be called before a step does anything, and after it has ended. `succeeded` must be false if the mysqld
 * that the step was sent to has exited meanwhile. */
void member_note_step_began(Member *member, Step step);
void member_note_step_ended(Member *member, Step step, bool succeeded);

/* STEP_STORE_STATE has written this state to the volume. */
void member_note_stored(Member *member, const PersistentState *stored);

void member_note_mysqld_exited(Member *member);

/* To be called after every change to the Member, before it is reported. It notes whether the member now does
 * all that its record demands, since only then does its report count in an election, and it keeps the
 * demotion grace. `now` is on the monotonic clock. */
void member_update_progress(Member *member, usec_t now);

/* ---- What follows from the Member */

/* Whether a desired state with this epoch and generation comes from an earlier state of the cluster than the
 * member knows. Ask before its record is offered. */
bool member_knows_better(const Member *member, uint64_t epoch, uint64_t generation);

/* Whether the instance is this member with its present data. */
bool member_is(const Member *member, const Instance *instance);

/* Whether the record names this member's volume. */
bool member_is_in_record(const Member *member);

/* Whether the record makes this member the primary, which takes writes unless the cluster is a standby. */
bool member_is_primary(const Member *member);
bool member_is_standby_primary(const Member *member);

/* Whether it still has the upstream's channel, though it is no standby's primary: see upstream.h. */
bool member_is_leaving_upstream(const Member *member);

/* The stored record, or a newer one that waits to be stored. */
const Record *member_newest_record(const Member *member);

/* Whether a record waits to be stored under which this member must not take writes. */
bool member_is_demoted(const Member *member);

/* The other member that this one should replicate from, or NULL. */
const Instance *member_source(const Member *member);

/* The same, but NULL while mysqld is not running, since the source is checked only on behalf of a mysqld. */
const Instance *member_source_to_check(const Member *member);

/* The set without the harmless GTIDs that the lineage lacks. Replaces what *ret held. */
void member_without_harmless(const Member *member, const GtidSet *set, GtidSet *ret);

/* Whether the member holds a transaction that is outside the record's lineage, and is not harmless. */
bool member_has_diverged(const Member *member);

/* The acknowledgements that its commits should wait for. A standby's wait for none: no client is promised
 * anything, and a commit that got stuck could be freed only by a barrier, which the upstream would lack. */
unsigned member_acks(const Member *member);

/* How its receiver should be configured. */
ReplicationSource member_replication_source(const Member *member);

/* Whether the receiver is configured in a way that the record allows. */
bool member_replication_source_is_allowed(const Member *member);

/* Fills in what follows from the Member. The agent adds the lag, the settings, the version and the texts. */
void member_report(const Member *member, Report *report);

static inline bool member_is_terminating(const Member *member) {
    return member->shutdown == SHUTDOWN_HANDING_OVER || member->shutdown == SHUTDOWN_STOPPING;
}

/* Whether the source's goal has to be read again after the step, whether or not the step succeeded: these
 * steps can discard relay logs that an earlier goal does not cover. */
static inline bool step_resets_goal(Step step) {
    return step == STEP_FOLLOW || step == STEP_RESET_CHANNEL;
}

/* Whether a failure of the step leaves it unknown who can write, or what a commit waits for. The agent must
 * then kill mysqld, which starts again closed. */
static inline bool step_failure_is_unsafe(Step step) {
    return step == STEP_DRAIN || step == STEP_ALLOW_READS || step == STEP_BARRIER || step == STEP_SET_ACKS;
}

static inline bool access_allows_commits(AccessMode access) {
    return access != ACCESS_CLOSED && access != ACCESS_READS;
}
