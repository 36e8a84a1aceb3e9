/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/rollout/describe.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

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

char *switchover_describe_wait(const FailoverState *failover) {
    if (!failover->decided || failover->decision.switchover != SWITCHOVER_AWAITS_WRITE)
        return NULL;
    return blocker_message(&failover->input, (Blocker){CAUSE_LONG_WRITE});
}

static char *describe_switchover(const FailoverState *failover, const char *primary) {
    _cleanup_free_ char *wait = switchover_describe_wait(failover);

    if (wait)
        return xasprintf("%s is to be restarted. %s", primary, wait);
    return xasprintf("Switching over from %s to restart it, as soon as a replica has caught up.", primary);
}

char *rollout_describe(const FailoverState *failover, const Rollout *rollout) {
    static const Report no_report;
    const DecisionInput *input = &failover->input;
    unsigned left = member_count(rollout->outdated);

    if (rollout->member == MEMBER_NONE)
        return xasprintf("Waiting for the cluster to settle (%u to go).", left);

    const Report *report = input->members[rollout->member].report ?: &no_report;
    _cleanup_free_ char *name = xasprintf("%s-%d", input->name, rollout->member);

    switch (rollout->step) {
    case ROLLOUT_REPLACE_POD:
        return xasprintf("Restarting %s (%u to go).", name, left);
    case ROLLOUT_SWITCH_OVER:
        return describe_switchover(failover, name);
    case ROLLOUT_APPLYING_SETTINGS:
        return xasprintf("%s is applying the new settings.", name);
    case ROLLOUT_PAUSED:
        return xasprintf("%s runs with an earlier spec until the cluster is resumed.", name);
    case ROLLOUT_NODE_CORDONED:
        return xasprintf("%s has to be restarted, but its node is cordoned. Uncordon or drain the node.",
                         name);
    case ROLLOUT_SETTINGS_REFUSED:
        return xasprintf("Correct spec.config, which %s refuses: %s", name,
                         strempty(report->settings_refusal));
    case ROLLOUT_WRONG_VERSION:
        return xasprintf("%s runs MySQL %s. Make spec.version and spec.image agree.", name,
                         strempty(report->version));
    case ROLLOUT_NO_DONOR:
        return xasprintf("%s needs a clone, and no other member runs MySQL %s yet. Delete the pod of another "
                         "replica to upgrade that replica now. Writes may stall until it is back.",
                         name, strempty(report->version));
    default:
        return xasprintf("Waiting for %s (%u to go).", name, left);
    }
}
