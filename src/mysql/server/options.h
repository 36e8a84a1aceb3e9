/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds the text of mysqld's option file. A later line overrides an earlier one, so the order is: mysqlop's
 * defaults, the user's settings (api/mysql/settings.h), and last the options that durability and failover
 * depend on. */

#include "lib/base/json.h"

/* Moves TZ out of the environment, and makes it the default of default_time_zone. The binlog records that
 * option by name, but the system's zone only as SYSTEM, which may be another on a replica or in a restore.
 * Call this before any thread is started. */
void options_take_time_zone(void);

/* These three return the text, which belongs to the caller. -EINVAL for a setting that cannot be written as
 * one line. */
int options_for_initializing(Json *settings, char **ret, Error *error);
int options_for_serving(Json *settings, const char *uuid, const char *address, char **ret, Error *error);

/* This one is for a mysqld that is not a member, such as the one that verifies a backup. `lines` come last.
 */
int options_with_lines(Json *settings, const char *const *lines, char **ret, Error *error);

/* Runs mysqld --validate-config on the option file for these settings. That blocks, and touches no data.
 * -EINVAL if mysqld refuses them. */
int options_validate(Json *settings, const char *uuid, const char *address, Error *error);

/* Returns mysqlop's default for an option, which can depend on the settings, or NULL if mysqld's own default
 * applies. The caller frees it. */
char *options_default(Json *settings, const char *name);

/* The server_id of the member with this server UUID. */
uint32_t options_server_id(const char *uuid);
