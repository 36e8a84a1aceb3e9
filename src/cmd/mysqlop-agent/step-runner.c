/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/step-runner.h"

#include "cmd/mysqlop-agent/steps.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "protocol/agent.h"
#include "topology/member/role.h"

/* A step that succeeds and is needed again at once is not working, and must not be repeated in a
 * tight loop. */
#define SPACING_USEC (250 * USEC_PER_MSEC)
#define BACK_OFF_MAX_USEC (10 * USEC_PER_SEC)

#define SQL_DEADLINE_USEC (30 * USEC_PER_SEC)
#define STORE_DEADLINE_USEC (2 * USEC_PER_SEC)

/* Once the voters have stopped receiving, a commit that has not ended within moments never will. */
#define FENCED_DRAIN_USEC (300 * USEC_PER_MSEC)

struct StepRunner {
    WorkerGroup *workers;
    const Identity *identity;
    Worker *worker;

    Step current; /* STEP_IDLE between steps */
    usec_t ended_at;
    usec_t not_before[_STEP_MAX];
    unsigned failures[_STEP_MAX];
    Step failed;
    char *failure;

    usec_t offered_since; /* since when a record has waited to be stored; 0 if none waits */
};

static void job_run(void *job) {
    step_job_run(job);
}

static void job_destroy(void *job) {
    step_job_done(job);
    free(job);
}

static const WorkerType job_type = {sizeof(StepJob), job_run, .destroy = job_destroy, .notifies = true};

StepRunner *step_runner_new(WorkerGroup *workers, const Identity *identity) {
    StepRunner *runner = new0(StepRunner, 1);

    *runner = (StepRunner){.workers = workers, .identity = identity};
    return runner;
}

void step_runner_free(StepRunner *runner) {
    if (!runner)
        return;

    worker_free(runner->worker);
    free(runner->failure);
    free(runner);
}

static void clear_failure(StepRunner *runner) {
    free(TAKE_PTR(runner->failure));
    runner->failed = STEP_IDLE;
}

static bool can_begin(const StepRunner *runner, usec_t now, Step step, StepConditions conditions) {
    if (step == STEP_IDLE || now < runner->not_before[step])
        return false;
    if (step_needs_settings(step) && !conditions.settings_ready)
        return false;
    return step == STEP_STORE_STATE || !conditions.mysqld_is_ending;
}

Step step_runner_choose(StepRunner *runner, usec_t now, const Member *member, StepConditions conditions) {
    StepJob *job = worker_ensure(runner->workers, &job_type, NULL, &runner->worker);
    if (!job)
        return STEP_IDLE;

    Step step = role_plan(member, &job->stored);

    /* The step that failed is no longer needed. The plan cannot say that of storing the instructions. */
    if (step == STEP_IDLE && member->sampled && runner->failed != STEP_STORE_STATE)
        clear_failure(runner);

    if (can_begin(runner, now, step, conditions))
        return step;

    if (conditions.needs_storing && can_begin(runner, now, STEP_STORE_STATE, conditions)) {
        persistent_state_assign(&job->stored, &member->stored);
        return STEP_STORE_STATE;
    }
    return STEP_IDLE;
}

/* Whether the voters still acknowledge, so that the commits under way can end. */
static bool drains_gently(const Member *member) {
    const Record *record = &member->stored.record;

    return member_is_primary(member) ||
           (record->state == RECORD_FENCING && record->election == ELECTION_SWITCHOVER);
}

void step_runner_begin(StepRunner *runner, Step step, const StepInput *input) {
    const Member *member = input->member;
    StepJob *job = worker_job(runner->worker);
    const char *key = runner->identity->replication_key;

    if (step != STEP_STORE_STATE) {
        if (runner->failures[step] == 0)
            log_info("Next: %s.", step_to_string(step));
        persistent_state_assign(&job->stored, &member->stored);
    }

    job->step = step;
    job->desired = *input->instructions; /* it holds no pointers */
    json_unref(job->settings);
    job->settings = step_needs_settings(step) ? json_copy(input->settings) : NULL;
    job->replication_source = member_replication_source(member);
    job->upstream.has_channel = member->server.from_upstream;
    job->upstream.checks_name = input->upstream_checks_name;
    text_replace(&job->upstream.access, step == STEP_FOLLOW_UPSTREAM ? input->upstream_access : NULL);
    job->acks = member_acks(member);
    job->drain_gently = drains_gently(member);
    job->mysqld_running = member->server.state == MYSQLD_RUNNING;
    memcpy(job->address, runner->identity->address, sizeof(job->address));
    memcpy(job->password, input->password, sizeof(job->password));

    if (step == STEP_START)
        accounts_member_password(key, job->stored.uuid, job->member_password);
    else if (step == STEP_FOLLOW)
        accounts_member_password(key, job->replication_source.uuid, job->member_password);

    runner->current = step;
    worker_start(runner->worker);
}

