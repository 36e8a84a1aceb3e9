/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A replica's check of its replication source, over a MySQL connection of the agent's own. It runs once a
 * second, and ten times as often while the receiver hears nothing. It serves four purposes:
 *
 *   - It tells a source that is gone from a receiver that is stuck. failure_detect() declares the source
 *     silent only if these checks go unanswered too.
 *   - It reads the source's GTIDs, which show whether the replica can catch up, and how far behind it is.
 *   - It finds the source by its DNS name when the pod has moved and no daemon updates the record's address.
 *   - It shows the primary that this replica is still at work, and whether the replica needs a clone. */

#include "cmd/mysqlop-agent/identity.h"
#include "lib/base/worker.h"
#include "topology/member/failure-detector.h"

typedef struct SourceCheck SourceCheck;

SourceCheck *source_check_new(WorkerGroup *workers, const Identity *identity);
void source_check_free(SourceCheck *check);

/* Brings *source up to date: with the answer to a check that has ended, or by resetting it if `instance` is
 * not the source that has been checked so far. `instance` is NULL if there is no source to check. */
void source_check_collect(SourceCheck *check, const Instance *instance, Source *source);

SourceHistory source_check_history(const SourceCheck *check);

/* Starts a check if one is due. */
void source_check_update(SourceCheck *check, const Member *member, const FailureEvidence *evidence,
                         bool eager);

/* From now on, only the answer to a check that begins later can become Source.goal. */
void source_check_renew_goal(SourceCheck *check);
