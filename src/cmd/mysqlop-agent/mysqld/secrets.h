/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Follows the Secrets that the kubelet mounts into the pod and renews in place.
 *
 * Renewed certificates are loaded without a restart, first by the agent and then by mysqld. Connections that
 * are already open keep the old ones. Root's password is written to PATH_ROOT_OPTIONS, for a mysql client
 * that is run inside the pod. */

#include "cmd/mysqlop-agent/mysqld/supervisor.h"
#include "cmd/mysqlop-agent/tls-files.h"
#include "lib/base/worker.h"

typedef struct Secrets Secrets;

/* `in_use` is what the agent has started with. */
Secrets *secrets_new(WorkerGroup *workers, const TlsFiles *in_use);
void secrets_free(Secrets *secrets);

/* Reads the mounted files, if that is due. Returns the agent's certificates if they have been renewed, or
 * else NULL. The caller then loads them, and passes the result to secrets_note_agent_reload(). */
const TlsFiles *secrets_poll(Secrets *secrets, usec_t now);
void secrets_note_agent_reload(Secrets *secrets, int r, const Error *error);

/* Makes mysqld reload its certificates if the last poll has found new ones, and the agent could load
 * its own. */
void secrets_update_mysqld(Secrets *secrets, const MysqldProcess *process);

/* Root has this password now. The mounted Secret may take a minute to show it. */
void secrets_set_root_password(Secrets *secrets, const char *password);
