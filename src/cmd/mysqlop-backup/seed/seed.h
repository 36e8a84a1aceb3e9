/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb seed fills a member's volume from the upstream, and leaves what a restore does
 * (protocol/backup.h).
 *
 * It checks the upstream (checks.h), and then copies it by clone.h or dump.h. The working folder outlasts a
 * failure, and a file in it says what its data directory is good for:
 *
 *   dumping    mysqld has been initialized, and has the tables that an earlier dump completed
 *   cloned     a clone is complete, but has not been made the cluster's own yet
 *   finished   mysqld has only to be shut down. The file holds the result
 *
 * A data directory without any of them is erased, and so is one that mysqld cannot open. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_seed(const VerbRequest *request, Json **ret, Error *error);
