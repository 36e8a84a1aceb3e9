/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All that the daemon holds for one MySQLCluster. A Cluster owns these parts and passes data between them:
 *
 *   cluster/config.h            the spec and the flags of the resource
 *   cluster/pods.h              what the members' pods and claims show
 *   cluster/credential-cache.h  the two Secrets, and the TLS client that is made from them
 *   failover/failover.h         the links to the agents, the topology decision and the stored record
 *   routing/routing.h           where the Services lead: their selectors, endpoints, and the pods' labels
 *   rollout/driver.h            which pod is restarted next, and which members get new settings
 *   operation/queue.h           which MySQLOperation is active
 *   account/sync.h              the databases and users that are sent to the primary
 *   backup/tracker.h            the link to the archiver, and the cluster's MySQLBackups
 *   bootstrap/seed-watch.h      how far the seed's pod has come
 *
 * No part knows the Cluster, or changes another part. A part gets what it needs as const arguments, and asks
 * for more work only through the step trigger (cluster/step-trigger.h).
 *
 * Work is done in two places. A pass of the runtime's work queue reconciles the children and the status, by
 * cluster_decide(). Failover must not wait in that queue, so each report of an agent, change in the cache or
 * timer leads to a "step", which runs ahead of the queue and depends on nothing that a pass does:
 *
 *   1. observe  read from the cache what has changed
 *   2. decide   collect the input from the parts, and call topology_decide()
 *   3. act      send the stored record to the agents, route clients by it, and store the next record
 *
 * A standby daemon observes and decides too, so that it can continue an election at once, but it does not
 * act.
 *
 * To add a part, give it a field in struct Cluster and a call in each of the three phases that it needs. If
 * cluster_decide() has to see it, add a read-only view to ClusterObservation. */

#include "controllers/mysql/cluster/observation.h"
#include "controllers/mysql/operation/queue.h"
#include "lib/runtime/runtime.h"

typedef struct Cluster Cluster;

/* The keys under which the runtime keeps the resources that a cluster looks up. */
typedef struct ClusterControllers {
    const Controller *clusters;
    const Controller *operations;
    const Controller *backups;
} ClusterControllers;

Cluster *cluster_new(ResourceHandle *handle, const ClusterControllers *controllers);
void cluster_free(Cluster *cluster);

/* Both only schedule a step. The kind is as for Controller.notify(). */
void cluster_notify(Cluster *cluster, const Kind *kind);
void cluster_notify_operations(Cluster *cluster);

/* Observes and decides now, and leaves acting to a step that it schedules.
 *
 * It must precede each cluster_decide(). A pass decides a second time as soon as its last request has
 * returned, which can be before the step that a change in the cache has scheduled. The status would then
 * combine the new objects with conclusions about the old ones, and could call a spec rolled out that no pod
 * has yet. */
void cluster_refresh(Cluster *cluster);

/* These have no side effects. What they return is as of the latest step, and valid until the loop
 * next runs. */
ClusterObservation cluster_observation(const Cluster *cluster);
const OperationQueue *cluster_operations(const Cluster *cluster);

/* See backup_tracker_delete_backup(). */
void cluster_delete_backup(Cluster *cluster, const char *name);
