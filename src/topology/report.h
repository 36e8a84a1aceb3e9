/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an agent tells the daemon about its member. The agent sends a whole report whenever something in it
 * changes. Outside an election, it holds back for a while a report in which only the GTIDs or the lag differ,
 * so those may be out of date. The reports are all that the daemon's decisions know about MySQL: the daemon
 * never connects to a mysqld. record.h explains the words. */

#include "lib/base/clock.h"
#include "topology/record.h"

/* Fields may be added within a version, and readers ignore those that they do not know. */
#define REPORT_VERSION 1

/* A replica that is this far behind serves no reads. */
#define LAG_LIMIT_USEC (10 * USEC_PER_SEC)

/* A failover that would wait this long for a replica to apply its relay log counts as slow. */
#define BACKLOG_LIMIT_USEC (10 * USEC_PER_SEC)

/* A report names at most this many of the tables that have no usable key. */
#define KEYLESS_TABLES_MAX 10

/* What is in a member's data directory. */
typedef enum Data {
    DATA_NONE,     /* nothing usable: the data directory is to be initialised */
    DATA_BLANK,    /* initialised, but no part of a cluster */
    DATA_SWAPPING, /* a finished clone is taking the place of the old data */
    DATA_JOINED,   /* the cluster's data */
} Data;

extern const char *const data_names[];

/* mysqld's state, as far as the daemon needs it. The agent itself has the finer MysqldState. */
typedef enum ServerState {
    SERVER_STOPPED,
    SERVER_STARTING,
    SERVER_RUNNING,
} ServerState;

/* What has become of the mysqld options that the daemon last sent to a member. */
typedef enum SettingsState {
    SETTINGS_PENDING,
    SETTINGS_IN_FORCE,
    SETTINGS_NEED_RESTART,
    SETTINGS_REFUSED,
    SETTINGS_AT_START, /* accepted by a mysqld that has yet to come up */
} SettingsState;

/* How far the SQL of spec.init has come. The names are those of status.init.phase. */
typedef enum InitState {
    INIT_UNKNOWN, /* the agent has not looked */
    INIT_PENDING,
    INIT_RUNNING,
    INIT_FAILED, /* it waits for the user */
    INIT_SUCCEEDED,
    INIT_IGNORED, /* the data is not new */
} InitState;

extern const char *const init_state_names[];

/* How a standby's primary gets on with the upstream. */
typedef enum UpstreamState {
    UPSTREAM_NONE, /* the member is no standby's primary */
    UPSTREAM_CONNECTING,
    UPSTREAM_FOLLOWING,
    UPSTREAM_UNREACHABLE, /* it does not answer, or refuses the login */
    UPSTREAM_PURGED,      /* it has purged binlogs that the standby needs */
    UPSTREAM_DIVERGED,    /* it lacks transactions that the standby has */
    UPSTREAM_FAILED,      /* the receiver or the applier stops with an error */
} UpstreamState;

extern const char *const upstream_state_names[];

/* What a cutover would leave behind, by a look at the upstream that began under the member's present record.
 */
typedef enum CutoverFinding {
    CUTOVER_UNCHECKED,
    CUTOVER_UNREACHABLE,
    CUTOVER_WRITABLE,
    CUTOVER_REPLICATES, /* it is read-only, but as the replica of a third server, and may get more */
    CUTOVER_BEHIND,     /* it is read-only, and has transactions that the member has not executed */
    CUTOVER_PREPARED,   /* it is read-only, but can still commit its prepared XA transactions */
    CUTOVER_COMPLETE,   /* it is read-only, and the member has executed all that it has */
} CutoverFinding;

