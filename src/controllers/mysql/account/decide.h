/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decisions about a MySQLDatabase and a MySQLUser. They write the status and the connection Secret.
 * What happens in MySQL is the roster's doing, and they only hear of it. */

#include "lib/runtime/runtime.h"

typedef enum ApplyResult {
    APPLY_PENDING, /* the agent has not answered to the present wish */
    APPLY_FAILED,
    APPLY_PARTIAL, /* it is there, but not all as specified */
    APPLY_DONE,
} ApplyResult;

/* Observation.state for a tenant. */
typedef struct AccountObservation {
    bool cluster_missing; /* for certain, or on its way out */
    bool paused;
    Json *internal; /* the data of Secret <cluster>-internal, or NULL */

    const char *rival; /* a resource that has the better claim to the same name */
    bool drops;        /* it is deleted, and takes its database or account along */

    const char *password; /* NULL until there is one */
    ApplyResult fate;
    const char *failure;
} AccountObservation;

void database_decide(const Observation *seen, Plan *plan);
void user_decide(const Observation *seen, Plan *plan);

extern const Controller mysql_database_controller;
extern const Controller mysql_user_controller;
