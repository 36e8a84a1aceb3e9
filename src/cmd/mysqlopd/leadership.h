/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which daemon leads, and whether another stands by. A daemon that does not lead competes for a second Lease,
 * which is how the leader learns of it. */

#include "lib/kube/lease.h"

typedef struct Leadership Leadership;

/* All that this points to must outlive the leadership. */
typedef struct LeadershipOptions {
    KubeClient *client;
    const char *namespace;
    const char *identity;              /* from leadership_identity() */
    void (*on_change)(void *userdata); /* of the lease or the standby */
    void *userdata;
} LeadershipOptions;

/* Unique to this process, and tells where it runs. It belongs to the caller. */
char *leadership_identity(const char *node);

int leadership_new(const LeadershipOptions *options, Leadership **ret, Error *error);
void leadership_free(Leadership *leadership);

const KubeLease *leadership_lease(const Leadership *leadership);

/* Where a standby runs, as far as the leader knows, or NULL. Valid until the next on_change. */
const char *leadership_standby_node(const Leadership *leadership);

/* Lets go of both Leases, and then calls on_released with the options' userdata. on_change is over. */
void leadership_release(Leadership *leadership, void (*on_released)(void *userdata));
