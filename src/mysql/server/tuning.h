/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Changing the settings of a mysqld that runs. Settings are objects from an option's name to its value, and
 * have passed options_validate(). */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* The statement that gives the option its value in these settings, or its default if they lack it. NULL if
 * only a restart would. */
char *tuning_statement(Json *settings, const char *option);

/* Brings the server, and in_force with it, as close to the wanted settings as it can get without a restart.
 */
int tuning_apply(Sql *sql, Json *in_force, Json *wanted, Error *error);

/* Settings that have worked before, cut down to the memory that the wanted ones are sized for. */
Json *tuning_fallback(Json *proven, Json *wanted);
