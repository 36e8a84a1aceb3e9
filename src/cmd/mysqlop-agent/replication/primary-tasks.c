/* SPDX-License-Identifier: Apache-2.0 */
/* What a primary commits by itself. Such a commit waits for the voters like any other, so each chore has a
 * thread of its own. */

#include "cmd/mysqlop-agent/agent.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/access.h"
#include "mysql/server/scheduled-events.h"

#define EVENTS_PERIOD_USEC USEC_PER_SEC
#define HARMLESS_PERIOD_USEC USEC_PER_SEC
#define NUDGE_AFTER_USEC (300 * USEC_PER_MSEC)

typedef struct Chore {
    char password[PASSWORD_SIZE];
    Sql *sql;
    usec_t started_at;
    bool taken_over;           /* events */
    uint64_t follower, nudged; /* the newest replica connection, and the newest that a barrier was sent for */
    GtidSet harmless;          /* to be logged */

    int result, previous_result;
    Error error;
} Chore;

static void events_run(void *job) {
    Chore *chore = job;
    SqlLogin login = local_login(chore->password);

    chore->result = sql_ensure(&login, &chore->sql, &chore->error);
    if (chore->result >= 0 && !chore->taken_over)
        chore->result = scheduled_events_take_over(chore->sql, &chore->error);
    if (chore->result < 0)
        return;

    chore->taken_over = true;
    chore->result = scheduled_events_note_disabled(chore->sql, &chore->error);
}

/* Connected ahead of need: by then, clients may have piled up behind the commit and taken every connection.
 */
static void nudge_run(void *job) {
    Chore *chore = job;
    SqlLogin login = local_login(chore->password);

    chore->result = sql_ensure(&login, &chore->sql, &chore->error);
    if (chore->result < 0 || chore->nudged == chore->follower)
        return;

    chore->result = access_send_barrier(chore->sql, &chore->error);
    if (chore->result >= 0)
        chore->nudged = chore->follower;

    sql_free(TAKE_PTR(chore->sql));
    (void) sql_connect(&login, &chore->sql, NULL);
}

static int log_harmless(Chore *chore) {
    SqlLogin login = local_login(chore->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = sql_connect(&login, &sql, &chore->error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (range, chore->harmless.ranges, chore->harmless.count)
        for (uint64_t number = range->first; number <= range->last && !worker_is_abandoned(); number++) {
            r = access_commit_empty(sql, range->source, number, &chore->error);
            if (r < 0)
                return r;
        }
    return 0;
}

static void harmless_run(void *job) {
    Chore *chore = job;

    chore->result = log_harmless(chore);
}

static void chore_done(void *job, void *userdata) {
    Chore *chore = job;

    if (chore->result < 0 && chore->previous_result >= 0)
        log_warning("%s", error_message(&chore->error, chore->result));
    chore->previous_result = chore->result;
}

static void chore_destroy(void *job) {
    Chore *chore = job;

    sql_free(chore->sql);
    gtid_set_done(&chore->harmless);
    error_done(&chore->error);
    free(chore);
}

static const WorkerType events_type = {events_run, chore_done, chore_destroy};
static const WorkerType nudge_type = {nudge_run, chore_done, chore_destroy};
static const WorkerType harmless_type = {harmless_run, chore_done, chore_destroy};

static void chore_start(Agent *agent, Chore *chore, Worker *worker) {
    memcpy(chore->password, agent->supervisor.password, sizeof(chore->password));
    chore->started_at = agent->now;
    worker_start(worker);
}

/* A replica that reconnects does not acknowledge what it already has, so a commit whose acknowledgement was
 * lost would wait for ever. The acknowledgement of any later one frees it. */
static void update_nudge(Agent *agent) {
    const Monitor *monitor = &agent->monitor;
    Chore *chore = agent_idle_job(agent, &nudge_type, sizeof(Chore), &agent->chores.nudge);

    if (!chore || agent_since(agent, chore->started_at) < NUDGE_AFTER_USEC)
        return;

    bool stalled = monitor->answered_at >= monitor->committed_at + NUDGE_AFTER_USEC;
    chore->follower = stalled ? MAX(monitor->status.newest_follower, chore->nudged) : chore->nudged;
    if (!chore->sql || chore->follower != chore->nudged)
        chore_start(agent, chore, agent->chores.nudge);
}

static void update_events(Agent *agent) {
    Chore *chore = agent_idle_job(agent, &events_type, sizeof(Chore), &agent->chores.events);

    if (chore && agent_since(agent, chore->started_at) >= EVENTS_PERIOD_USEC)
        chore_start(agent, chore, agent->chores.events);
}

/* See topology/election/harmless.h. */
static void update_harmless(Agent *agent) {
    const GtidSet *executed = &agent->member.server.executed;

    if (gtid_set_contains(executed, &agent->harmless_to_log))
        return;

    Chore *chore = agent_idle_job(agent, &harmless_type, sizeof(Chore), &agent->chores.harmless);
    if (!chore || agent_since(agent, chore->started_at) < HARMLESS_PERIOD_USEC)
        return;

    gtid_set_assign(&chore->harmless, &agent->harmless_to_log);
    gtid_set_remove(&chore->harmless, executed);
    chore_start(agent, chore, agent->chores.harmless);
}

void chores_update(Agent *agent) {
    const Member *member = &agent->member;

    if (!member_leads(member) || !access_allows_commits(member->server.access) || member->handover_expired) {
        chores_done(&agent->chores);
        return;
    }

    if (member->server.acks > 0)
        update_nudge(agent);
    if (member->server.access == ACCESS_OPEN) {
        update_events(agent);
        update_harmless(agent);
    }
}

void chores_done(Chores *chores) {
    worker_free(chores->events);
    worker_free(chores->nudge);
    worker_free(chores->harmless);
    *chores = (Chores){};
}
