/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds a cluster's members and its primary, and logs in to them.
 *
 * A backup pod has no Kubernetes API token. It resolves the cluster's headless Service, and asks the agent at
 * each address for the topology record and for its own identity. It holds the members' certificate and
 * replication key, so agents and servers accept it as they would a member.
 *
 * Every call blocks, and fails with FAILURE_SOURCE. */

#include "cmd/mysqlop-backup/config.h"
#include "mysql/client/sql.h"
#include "topology/record.h"

/* DNS may still list pods that are terminating, beside the pods that replace them. */
#define DISCOVERY_MEMBERS_MAX (4 * MEMBERS_MAX)

typedef struct DiscoveredMember {
    Instance instance;
    bool ready;
} DiscoveredMember;

/* Starts zeroed. Only discovery_refresh() changes it. */
typedef struct Discovery {
    char **addresses; /* from the last lookup that gave any, so that they survive an outage of DNS */
    Record record;    /* the one with the highest epoch that any agent has ever returned */

    /* The agents that have identified themselves in the last refresh. */
    DiscoveredMember members[DISCOVERY_MEMBERS_MAX];
    size_t count;

    /* On a standby, the latest that its primary has said of the upstream: at this time, by its own clock,
     * that server took writes and had executed these GTIDs. The time is 0 if nothing has been said. */
    usec_t upstream_time;
    GtidSet upstream_executed;
} Discovery;

void discovery_done(Discovery *discovery);
#define _cleanup_discovery_ _cleanup_(discovery_done)

/* Asks all agents at once. After the first valid response, waits for the others only for the grace period. */
int discovery_refresh(Discovery *discovery, const Config *config, usec_t grace, Error *error);

/* The record's primary. If its agent has answered, the address is the one at which it did, since the pod may
 * have been given a new address since the record was written. */
Instance discovery_primary(const Discovery *discovery);

/* Logs in to the member's mysqld as ACCOUNT_MEMBER. */
int instance_connect(const Config *config, const Instance *instance, usec_t timeout, Sql **ret, Error *error);
