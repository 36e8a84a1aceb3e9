/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Watches an open primary's clients for what would make a change of primary hurt.
 *
 * A switchover would cut off a long write, so the report names one, and the daemon waits. The replicas get
 * the write only when it commits. It therefore stays in the report a little longer, until their lag shows.
 *
 * A write may also be long because it waits for a client that has died, whose session is then ended.
 *
 * Tables without a key make a failover slow (mysql/server/keyless.h). Finding them takes seconds if there are
 * very many tables, so it is done only after DDL, on a thread of its own, and for a small part of the time.
 */

#include "lib/base/json.h"
#include "lib/base/worker.h"
#include "topology/member/member.h"

typedef struct Workload Workload;

/* All zeros unless the member is an open primary. */
typedef struct WorkloadFindings {
    char *long_write;
    uint64_t keyless_count;
    Json *keyless_tables; /* NULL until the first search has ended */
} WorkloadFindings;

Workload *workload_new(WorkerGroup *workers);
void workload_free(Workload *workload);

void workload_update(Workload *workload, usec_t now, const Member *member, const char *password);

const WorkloadFindings *workload_findings(const Workload *workload);
