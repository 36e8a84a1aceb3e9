/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about members in which a backup has found damage.
 *
 * A backup that meets a damaged member goes on to check all the others, and its status.damagedMembers names
 * each with the ID of its volume. The latest such report of a cluster is the one that counts, and a member is
 * damaged for as long as the topology record names that volume.
 *
 * Nothing is erased unless that backup has succeeded, which proves that one member was undamaged and that its
 * data is in the store. A damaged primary is then switched over to that member, and the damaged replicas are
 * rebuilt one at a time. Both are MySQLOperations, with all the checks that a user's would meet. Their names
 * follow from the volume, so they are the only memory that a repair needs. */

#include "controllers/mysql/backup/state.h"
#include "lib/runtime/plan.h"
#include "topology/record.h"

/* The members that are damaged, and so must not be cloned. The backups may be NULL. */
MemberSet backups_damaged_members(const Backups *backups, const Record *record);

/* For the MySQLBackup in seen->object, once it has ended. */
void backup_plan_repair(const Observation *seen, Json *cluster, const Backups *backups, Plan *plan);
