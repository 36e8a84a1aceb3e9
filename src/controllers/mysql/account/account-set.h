/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The tenants that name one cluster, which need not exist. tenancy.c keeps each tenant's wish up to date, and
 * courier.c takes the wishes to the primary's agent and brings back what has become of them. */

#include <sys/queue.h>

#include "controllers/mysql/account/decide.h"
#include "controllers/mysql/cluster/cluster.h"

typedef struct Roster Roster;

typedef struct Tenant {
    LIST_ENTRY(Tenant) link;
    ResourceHandle *handle;
    Roster *roster; /* NULL while it names nothing valid */
    char *key;      /* its kind and name */

    char *claim; /* what it stands for in MySQL */
    char *created;
    bool holds; /* its status says that the claim is its own */
    bool deleted;

    char *password;
    char *wish; /* JSON; NULL for none */
    bool sent;  /* that wish is among those that were last sent */
    ApplyResult fate;
    char *failure;
    AccountObservation tenancy;
} Tenant;

struct Roster {
    char *key;
    LIST_HEAD(, Tenant) tenants;
    Cluster *cluster; /* may be NULL */
    bool paused, deleted;

    bool due;       /* the agent lacks the present wishes */
    uint64_t epoch; /* of the record that they were sent under */
    HttpRequest *request;
    bool arrived;
    usec_t not_before;

    char *root_failure;
};

/* A roster lasts for as long as it has a cluster or a tenant. */
void roster_attach(Cluster *cluster);
void roster_detach(Cluster *cluster);
void roster_join(Tenant *tenant, const char *cluster);
void roster_leave(Tenant *tenant);

/* The wishes have to be sent again. */
void roster_resend(Roster *roster);

/* Something that every tenant sees has changed. */
void roster_wake(Roster *roster);

/* Wakes the others that have the same claim. */
void tenant_wake_rivals(const Tenant *tenant);

/* The best other claim, of those that are not deleted or have yet to let go. */
const Tenant *tenant_find_rival(const Tenant *tenant);
bool tenant_precedes(const Tenant *a, const Tenant *b);

void tenant_set_fate(Tenant *tenant, ApplyResult fate, const char *failure);

/* A part of each of the cluster's steps. */
void courier_update(Cluster *cluster, bool may_write);
