/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a standby's primary does about the upstream, the server that spec.source names.
 *
 * The receiver does not keep trying to reconnect. Whenever it has stopped, the agent looks at the upstream
 * first, and follows only one that has all that the standby has, and still has the binlogs of the rest. So
 * the name may lead to another server at any time, as after the upstream's own failover. Where that does not
 * hold, the standby waits and says why. Nothing here ever erases data. */

#include "topology/member/member.h"

/* The next step of a standby's primary that has no other channel than the upstream's. */
Step upstream_plan(const Member *member);

/* The next step while member_is_leaving_upstream(). It applies what it has received, unless the next primary
 * has all of that, and then drops the channel. Until then it has not answered the record, and so takes no
 * part in the election. */
Step upstream_plan_leaving(const Member *member);

/* UPSTREAM_NONE for any other member, and while mysqld is not running. */
UpstreamState upstream_state(const Member *member);

/* The member's transactions that change data and that the upstream lacks, and the transactions that the
 * upstream has purged and the member lacks. Both replace what *ret held. */
void upstream_lacks(const Member *member, GtidSet *ret);
void upstream_has_purged(const Member *member, GtidSet *ret);

/* Whether a cutover has been asked for and the upstream takes no writes, so that applications are waiting. */
bool upstream_cutover_waits(const Member *member);

/* Adds to what member_report() has filled in. The agent adds the lag and the message. */
void upstream_report(const Member *member, Report *report);
