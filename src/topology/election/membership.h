/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Members coming and going, and the acknowledgements that go with them. Private to src/topology. */

#include "topology/election/member-sets.h"

/* Gives the member's seat to the volume that it reports. */
void membership_assign_volume(const MemberSets *sets, int member, Record *next);

/* Names new volumes, and follows the source to a new address. Safe in any state. */
void membership_enrol(const MemberSets *sets, Decision *decision);

/* Takes one step towards the size and durability that were asked for. Only in Serving. */
void membership_continue(const MemberSets *sets, Decision *decision);
