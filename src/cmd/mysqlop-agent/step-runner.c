/* SPDX-License-Identifier: Apache-2.0 */
/* Carries out what role_plan() asks for, one step at a time, with its deadlines and its back-off. */

#include "cmd/mysqlop-agent/actions.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/replication.h"
#include "protocol/agent.h"
#include "topology/member/role.h"

/* A step that succeeds and is needed again at once is not working, and must not spin. */
#define SPACING_USEC (250 * USEC_PER_MSEC)
#define BACK_OFF_MAX_USEC (10 * USEC_PER_SEC)
#define SQL_DEADLINE_USEC (30 * USEC_PER_SEC)

/* Once the voters are fenced, a commit that has not ended within moments never will. */
#define FENCED_DRAIN_USEC (300 * USEC_PER_MSEC)
#define STORE_DEADLINE_USEC (2 * USEC_PER_SEC)

static void task_run(void *job) {
    Task *task = job;
    SqlLogin login = local_login(task->password);
    REPLICATION_LOCK(task->action->sql ? USEC_PER_SEC : 0); /* no failover waits longer for a setting */

    task->result = task->action->sql ? sql_ensure(&login, &task->sql, &task->error) : 0;
    if (task->result >= 0 && task->action->run)
        task->result = task->action->run(task);
}

static void task_destroy(void *job) {
    Task *task = job;

    sql_free(task->sql);
    persistent_state_done(&task->stored);
    json_unref(task->settings);
    error_done(&task->error);
    free(task);
}

void steps_back_off(Agent *agent, Step step) {
    unsigned failures = ++agent->steps.failures[step];

    agent->steps.not_before[step] =
        clock_monotonic() + MIN(SPACING_USEC << MIN(failures - 1, 8U), BACK_OFF_MAX_USEC);
}

static void note_failure(Agent *agent, Step step, int r, Error *error) {
    Steps *steps = &agent->steps;

    error_wrap(error, r, "failed at %s", step_to_string(step));
    if (text_replace(&steps->failure, error->message))
        log_error("%s", steps->failure);
    steps->failed = step;
    steps_back_off(agent, step);

    if (r == -ESTALE)
        agent_abort(agent, r, "the volume has been emptied");
    else if (actions[step].vital)
        supervisor_kill(agent, "it is not known whom it lets in");
}

static void note_success(Agent *agent, Step step) {
    Steps *steps = &agent->steps;

    if (step != STEP_STORE_STATE || steps->failed == step) {
        free(TAKE_PTR(steps->failure));
        steps->failed = STEP_IDLE;
    }
    if (step != STEP_STORE_STATE)
        steps->not_before[step] = clock_monotonic() + SPACING_USEC;

    /* These two have only begun something, and it is their outcome that counts. */
    if (step != STEP_START && step != STEP_CLONE)
        steps->failures[step] = 0;
}

static void task_done(void *job, void *userdata) {
    Task *task = job;
    Agent *agent = userdata;
    Member *member = &agent->member;
    Step step = agent->steps.current;
    bool moot = task->action->sql && (member->server.state != SERVER_RUNNING || agent->supervisor.killed);
    int r = task->result;

    agent->now = clock_monotonic();
    agent->steps.current = STEP_IDLE;
    member->forgot |= task->forgot;

    if (r >= 0 && !moot && task->action->finish)
        r = task->action->finish(agent, task);
    if (r >= 0)
        note_success(agent, step);
    else if (!moot)
        note_failure(agent, step, r, &task->error);

    if (step == STEP_STORE_STATE)
        agent->orders_changed |= r < 0;
    else
        member->completed = r >= 0 && !moot ? step : STEP_IDLE;
    if (step == STEP_FOLLOW || step == STEP_RESET_CHANNEL)
        probe_forget_goal(agent);

    monitor_invalidate(agent, clock_monotonic());
    agent_update(agent);
}

static const WorkerType task_type = {task_run, task_done, task_destroy};

