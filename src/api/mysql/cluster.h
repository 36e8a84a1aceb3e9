/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A MySQLCluster's spec, checked and with every default filled in. A ClusterSpec owns all that it points to,
 * and may outlive the object that it was parsed from. spec.backup and spec.restore have their own parser in
 * backup.h, spec.tls in tls.h, and spec.source in source.h. */

#include "api/mysql/pod-extras.h"
#include "api/mysql/router.h"
#include "api/mysql/service.h"
#include "api/mysql/version.h"
#include "api/pod.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "topology/record.h"

#define CLUSTER_REPLICAS_DEFAULT 3
#define CLUSTER_REPLICAS_MAX 9

typedef enum DeletionPolicy {
    DELETION_RETAIN,
    DELETION_DELETE,
} DeletionPolicy;

typedef struct ClusterSpec {
    unsigned replicas;

    /* spec.version, else the version in the status, else VERSION_DEFAULT. So a cluster that was created with
     * the default stays on that version when a later release changes the default. */
    char *version;
    char *image; /* never NULL */
    Json *image_pull_secrets;

    char *storage;            /* a quantity, as the user wrote it */
    char *storage_class_name; /* NULL for the default class, which is not the same as "" */

    Json *resources; /* a container's, never NULL */
    Json *settings;  /* for mysqld, never NULL: see settings.h */

    Durability durability;
    bool failover_enabled;
    usec_t failover_timeout;
    usec_t switchover_wait;

    ServiceSpec service;      /* <name> */
    ServiceSpec read_service; /* <name>-ro, with all that it inherits */

    char *init_config_map; /* either may be NULL */
    char *init_secret;

    PodSettings pod;
    PodExtras pod_extras;
    RouterSpec router;

    bool backup_enabled;
    bool paused; /* by the spec or by the annotation */
    bool stopped;
    DeletionPolicy deletion_policy;
} ClusterSpec;

/* Takes the whole object, and reads metadata.name, metadata.annotations, spec and status.version. The message
 * of -EINVAL starts with the field: "spec.storage: ...". */
int cluster_spec_parse(Json *object, ClusterSpec *ret, Error *error);

/* Failover and the Services must keep working while the spec is invalid. These two parse only the fields that
 * those need, into a spec that does not have them yet, and use the default for a field that is itself wrong.
 * The first fills in durability and the failover fields, and reads spec->replicas. The second fills in the
 * two Services. If any of their fields is wrong, both are plain ClusterIP Services, so that none is exposed
 * without its source ranges. */
void cluster_spec_salvage_failover(Json *object, ClusterSpec *spec);
void cluster_spec_salvage_service(Json *object, ClusterSpec *spec);

void cluster_spec_done(ClusterSpec *spec);
#define _cleanup_cluster_spec_ _cleanup_(cluster_spec_done)

/* Both also work on an object whose spec is invalid. */
bool cluster_is_paused(Json *object);
DeletionPolicy cluster_deletion_policy(Json *object);

/* As spec.durability spells it. */
const char *durability_name(Durability durability);

typedef enum ClusterPhase {
    CLUSTER_CREATING,
    CLUSTER_RUNNING,
    CLUSTER_SCALING,
    CLUSTER_DEGRADED,
    CLUSTER_FAILED,
    CLUSTER_UPDATING,
    CLUSTER_STOPPED,
    CLUSTER_RESTORING,
    CLUSTER_SEEDING,
    CLUSTER_STANDBY,
} ClusterPhase;

const char *cluster_phase_to_string(ClusterPhase phase);
