/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Applies changed settings to a running mysqld with SET GLOBAL, so that most changes of spec.config need no
 * restart. The settings (api/mysql/settings.h) must have passed options_validate(). */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Returns the statement that gives the option its value from these settings, or its default if they lack the
 * option. Returns NULL if only a restart can do that. */
char *live_settings_statement(Json *settings, const char *option);

/* Applies each difference between `in_force` and `wanted` that mysqld can take at run time, and updates
 * `in_force` to match. What still differs afterwards needs a restart. */
int live_settings_apply(Sql *sql, Json *in_force, Json *wanted, Error *error);

/* For a member whose mysqld refuses the wanted settings. Returns a copy of settings that have worked before,
 * with the buffer pool no larger than the wanted one, since the pod may have less memory now. */
Json *live_settings_fallback(Json *proven, Json *wanted);
