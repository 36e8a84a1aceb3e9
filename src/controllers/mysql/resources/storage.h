/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Grows the members' volumes to spec.storage. A StatefulSet's claim template affects no existing claim, so
 * each claim is patched. */

#include "api/mysql/cluster.h"
#include "lib/runtime/plan.h"

void storage_plan(const Observation *seen, const ClusterSpec *spec, Plan *plan);

/* Writes status.storage, and sets `growing` while a volume is smaller than the spec asks. The spec may be
 * NULL. */
void storage_plan_status(const Observation *seen, const ClusterSpec *spec, Plan *plan, Trouble *growing);
