/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Where the daemon declares a primary lost.
 *
 * The evidence comes from the agents alone: the replicas report that they no longer hear the primary, or the
 * primary's own agent reports that its mysqld is down, stuck or without its data. Pod readiness and node
 * status come too late and play no part. Nor does a failover begin because the daemon's own connection to the
 * primary is lost, since a primary that only the daemon cannot reach still serves its clients. */

#include "topology/election/member-sets.h"

/* Why the primary of a Serving record counts as lost, as a static phrase, or NULL if it does not. */
const char *primary_loss_reason(const MemberSets *sets);

/* What keeps the daemon from failing over from a lost primary, or CAUSE_NONE.
 *
 * A failover begins only if it could also end. As long as the record stays Serving, the primary can come back
 * by itself, even with no daemon. An election that is stuck would prevent that. */
Blocker primary_loss_blocker(const MemberSets *sets);

/* CAUSE_PAUSED or CAUSE_FAILOVER_DISABLED if the user has switched automatic failover off, else CAUSE_NONE.
 */
Blocker failover_switched_off(const DecisionInput *input);
