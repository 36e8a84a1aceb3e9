/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Looks in a new cluster's own backup store for a "predecessor": an earlier cluster with the same namespace
 * and name that has left backups there. The daemon does no I/O with a store, so a Job does the looking. */

#include "controllers/mysql/backup/context.h"
#include "controllers/mysql/backup/job.h"

/* A new string that changes with the cluster's UID and its store, so that a result holds only for those. */
Json *store_check_digest(Json *object);

/* Whether the store is a claim that does not exist yet, and so is certain to be empty. */
bool store_check_is_needless(const Observation *seen, const BackupContext *context, Plan *plan);

/* Plans the Job, and returns whether it has answered. *ret is then a new reference to the predecessor with
 * the latest backup, as an element of "sources" in protocol/backup.h, or NULL if there is none. The outcome
 * starts zeroed, and gets the state of the Job if there is to be one. */
bool store_check_run(const Observation *seen, const BackupContext *context, Plan *plan, JobOutcome *outcome,
                     Json **ret);
