/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon's latest desired state (protocol/desired-state.h) asks of this member, apart from the
 * record, the harmless GTIDs and mysqld's settings, which go to the Member and to the config manager.
 *
 * A record is taken from any member that has a newer one, but instructions are taken only from a daemon. */

#include "protocol/desired-state.h"

typedef struct Instructions {
    /* Only durability, failover_timeout, generation and archiving are set. They are kept in state.json, so
     * that they hold after a restart with no daemon. */
    DesiredState persistent;
    bool needs_storing; /* `persistent` has changed since it was last written */

    bool cluster_stopping;   /* all of the cluster's pods are about to be deleted */
    bool cluster_guarded;    /* every member has the guard */
    bool unreadable;         /* this pod is labelled out of the read-only Service */
    bool switchover_waits;   /* a switchover waits for this replica to catch up */
    InitPermission init;     /* for a primary */
    Json *donors;            /* the replicas that the daemon suggests cloning */
    Json *addresses;         /* of the members' pods, for the routers */
    char *archived;          /* the GTIDs that the binlog archive has; NULL while that is not known */
    GtidSet harmless_to_log; /* for a primary to log as empty transactions */
} Instructions;

void instructions_assign(Instructions *instructions, const DesiredState *desired, int ordinal);
void instructions_done(Instructions *instructions);
