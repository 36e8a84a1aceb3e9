/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The top of mysqlopd. It puts the daemon's parts on one event loop, passes events between them, handles
 * signals, and reports to systemd.
 *
 *     controller-manager.c  the API client, the controllers and the leader election
 *     http-endpoints.c      the ports for health checks, metrics and admission webhooks
 *     dbus/bus.c            the D-Bus service
 *
 * The last two last as long as the process, and learn about the rest through status.h. The controller manager
 * is absent while there is no kubeconfig, and a reload may replace it.
 *
 * Start. The ports are opened first, so that an address in use ends the daemon before it joins the leader
 * election. Then the controller manager is started, or a timer that waits for a kubeconfig, and then D-Bus.
 * systemd is told that the daemon is ready without waiting for the API server.
 *
 * Reload (SIGHUP, or Reload on D-Bus). The settings are read again, and if they are invalid nothing changes.
 * Effect in options.h says how each kind of setting is applied.
 *
 * Stop (SIGTERM or SIGINT). The controller manager stops writing and releases the Lease, so that a standby
 * takes over at once, and then the loop ends. A second signal ends the loop without waiting for that. */

#include "cmd/mysqlopd/options.h"

/* Returns after SIGTERM or SIGINT, or if the daemon cannot start. It waits for a missing kubeconfig and for
 * an API server that does not answer. A reload changes the options in place. */
int daemon_run(Options *options, Error *error);
