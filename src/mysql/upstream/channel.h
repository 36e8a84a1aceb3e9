/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The SQL that makes a standby's primary replicate from the upstream. The channel has a name of its own, so
 * that it can be told from a replica's after a restart or a clone. A member never has both at once, and
 * mysql/server/replication.h stops and removes either. All of these block. */

#include "mysql/client/sql.h"
#include "protocol/upstream.h"

/* A replica cuts a longer password off, without a word. */
#define CHANNEL_PASSWORD_MAX 32

/* Points the receiver, which must be stopped, at the upstream, and starts both threads. `checks_name` is what
 * upstream_connect() has said about the certificate. */
int channel_follow(Sql *sql, const Upstream *upstream, const char *ca_path, bool checks_name, Error *error);

/* The applier must be stopped. */
int channel_start_applier(Sql *sql, Error *error);
