/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a step needs from the MySQLCluster object, parsed once for each change of that object. The Cluster
 * embeds it, only cluster_config_update() writes it, and the other parts get it as a const argument. */

#include "api/mysql/cluster.h"
#include "lib/runtime/runtime.h"
#include "protocol/desired-state.h"

typedef struct ClusterConfig {
    bool deleted;
    bool paused;
    bool has_source; /* spec.source is present, valid or not */

    ClusterSpec spec;
    bool spec_refused;      /* the spec is then the one from spec_fallback() */
    unsigned last_replicas; /* of the latest valid spec; 0 before the first */
    bool version_given;     /* the latest valid spec has spec.version */
    bool version_unknown;   /* the members wait for data_version_find() */
    InitPermission init;    /* INIT_FORBIDDEN unless the SQL of spec.init is outstanding */

    /* The agents are sent these. They keep their values while the cluster is paused. */
    struct {
        Durability durability;
        usec_t failover_timeout;
        uint64_t generation;
    } for_agents;
} ClusterConfig;

/* The record is the stored one, from the same object. */
void cluster_config_update(ClusterConfig *config, ResourceHandle *handle, Json *object, const Record *record);
void cluster_config_done(ClusterConfig *config);
