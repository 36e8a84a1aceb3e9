/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds and kills client sessions. On a replica those are the idle ones, so that their clients reconnect to
 * another member, and those that block the applier. On a primary, the writes that a switchover would cut off
 * are of interest. The sessions of mysqlop's own accounts are never shown or touched. */

#include "mysql/client/sql.h"

typedef enum SessionState {
    SESSION_CONNECTING, /* its handshake is under way */
    SESSION_SLEEPING,   /* it waits for its client */
    SESSION_RUNNING,
    SESSION_HELD, /* its write or commit waits for the global read lock */
} SessionState;

typedef struct Session {
    uint64_t id;
    SessionState state;
    bool is_new; /* it has been active in the last second or two, and has never used a table */
    bool writes; /* it has a lock for writing, and so a write that is not committed yet */

    /* Its latest transaction, which may be a single statement. */
    uint64_t transaction; /* differs from one to the next */
    bool in_transaction;
    bool may_write; /* it is open, has room for more statements, and was not begun as READ ONLY */
    usec_t transaction_age;
} Session;

/* Sorted by ID. */
typedef struct Sessions {
    Session *items;
    size_t count;
} Sessions;

void sessions_done(Sessions *sessions);
void sessions_assign(Sessions *sessions, const Sessions *other);
const Session *sessions_find(const Sessions *sessions, uint64_t id);

/* Reads the sessions of all clients and scheduled events. Replaces what *ret held. */
int sessions_read(Sql *sql, Sessions *ret, Error *error);

/* Says which session has been writing for the longest, such as "session 12 of app@10.0.0.7". *ret is NULL if
 * none has been in its transaction or statement for `least`. Returns 1 if any session is writing, for
 * however short a time, and otherwise 0. */
int sessions_describe_long_write(Sql *sql, usec_t least, char **ret, Error *error);

/* The ID of the newest session. Every later one gets a higher ID. */
int sessions_read_newest(Sql *sql, uint64_t *ret, Error *error);

/* Kills the sessions with an ID up to `newest` that lose nothing by it: those that run no statement, have no
 * open transaction, hold no lock and do not belong to a dump program. Returns how many it has killed. */
int sessions_kill_idle(Sql *sql, uint64_t newest, Error *error);

/* Says which session holds a lock that the applier waits for, such as "session 12 of app@10.0.0.7, which
 * holds a lock on shop.orders". *ret is NULL if there is none. */
int sessions_describe_blocker(Sql *sql, char **ret, Error *error);

/* Kills every session that holds such a lock. Returns how many it has killed. */
int sessions_kill_blockers(Sql *sql, Error *error);

/* Kills the clients that hold or wait for the global read lock or the backup lock, and logs the reason.
 * Returns how many it has killed. */
int sessions_kill_dump_locks(Sql *sql, const char *why, Error *error);

/* Kills and logs the sessions whose locks somebody waits for, while they themselves wait for a client whose
 * host has fallen silent, as when its node has died. A statement that is running is left to finish.
 * The check goes through every socket, so it is skipped within a second of *checked_at, which it updates. */
int sessions_kill_abandoned(Sql *sql, usec_t *checked_at, Error *error);
