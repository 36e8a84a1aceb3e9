/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The state of the daemon as it is shown to the outside: in systemd's status line, in the health checks, in
 * the metrics and on D-Bus.
 *
 * daemon.c owns the one DaemonStatus and all that it points to, and nothing else writes it. The HTTP
 * endpoints and the D-Bus service borrow it as const, and read it afresh for each request, since the manager
 * comes and goes. */

#include "cmd/mysqlopd/controller-manager.h"
#include "cmd/mysqlopd/metrics/cluster-metrics.h"

typedef struct DaemonStatus {
    const Options *options;
    ControllerManager *manager; /* NULL while there is no usable kubeconfig */
    char *kubeconfig_problem;   /* why there is no manager, and what to do about it */
    char *reload_error;         /* why the last reload failed; NULL once one has succeeded */
    bool stopping;
    ClusterMetrics *cluster_metrics;
} DaemonStatus;

/* The state in the form that clients receive. The strings are valid until the event loop next runs. */
DaemonState daemon_status_state(const DaemonStatus *status);

/* One line for `systemctl status`, such as "Leading; 3 clusters, 1 not healthy". The caller frees it. */
char *daemon_status_describe(const DaemonStatus *status);

/* For /healthz: why restarting the daemon might help, or NULL. An API server that is down is no
 * such reason. */
const char *daemon_status_liveness_error(const DaemonStatus *status);

/* For /readyz: why the daemon could not act as the leader now, or NULL. Valid until the event loop
 * next runs. */
const char *daemon_status_readiness_error(const DaemonStatus *status);
