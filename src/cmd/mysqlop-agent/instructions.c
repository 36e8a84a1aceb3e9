/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/instructions.h"

#include "lib/base/text.h"

void instructions_assign(Instructions *instructions, const DesiredState *desired, int ordinal) {
    DesiredState *persistent = &instructions->persistent;

    if (persistent->durability != desired->durability || persistent->generation != desired->generation ||
        persistent->failover_timeout != desired->failover_timeout ||
        persistent->archiving != desired->archiving)
        instructions->needs_storing = true;

    persistent->durability = desired->durability;
    persistent->generation = desired->generation;
    persistent->failover_timeout = desired->failover_timeout;
    persistent->archiving = desired->archiving;

    instructions->cluster_stopping = desired->stopping;
    instructions->cluster_guarded = desired->guarded;
    instructions->unreadable = desired->unreadable & MEMBER_BIT(ordinal);
    instructions->switchover_waits = desired->awaited & MEMBER_BIT(ordinal);
    instructions->init = desired->init;
    json_unref(instructions->donors);
    instructions->donors = json_ref(desired->donors);
    json_unref(instructions->addresses);
    instructions->addresses = json_ref(desired->addresses);
    text_replace(&instructions->archived, json_as_string(desired->archived));
    gtid_set_assign(&instructions->harmless_to_log, &desired->harmless_to_log);
}

void instructions_done(Instructions *instructions) {
    desired_state_done(&instructions->persistent);
    json_unref(instructions->donors);
    json_unref(instructions->addresses);
    free(instructions->archived);
    gtid_set_done(&instructions->harmless_to_log);
    *instructions = (Instructions){};
}
