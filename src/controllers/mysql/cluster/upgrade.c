/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/upgrade.h"

#include "api/mysql/upgrade-path.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Only a mysqld that has come up on the cluster's data has changed it for good. */
static bool member_version(const ClusterObservation *live, int member, Version *ret) {
    const Contact *contact = live_contact(live, member);

    return contact->connected && contact->report.server == SERVER_RUNNING &&
           contact->report.data == DATA_JOINED && version_of_server(contact->report.version, ret) >= 0;
}

/* NULL until there is data, so that a mistake in a new cluster can be corrected. */
static const char *reached_version(const Observation *seen) {
    return json_get(seen->object, "status", "topology") ? json_get_string(seen->object, "status", "version")
                                                        : NULL;
}

int upgrade_check(const Observation *seen, const ClusterSpec *spec, Error *error) {
    const char *reached = reached_version(seen),
               *begun = json_get_string(seen->object, "status", "upgradingTo");
    Version version;

    if (!reached || streq(begun ?: reached, spec->version))
        return 0;

    int r = upgrade_path_check(seen->object, spec->version, error);

    /* Reports may be ahead of status. */
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (r >= 0 && member_version(seen->state, m, &version)) {
            _cleanup_free_ char *text = xasprintf("%u.%u.%u", version.major, version.minor, version.patch);

            r = version_check_upgrade(text, spec->version, error);
        }
    return r;
}

static MemberSet members_upgraded(const ClusterObservation *live) {
    MemberSet upgraded = 0;
    Version version;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (live->pods[m].exists && !live->pods[m].other_spec && member_version(live, m, &version) &&
            version_same_series(version, live->goal.version))
            upgraded |= MEMBER_BIT(m);
    return upgraded;
}

void upgrade_plan_status(const Observation *seen, const ClusterSpec *spec, Plan *plan) {
    const ClusterObservation *live = seen->state;
    const char *reached = json_get_string(seen->object, "status", "version");
    const char *begun = json_get_string(seen->object, "status", "upgradingTo");

    if (spec && upgrade_check(seen, spec, NULL) >= 0) {
        MemberSet upgraded = members_upgraded(live);

        if (!reached_version(seen) || (upgraded && !(record_members(&live->record) & ~upgraded))) {
            reached = spec->version;
            begun = NULL;
        } else if (upgraded && !streq(reached, spec->version))
            begun = spec->version;
    }

    plan_status(plan, "version", json_string(reached));
    plan_status(plan, "upgradingTo", json_string(begun));
}
