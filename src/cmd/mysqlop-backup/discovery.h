/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finding a cluster's members through their agents, and logging in as one of them would. Every call blocks,
 * and fails with FAILURE_SOURCE. */

#include "cmd/mysqlop-backup/config.h"
#include "mysql/client/sql.h"
#include "topology/record.h"

/* Pods that are going may still be listed beside those that replace them. */
#define DISCOVERY_MEMBERS_MAX (4 * MEMBERS_MAX)

typedef struct DiscoveredMember {
    Instance instance;
    bool ready;
} DiscoveredMember;

typedef struct Discovery {
    char **addresses; /* kept for when DNS is down */
    Record record;    /* the highest that any agent has had */
    DiscoveredMember members[DISCOVERY_MEMBERS_MAX];
    size_t count; /* of the agents that have said who they are */
} Discovery;

void discovery_done(Discovery *discovery);
#define _cleanup_discovery_ _cleanup_(discovery_done)

/* Asks all agents at once. After the first answer, the others have only the grace period. */
int discovery_refresh(Discovery *discovery, const Config *config, usec_t grace, Error *error);

/* At the address where it is now. */
Instance discovery_primary(const Discovery *discovery);

int instance_connect(const Config *config, const Instance *instance, usec_t timeout, Sql **ret, Error *error);

typedef struct ServerPosition {
    /* It takes writes. Only then is all that it has executed known to be acknowledged: a commit that waits is
     * not yet executed, but crash recovery executes it whether or not any replica has it. */
    bool writable;
    GtidSet executed, purged;
    usec_t time; /* by its clock */
} ServerPosition;

void server_position_done(ServerPosition *position);
#define _cleanup_server_position_ _cleanup_(server_position_done)

/* Replaces what *ret held. */
int server_position_read(Sql *sql, ServerPosition *ret, Error *error);
