/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent's decision: which one step brings a member closer to the role that the topology record gives it.
 *
 * role_plan() is a pure function of the Member. The agent calls it whenever the Member changes and no step is
 * under way, carries out the step, and calls it again. There is no script for a promotion or a demotion that
 * could be left half done: after a crash or a newer record, the plan simply starts from what is there.
 *
 * Whatever the agent must still know after a crash goes into the PersistentState first, by a step of its own
 * (STEP_STORE_STATE). In particular a record is stored before the member acts on it. */

#include "topology/member/member.h"

/* For STEP_STORE_STATE, *next is set to the state to store. Otherwise it is left alone. */
Step role_plan(const Member *member, PersistentState *next);

/* Whether the member's data cannot replicate from the source. Meaningful only while mysqld runs. */
bool role_needs_clone(const Member *member);

/* Whether the member holds transactions that its source lacks, and so must not replicate from it yet. */
bool role_is_ahead_of_source(const Member *member);

/* Words for logs and for the member's status, such as "starting mysqld". */
const char *step_to_string(Step step);

/* Whether the member is the primary by its stored record, and is not about to stop mysqld. */
bool role_stays_primary(const Member *member);
