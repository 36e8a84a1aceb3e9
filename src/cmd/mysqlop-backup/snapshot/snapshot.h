/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "snapshot": takes one backup.
 *
 *   1. Write started.json, and find the members (discovery.h).
 *   2. Clone a member to the scratch volume (donor.h).
 *   3. Verify the clone (verify/verify.h). If that fails, go back to step 2 with the next member.
 *   4. Upload the clone as a compressed tar file.
 *   5. Check that no failover has rolled back any of the clone's transactions.
 *   6. Write the manifest, which makes the folder a backup.
 *
 * Damage spreads by cloning, so if one member is damaged, others may be too. In that case the remaining
 * members are cloned and verified as well, once the backup is complete. The result names the damaged ones, so
 * that the daemon knows which to rebuild and which not to use as donors.
 *
 * If the store already has a good backup of this name, the verb reports that backup and changes nothing. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_snapshot(const VerbRequest *request, Json **ret, Error *error);
