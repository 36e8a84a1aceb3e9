/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Has a worker run the SQL of spec.init (run.h), while this member is the primary and the daemon asks for it.
 * While the SQL waits for the user, the runner keeps looking whether the files have changed. */

#include "lib/base/worker.h"
#include "protocol/desired-state.h"
#include "topology/member/member.h"

typedef struct InitRunner InitRunner;

/* For the member's report. */
typedef struct InitStatus {
    InitState state;
    char *message;
} InitStatus;

InitRunner *init_runner_new(WorkerGroup *workers);
void init_runner_free(InitRunner *runner);

void init_runner_update(InitRunner *runner, usec_t now, const Member *member, InitPermission permission,
                        const char *password);

const InitStatus *init_runner_status(const InitRunner *runner);
