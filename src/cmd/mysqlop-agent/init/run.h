/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the SQL of spec.init, and never a statement of it twice. All of this blocks.
 *
 * Each key gets a session of its own as root. A second session, of the agent's account, keeps the progress
 * (progress.h). After an error, or after an interruption such as a failover, nothing more runs until the text
 * of that key has changed, since only the user can tell what the statement should have been, or whether it
 * has taken effect. The key then goes on with the first statement that is not known to be committed, after
 * the USE and SET statements before it have been repeated. */

#include "mysql/client/sql.h"
#include "topology/report.h"

typedef struct InitRequest {
    const char *directory; /* for init_files_read() */
    SqlLogin agent;
    SqlLogin root;
    bool data_is_new; /* the SQL may be begun, and not only continued */
    bool execute;     /* run the key that is due, and do not just say that it is */
} InitRequest;

/* Returns the state after at most one key has run, and a new message for the status, which quotes no SQL.
 * INIT_RUNNING means that another call has work to do. */
InitState init_run(const InitRequest *request, char **ret_message);
