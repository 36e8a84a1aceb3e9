/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's part in spec.init, whose SQL the primary's agent runs (cmd/mysqlop-agent/init/run.h).
 *
 * The data itself records how far the SQL has come, so the daemon only has to say whether the data is new.
 * Before a cluster is bootstrapped from blank volumes, a pass stores the ID that its record will get in
 * status.init.dataID. A cluster that adopts kept volumes gets the ID of their record, which is another. Its
 * agent then begins nothing, and only reports, or continues, SQL that was left unfinished.
 *
 * With spec.restore or spec.source, or if spec.init is added to a cluster that has a record, no agent is
 * asked at all. */

#include "controllers/mysql/failover/state.h"
#include "lib/runtime/plan.h"
#include "protocol/desired-state.h"

/* What the stored status allows the primary's agent. Unless that is INIT_FORBIDDEN, the SQL is outstanding.
 */
InitPermission init_permission(Json *object, const Record *record);

/* Whether a cluster without a record has to wait for status.init.dataID. The report is the first member's,
 * and may be NULL. */
bool init_delays_bootstrap(Json *object, const Report *report);

/* Plans status.init. While the SQL is outstanding, the cluster is not Ready: this then sets `fault` if the
 * user has to step in, and `wait` in any case. */
void init_plan_status(const Observation *seen, const FailoverState *failover, Plan *plan, Trouble *fault,
                      Trouble *wait);
