/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs the steps that role_plan() asks for, one at a time, on a worker thread. It backs off from a step that
 * fails, and says when a step has taken so long that mysqld must be killed.
 *
 * Its owner takes each step through these calls:
 *
 *   step_runner_choose()   names the step that can begin now, if any
 *   step_runner_begin()    hands that step to the thread (steps.h)
 *   step_runner_collect()  returns the result, after the notification
 *   step_runner_note_success() or step_runner_note_failure() */

#include "cmd/mysqlop-agent/identity.h"
#include "lib/base/worker.h"
#include "protocol/desired-state.h"
#include "topology/member/member.h"

typedef struct StepRunner StepRunner;

StepRunner *step_runner_new(WorkerGroup *workers, const Identity *identity);
void step_runner_free(StepRunner *runner);

/* What can hold up a step, or call for one, and is not in the Member. */
typedef struct StepConditions {
    bool settings_ready;   /* there are settings to initialise or start mysqld with */
    bool mysqld_is_ending; /* mysqld has been signalled, and has not exited yet */
    bool needs_storing;    /* the instructions have changed, and should be stored when nothing else is due */
} StepConditions;

/* STEP_IDLE if a step is under way, none is needed, or the one that is needed has to wait. */
Step step_runner_choose(StepRunner *runner, usec_t now, const Member *member, StepConditions conditions);

typedef struct StepInput {
    const Member *member;
    const DesiredState *instructions;
    Json *settings;
    const char *password; /* of the agent's account */
    const char *upstream_access;
    bool upstream_checks_name;
} StepInput;

/* For the step that has just been chosen. Everything that the step needs is copied. */
void step_runner_begin(StepRunner *runner, Step step, const StepInput *input);

typedef struct StepResult {
    Step step;
    int result;
    Error error;
    bool lost_relay_logs;

    /* These belong to the runner, and are valid until the next step is chosen. */
    const PersistentState *stored; /* what STEP_STORE_STATE has written */
    const ReplicationSource *replication_source;
} StepResult;

/* Returns true once for each step that has ended. The caller frees ret->error. */
bool step_runner_collect(StepRunner *runner, StepResult *ret);

void step_runner_note_success(StepRunner *runner, Step step);
void step_runner_note_failure(StepRunner *runner, Step step, int r, Error *error);

/* STEP_START and STEP_CLONE only begin something. These two calls tell the runner how that has turned out. */
void step_runner_back_off(StepRunner *runner, Step step);
void step_runner_forget_failures(StepRunner *runner, Step step);

/* Lets every step be tried at once. A new record may have removed the reason for a failure. */
void step_runner_end_back_off(StepRunner *runner);

/* Returns why mysqld has to be killed, or NULL. To be called at every update, since it also keeps a timer. */
const char *step_runner_check_deadlines(StepRunner *runner, usec_t now, const Member *member);

/* How often in a row the step has failed. */
unsigned step_runner_failures(const StepRunner *runner, Step step);

/* The step that failed last and why, or STEP_IDLE and NULL once that failure no longer matters. */
Step step_runner_failed_step(const StepRunner *runner);
const char *step_runner_failure(const StepRunner *runner);

/* When the last step ended, or USEC_INFINITY while one is under way. A poll of mysqld that began earlier may
 * have missed what the step did. */
usec_t step_runner_idle_since(const StepRunner *runner);

/* For how long STEP_STORE_STATE has been under way, or 0. */
usec_t step_runner_storing_for(const StepRunner *runner);
