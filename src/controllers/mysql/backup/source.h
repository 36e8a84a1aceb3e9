/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses a cluster's source ID, which names its folder in the backup store.
 *
 * A cluster that was bootstrapped on its own volumes takes the ID in its topology record. But the record is
 * on the volumes, so a cluster made from copies of them has the same, and two clusters must never share a
 * folder: each would prune the other's backups and mix its binlogs into them. Names do not tell a copy from
 * the original, since a copy on another site may have the same. A claim's UID does, because no copy keeps it.
 *
 * So each member's claim is annotated with the source ID, the record's ID and its own UID. A cluster
 * continues a folder only if one of its claims has such an annotation that fits it, and otherwise begins a
 * new one. Where no claim has any annotation, the cluster continues the folder of a MySQLBackup
 * that is younger than one of its claims, since that backup was taken while the claim existed. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* For a cluster that has a topology record. Returns the ID, which belongs to the caller, or NULL while it
 * cannot be told. Adds the claims' annotations to the plan. */
char *backup_source_plan(const Observation *seen, const ClusterObservation *cluster, Plan *plan);
