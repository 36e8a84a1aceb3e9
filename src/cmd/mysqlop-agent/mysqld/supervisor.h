/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Owns the mysqld process: spawns it, signals it, copies its error log to the agent's own log, and reaps it.
 * The supervisor sends no SQL, and never restarts mysqld by itself, since whether that is safe is for
 * role_plan() to say.
 *
 *            supervisor_start()         supervisor_note_running()       supervisor_stop()
 *   STOPPED -------------------> STARTING ----------------------> RUNNING --------------> STOPPING
 *
 * supervisor_stop() works on a mysqld that is starting too, and supervisor_reap() leads from any state back
 * to MYSQLD_STOPPED. */

#include <sys/types.h>

#include "mysql/accounts/system.h"
#include "topology/member/member.h"

typedef struct Supervisor Supervisor;

typedef struct MysqldProcess {
    MysqldState state;
    pid_t pid; /* 0 in MYSQLD_STOPPED */

    /* It has been sent SIGKILL. That does not change its state until it is reaped, because a process with a
     * thread in the disk driver can outlive the signal, and commit once more. */
    bool killed;

    char password[PASSWORD_SIZE]; /* of the agent's account, for this run of mysqld */
    char *start_failure;          /* why the last start failed; NULL once mysqld is running */
    usec_t stopped_at;            /* when mysqld last exited, or else when the supervisor was created */
    usec_t oom_killed_at;         /* on the real-time clock; 0 if the kernel has never killed mysqld */
} MysqldProcess;

typedef enum MysqldExit {
    MYSQLD_EXIT_NONE,          /* mysqld has not exited */
    MYSQLD_EXIT_ENDED,         /* after it had come up, or because the agent signalled it */
    MYSQLD_EXIT_START_CRASHED, /* while it was starting, with no error in its log */
    MYSQLD_EXIT_START_REFUSED, /* while it was starting, with an error that may be about its settings */
} MysqldExit;

Supervisor *supervisor_new(sd_event *event);
void supervisor_free(Supervisor *supervisor);

/* Valid, and always current, for as long as the supervisor exists. */
const MysqldProcess *supervisor_process(const Supervisor *supervisor);

/* Makes up the password for the next start. mysqld gets it through the files that STEP_START writes. */
void supervisor_renew_password(Supervisor *supervisor);

int supervisor_start(Supervisor *supervisor, Error *error);

/* mysqld has answered its first query. */
void supervisor_note_running(Supervisor *supervisor);

/* Sends SIGTERM. The caller must make sure that no commit waits for an acknowledgement. */
void supervisor_stop(Supervisor *supervisor);

/* Sends SIGKILL, once, and logs why. */
void supervisor_kill(Supervisor *supervisor, const char *why);

/* To be called on SIGCHLD. */
MysqldExit supervisor_reap(Supervisor *supervisor);

/* Kills a mysqld that takes too long to stop. Unless `log_values`, the values in mysqld's log
 * are redacted. */
void supervisor_update(Supervisor *supervisor, usec_t now, bool log_values);
