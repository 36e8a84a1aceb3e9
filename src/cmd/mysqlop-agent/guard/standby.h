/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Refuses on a standby's members what MySQL logs even under super_read_only. Each such statement would give
 * the standby a GTID of its own. After a cutover the former upstream needs that too, and its binlog may be
 * long purged by then. */

#include "cmd/mysqlop-agent/guard/mysqld.h"

/* The global variable by which the agent says that the cluster is a standby. */
extern BoolVariable standby_variable;

/* Handles an audit event, and returns 0 to let the client go on. */
int standby_check_query(Session *session, const QueryEvent *event);
