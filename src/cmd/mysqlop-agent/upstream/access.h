/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the upstream's address and credentials, as the daemon has last sent them (protocol/upstream.h).
 *
 * A standby's primary also has them in a file on its volume, outside the data, so that it goes on following
 * after a restart with no daemon. The file is removed when the member ceases to be that primary, and the copy
 * in memory is dropped when the cluster ceases to be a standby. */

#include "lib/base/worker.h"
#include "topology/member/member.h"

typedef struct UpstreamAccess UpstreamAccess;

UpstreamAccess *upstream_access_new(WorkerGroup *workers);
void upstream_access_free(UpstreamAccess *access);

/* Reads the file, if there is one. To be called once, when the volume has been opened. */
void upstream_access_load(UpstreamAccess *access);

/* Takes DesiredState.upstream. NULL changes nothing. */
void upstream_access_offer(UpstreamAccess *access, Json *upstream);

void upstream_access_update(UpstreamAccess *access, usec_t now, const Member *member);

/* The Upstream as JSON text, which a job can copy, or NULL if there is none. */
const char *upstream_access_text(const UpstreamAccess *access);
