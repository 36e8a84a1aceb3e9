/* SPDX-License-Identifier: Apache-2.0 */

/* A rolling change in words, for the status of its cluster and of a Restart. */

#include "controllers/mysql/rollout/decide.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

const char *rollout_reason(RolloutStep step) {
    static const char *const reasons[] = {
        [ROLLOUT_PAUSED] = "RestartPending",
        [ROLLOUT_NODE_CORDONED] = "RestartPending",
        [ROLLOUT_SETTINGS_REFUSED] = "SettingsRefused",
        [ROLLOUT_WRONG_VERSION] = "WrongVersion",
        [ROLLOUT_NO_DONOR] = "NoDonor",
    };

    return reasons[step] ?: "Updating";
}

char *rollout_describe(const DecisionInput *input, const Rollout *rollout) {
    static const Report unheard;
    const Report *report = rollout->member == MEMBER_NONE ? &unheard : input->members[rollout->member].report ?: &unheard;
    _cleanup_free_ char *name = xasprintf("%s-%d", input->name, rollout->member);
    unsigned left = member_count(rollout->outdated);

    switch (rollout->step) {
    case ROLLOUT_REPLACE_POD:
        return xasprintf("Restarting %s (%u to go).", name, left);
    case ROLLOUT_SWITCH_OVER:
        return xasprintf("Switching over from %s, once a replica is close behind it.", name);
    case ROLLOUT_APPLYING_SETTINGS:
        return xasprintf("%s is taking on the settings.", name);
    case ROLLOUT_PAUSED:
        return xasprintf("%s runs with an earlier spec until the cluster is resumed.", name);
    case ROLLOUT_NODE_CORDONED:
        return xasprintf("%s is to be restarted, but its node is cordoned. Uncordon or drain it.", name);
    case ROLLOUT_SETTINGS_REFUSED:
        return xasprintf("Correct spec.config, which %s refuses: %s", name,
                         strempty(report->settings_refusal));
    case ROLLOUT_WRONG_VERSION:
        return xasprintf("%s runs MySQL %s. Make spec.version and spec.image agree.", name,
                         strempty(report->version));
    case ROLLOUT_NO_DONOR:
        return xasprintf(
            "%s needs a clone, and no other member runs MySQL %s yet. Delete another replica's pod "
            "to upgrade it now, though writes may wait for it.",
            name, strempty(report->version));
    default:
        return rollout->member == MEMBER_NONE
                   ? xasprintf("Waiting for the cluster to settle (%u to go).", left)
                   : xasprintf("Waiting for %s (%u to go).", name, left);
    }
}
