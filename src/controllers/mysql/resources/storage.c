/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/storage.h"

#include "controllers/common/stateful.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

static uint64_t bytes_of(const char *quantity) {
    uint64_t bytes;

    return quantity_parse(strempty(quantity), &bytes) < 0 ? 0 : bytes;
}

/* Only a bound claim has a capacity, and only a bound claim can grow. */
static bool claim_is_short(Json *claim, const ClusterSpec *spec) {
    uint64_t capacity = bytes_of(json_get_string(claim, "status", "capacity", "storage"));

    return !object_is_deleted(claim) && capacity > 0 && capacity < bytes_of(spec->storage);
}

void storage_plan(const Observation *seen, const ClusterSpec *spec, Plan *plan) {
    MEMBER_FOREACH (m, (1U << spec->replicas) - 1) {
        Json *claim = member_claim(seen, m);

        if (claim_is_short(claim, spec) && bytes_of(claim_request(claim)) < bytes_of(spec->storage))
            claim_plan_growth(plan, claim, spec->storage);
    }
}

void storage_plan_status(const Observation *seen, const ClusterSpec *spec, Plan *plan, Trouble *growing) {
    const char *largest = NULL;

    MEMBER_FOREACH (m, spec ? (1U << spec->replicas) - 1 : MEMBERS_ALL) {
        Json *claim = member_claim(seen, m);

        if (bytes_of(claim_request(claim)) > bytes_of(largest))
            largest = claim_request(claim);
        if (spec && claim_is_short(claim, spec))
            trouble_set(growing, "VolumeGrowing", "Claim %s is growing to %s. See kubectl describe pvc %s.",
                        kube_object_name(claim), spec->storage, kube_object_name(claim));
    }
    plan_status(plan, "storage", json_string(largest));
}
