/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's half of the failover protocol. The agents' half is in topology/member.
 *
 * topology_decide() takes the stored record, the agents' latest reports and the spec, and returns at most one
 * change to the record. The daemon stores that change and sends it to the agents; they act and report, and
 * the daemon decides again. The function does no I/O and remembers nothing. So any daemon can continue an
 * election that another began, and tests/sim can run this very code through any order of faults.
 *
 * The work depends on the state of the record:
 *
 *   a member has a newer record   recover the record from the members          decide.c
 *   there is no record            bootstrap the cluster                        decide.c
 *   Serving                       is the primary lost?                         primary-loss.c
 *                                 begin a switchover, promotion or rebuild     request.c
 *                                 move the primary unasked                     switchover.c
 *                                 add and remove members                       membership.c
 *   Fencing or Syncing            take the election's next step                election.c, candidate.c
 *
 * docs/failover.md explains why the protocol is safe. */

#include "topology/election/decision.h"

/* What is added to the epoch of a recovered record. The sum has to be higher than the epoch of every lost
 * record, since a member that the recovery did not wait for may still have a copy of such a record. */
#define RECOVERY_LEAP 1000000

void topology_decide(const DecisionInput *input, Decision *ret);

/* The newest copy of the record that any member has, if the stored record has to be recovered from it, or
 * else NULL. It lives as long as that member's report. */
const Record *topology_newer_copy(const DecisionInput *input);

/* Whether a failover would succeed if the primary were lost now, together with the members in `lost`. Returns
 * CAUSE_NONE, or what would stop it. This is the condition FailoverReady. */
Blocker topology_survives(const DecisionInput *input, MemberSet lost);

/* Whether the primary is ill placed, and will be moved unasked once a better placed replica is current. */
bool topology_will_move_primary(const DecisionInput *input);
