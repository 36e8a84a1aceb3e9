/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides when the daemons are sent the member's Report, and whether the member is ready for clients.
 *
 * A change of state is sent at once. The GTIDs and the lag change with every write, so a report in which only
 * they differ is held back for a while, except during an election. When there is nothing to send, a heartbeat
 * goes out. */

#include "cmd/mysqlop-agent/server/daemon-links.h"

typedef struct Reporter Reporter;

Reporter *reporter_new(DaemonLinks *links);
void reporter_free(Reporter *reporter);

/* Whether the member is an open primary, or a replica that is open and current, at this very moment. */
bool report_is_fit_for_clients(const Report *report);

/* Sends the report if it is due, and then takes it over and leaves *report zeroed. Returns whether the member
 * is ready, in the sense of the kubelet's readiness probe. */
bool reporter_update(Reporter *reporter, usec_t now, Report *report);

/* Valid, and always current, for as long as the reporter exists. */
const Report *reporter_last_sent(const Reporter *reporter);
