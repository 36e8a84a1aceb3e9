/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cutover opens a standby to writers, once the upstream takes none and the cluster has all that it took.
 *
 *   1. The request puts the record into STANDBY_CHECKING. That raises the epoch, and only a look at the
 *      upstream that began under the present epoch counts, so no earlier finding is taken for a current one.
 *   2. Once the primary has found the upstream read-only, and has executed all of it, an election begins in
 *      Syncing, with STANDBY_LEAVING. The primary stops following, and the voters catch up with it.
 *   3. The end of that election ends the standby. If the candidate is given up instead, the cutover is back
 *      at step 1 with whichever primary is elected, since that one may lack the last transactions.
 *
 * Whoever is told that a cutover has failed may open the upstream to writers again. So a cutover is first
 * withdrawn from the record, and fails only when that has been stored. */

#include "topology/election/member-sets.h"

/* For the request of a cutover, on a standby's Serving record that does not name it yet. */
void cutover_begin(const MemberSets *sets, Decision *decision);

/* For the request of a cutover while no record is stored, or only an older one than a member has. The lost
 * record may have opened the cluster, so the request fails with words that say that this is unknown. It must
 * fail in the end, since a forced promotion may be queued behind it. */
void cutover_await_record(const MemberSets *sets, Decision *decision);

/* For the request that the record names, in any state. Decision.closed must have been set. */
void cutover_continue(const MemberSets *sets, Decision *decision);

/* Ends the checking for a cutover whose operation has been deleted. */
void cutover_withdraw_if_abandoned(const MemberSets *sets, Decision *decision);
