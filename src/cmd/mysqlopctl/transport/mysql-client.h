/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the mysql client in the pod of a cluster's primary, by exec with the caller's own Kubernetes rights.
 * The client logs in as root with an option file that the agent keeps, so no password leaves the pod. */

#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/kube/pod-exec.h"

typedef struct PrimaryPod {
    Transport *transport;
    char *pod;
} PrimaryPod;

/* Finds the cluster's current primary. Fails with -EHOSTDOWN if there is none. */
int primary_pod_open(const Options *options, const char *cluster, PrimaryPod *ret, Error *error);
void primary_pod_done(PrimaryPod *primary);
#define _cleanup_primary_pod_ _cleanup_(primary_pod_done)

/* The command's argv holds only further arguments for the client; its namespace, pod and container are filled
 * in here. Returns what kube_pod_exec_run() does. */
int primary_pod_run_client(const PrimaryPod *primary, KubePodExec command, Error *error);
