/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What each Step does. steps.c calls these. */

#include "cmd/mysqlop-agent/agent.h"

/* All that a step's thread may touch. */
typedef struct Task {
    const struct Action *action;
    Sql *sql;

    PersistentState stored; /* for STEP_STORE_STATE, the one to store */
    DesiredState desired;
    Json *settings;
    ReplicationSource replication_source;
    unsigned acks;
    bool gently;
    bool running;
    char address[ADDRESS_SIZE];
    char password[PASSWORD_SIZE];        /* of the agent's account */
    char member_password[PASSWORD_SIZE]; /* of the members' account: here for a start, else on the source */

    int result;
    Error error;
    bool forgot;
} Task;

typedef struct Action {
    void (*begin)(Agent *agent, Task *task); /* on the loop; each of the three is optional */
    int (*run)(Task *task);                  /* on the thread */
    int (*finish)(Agent *agent, Task *task); /* on the loop, after success */

    bool sql;   /* needs mysqld, and counts for nothing if that has ended meanwhile */
    bool vital; /* a failure leaves it unknown who can write, so mysqld is killed */
} Action;

extern const Action actions[_STEP_MAX];

/* Ends a clone in the server, and waits until it has let go of its files. */
int cloner_cancel(Sql *sql, Error *error);
