/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The mysqld options that a spec amounts to: an object from an option's name, in lower case with underscores,
 * to its value as a string. Values are free of control characters, and not yet quoted for an option file. */

#include "lib/base/json.h"

/* The one setting that is the agent's own. Its prefix makes a mysqld that is handed it pass over it. */
#define SETTING_LOG_VALUES "loose_mysqlop_log_values"

/* A member's, in bytes. */
typedef struct MemoryBudget {
    uint64_t expected; /* what the defaults are sized for */
    uint64_t limit;    /* 0 for none */
} MemoryBudget;

/* From the object's spec.config. The result always has innodb_buffer_pool_size, in bytes, and
 * max_connections. */
int settings_from_cluster(Json *object, MemoryBudget memory, Json **ret, Error *error);

/* Whether the pod's log may quote the values in statements and rows. False for NULL. */
bool settings_log_values(Json *settings);
