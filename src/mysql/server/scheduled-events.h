/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps scheduled events (CREATE EVENT) running across a failover.
 *
 * On a replica, MySQL marks every replicated event as disabled, whether or not it is enabled on the source.
 * So a new primary has to enable the events, and needs to know which ones the user has disabled. For that the
 * primary keeps the names of the disabled events in a replicated table, which is created when the first one
 * is disabled.
 *
 * The upstream of a standby keeps no such table, unless it is a mysqlop cluster too. An event's `originator`
 * is the server_id of the server on which it was last changed, and a member's server_id follows from its
 * UUID, which is in gtid_executed. So a *foreign* event can be told: one that replication has disabled, and
 * that no member of any cluster has changed last. It is enabled only on the upstream's word. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

#define SCHEDULED_EVENTS_TABLE "mysql.mysqlop_disabled_events"

/* `mysqlopctl import` creates events disabled, and starts their comments with this until the table lists
 * them. A new primary does not enable such an event, unless somebody has altered it since. */
#define SCHEDULED_EVENT_IMPORT_MARK "[disabled by import] "

/* Enables the replicated events that the table does not list. Call it on a new primary, once that accepts
 * writes. */
int scheduled_events_enable(Sql *sql, Error *error);

/* Brings the table up to date. Call it on the primary from time to time afterwards. It writes only if
 * something has changed. */
int scheduled_events_record_disabled(Sql *sql, Error *error);

/* The quoted names of the foreign events. *ret must be NULL, and stays so if there are none. */
int scheduled_events_list_foreign(Sql *sql, char ***ret, Error *error);

/* Asks the upstream about all events that the account can see. */
int scheduled_events_read(Sql *upstream, Json **ret, Error *error);

/* Enables the foreign events that the answer, which may be NULL, shows as enabled and in the same version.
 * Logs those that it leaves in doubt. `is_final` says that the answer is from after the cutover. */
int scheduled_events_enable_foreign(Sql *sql, Json *answer, bool is_final, Error *error);

/* For a seed. An event that runs once and is then kept gets disabled on its server without a word in the
 * binlog, and would run again after the cutover. This makes such events foreign. */
int scheduled_events_defer_single(Sql *sql, Error *error);
