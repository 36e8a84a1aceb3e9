/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Puts the daemon's parts on one loop, and speaks to the service manager. The bus and the HTTP ports read the
 * Daemon, and last as long as it does. The manager comes and goes. */

#include "cmd/mysqlopd/controller-manager.h"
#include "cmd/mysqlopd/metrics/cluster-metrics.h"

typedef struct BusService BusService;
typedef struct HttpEndpoints HttpEndpoints;

typedef struct Daemon {
    sd_event *event;
    Options *options;
    Error *failure; /* why the loop has been ended */
    bool stopping;
    char *status;       /* as the service manager was last told */
    char *reload_error; /* until a reload succeeds */

    ControllerManager *manager;   /* NULL while there is no kubeconfig */
    ControllerManager *successor; /* starts once that has stopped */
    char *problem;                /* why there is no manager, and what to do about it */
    sd_event_source *retry;
    sd_event_source *trim;
    ClusterMetrics metrics;

    BusService *bus;
    HttpEndpoints *endpoints;
} Daemon;

/* Returns after SIGTERM or SIGINT, or if it cannot start. A missing kubeconfig or an API server that does not
 * answer is neither. A reload changes the options. */
int daemon_run(Options *options, Error *error);

/* Reads the settings again. If that fails, nothing changes. */
int daemon_reload(Daemon *daemon, Error *error);

/* The strings last until the loop next runs. */
DaemonState daemon_state(const Daemon *daemon);
