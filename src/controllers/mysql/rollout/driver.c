/* SPDX-License-Identifier: Apache-2.0 */

/* The topology path's share of a rolling change: it keeps the decision current, lets the primary hand over,
 * and sends the settings. Pods are deleted by the work queue. */

#include "controllers/mysql/backup/repair.h"
#include "controllers/mysql/backup/tracker.h"
#include "controllers/mysql/cluster/cluster.h"
#include "lib/base/text.h"
#include "topology/election/harmless.h"

#define RESUME_USEC (30 * USEC_PER_SEC)

static bool turn_names_pod(const Turn *turn, const char *uid) {
    JSON_ARRAY_FOREACH (item, turn->pod_uids)
        if (streq(json_as_string(item), uid))
            return true;
    return false;
}

static void track_stall(Cluster *cluster) {
    ClusterObservation *live = &cluster->live;
    MemberSet stalled = rollout_needs_user(live->rollout.step) ? MEMBER_BIT(live->rollout.member) : 0;
    usec_t now = clock_monotonic();

    MEMBER_FOREACH (m, (1U << live->input.size) - 1) {
        const Report *report = live->input.members[m].report;

        if (!report || report->failing || report->clone_fails)
            stalled |= MEMBER_BIT(m);
    }

    if (stalled != cluster->stalled || stalled == 0)
        cluster->stalled_since = now;
    cluster->stalled = stalled;
    live->stalled_for = now - cluster->stalled_since;
}

/* After a stop, or over retained volumes, the primary gets some time to be the same as before. */
static void track_resumption(Cluster *cluster) {
    ClusterObservation *live = &cluster->live;
    usec_t now = clock_monotonic();

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Report *report = live->input.members[m].report;

        if (report && m == live->record.primary.member && (report->writable || report->failing))
            cluster->resume_until = 0;
        else if (report && report->server == SERVER_RUNNING)
            cluster->resume_until = MIN(cluster->resume_until, now + RESUME_USEC);
    }
    if (live->stopped || live->record.epoch == 0)
        cluster->resume_until = USEC_INFINITY;

    live->input.resuming = now < cluster->resume_until;
    if (live->input.resuming && cluster->resume_until != USEC_INFINITY)
        cluster_step_after(cluster, cluster->resume_until - now);
}

void cluster_steer(Cluster *cluster) {
    ClusterObservation *live = &cluster->live;
    Rollout before = live->rollout, *rollout = &live->rollout;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        live->pods[m].asked = turn_names_pod(&cluster->turn, cluster->members[m].pod_uid);
    live->renewing_agent = cluster->turn.restarts_all;

    *rollout = rollout_decide(&live->input, &live->goal, live->pods);
    if (rollout->recheck > 0)
        cluster_step_after(cluster, rollout->recheck);
    if (rollout->step != before.step || rollout->member != before.member ||
        rollout->outdated != before.outdated)
        resource_handle_wake(cluster->handle);
    track_stall(cluster);
    track_resumption(cluster);

    if (rollout->step != ROLLOUT_SWITCH_OVER)
        return;

    /* The last replica has only just become ready, which has changed endpoints. */
    if (before.step != ROLLOUT_SWITCH_OVER) {
        cluster->routing_free_at = clock_monotonic() + PROXY_SYNC_PERIOD;
        live->input.routing_busy = PROXY_SYNC_PERIOD;
    }
    live->input.members[rollout->member].leaving = true;
}

static Json *settings_orders(const Cluster *cluster) {
    const ClusterObservation *live = &cluster->live;

    /* Until every link has had its try, a replica that refuses them may not have been heard. */
    if (!live->warm || !live->rollout.gets_settings)
        return NULL;

    Json *pods = json_new_array();
    MEMBER_FOREACH (m, live->rollout.gets_settings)
        json_append(pods, json_string(cluster->members[m].pod_uid));
    return JSON_OBJECT({"digest", json_string(live->goal.settings)},
                       {"values", json_ref(cluster->spec.settings)},
                       {"pods", pods});
}

char *cluster_format_orders(const Cluster *cluster) {
    _cleanup_json_ Json *settings = settings_orders(cluster),
                        *donors = topology_donors(
                            &cluster->live.input,
                            backups_damaged_members(cluster->live.backups, &cluster->live.record));
    DesiredState desired = cluster->instructions; /* borrows */

    desired.record = cluster->live.record;
    desired.stopping = cluster->live.stopped;
    desired.settings = settings;
    desired.donors = donors;
    desired.archiving = cluster->spec.backup_enabled;
    desired.archived = keeper_archived(cluster);
    desired.awaited = cluster->live.decision.awaited;
    MEMBER_FOREACH (m, record_voters(&desired.record))
        desired.unreadable |= cluster->members[m].readable ? 0 : MEMBER_BIT(m);

    _cleanup_gtid_set_ GtidSet harmless = {}, harmless_to_log = {};
    harmless_known_to_any(&cluster->live.input, &harmless);
    harmless_known_to_all(&cluster->live.input, &harmless_to_log);
    desired.harmless = harmless;
    desired.harmless_to_log = harmless_to_log;

    _cleanup_json_ Json *json = desired_state_to_json(&desired);
    return json_format(json);
}
