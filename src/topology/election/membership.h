/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Adds members to the record and removes them, and adjusts how many acknowledgements a commit waits for.
 *
 *   None --> Joining --> Full --> Retiring --> Retired --> None
 *
 * Each step is a record of its own, and keeps the guarantee true that every acknowledged write is on `proven`
 * voters. A member that is added becomes a voter only once it has caught up. A voter leaves only once it has
 * confirmed that it acknowledges no more, and enough of the others hold all that it may have acknowledged.
 *
 * If the size changes back meanwhile, a Joining member is removed at once, and a Retiring or Retired one
 * becomes Full again. */

#include "topology/election/member-sets.h"

/* Puts the volume that the member reports into the member's entry of the next record. */
void membership_assign_volume(const MemberSets *sets, int member, Record *next);

/* Puts new volumes into the record, or else the source's new IP address. For Serving and Syncing. */
void membership_enrol(const MemberSets *sets, Decision *decision);

/* Takes one step towards the size and durability that were asked for. Only in Serving. */
void membership_continue(const MemberSets *sets, Decision *decision);
