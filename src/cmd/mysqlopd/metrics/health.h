/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon says of itself over HTTP. */

#include "cmd/mysqlopd/daemon.h"

/* Why a restart might help, or NULL. An API server that is down is no such reason. */
const char *health_fault(const Daemon *daemon);

/* Why it could not lead just now, or NULL. Valid until the loop next runs. */
const char *health_obstacle(const Daemon *daemon);

/* The text belongs to the caller. */
char *health_metrics(const Daemon *daemon);
