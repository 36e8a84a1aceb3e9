/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/operation/status.h"

#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

void operation_plan_status(const Observation *seen, Plan *plan, OperationPhase phase, const char *reason,
                           const char *format, va_list arguments) {
    _cleanup_free_ char *now = timestamp_format(seen->now, false), *message = xvasprintf(format, arguments);

    STRV_FOREACH (key, STRV("startTime", "member", "claimUID", "podUIDs", "progress", "jobUID"))
        plan_status(plan, *key, json_ref(json_get(seen->object, "status", *key)));
    if (phase == OPERATION_RUNNING && !json_get(plan->status, "startTime"))
        plan_status(plan, "startTime", json_string(now));
    if (operation_phase_is_final(phase))
        plan_status(plan, "completionTime", json_string(now));

    plan_status(plan, "phase", json_string(operation_phase_to_string(phase)));
    plan_status(plan, "reason", json_string(reason));
    plan_status(plan, "message", json_string(message));
    plan_condition(plan, seen,
                   (Condition){CONDITION_SUCCEEDED, phase == OPERATION_SUCCEEDED, reason, message,
                               phase == OPERATION_FAILED ? CONDITION_EVENT_WARNING : CONDITION_EVENT_NORMAL});
}
