/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Leader election on a Lease, compatible with client-go's. It is no fence: two processes may briefly both
 * believe that they lead. Needs get, create and update on the Lease. */

#include "lib/kube/client.h"

typedef struct KubeLease KubeLease;

/* Everything is copied. */
typedef struct KubeLeaseOptions {
    const char *namespace;
    const char *name;
    const char *identity; /* must differ between any two processes */

    usec_t duration;       /* whole seconds; others wait this long after the last renewal that they saw */
    usec_t renew_deadline; /* a leader that has not renewed for this long stops leading */
    usec_t retry_period;   /* between renewals, and between a standby's looks */

    /* kube_lease_held(), kube_lease_holder() or kube_lease_error() has changed. A lease that was lost may be
     * won again. It must not free the lease. */
    void (*on_change)(KubeLease *lease, void *userdata);
    void *userdata;
} KubeLeaseOptions;

/* -EINVAL unless duration > renew_deadline > 1.2 * retry_period. */
int kube_lease_new(KubeClient *client, const KubeLeaseOptions *options, KubeLease **ret, Error *error);
void kube_lease_free(KubeLease *lease);
DEFINE_CLEANUP(KubeLease *, kube_lease_free)

/* Reads the clock, so that it is already false when a process wakes from a long pause. */
bool kube_lease_held(const KubeLease *lease);

/* Who held it when last seen, and why the last attempt failed. Each may be NULL. */
const char *kube_lease_holder(const KubeLease *lease);
const char *kube_lease_error(const KubeLease *lease);

/* Leaves the election for good, and lets a standby take over at once. Call it after all work has stopped.
 * on_change is not called again. on_released runs from the loop within renew_deadline, whether or not the
 * lease was held and the write was made, and may free the lease. */
void kube_lease_release(KubeLease *lease, void (*on_released)(KubeLease *lease, void *userdata));
