/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decisions about a MySQLDatabase and a MySQLUser. They write the status and a user's connection
 * Secret. They change nothing in MySQL: the primary's agent does that (see sync.h), and they only see its
 * result. */

#include "lib/runtime/plan.h"

/* What the agent has made of the present desired account. */
typedef enum ApplyResult {
    APPLY_PENDING, /* it has not answered yet */
    APPLY_FAILED,
    APPLY_PARTIAL, /* the account can log in, but something else, such as a grant, has failed */
    APPLY_DONE,
} ApplyResult;

/* It borrows all that it points to. */
typedef struct AccountObservation {
    bool cluster_missing; /* it is certain that there is no such cluster, or it is being deleted */
    bool paused;
    Json *internal;         /* the data of Secret <cluster>-internal, or NULL */
    Json *router_addresses; /* an array, or NULL while the cluster has no routers */

    const char *competitor; /* another resource that manages the same name in MySQL, or NULL */
    bool drops;             /* the resource is being deleted, and its database or account is to be dropped */

    const char *password; /* NULL until there is one */
    ApplyResult result;
    const char *failure;
} AccountObservation;

void database_decide(const Observation *seen, const AccountObservation *account, Plan *plan);
void user_decide(const Observation *seen, const AccountObservation *account, Plan *plan);
