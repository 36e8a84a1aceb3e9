/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A MySQLCluster's spec, checked and with every default filled in. It owns all that it points to, and may
 * outlive the object that it came from. */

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

    /* spec.version, else the one in status, else VERSION_DEFAULT: a default that was kept never moves. */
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

    char *service_type; /* ClusterIP, NodePort or LoadBalancer; for <name> and <name>-ro */
    Json *service_annotations;

    PodSettings pod;

    bool backup_enabled;
    bool paused; /* by the spec or by the annotation */
    bool stopped;
    DeletionPolicy deletion_policy;
} ClusterSpec;

/* Takes the whole object, and reads metadata.name, metadata.annotations, spec and status.version. The message
 * of -EINVAL starts with the field: "spec.storage: ...". */
int cluster_spec_parse(Json *object, ClusterSpec *ret, Error *error);

/* For an object whose spec is invalid. Each fills in some fields of a spec that lacks them, with the default
 * for a field that is itself wrong: durability and the failover fields, which need spec->replicas, or the
 * service fields. */
void cluster_spec_salvage_failover(Json *object, ClusterSpec *spec);
void cluster_spec_salvage_service(Json *object, ClusterSpec *spec);

void cluster_spec_done(ClusterSpec *spec);
#define _cleanup_cluster_spec_ _cleanup_(cluster_spec_done)

/* These answer for an object whose spec is invalid, too. */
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
} ClusterPhase;

const char *cluster_phase_to_string(ClusterPhase phase);
