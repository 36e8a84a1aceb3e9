/* SPDX-License-Identifier: Apache-2.0 */
/* A connection of the agent's own to the record's source. It tells a source that is gone from a receiver that
 * is stuck, finds the source by name when no daemon updates its address, and shows a primary that its
 * replicas are still there, and which of them need a clone. */

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/dns.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "topology/member/role.h"

#define PERIOD_USEC USEC_PER_SEC
#define WORRIED_PERIOD_USEC (90 * USEC_PER_MSEC)
#define EAGER_PERIOD_USEC (20 * USEC_PER_MSEC)
#define BY_NAME_AFTER_USEC (3 * USEC_PER_SEC)

typedef struct Call {
    char address[ADDRESS_SIZE];
    char password[PASSWORD_SIZE];
    char *name;
    bool by_name, wants_goal;
    bool needs_clone, told_need; /* the second is what the source has been told on this connection */
    usec_t timeout;
    Sql *sql;

    int result;
    Error error;
    GtidSet executed, waiting, purged;
} Call;

static int call_connect(Call *call) {
    SqlLogin login = {call->address, ACCOUNT_MEMBER, call->password, call->timeout};

    int r = call->by_name ? address_resolve(call->name, call->address, &call->error) : 0;
    return r < 0 ? r : sql_connect(&login, &call->sql, &call->error);
}

static void call_run(void *job) {
    Call *call = job;
    bool is_new = !call->sql;

    call->result = is_new ? call_connect(call) : 0;
    if (call->result >= 0 && (is_new || call->told_need != call->needs_clone))
        call->result = status_tell_need_of_clone(call->sql, call->needs_clone, &call->error);
    call->told_need = call->needs_clone;
    if (call->result >= 0)
        call->result = status_read_gtids(call->sql, &call->executed, call->wants_goal ? &call->waiting : NULL,
                                         &call->purged, &call->error);
    if (call->result < 0)
        sql_free(TAKE_PTR(call->sql));
}

static void call_destroy(void *job) {
    Call *call = job;

    sql_free(call->sql);
    error_done(&call->error);
    gtid_set_done(&call->executed);
    gtid_set_done(&call->waiting);
    gtid_set_done(&call->purged);
    free(call->name);
    free(call);
}

static void take_answer(Agent *agent, const Call *call) {
    Probe *probe = &agent->probe;
    Source *source = &agent->member.source;

    memcpy(source->address, call->address, sizeof(source->address));
    gtid_set_assign(&source->executed, &call->executed);
    gtid_set_assign(&source->purged, &call->purged);

    if (call->wants_goal && probe->started_at > probe->goal_after) {
        source->has_goal = true;
        gtid_set_assign(&source->goal, &call->executed);
        gtid_set_add(&source->goal, &call->waiting);
    }

    probe->answered_at = probe->heard_at = clock_monotonic();
    probe->asked_at = 0;
}

static void call_done(void *job, void *userdata) {
    Call *call = job;
    Agent *agent = userdata;
    Probe *probe = &agent->probe;

    if (call->result >= 0)
        take_answer(agent, call);
    else if (!probe->failed)
        log_warning("Cannot reach %s-%d: %s", agent->cluster, probe->instance.member,
                    error_message(&call->error, call->result));

    probe->failed = call->result < 0;
    agent_update(agent);
}

static const WorkerType call_type = {call_run, call_done, call_destroy};

/* A call to the old source may hang for a while yet, so the new one gets a new thread. */
static void change_source(Agent *agent, const Instance *instance) {
    Probe *probe = &agent->probe;

    probe_done(probe);
    source_done(&agent->member.source);
    if (!instance)
        return;

    Call *call = agent_idle_job(agent, &call_type, sizeof(Call), &probe->worker);
    if (!call)
        return;

    call->name = agent_peer_name(agent, instance->member);
    accounts_member_password(agent->replication_key, instance->uuid, call->password);
    probe->instance = *instance;
    probe->heard_at = agent->now;
}

static bool wants_goal(const Agent *agent) {
    const Member *member = &agent->member;

    return !member->stored.has_acked_writes && !member->source.has_goal &&
           member->stored.record.state == RECORD_SERVING;
}

static usec_t call_period(const Agent *agent) {
    bool quiet = agent_since(agent, agent->probe.heard_at) >= agent->desired.failover_timeout / 4;

    if (agent->member.server.connected && !quiet && !wants_goal(agent))
        return PERIOD_USEC;
    return agent_is_eager(agent) ? EAGER_PERIOD_USEC : WORRIED_PERIOD_USEC;
}

static void call_start(Agent *agent, Call *call) {
    Probe *probe = &agent->probe;

    /* While neither works, the name and the record's address take turns. */
    if (!call->sql) {
        call->by_name = !call->by_name && agent_since(agent, probe->heard_at) >= BY_NAME_AFTER_USEC;
        memcpy(call->address, probe->instance.address, sizeof(call->address));
    }
    call->timeout = agent->desired.failover_timeout / 2;
    call->wants_goal = wants_goal(agent);
    call->needs_clone = agent->member.server.clone != CLONE_NONE || role_needs_clone(&agent->member);

    probe->started_at = clock_monotonic();
    if (probe->asked_at == 0)
        probe->asked_at = probe->started_at;
    worker_start(probe->worker);
}

void probe_update(Agent *agent) {
    Probe *probe = &agent->probe;
    Member *member = &agent->member;
    const Instance *instance = member->server.state == SERVER_RUNNING ? member_source(member) : NULL;
    usec_t timeout = agent->desired.failover_timeout;

    if (!streq(instance ? instance->uuid : "", probe->instance.uuid) ||
        (instance && !streq(instance->address, probe->instance.address)))
        change_source(agent, instance);

    Call *call = worker_job(probe->worker);
    /* To the primary a call means that this replica is at work. */
    if (call && monitor_unanswered_for(agent) < timeout &&
        agent_since(agent, probe->started_at) >= call_period(agent))
        call_start(agent, call);

    /* Measured up to the last look at the receiver, so that an agent which was itself held up blames nobody.
     */
    member->silent = instance && agent->monitor.answered_at >= probe->heard_at + timeout &&
                     probe->asked_at > 0 && agent_since(agent, probe->asked_at) >= timeout / 2;

    /* Without traffic to vouch for it, only an answer that is newer than any trouble does. */
    member->source.reachable =
        probe->answered_at > 0 && !probe->failed &&
        agent_since(agent, probe->answered_at) < PERIOD_USEC + timeout / 4 &&
        (member->server.connected || agent_since(agent, probe->answered_at) < timeout / 4);
}

void probe_forget_goal(Agent *agent) {
    agent->member.source.has_goal = false;
    agent->probe.goal_after = clock_monotonic();
}

void probe_done(Probe *probe) {
    worker_free(probe->worker);
    *probe = (Probe){};
}
