/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent's decision: the one next step that brings a member closer to what its record asks. It is a pure
 * function of the Member, and is asked again whenever that changes and no step is under way. */

#include "topology/member/member.h"

/* For STEP_STORE_STATE, *next is what to store. Otherwise it is left alone. */
Step role_plan(const Member *member, PersistentState *next);

/* Whether its data cannot follow the source. Only while mysqld runs. */
bool role_needs_clone(const Member *member);

const char *step_to_string(Step step);