typedef struct Report {
    int member;
    char volume[VOLUME_ID_SIZE]; /* the volume's ID; empty while the volume cannot be used */
    char uuid[UUID_SIZE];        /* mysqld's server UUID */
    Record record;               /* the copy on its volume */
    uint64_t epoch;              /* that record's epoch once the agent has finished acting on it, else 0 */

    Data data;
    bool filled;        /* the data was left by a restore or a seed, and not initialised empty */
    ServerState server; /* the next three sets are known only while mysqld is running */
    GtidSet executed;
    GtidSet held; /* `executed`, plus what is whole in its relay log or, on a primary, in its binlog */
    GtidSet mark; /* on a primary: `held` when it had acted on this epoch, or when mysqld came up since */

    /* The three sets above leave out the harmless GTIDs that the lineage lacks: see election/harmless.h. */
    GtidSet harmless;          /* those that are noted on its volume */
    GtidSet harmless_executed; /* those of them that it has executed */

    bool has_acked_writes; /* it still has every write that it acknowledged */
    bool failing;          /* its mysqld, disk or settings are unusable, or a step keeps failing */
    bool terminating;      /* its pod is being stopped */
    bool leader_unknown;   /* the agent does not know whether a connected daemon is the leader */
    bool serving;          /* clients can connect */
    bool announces;        /* the agent serves routers, which that of 0.1.0 does not */
    bool guarded;          /* its mysqld runs with the guard, which that of 0.1.0 does not */
    bool can_stand_by;     /* the agent can read a standby's record, which that of 0.1.0 cannot */

    /* On a primary. */
    bool writable;    /* it accepts writes */
    bool starved;     /* it has had too few live voters for the failover time-out, or its commits are stuck */
    char *long_write; /* a write that a switchover should wait for, in words, or NULL */
    uint64_t keyless_count; /* tables in which a replica has to scan for each row that it changes */
    Json *keyless_tables;   /* the largest of them, as "database.table"; NULL until it has looked */
    InitState init;
    char *init_message;

    /* On a standby's primary, whose `held` leaves out the relay log: the upstream counts on none of that. */
    UpstreamState upstream;
    CutoverFinding cutover;
    bool upstream_applying; /* the applier runs, and has received transactions still to execute */
    usec_t upstream_lag;    /* it also grows while the upstream is out of reach */
    char *upstream_message; /* for people: what is wrong between it and the upstream, or NULL */

    /* On a replica. */
    bool following;      /* it is connected to the record's source, and hears it */
    bool source_silent;  /* it has not heard from that source for the failover time-out */
    bool applier_failed; /* its applier has stopped with an error */
    bool cloning;
    bool needs_clone;
    bool clone_fails;   /* the clone has failed several times in a row */
    bool wants_new_pod; /* a deposed primary, which must refuse clients while it has its former IP address */
    usec_t lag;
    usec_t backlog; /* an estimate of how long it would take to execute all that it holds */

    usec_t oom_killed_at; /* when the kernel last killed mysqld for lack of memory, in real time, or 0 */

    uint64_t generation; /* the spec's, in the latest desired state that the agent has accepted */
    SettingsState settings;
    char *settings_digest;  /* of the options that `settings` is about; NULL for the pod environment's */
    char *settings_refusal; /* with SETTINGS_REFUSED, why */

    /* The logins that the daemon has sent, each set by its ID: see protocol/accounts.h. */
    char *logins_received; /* empty before the first; NULL from an agent that takes none, as that of 0.1.0 */
    char *logins_checked;  /* the set that `logins_pending` is about, or NULL */
    Json *logins_pending;  /* the keys of those that do not work on this member yet, or NULL */
    char *public_key;      /* mysqld's RSA key in PEM; NULL until mysqld has run */

    char *dns_domain; /* of the Kubernetes cluster, or NULL */
    char *version;    /* mysqld's, or NULL */
    char *message;    /* for people: what the member is doing or what is wrong with it, or NULL */
} Report;

void report_done(Report *report);
#define _cleanup_report_ _cleanup_(report_done)

/* Replaces what *ret held. */
int report_from_json(Json *json, Report *ret, Error *error);
Json *report_to_json(const Report *report);

/* Whether the member is a primary that is open to clients: to writers, or on a standby to readers. */
static inline bool report_leads(const Report *report) {
    return report->writable || (report->upstream != UPSTREAM_NONE && report->serving);
}

/* Whether `upstream_lag` says anything. A primary that is not following has no grounds for a lag of 0. */
static inline bool report_knows_upstream_lag(const Report *report) {
    return report->upstream == UPSTREAM_FOLLOWING ||
           (report->upstream != UPSTREAM_NONE && report->upstream_lag > 0);
}

/* Whether a's mysqld is known to be of an earlier version than b's. */
bool report_is_older(const Report *a, const Report *b);

/* Whether two reports differ in more than `executed`, `held`, the lags and `backlog`, which every write
 * changes. */
bool report_differs(const Report *a, const Report *b);
bool report_equal(const Report *a, const Report *b);
