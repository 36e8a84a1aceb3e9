/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Several sessions on the upstream that all see the data of one moment, with the exact GTID set of that
 * moment.
 *
 * A transaction owns its GTID from before its rows become visible until the GTID is in gtid_executed. So if
 * no owner is committing after the sessions have begun, and gtid_executed is then still what it was before,
 * they all see just that set. This is the whole proof, and it needs no lock.
 *
 * On a busy server there is no such gap between commits, and LOCK TABLES makes one. Writers overtake a
 * waiting READ lock, so WRITE locks are tried too. A lock that is not granted soon is given up, and the
 * server itself ends the session that holds one if this process stalls. FLUSH TABLES WITH READ LOCK is never
 * used: once it has met a long query, that table's writers wait for the query's end, even if the FLUSH is
 * cancelled. */

#include "cmd/mysqlop-backup/seed/request.h"

#define READ_VIEW_SESSIONS_MAX 17

typedef struct ReadView {
    Sql *sessions[READ_VIEW_SESSIONS_MAX];
    size_t count;
    GtidSet gtids;
} ReadView;

/* Opens as many of the wanted sessions as the upstream allows, but at least two. `control` is another session
 * there. Fails with FAILURE_SOURCE. */
int read_view_open(const SeedRequest *request, Sql *control, size_t wanted, ReadView *ret, Error *error);
void read_view_done(ReadView *view);

/* Gives up the session's locks on the tables that it has read, so that DDL and the writers behind that need
 * not wait for the whole dump. Fails if the session has lost the view. */
int read_view_release(Sql *session, Error *error);
