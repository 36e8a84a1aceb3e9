/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/upgrade.h"

#include "api/mysql/upgrade-path.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* False unless the member's mysqld has come up on the cluster's data, since only then has it
 * converted that. */
static bool member_version(const ClusterObservation *cluster, int member, Version *ret) {
    const Report *report = failover_report(cluster->failover, member);

    if (!report || report->server != SERVER_RUNNING || report->data != DATA_JOINED)
        return false;
    return version_of_server(report->version, ret) >= 0;
}

/* NULL until there is data, so that a wrong version in a new cluster's spec can be corrected. */
static const char *data_version(const Observation *seen) {
    if (!json_get(seen->object, "status", "topology"))
        return NULL;
    return json_get_string(seen->object, "status", "version");
}

int upgrade_check(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                  Error *error) {
    const char *reached = data_version(seen);
    const char *begun = json_get_string(seen->object, "status", "upgradingTo");

    if (!reached || streq(begun ?: reached, spec->version))
        return 0;

    int r = upgrade_path_check(seen->object, spec->version, error);
    if (r < 0)
        return r;

    /* A member may have come up with a version that the status does not show yet. */
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        Version version;
        if (!member_version(cluster, m, &version))
            continue;

        _cleanup_free_ char *text = xasprintf("%u.%u.%u", version.major, version.minor, version.patch);
        r = version_check_upgrade(text, spec->version, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static MemberSet members_upgraded(const ClusterObservation *cluster) {
    MemberSet upgraded = 0;
    Version version;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (cluster->pods[m].exists && !cluster->pods[m].other_spec && member_version(cluster, m, &version) &&
            version_same_series(version, cluster->goal->version))
            upgraded |= MEMBER_BIT(m);
    return upgraded;
}

void upgrade_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                         Plan *plan) {
    const char *reached = json_get_string(seen->object, "status", "version");
    const char *begun = json_get_string(seen->object, "status", "upgradingTo");

    if (spec && upgrade_check(seen, cluster, spec, NULL) >= 0) {
        MemberSet upgraded = members_upgraded(cluster);
        bool all_upgraded = upgraded && !(record_members(cluster->failover->record) & ~upgraded);

        if (!data_version(seen) || all_upgraded) {
            reached = spec->version;
            begun = NULL;
        } else if (upgraded && !streq(reached, spec->version))
            begun = spec->version;
    }

    plan_status(plan, "version", json_string(reached));
    plan_status(plan, "upgradingTo", json_string(begun));
}
