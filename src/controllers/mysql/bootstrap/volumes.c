/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/volumes.h"

#include "controllers/common/stateful.h"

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
