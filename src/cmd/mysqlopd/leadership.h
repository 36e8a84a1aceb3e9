/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Leader election among the daemons. The daemon that holds the Lease "mysqlopd" is the leader, and only the
 * leader runs passes. The others are standbys.
 *
 * Standbys also compete for a second Lease, "mysqlopd-standby", which the leader watches. That is how the
 * leader learns whether a standby exists and where it runs. The site (lib/runtime/site.h) needs to know
 * this: if the only daemon runs on a primary's node, nothing is left to fail over when that node dies. */

#include "lib/kube/lease.h"
#include "lib/runtime/site.h"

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

/* Tells the other daemons this one's node, if that differs from the host in its identity. */
void leadership_set_node(Leadership *leadership, const char *node);

/* Adds the leader and the standby that holds the second Lease, unless they are this daemon. */
void leadership_add_other_daemons(const Leadership *leadership, Site *site);

/* Releases both Leases, and then calls on_released with the options' userdata. on_change is not
 * called again. */
void leadership_release(Leadership *leadership, void (*on_released)(void *userdata));
