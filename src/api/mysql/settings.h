/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns a MySQLCluster's spec.config into "settings": a JSON object from the name of a mysqld option, in
 * lower case with underscores, to its value as a string. That is the form in which the daemon hashes them and
 * sends them to the agents. The values have no control characters, and are not yet quoted for an option
 * file. */

#include "lib/base/json.h"

/* The two settings that are meant for the agent and not for mysqld: spec.config.logValues, and
 * spec.config.plugins with commas between the names. The prefix loose_ makes mysqld ignore them. */
#define SETTING_LOG_VALUES "loose_mysqlop_log_values"
#define SETTING_PLUGINS "loose_mysqlop_plugins"

/* The memory of one member, in bytes. */
typedef struct MemoryBudget {
    uint64_t expected; /* what the defaults are sized for */
    uint64_t limit;    /* 0 for none */
} MemoryBudget;

/* Takes the whole MySQLCluster. The result always has innodb_buffer_pool_size, in bytes, and
 * max_connections. */
int settings_from_cluster(Json *object, MemoryBudget memory, Json **ret, Error *error);

/* Whether the pod's log may quote the values in statements and rows. False for NULL. */
bool settings_log_values(Json *settings);

/* The names of the plugins' libraries, without .so, as a vector that the caller frees. NULL if there are
 * none. */
char **settings_plugins(Json *settings);
