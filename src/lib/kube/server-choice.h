/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses the API server that a KubeConnection uses: the configured one, called home, or another of the same
 * Kubernetes cluster while home is in trouble.
 *
 * Nothing is asked while requests are answered. When one fails or hangs, a round of probes sends every server
 * a read at once, and the connection moves if another server does better than the one in use. A server
 * that is cut off from etcd fails that probe. While the connection is away there is a round every few
 * seconds, and it returns once home has been sound in several of them in a row.
 *
 * Home may be a load balancer or the `kubernetes` Service, which go on sending some connections to a dead
 * server. Such a home counts as sound only while all the servers are ready. */

#include "lib/kube/connection.h"

typedef struct ServerChoice ServerChoice;

/* on_moved() is called from the event loop. `failed` is false if the server that was left still works. */
ServerChoice *server_choice_new(sd_event *event, KubeConnection *connection,
                                void (*on_moved)(bool failed, void *userdata), void *userdata);
void server_choice_free(ServerChoice *choice);

/* Copies the servers' addresses, each as ADDRESS:PORT. */
void server_choice_set_addresses(ServerChoice *choice, char *const *addresses);

/* A request has failed or hangs in a way that may be the server's fault. It is cheap to call this often. */
void server_choice_suspect(ServerChoice *choice);

/* The decision, which does no I/O. */

#define SERVERS_MAX 10

typedef enum ServerHealth {
    SERVER_HEALTH_PENDING,
    SERVER_HEALTH_UNUSABLE, /* unreachable, not verified, or it refuses our credentials */
    SERVER_HEALTH_UNREADY,  /* as every server is while etcd has no leader */
    SERVER_HEALTH_READY,
} ServerHealth;

typedef struct ProbeRound {
    ServerHealth health[SERVERS_MAX]; /* home is the first */
    int count;
    int current;
    bool balanced; /* home may lead to any of the others */
    bool overdue;  /* one server has answered well, and the others have had time to follow */
} ProbeRound;

/* Returns the index of the server to use, or -EAGAIN if that depends on a probe that is pending. */
int probe_round_decide(const ProbeRound *round);
