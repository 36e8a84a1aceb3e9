/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The gentle part of a primary's drain, for when its voters still acknowledge. It disconnects the clients so
 * that each gets at most one error, and none is left in doubt about a commit. In particular no client gets
 * "read only", after which a pool would keep the connection, and get a second error when it is closed.
 *
 *   1. DRAIN_CONNECTING    Routers have just been told to hold new connections. Those that they had passed on
 *                          finish their handshakes, while everybody goes on writing.
 *   2. DRAIN_TRANSACTIONS  The transactions that are open now run to their end. Meanwhile connections are
 *                          closed as they fall idle. A busy client is hardly ever seen idle, and writes on.
 *   3. DRAIN_COMMITS       A second connection asks for the global read lock. That makes every new write wait
 *                          before it has done anything, while the writes under way commit and get their OK.
 *
 * Then offline_mode disconnects whoever is left. Each phase has a time limit, and one with nothing to wait
 * for takes a single query. No safety rests on any of this: access_drain() has to follow, whatever the
 * result. */

#include "mysql/server/sessions.h"

/* Blocks, for less than DRAIN_TIMEOUT_USEC unless mysqld hangs. `login` is for the second connection. */
int drain_clients(Sql *sql, const SqlLogin *login, Error *error);

/* ---- The decisions, which do no I/O */

typedef enum DrainPhase {
    DRAIN_CONNECTING,
    DRAIN_TRANSACTIONS,
    DRAIN_COMMITS,
} DrainPhase;

typedef struct DrainView {
    DrainPhase phase;
    usec_t elapsed;          /* since the phase began */
    usec_t since_handshake;  /* since a handshake was last seen, or else since the drain began */
    const Session *session;  /* as it is now */
    const Session *previous; /* the same session at the look before, or NULL */
    const Session *first;    /* the same session at the phase's first look, or NULL */
} DrainView;

typedef enum DrainVerdict {
    DRAIN_IGNORE,
    DRAIN_AWAIT, /* the phase goes on because of this session */
    DRAIN_CLOSE, /* if the phase goes on, the session is closed now */
} DrainVerdict;

DrainVerdict drain_judge(const DrainView *view);
