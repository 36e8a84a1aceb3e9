/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Says in words what is wrong between a standby's primary and the upstream, for status.source.message. */

#include "cmd/mysqlop-agent/upstream/check.h"

/* NULL if all is well. `applier_blocker` is the session that the applier waits for, in words, or NULL. */
char *upstream_describe(const Member *member, const UpstreamStatus *check, const Status *mysqld,
                        const char *applier_blocker);

/* What a standby that follows well has left out, or would leave out at a cutover. NULL if nothing. */
char *upstream_describe_omissions(const MysqldObservation *mysqld, const char *events_doubt);
