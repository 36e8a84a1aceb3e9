/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps scheduled events (CREATE EVENT) running across a failover.
 *
 * On a replica, MySQL marks every replicated event as disabled, whether or not it is enabled on the source.
 * So a new primary has to enable the events, and needs to know which ones the user has disabled. For that the
 * primary keeps the names of the disabled events in a replicated table, which is created when the first one
 * is disabled. */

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
