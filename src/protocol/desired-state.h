/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon tells an agent. It sends them when a link opens, and whenever any part changes. An agent
 * keeps the latest on its volume, so that it resumes its role with no daemon. */

#include "lib/base/clock.h"
#include "topology/record.h"

#define FAILOVER_TIMEOUT_DEFAULT_USEC (2 * USEC_PER_SEC)

typedef struct Orders {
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
} Orders;

void orders_done(Orders *orders);
#define _cleanup_orders_ _cleanup_(orders_done)

/* Replaces what *ret held. */
int orders_from_json(Json *json, Orders *ret, Error *error);
Json *orders_to_json(const Orders *orders);

/* The values, which stay the orders', or NULL unless they are meant for the pod with this UID. */
Json *orders_settings_for(const Orders *orders, const char *pod);
