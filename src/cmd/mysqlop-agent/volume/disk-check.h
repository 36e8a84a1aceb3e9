/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Notices a volume that is full or hung. mysqld goes on sending heartbeats to its replicas then, so no
 * replica would declare it silent. The member has to report itself as failing instead. */

#include "lib/base/worker.h"
#include "topology/member/failure-detector.h"

typedef struct DiskCheck DiskCheck;

DiskCheck *disk_check_new(WorkerGroup *workers);
void disk_check_free(DiskCheck *check);

/* Starts a check if one is due. Returns -ESTALE if the last one has found that the volume has
 * been emptied. */
int disk_check_update(DiskCheck *check, usec_t now, const Member *member);

DiskEvidence disk_check_evidence(const DiskCheck *check);
