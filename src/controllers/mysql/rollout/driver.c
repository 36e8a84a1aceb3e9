/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/rollout/driver.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/runtime/compare.h"

struct RolloutDriver {
    ResourceHandle *handle;
    StepTrigger *trigger;
    RolloutGoal goal;
    Rollout rollout;

    MemberSet stalled;
    usec_t stalled_since;
};

RolloutDriver *rollout_driver_new(ResourceHandle *handle, StepTrigger *trigger) {
    RolloutDriver *driver = new0(RolloutDriver, 1);

    *driver = (RolloutDriver){.handle = handle, .trigger = trigger};
    return driver;
}

void rollout_driver_free(RolloutDriver *driver) {
    free(driver);
}

void rollout_driver_observe_config(RolloutDriver *driver, const ClusterConfig *config) {
    RolloutGoal *goal = &driver->goal;

    goal->spec_refused = config->spec_refused;
    if (config->spec_refused)
        return;

    snprintf(goal->settings_digest, sizeof(goal->settings_digest), "%016" PRIx64,
             compare_digest(config->spec.settings));
    version_parse(config->spec.version, &goal->version, NULL);
    goal->version_given = config->version_given;
}

static void track_stall(RolloutDriver *driver, const DecisionInput *topology) {
    MemberSet stalled = rollout_needs_user(driver->rollout.step) ? MEMBER_BIT(driver->rollout.member) : 0;

    MEMBER_FOREACH (m, (1U << topology->size) - 1) {
        const Report *report = topology->members[m].report;

        if (!report || report->failing || report->clone_fails)
            stalled |= MEMBER_BIT(m);
    }

    if (stalled != driver->stalled)
        driver->stalled_since = clock_monotonic();
    driver->stalled = stalled;
}

void rollout_driver_update(RolloutDriver *driver, const DecisionInput *topology,
                           const PodFacts pods[static MEMBERS_MAX], MemberSet orphaned,
                           MemberSet restart_requested) {
    const Rollout before = driver->rollout, *rollout = &driver->rollout;

    driver->rollout = rollout_decide(&(RolloutInput){
        .topology = topology,
        .goal = &driver->goal,
        .pods = pods,
        .orphaned = orphaned,
        .restart_requested = restart_requested,
    });

    if (rollout->recheck > 0)
        step_trigger_after(driver->trigger, rollout->recheck);
    if (rollout->step != before.step || rollout->member != before.member ||
        rollout->outdated != before.outdated)
        resource_handle_enqueue(driver->handle);
    track_stall(driver, topology);
}

const RolloutGoal *rollout_driver_goal(const RolloutDriver *driver) {
    return &driver->goal;
}

const Rollout *rollout_driver_state(const RolloutDriver *driver) {
    return &driver->rollout;
}

MemberSet rollout_driver_primary_to_restart(const RolloutDriver *driver) {
    return driver->rollout.step == ROLLOUT_SWITCH_OVER ? MEMBER_BIT(driver->rollout.member) : 0;
}

usec_t rollout_driver_stalled_for(const RolloutDriver *driver) {
    return driver->stalled ? clock_monotonic() - driver->stalled_since : 0;
}

Json *rollout_driver_settings(const RolloutDriver *driver, const ClusterConfig *config,
                              const PodFacts pods[static MEMBERS_MAX]) {
    if (!driver->rollout.gets_settings)
        return NULL;

    Json *uids = json_new_array();
    MEMBER_FOREACH (m, driver->rollout.gets_settings)
        json_append(uids, json_string(pods[m].uid));
    return JSON_OBJECT({"digest", json_string(driver->goal.settings_digest)},
                       {"values", json_ref(config->spec.settings)},
                       {"pods", uids});
}
