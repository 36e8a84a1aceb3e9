/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Members coming and going, and the acknowledgements that go with them. Private to src/topology. */

#include "topology/election/member-sets.h"

/* Gives the member's seat to the volume that it reports. */
void resize_assign_volume(const MemberSets *sets, int member, Record *next);

/* Names new volumes, and follows the source to a new address. Safe in any state. */
void resize_enrol(const MemberSets *sets, Decision *decision);

/* Takes one step towards the size and durability that were asked for. Only in Serving. */
void resize_continue(const MemberSets *sets, Decision *decision);
