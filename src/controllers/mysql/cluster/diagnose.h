/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Explains for the status why a member does not run or cannot be reached, from its pod and its claim. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* Sets the trouble if something keeps the member from running or from being reached. What is normal while a
 * pod starts becomes a trouble only once it has lasted too long. */
void member_diagnose(const Observation *seen, const ClusterObservation *cluster, int member, Plan *plan,
                     Trouble *trouble);

/* For the member's status: when its mysqld was last killed for lack of memory, or NULL. Plans an Event if
 * that is later than the stored status says. */
Json *member_note_oom_kill(const Observation *seen, const ClusterObservation *cluster, int member,
                           Plan *plan);
