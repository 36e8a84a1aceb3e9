/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "drill": proves from the store alone that a backup restores, and that it has the right data.
 *
 *   1. Restore the backup on the scratch volume, and compute its tables' checksums (checksums.h).
 *   2. Replay the rest of the archive on it, shut mysqld down, and check every page.
 *   3. Restore the "base", which is the last backup before it that was drilled, and replay exactly the
 * transactions by which the two differ. The checksums must now be those of step 1.
 *   4. With --all, or once anything has turned out to be damaged, read all other objects too (scrub.h).
 *   5. Record the findings in the store (format/findings.h).
 *
 * A difference in step 3 does not tell which side is wrong: the archive, or the member that either backup was
 * cloned from. So the backup is "disputed", and the drill of the next backup decides, by trying both sides as
 * its base.
 *
 * A drill that has found a fault fails with FAILURE_DRILL. Any other failure, such as a full scratch volume
 * or a store that is away, says nothing about the backups, and is not recorded. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_drill(const VerbRequest *request, Json **ret, Error *error);
