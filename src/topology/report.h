/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an agent tells the daemon about its member. */

#include "lib/base/clock.h"
#include "topology/record.h"

/* A replica that is this far behind serves no reads. */
#define LAG_LIMIT_USEC (10 * USEC_PER_SEC)

typedef enum Data {
    DATA_NONE,     /* nothing usable: the data directory is to be initialised */
    DATA_BLANK,    /* initialised, but no part of a cluster */
    DATA_SWAPPING, /* a finished clone is taking the place of the old data */
    DATA_JOINED,
} Data;

extern const char *const data_names[];

typedef enum ServerState {
    SERVER_STOPPED,
    SERVER_STARTING,
    SERVER_RUNNING,
} ServerState;

/* What has come of the settings that a member was last given. */
typedef enum SettingsState {
    SETTINGS_FIXED, /* from an agent that knows only those that its pod was made with */
    SETTINGS_PENDING,
    SETTINGS_IN_FORCE,
    SETTINGS_NEED_RESTART,
    SETTINGS_REFUSED,
    SETTINGS_AT_START, /* accepted by a mysqld that has yet to come up */
} SettingsState;

typedef struct Report {
    int member;
    char volume[VOLUME_ID_SIZE]; /* empty while the volume cannot be used */
    char uuid[UUID_SIZE];
    Record record;  /* the copy on its volume */
    uint64_t epoch; /* that record's epoch once the agent has finished acting on it, else 0 */

    Data data;
    ServerState server; /* the GTID sets are known only while it is running */
    GtidSet executed;
    GtidSet held; /* with what it has fully received, and on a primary what is in its binlog */
    GtidSet mark; /* what a primary held when it had acted on this epoch */

    /* The three sets above leave these out: see harmless.h. */
    GtidSet harmless;          /* as stored on its volume */
    GtidSet harmless_executed; /* those of them that it has executed */

    bool has_acked_writes; /* has forgotten nothing that it acknowledged */
    bool failing;          /* mysqld is stuck or cannot start, or the disk is full or hung */
    bool terminating;      /* its pod is being stopped */
    bool leader_unknown;   /* does not know whether any of its links is to a daemon that leads */
    bool serving;          /* clients can connect */

    bool writable; /* a primary that has opened */
    bool starved;  /* a primary that has lacked acknowledgements for the failover time-out */

    bool following; /* connected to the record's source */
    bool silent;    /* has not heard that source for the failover time-out */
    bool broken;    /* cannot apply what it has received */
    bool cloning;
    bool needs_clone;
    bool clone_fails;   /* again and again */
    bool wants_new_pod; /* it has to stay closed to readers at this address */
    usec_t lag;
    usec_t oom_killed_at; /* when the kernel last killed mysqld for lack of memory, in real time, or 0 */

    uint64_t generation; /* of the latest orders that it has taken */
    SettingsState settings;
    char *settings_digest; /* NULL for those of its pod */
    char *settings_refusal;

    char *version; /* mysqld's, or NULL */
    char *message; /* for people: what it is doing or what is wrong, or NULL */
} Report;

void report_done(Report *report);
#define _cleanup_report_ _cleanup_(report_done)

/* Replaces what *ret held. */
int report_from_json(Json *json, Report *ret, Error *error);
Json *report_to_json(const Report *report);

/* Whether a's mysqld is known to be of an earlier version than b's. */
bool report_is_older(const Report *a, const Report *b);

/* Whether they differ in more than the figures that every write moves. */
bool report_differs(const Report *a, const Report *b);
bool report_equal(const Report *a, const Report *b);
