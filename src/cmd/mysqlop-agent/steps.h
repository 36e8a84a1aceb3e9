/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The blocking half of each Step (topology/member/member.h): the files that it writes and the SQL that it
 * sends. All of this runs on the step runner's thread, and can touch only the StepJob.
 *
 * The other half, such as spawning or signalling mysqld, runs on the event loop, in begin_step() and
 * finish_step() of agent.c. Some steps have only that half. */

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "protocol/desired-state.h"
#include "topology/member/member.h"

/* For the steps of a standby's primary. */
typedef struct UpstreamStep {
    bool has_channel; /* the channel is the upstream's */
    char *access;     /* for STEP_FOLLOW_UPSTREAM: upstream_access_text() */
    bool checks_name; /* and UpstreamStatus.checks_name */
} UpstreamStep;

typedef struct StepJob {
    Step step;
    PersistentState stored; /* the member's, or for STEP_STORE_STATE the one to store */
    DesiredState desired;   /* the instructions that are stored with it */
    Json *settings;         /* if step_needs_settings() */
    ReplicationSource replication_source;
    UpstreamStep upstream;
    unsigned acks;
    bool drain_gently; /* the voters still acknowledge, so the commits under way can end */
    bool mysqld_running;
    char address[ADDRESS_SIZE];
    char password[PASSWORD_SIZE];        /* of the agent's account */
    char member_password[PASSWORD_SIZE]; /* for STEP_START this server's, for STEP_FOLLOW the source's */

    Sql *sql; /* kept from one step to the next */

    int result;
    Error error;
    bool lost_relay_logs; /* can be set even if the step has failed */
} StepJob;

/* Blocks. Sets the job's result. */
void step_job_run(StepJob *job);
void step_job_done(StepJob *job);

/* Whether the step is made of SQL. Such a step counts for nothing if mysqld has exited meanwhile. */
bool step_needs_mysqld(Step step);

bool step_needs_settings(Step step);
