/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a person has asked for. Private to src/topology. */

#include "topology/election/member-sets.h"

/* Sets the outcome, and the record if the request begins now. decision->closed is known by then. */
void request_decide(const MemberSets *sets, bool primary_lost, Decision *decision);
