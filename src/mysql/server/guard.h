/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The names by which mysqld knows the guard, mysqlop's plugin (cmd/mysqlop-agent/guard/plugin.c). */

#define GUARD_PLUGIN "mysqlop_guard"
#define GUARD_READERS_ON_REPLICA GUARD_PLUGIN "_readers_on_replica"
#define GUARD_STANDBY GUARD_PLUGIN "_standby"
