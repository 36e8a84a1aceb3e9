/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an import does in the cluster once the dump's script has run. Both functions add their results to the
 * report (report.h). */

#include "cmd/mysqlopctl/import/convert.h"
#include "cmd/mysqlopctl/transport/mysql-client.h"

/* Creates the dump's accounts (accounts/plan.h). */
int finish_accounts(const Import *import, const PrimaryPod *primary, Json *report, Error *error);

/* Takes the import's mark off the dump's events (events.h). With `enable`, it also enables those that the
 * dump has as enabled. */
int finish_events(const Import *import, const PrimaryPod *primary, bool enable, Json *report, Error *error);
