/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Purges the binlogs that the disk has no room for. A replica that still needed them is cloned. Files that
 * the binlog archive lacks are kept for as long as the disk allows.
 *
 * Only whole files can be purged, so on a small disk this also lowers max_binlog_size. purge_decide() in
 * mysql/binlog/purge.h makes both decisions. */

#include "cmd/mysqlop-agent/instructions.h"
#include "lib/base/worker.h"
#include "topology/member/member.h"

typedef struct Retention Retention;

Retention *retention_new(WorkerGroup *workers);
void retention_free(Retention *retention);

void retention_update(Retention *retention, usec_t now, const Member *member,
                      const Instructions *instructions, Json *settings, const char *password);
