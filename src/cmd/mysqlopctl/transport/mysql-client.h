/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the mysql client in the pod of a cluster's primary, by exec with the caller's own Kubernetes rights.
 * The client logs in as root with an option file that the agent keeps, so no password leaves the pod. */

#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/kube/command.h"

typedef struct Reach {
    Transport *transport;
    char *pod;
} Reach;

/* Finds the cluster's current primary. Fails with -EHOSTDOWN if there is none. */
int reach_open(const Options *options, const char *cluster, Reach *ret, Error *error);
void reach_done(Reach *reach);
#define _cleanup_reach_ _cleanup_(reach_done)

/* The command's argv holds only further arguments for the client; its namespace, pod and container are filled
 * in here. Returns what kube_command_run() does. */
int reach_run_client(const Reach *reach, KubeCommand command, Error *error);
