/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Polls the local mysqld about ten times a second, and keeps what follows from the answers: its GTIDs, its
 * replication lag, the failures of its applier, and the history that failure detection works on.
 *
 * Polls run beside the agent's steps, on a thread of their own, so that a step that hangs does not blind the
 * agent. A poll that overlaps a step may show mysqld half changed. It is good for the timers, but not for
 * planning the next step, which is what MysqldObservation.is_current tells. */

#include "cmd/mysqlop-agent/mysqld/supervisor.h"
#include "lib/base/worker.h"
#include "mysql/server/status.h"
#include "topology/member/failure-detector.h"

typedef struct Monitor Monitor;

/* About one run of mysqld. All zeros until its first answer. */
typedef struct MysqldObservation {
    Status status;    /* the last answer */
    GtidSet held;     /* executed, received from a member, or waiting for acknowledgements */
    GtidSet harmless; /* the harmless GTIDs that the last poll has found: see replication/errant.h */
    bool is_current;  /* the last poll began after the last step had ended */

    MysqldHistory history;
    usec_t lag;
    unsigned applier_failures;
    char *last_skipped; /* the upstream's last skipped account statement, in words, or NULL */
    char *version;
    char *failure; /* why the last poll got no answer, unless mysqld is merely still starting */
} MysqldObservation;

Monitor *monitor_new(WorkerGroup *workers);
void monitor_free(Monitor *monitor);

/* Forgets everything, because mysqld has exited. */
void monitor_reset(Monitor *monitor);

/* Valid, and always current, for as long as the monitor exists. */
const MysqldObservation *monitor_observation(const Monitor *monitor);

/* Starts a poll if one is due. `steps_idle_since` is when the last step ended, or USEC_INFINITY during a
 * step. */
void monitor_update(Monitor *monitor, const Member *member, const FailureEvidence *evidence,
                    const MysqldProcess *process, usec_t steps_idle_since, bool eager);

/* Takes in a poll that has ended, if there is one. Returns true if mysqld has answered it. */
bool monitor_collect(Monitor *monitor, const Member *member, usec_t steps_idle_since, bool disk_fails);

/* The agent is starting the applier. If a later poll finds the applier stopped, that counts as
 * one failure. */
void monitor_expect_applier(Monitor *monitor, usec_t now);

/* The agent is stopping the applier on purpose. */
void monitor_forget_applier(Monitor *monitor);
