/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Seeds by MySQL's CLONE, which an empty temporary mysqld runs. CLONE itself goes on after an outage of the
 * network of up to five minutes, but leaves nothing of use if either side ends. */

#include "cmd/mysqlop-backup/seed/checks.h"

/* Creates the request's data directory. Fails with FAILURE_SOURCE if the link or the upstream has failed, and
 * with FAILURE_UNFIT if it is of no use to try again. */
int seed_clone(const SeedRequest *request, const SeedChecks *checks, Error *error);
