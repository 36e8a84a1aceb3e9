/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Leader election on a Lease object, compatible with client-go's. It needs the get, create and update verbs
 * on the Lease.
 *
 * This is not fencing: two processes may both briefly believe that they lead, so a leader's writes need their
 * own preconditions. */

#include "lib/kube/client.h"

typedef struct KubeLease KubeLease;

/* Everything is copied. */
typedef struct KubeLeaseOptions {
    const char *namespace;
    const char *name;
    const char *identity; /* must differ between any two processes */

    usec_t duration;       /* in whole seconds; how long a standby waits after the last renewal that it saw */
    usec_t renew_deadline; /* a leader that has not renewed for this long stops leading */
    usec_t retry_period;   /* between a leader's renewals, and between a standby's reads */

    /* Called from the event loop when kube_lease_held(), kube_lease_holder(), kube_lease_error() or an
     * annotation has changed. A lease that was lost may be won again later. The callback may call
     * kube_lease_release(), but must not free the lease. */
    void (*on_change)(KubeLease *lease, void *userdata);
    void *userdata;
} KubeLeaseOptions;

/* Joins the election. Returns -EINVAL unless duration > renew_deadline > 1.2 * retry_period. Freeing a lease
 * does not release it, so a standby then has to wait for it to expire. */
int kube_lease_new(KubeClient *client, const KubeLeaseOptions *options, KubeLease **ret, Error *error);
void kube_lease_free(KubeLease *lease);
DEFINE_CLEANUP(KubeLease *, kube_lease_free)

/* Whether this process leads. It reads the clock, so it already returns false when the process wakes from a
 * long pause, before any timer has fired. */
bool kube_lease_held(const KubeLease *lease);

/* Return the identity of the holder when the Lease was last seen, and the reason why the last attempt failed.
 * Either may be NULL. */
const char *kube_lease_holder(const KubeLease *lease);
const char *kube_lease_error(const KubeLease *lease);

/* The Lease as it was last seen, or NULL. It is borrowed until the event loop next runs. */
Json *kube_lease_object(const KubeLease *lease);

/* Sets the one annotation that each later write of the Lease carries. A NULL value means none. */
void kube_lease_annotate(KubeLease *lease, const char *key, const char *value);

/* Leaves the election for good, and lets a standby take over at once. Call it after all work has stopped.
 * on_change is not called again. on_released runs from the event loop within renew_deadline, whether or not
 * the lease was held and the write succeeded, and may free the lease. */
void kube_lease_release(KubeLease *lease, void (*on_released)(KubeLease *lease, void *userdata));
