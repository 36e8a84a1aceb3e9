/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Leader election among the daemons. The daemon that holds the Lease "mysqlopd" is the leader, and only the
 * leader runs passes. The others are standbys.
 *
 * Standbys also compete for a second Lease, "mysqlopd-standby", which the leader watches. That is how the
 * leader learns whether a standby exists and where it runs. A MySQLCluster's FailoverReady condition needs to
 * know this: if the only daemon runs on the primary's node, nothing is left to fail over when that
 * node dies. */

#include "lib/kube/lease.h"

typedef struct Leadership Leadership;

/* Everything that this points to must outlive the Leadership. */
typedef struct LeadershipOptions {
    KubeClient *client;
    const char *namespace;
    const char *identity;              /* from leadership_identity() */
    void (*on_change)(void *userdata); /* the Lease or the standby has changed */
    void *userdata;
} LeadershipOptions;

/* Returns "<node>_<random>", which is unique to this process and shows where it runs. The caller frees it. */
char *leadership_identity(const char *node);

int leadership_new(const LeadershipOptions *options, Leadership **ret, Error *error);
void leadership_free(Leadership *leadership);

const KubeLease *leadership_lease(const Leadership *leadership);

/* The node of a standby, or NULL if none is known. Only a daemon that has been the leader watches for one.
 * Valid until the next on_change. */
const char *leadership_standby_node(const Leadership *leadership);

/* Releases both Leases, and then calls on_released with the options' userdata. on_change is not
 * called again. */
void leadership_release(Leadership *leadership, void (*on_released)(void *userdata));
