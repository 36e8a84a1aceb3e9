/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What Kubernetes shows of one member. Objects stay the observation's. */

#include "controllers/common/stateful.h"

bool pod_is_ready(Json *pod);
bool pod_is_readable(Json *pod);
bool pod_is_unschedulable(Json *pod);
bool pod_is_failing(Json *pod); /* a container does not start, or does not stay */
const char *pod_spec_hash(Json *pod);

/* Of a pod or a template. */
const char *pod_agent_image(Json *pod);

/* The image that its node cannot get, or NULL. */
const char *pod_missing_image(Json *pod);

/* Sets the trouble if something keeps the member from running or from being heard, which is more than the
 * time that starting takes. */
void member_diagnose(const Observation *seen, int member, Plan *plan, Trouble *trouble);

/* For the member's status: when its mysqld was last killed for lack of memory, or NULL. Plans an Event if
 * that is news. */
Json *member_note_oom_kill(const Observation *seen, int member, Plan *plan);
