/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Scheduled SQL events. Replication delivers each as "disabled on the replica", whether or not it was
 * enabled, so a new primary has to enable them, and has to be told which ones not to. The primary therefore
 * keeps the names of the disabled ones in a replicated table, which exists only once there has been one. */

#include "mysql/client/sql.h"

/* On a primary that has just opened. */
int scheduled_events_take_over(Sql *sql, Error *error);

/* From time to time after that. Writes only when something has changed. */
int scheduled_events_note_disabled(Sql *sql, Error *error);
