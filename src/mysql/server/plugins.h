/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Loads the plugins of spec.config.plugins, which the settings list under SETTING_PLUGINS.
 *
 * They are loaded by the option file and never by INSTALL PLUGIN, so the data does not remember them, and a
 * member has exactly those of its settings. CLONE does not need the donor's plugins to be active on the
 * recipient, as long as the recipient's image has their libraries. */

#include "lib/base/buffer.h"
#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Appends the lines for an option file. */
void plugins_append_options(Buffer *buffer, Json *settings);

/* mysqld starts even if a plugin fails to. Returns -EINVAL if one of the libraries has no active plugin, or
 * has one of a type that takes part in storage or replication. */
int plugins_check_loaded(Sql *sql, Json *settings, Error *error);

/* Returns the SQL for mysqld's init file, amended so that validate_password lets it create mysqlop's own
 * accounts. Their passwords are random, but have only digits and small letters. Takes over `sql`. */
char *plugins_exempt_from_password_policy(Json *settings, char *sql);