/* Whether the voters still acknowledge, so that the commits under way can end. */
static bool drains_gently(const Member *member) {
    const Record *record = &member->stored.record;

    return member_leads(member) ||
           (record->state == RECORD_FENCING && record->election == ELECTION_SWITCHOVER);
}

static bool needs_settings(Step step) {
    return step == STEP_START || step == STEP_INITIALIZE;
}

static void task_fill(Task *task, const Agent *agent, Step step) {
    const Member *member = &agent->member;

    if (step != STEP_STORE_STATE)
        persistent_state_assign(&task->stored, &member->stored);
    task->desired = agent->desired;
    json_unref(task->settings);
    task->settings = needs_settings(step) ? json_copy(agent->settings) : NULL;

    task->action = &actions[step];
    task->replication_source = member_replication_source(member);
    task->acks = member_acks(member);
    task->gently = drains_gently(member);
    task->running = member->server.state == SERVER_RUNNING;
    task->forgot = false;
    memcpy(task->address, agent->address, sizeof(task->address));
    memcpy(task->password, agent->supervisor.password, sizeof(task->password));
    error_done(&task->error);
}

static void begin_step(Agent *agent, Task *task, Step step) {
    if (step == STEP_STORE_STATE)
        agent->orders_changed = false;
    else if (agent->steps.failures[step] == 0)
        log_info("Next: %s.", step_to_string(step));

    task_fill(task, agent, step);
    if (task->action->begin)
        task->action->begin(agent, task);

    agent->steps.current = step;
    monitor_invalidate(agent, USEC_INFINITY);
    worker_start(agent->steps.worker);
}

static void enforce_deadlines(Agent *agent) {
    const Member *member = &agent->member;
    const Record *offered = &member->offered;
    Step step = agent->steps.current;
    usec_t busy = worker_busy_for(agent->steps.worker);

    if (step == STEP_DRAIN && busy >= (drains_gently(member) ? AGENT_DRAIN_USEC : FENCED_DRAIN_USEC))
        supervisor_kill(agent, "its commits do not drain");
    if ((actions[step].sql || step == STEP_STOP) && busy >= SQL_DEADLINE_USEC)
        supervisor_kill(agent, "a statement does not return");

    /* Closing is right under any record, so it does not have to wait for a disk that is full or hung. */
    bool deposing = offered->epoch > member->stored.record.epoch &&
                    (offered->state != RECORD_SERVING || !member_is(member, &offered->primary));
    if (deposing && step != STEP_DRAIN && access_allows_commits(member->server.access) &&
        agent_since(agent, agent->steps.offered_at) >= STORE_DEADLINE_USEC)
        supervisor_kill(agent, "the record that closes it cannot be stored");
}

static bool step_can_begin(const Agent *agent, Step step) {
    const Supervisor *supervisor = &agent->supervisor;

    if (step == STEP_IDLE || agent->now < agent->steps.not_before[step] ||
        (needs_settings(step) && !tuner_lets_start(agent)))
        return false;
    return step == STEP_STORE_STATE || (supervisor->stop_deadline == 0 && !supervisor->killed);
}

void steps_update(Agent *agent) {
    enforce_deadlines(agent);

    Task *task = agent_idle_job(agent, &task_type, sizeof(Task), &agent->steps.worker);
    if (!task)
        return;

    Step step = role_plan(&agent->member, &task->stored);
    if (step == STEP_IDLE && agent->steps.failed != STEP_STORE_STATE && agent->member.sampled) {
        free(TAKE_PTR(agent->steps.failure));
        agent->steps.failed = STEP_IDLE;
    }

    if (!step_can_begin(agent, step) && step != STEP_STORE_STATE && agent->orders_changed) {
        step = STEP_STORE_STATE;
        persistent_state_assign(&task->stored, &agent->member.stored);
    }
    if (step_can_begin(agent, step))
        begin_step(agent, task, step);
}

void steps_done(Steps *steps) {
    worker_free(steps->worker);
    free(steps->failure);
}
