/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Kubernetes accepts a change, and serves an old status, even when no daemon is there to act. A verb warns
 * the user of that on standard error, and carries on. */

#include "cmd/mysqlopctl/transport/transport.h"

#define WARNING_NO_PROGRESS "Nothing will happen until mysqlopd is running and connected"
#define WARNING_OUT_OF_DATE "This may be out of date"

/* Prints the consequence and its cause if no daemon runs, or if the daemon cannot reach the API server. */
void warn_if_no_daemon(Transport *transport, const char *consequence);
