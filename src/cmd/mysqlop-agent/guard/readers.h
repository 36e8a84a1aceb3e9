/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Makes it safe for outsiders, such as Debezium, mysqlbinlog or a replica that is no member, to read the
 * binlog.
 *
 * mysqld sends a transaction to every reader as soon as it is in the binlog, before any replica has
 * acknowledged it. If the primary then fails, the transaction is rolled back, and the reader has seen a
 * change that never happened. So each event is held back from outsiders until its commit is acknowledged. The
 * guard is loaded after the semi-synchronous plugin, and therefore hears of a commit's sync only once that
 * plugin has finished waiting for the replicas.
 *
 * mysqld also counts the acknowledgement of any reader that offers one, so such readers are refused.
 *
 * A replica cannot tell whether other replicas have what it has applied. It serves outsiders only while its
 * agent says that its own copy is enough for a commit. */

#include "cmd/mysqlop-agent/guard/mysqld.h"

/* The global variable by which the agent says so. */
extern BoolVariable readers_on_replica_variable;

int readers_attach(void *plugin);
void readers_detach(void *plugin);

/* Handles an audit event, and returns 0 to let the client go on. */
int readers_check_command(Session *session, const CommandEvent *event);
