/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The condition FailoverReady: what the loss of a node would do to a cluster that is Ready. */

#include "controllers/mysql/failover/state.h"
#include "lib/runtime/plan.h"

/* Sets the trouble if the cluster would not survive. The record must be Serving. */
void failover_ready_check(const Observation *seen, const FailoverState *failover, Trouble *trouble);

/* The condition's message while it is true. */
const char *failover_ready_message(const Observation *seen);
