/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The message from the daemon to an agent: the topology record, from which the agent derives its role, and
 * the parts of the spec that the agent acts on. The daemon sends it when it connects, and whenever any part
 * changes. The agent stores the latest on its volume, so that it can resume its role without a daemon. The
 * message's URL path and its key in state.json are both spelt "orders". */

#include "lib/base/clock.h"
#include "topology/record.h"

#define FAILOVER_TIMEOUT_DEFAULT_USEC (2 * USEC_PER_SEC)

/* What the primary may do with the SQL of spec.init: see controllers/mysql/bootstrap/init.h. */
typedef enum InitPermission {
    INIT_FORBIDDEN,
    INIT_MAY_CONTINUE, /* if the data shows that it was begun and not finished */
    INIT_MAY_BEGIN,
} InitPermission;

typedef struct DesiredState {
    Record record; /* epoch 0 before the cluster is bootstrapped */
    Durability durability;
    usec_t failover_timeout;
    uint64_t generation; /* metadata.generation of the spec that the fields besides the record come from */
    bool archiving;      /* backups are on, so binlogs are kept until they are archived */

    /* The agent does not store the remaining fields as part of the desired state. */
    bool stopping;   /* all pods are about to be deleted */
    bool guarded;    /* every member reports that it has the guard: see mysql/accounts/migration.h */
    Json *settings;  /* {digest, values, pods}: mysqld's options, and the UIDs of the pods they are for */
    Json *donors;    /* the instances (topology/record.h) of the replicas that seem fit to clone from */
    Json *archived;  /* the GTIDs that the archive has, as text; absent while that is not known */
    Json *addresses; /* of the members' pods, which an agent passes on to the routers */
    InitPermission init;

    /* For a standby, an Upstream (upstream.h), which has a password. While it is absent, as when a Secret
     * cannot be read, the agent goes by the last one that it got. */
    Json *upstream;

    uint64_t unreadable;     /* a MemberSet: members taken out of the read-only Service */
    uint64_t awaited;        /* a MemberSet: members that must catch up before a switchover */
    GtidSet harmless;        /* for every member to store: see topology/election/harmless.h */
    GtidSet harmless_to_log; /* for the primary to log as empty transactions */
} DesiredState;

void desired_state_done(DesiredState *desired);
#define _cleanup_desired_state_ _cleanup_(desired_state_done)

/* *ret must be initialised. Its contents are replaced on success. */
int desired_state_from_json(Json *json, DesiredState *ret, Error *error);
Json *desired_state_to_json(const DesiredState *desired);

/* Returns the "values" of the settings, borrowed, or NULL if they are not meant for the pod with this UID. */
Json *desired_state_settings_for(const DesiredState *desired, const char *pod);
