/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What mysqlop-router and the pod around it agree on. announcement.h has what it hears from the members. */

#include "protocol/agent.h"

#define ROUTER_COMMAND "/usr/bin/mysqlop-router"

#define ROUTER_WRITE_PORT MYSQL_CLIENT_PORT /* leads to the primary */
#define ROUTER_READ_PORT 3307               /* leads to a current replica, or else to the primary */

/* Plain HTTP, with AGENT_PATH_HEALTH, AGENT_PATH_READY and /metrics. */
#define ROUTER_HTTP_PORT AGENT_METRICS_PORT

/* The name of the headless Service, which resolves to the address of every member. */
#define ROUTER_ENV_MEMBERS "MYSQLOP_MEMBERS"

#define ROUTER_CA_FILE AGENT_SECRETS_DIR "/ca.crt"

/* An emptyDir, in which the router keeps the members' addresses, so that it restarts without DNS. */
#define ROUTER_STATE_DIR "/var/lib/mysqlop-router"

/* The pod's terminationGracePeriodSeconds, within which a router that is told to stop lets its clients go. */
#define ROUTER_GRACE_SECONDS 30
