/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decisions about a MySQLDatabase and a MySQLUser. They write the status and a user's connection
 * Secret. They change nothing in MySQL: the primary's agent does that (see sync.h), and they only see its
 * result. */

#include "controllers/mysql/account/old-password.h"
#include "lib/runtime/plan.h"

#define LEAVING_MAX 8 /* how many former clusters a user keeps track of */

/* What the agent has made of the present desired account. */
typedef enum ApplyResult {
    APPLY_PENDING, /* it has not answered yet */
    APPLY_FAILED,
    APPLY_REFUSED, /* the account exists, and is not this resource's to change */
    APPLY_PARTIAL, /* the account can log in, but something else, such as a grant, has failed */
    APPLY_DONE,
} ApplyResult;

/* Whether the other members have yet to confirm a password that the primary has applied. */
typedef enum Confirmation {
    CONFIRMATION_NOT_AWAITED,
    CONFIRMATION_AWAITED,
    CONFIRMATION_OVERDUE,
} Confirmation;

/* A cluster that a user has left, and in which its account is not locked yet (move.h). */
typedef struct LeavingObservation {
    const char *cluster;
    bool under_way; /* the lock has been asked for, and the cluster can carry it out */
    bool paused;
    const char *failure;
} LeavingObservation;

/* It borrows all that it points to. */
typedef struct AccountObservation {
    bool cluster_missing; /* it is certain that there is no such cluster, or it is being deleted */
    bool paused;
    bool standby;           /* see cluster_awaits_cutover() */
    Json *internal;         /* the data of Secret <cluster>-internal, or NULL */
    Json *router_addresses; /* an array, or NULL while the cluster has no routers */

    const char *competitor; /* another resource that manages the same name in MySQL, or NULL */
    bool drops;             /* the resource is being deleted, and its database or account is to be dropped */

    const char *password; /* NULL until there is one */
    OldPassword old_password;
    bool has_hash; /* in place of a password */
    bool hash_changed;

    ApplyResult result;
    const char *failure;
    bool keeps_old_password;
    Confirmation confirmation;

    LeavingObservation leaving[LEAVING_MAX];
    size_t n_leaving;
} AccountObservation;

void database_decide(const Observation *seen, const AccountObservation *account, Plan *plan);
void user_decide(const Observation *seen, const AccountObservation *account, Plan *plan);
