/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Who this member is, from the pod's environment and its mounted Secret. None of it changes while the agent
 * runs, so parts keep a pointer to it. */

#include "topology/record.h"

typedef struct Identity {
    char *cluster; /* the name of the MySQLCluster */
    int ordinal;
    char *peer_domain; /* of the headless Service, under which each member has a DNS name */
    char *dns_domain;  /* of the Kubernetes cluster, or NULL */
    char address[ADDRESS_SIZE];
    char *replication_key; /* from which the members derive each other's passwords */
} Identity;

/* May block on DNS. The caller calls identity_done() after a failure too. */
int identity_read(Identity *identity, Error *error);
void identity_done(Identity *identity);

/* The DNS name of a member of the same cluster. */
char *identity_peer_name(const Identity *identity, int member);
