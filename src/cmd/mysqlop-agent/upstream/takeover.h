/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a standby has to put off until the cutover, since it cannot write: confining the accounts
 * (mysql/accounts/confine.h), and enabling the upstream's events (mysql/server/scheduled-events.h).
 *
 * Any member may be the primary by then, and the upstream may be gone. So each member of a standby asks the
 * upstream about those events every few seconds, and keeps the last answer in memory. An empty file on its
 * volume says that the work is still to do. The first primary confines the accounts before it opens, and
 * enables the events afterwards, since asking once more may take seconds. The other members stand ready to do
 * it until the cluster has been open for a minute, and then end their own sessions of the accounts that had
 * too many privileges. */

#include "lib/base/worker.h"
#include "topology/member/member.h"

typedef struct Takeover Takeover;

Takeover *takeover_new(WorkerGroup *workers);
void takeover_free(Takeover *takeover);

/* Call this once the volume is open. */
void takeover_load(Takeover *takeover);

/* `access` is upstream_access_text(). */
void takeover_update(Takeover *takeover, usec_t now, const Member *member, const char *access,
                     const char *password);

/* For Member.confining_accounts. It waits for one attempt, and 5 s at most: the source is read-only or gone
 * by then, so a primary that stayed closed would leave the applications with nothing. */
bool takeover_delays_opening(const Takeover *takeover);

/* On a standby, says which events a cutover would leave disabled for lack of an answer. NULL if none. */
const char *takeover_doubt(const Takeover *takeover);
