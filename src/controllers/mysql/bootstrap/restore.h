/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about spec.restore of a new cluster.
 *
 * fill.h has the outline. An attempt is a digest of the cluster's UID and of what spec.restore asks for.
 * restore-retry.h says what follows when the Job fails. */

#include "controllers/mysql/bootstrap/fill.h"

/* status.restore.phase, besides those of fill.h. */
#define RESTORE_IGNORED "Ignored"

FillProgress restore_plan(const Observation *seen, const ClusterObservation *cluster,
                          const BackupContext *context, Plan *plan, Trouble *trouble);

/* Whether the stored status says that the present spec.restore has been restored onto this claim, which may
 * be NULL. */
bool restore_is_done(Json *object, Json *claim);

/* False if the first member's report, which may be NULL, shows that the cluster cannot begin with its data.
 */
bool restore_is_intact(Json *object, const Report *report);
