/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The mysql client in a cluster's primary, run with the caller's own Kubernetes rights. It logs in as root
 * with a file that the agent keeps, so no password leaves the pod. */

#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/kube/command.h"

typedef struct Reach {
    Transport *transport;
    char *pod;
} Reach;

int reach_open(const Options *options, const char *cluster, Reach *ret, Error *error);
void reach_done(Reach *reach);
#define _cleanup_reach_ _cleanup_(reach_done)

/* The command's argv has only the client's further arguments, and its place is filled in. Returns as
 * kube_command_run() does. */
int reach_run_client(const Reach *reach, KubeCommand command, Error *error);
