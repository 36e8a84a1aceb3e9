/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The page that the daemon serves at /metrics. */

#include "cmd/mysqlopd/status.h"

/* In the text format of Prometheus. The caller frees it. */
char *daemon_metrics_format(const DaemonStatus *status);
