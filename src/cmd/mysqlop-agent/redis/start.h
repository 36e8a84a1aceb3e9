/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Starts a member of a RedisCluster: checks its volume, repairs any damage, and executes the stock server.
 *
 * This runs in the server's own container, since an init container does not run again when only the server
 * restarts. The check cannot be left to the server. The server would cut off a torn command by itself, go on
 * as the master, and make its replicas drop the writes that only they still have. */

#include "lib/base/error.h"

/* The command is the server, its configuration file, and options. Returns only on failure. */
int redis_start(char *const *command, Error *error);
