/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the mysql client in a member's pod, by exec with the caller's own Kubernetes rights.
 * The client logs in with an option file that the agent keeps, so no password leaves the pod. */

#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/kube/pod-exec.h"

typedef enum Login {
    LOGIN_ROOT,
    LOGIN_CONSOLE, /* has root's privileges, and gets in when clients have used up max_connections */
    LOGIN_AGENT,   /* has every privilege, and gets in while the member is closed to clients */
} Login;

/* The command's argv holds only further arguments for the client; its namespace, pod and container are filled
 * in here. Returns what kube_pod_exec_run() does. */
int mysql_client_run(Transport *transport, const char *pod, Login login, KubePodExec command, Error *error);

typedef struct PrimaryPod {
    Transport *transport;
    char *pod;
    bool standby; /* so the primary is read-only */
} PrimaryPod;

/* Finds the cluster's current primary. Fails with -EHOSTDOWN if there is none. */
int primary_pod_open(const Options *options, const char *cluster, PrimaryPod *ret, Error *error);
void primary_pod_done(PrimaryPod *primary);
#define _cleanup_primary_pod_ _cleanup_(primary_pod_done)

/* mysql_client_run() as root. */
int primary_pod_run_client(const PrimaryPod *primary, KubePodExec command, Error *error);
