/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon tells an agent. It sends them when a link opens, and whenever any part changes. An agent
 * keeps the latest on its volume, so that it resumes its role with no daemon. */

#include "lib/base/clock.h"
#include "topology/record.h"

#define FAILOVER_TIMEOUT_DEFAULT_USEC (2 * USEC_PER_SEC)

typedef struct DesiredState {
    Record record; /* epoch 0 before the cluster is founded */
    Durability durability;
    usec_t failover_timeout;
    uint64_t
        generation; /* of the spec that all but the record comes from; 0 from a daemon that does not say */
    bool archiving; /* binlogs are kept for an archive */

    /* The agent stores none of these with the orders. */
    bool stopping;  /* all pods are about to be deleted */
    Json *settings; /* {digest, values, pods}: mysqld's options, and the UIDs of the pods that are to take
                       them */
    Json *donors;   /* the Holders of the replicas that seem fit to be cloned */
    Json *archived; /* the GTIDs that the archive has, as text; absent while that is not known */

    uint64_t unreadable;     /* a MemberSet: those that are labelled out of the read-only Service */
    uint64_t awaited;        /* a MemberSet: those that a switchover waits for to catch up */
    GtidSet harmless;        /* for every member to store: see harmless.h */
    GtidSet harmless_to_log; /* for the primary to log as empty transactions */
} DesiredState;

void desired_state_done(DesiredState *desired);
#define _cleanup_desired_state_ _cleanup_(desired_state_done)

/* Replaces what *ret held. */
int desired_state_from_json(Json *json, DesiredState *ret, Error *error);
Json *desired_state_to_json(const DesiredState *desired);

/* The values, which stay the orders', or NULL unless they are meant for the pod with this UID. */
Json *desired_state_settings_for(const DesiredState *desired, const char *pod);
