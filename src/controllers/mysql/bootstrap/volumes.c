/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/volumes.h"

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "lib/base/alloc.h"

Volumes volumes_examine(const Observation *seen, const ClusterObservation *cluster, int first) {
    Volumes volumes = VOLUMES_NONE;

    for (int m = first; m < MEMBERS_MAX; m++) {
        const Report *report = failover_report(cluster->failover, m);
        Json *claim = member_claim(seen, m);

        if (!claim || object_is_deleted(claim))
            continue;

        /* Such a claim never got a volume, and its member gets no pod that could report on it. */
        if (claim_is_unbound(claim) && (unsigned) m >= cluster_wanted_pods(cluster))
            continue;

        if (!report || report->data != DATA_BLANK || report->record.epoch > 0)
            return VOLUMES_UNKNOWN;
        volumes = VOLUMES_BLANK;
    }
    return volumes;
}

bool volumes_have_unlabelled(const Observation *seen, const ClusterSpec *spec, Plan *plan) {
    bool found = false;

    for (unsigned m = 0; m < spec->replicas; m++) {
        _cleanup_free_ char *name = member_claim_name(kube_object_name(seen->object), m);
        Json *claim = NULL;

        if (plan_lookup(plan, seen, &kind_claim, name, &claim, NULL) < 0)
            continue;
        if (claim && !object_is_deleted(claim) && !member_claim(seen, (int) m))
            found = true;
    }
    return found;
}
