/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which version of MySQL the data has, as status remembers it, and where it may go from there. */

#include "api/mysql/cluster.h"
#include "lib/runtime/plan.h"

/* As version_check_upgrade(), for each version that a member has. */
int upgrade_check(const Observation *seen, const ClusterSpec *spec, Error *error);

/* Writes status.version and status.upgradingTo. The spec may be NULL. */
void upgrade_plan_status(const Observation *seen, const ClusterSpec *spec, Plan *plan);