bool step_runner_collect(StepRunner *runner, StepResult *ret) {
    StepJob *job = worker_collect(runner->worker);
    if (!job)
        return false;

    runner->current = STEP_IDLE;
    runner->ended_at = clock_monotonic();
    *ret = (StepResult){
        .step = job->step,
        .result = job->result,
        .error = TAKE_STRUCT(job->error),
        .lost_relay_logs = job->lost_relay_logs,
        .stored = &job->stored,
        .replication_source = &job->replication_source,
    };
    return true;
}

void step_runner_note_success(StepRunner *runner, Step step) {
    /* The state is stored in between other steps, which says nothing about a failure of those. */
    if (step != STEP_STORE_STATE || runner->failed == step)
        clear_failure(runner);
    if (step != STEP_STORE_STATE)
        runner->not_before[step] = clock_monotonic() + SPACING_USEC;

    /* A rewind follows the opening of another primary, to which all clients are logging in just now. Where
     * the members share processors, the start of this mysqld would slow that down. */
    if (step == STEP_REWIND)
        runner->not_before[STEP_START] = MAX(runner->not_before[STEP_START], runner->not_before[step]);

    /* These two have only begun something, and it is the outcome of that which counts. */
    if (step != STEP_START && step != STEP_CLONE)
        step_runner_forget_failures(runner, step);
}

void step_runner_note_failure(StepRunner *runner, Step step, int r, Error *error) {
    error_wrap(error, r, "failed at %s", step_to_string(step));
    if (text_replace(&runner->failure, error->message))
        log_error("%s", runner->failure);

    runner->failed = step;
    step_runner_back_off(runner, step);
}

void step_runner_back_off(StepRunner *runner, Step step) {
    unsigned doublings = MIN(runner->failures[step], 8U);

    runner->failures[step]++;
    runner->not_before[step] = clock_monotonic() + MIN(SPACING_USEC << doublings, BACK_OFF_MAX_USEC);
}

void step_runner_forget_failures(StepRunner *runner, Step step) {
    runner->failures[step] = 0;
}

void step_runner_end_back_off(StepRunner *runner) {
    memset(runner->not_before, 0, sizeof(runner->not_before));
}

const char *step_runner_check_deadlines(StepRunner *runner, usec_t now, const Member *member) {
    bool record_waits = member->offered.epoch > member->stored.record.epoch;
    usec_t busy = worker_busy_for(runner->worker);
    Step step = runner->current;

    if (!record_waits)
        runner->offered_since = 0;
    else if (runner->offered_since == 0)
        runner->offered_since = now;

    if (step == STEP_DRAIN && busy >= (drains_gently(member) ? DRAIN_TIMEOUT_USEC : FENCED_DRAIN_USEC))
        return "its commits do not drain";
    if ((step_needs_mysqld(step) || step == STEP_STOP) && busy >= SQL_DEADLINE_USEC)
        return "a statement does not return";

    /* A member acts on a record only after storing it, which a full or hung disk can prevent. But it is safe
     * under any record for a primary to stop taking writes, so that does not have to wait for the disk. */
    if (member_is_demoted(member) && step != STEP_DRAIN && access_allows_commits(member->server.access) &&
        time_since(now, runner->offered_since) >= STORE_DEADLINE_USEC)
        return "it must stop taking writes, and the topology record that says so cannot be stored";
    return NULL;
}

unsigned step_runner_failures(const StepRunner *runner, Step step) {
    return runner->failures[step];
}

Step step_runner_failed_step(const StepRunner *runner) {
    return runner->failed;
}

const char *step_runner_failure(const StepRunner *runner) {
    return runner->failure;
}

usec_t step_runner_idle_since(const StepRunner *runner) {
    return runner->current == STEP_IDLE ? runner->ended_at : USEC_INFINITY;
}

usec_t step_runner_storing_for(const StepRunner *runner) {
    return runner->current == STEP_STORE_STATE ? worker_busy_for(runner->worker) : 0;
}
