/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finding a cluster's members through their agents, and logging in as one of them would. Every call blocks,
 * and fails with FAILURE_SOURCE. */

#include "cmd/mysqlop-backup/config.h"
#include "mysql/client/sql.h"
#include "topology/record.h"

/* Pods that are going may still be listed beside those that replace them. */
#define ROSTER_MAX (4 * MEMBERS_MAX)

typedef struct Attendee {
    Instance instance;
    bool ready;
} Attendee;

typedef struct Roster {
    char **addresses; /* kept for when DNS is down */
    Record record;    /* the highest that any agent has had */
    Attendee attendees[ROSTER_MAX];
    size_t count; /* of the agents that have said who they are */
} Roster;

void roster_done(Roster *roster);
#define _cleanup_roster_ _cleanup_(roster_done)

/* Asks all agents at once. After the first answer, the others have only the grace period. */
int roster_refresh(Roster *roster, const Config *config, usec_t grace, Error *error);

/* At the address where it is now. */
Instance roster_primary(const Roster *roster);

int instance_connect(const Config *config, const Instance *instance, usec_t timeout, Sql **ret, Error *error);

typedef struct Sample {
    /* It takes writes. Only then is all that it has executed known to be acknowledged: a commit that waits is
     * not yet executed, but crash recovery executes it whether or not any replica has it. */
    bool open;
    GtidSet executed, purged;
    usec_t time; /* by its clock */
} Sample;

void sample_done(Sample *sample);
#define _cleanup_sample_ _cleanup_(sample_done)

/* Replaces what *ret held. */
int sample_take(Sql *sql, Sample *ret, Error *error);
