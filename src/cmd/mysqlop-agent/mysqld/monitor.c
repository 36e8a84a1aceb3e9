/* SPDX-License-Identifier: Apache-2.0 */
/* Looks at the local mysqld several times a second, and keeps member.server and the figures that follow. */

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/replication/errant.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/process.h"

#define PERIOD_USEC (90 * USEC_PER_MSEC)
#define EAGER_PERIOD_USEC (8 * USEC_PER_MSEC)
#define APPLIER_PROVEN_USEC (5 * USEC_PER_SEC)

#define ER_LOCK_WAIT_TIMEOUT 1205
#define ER_LOCK_DEADLOCK 1213

typedef struct Look {
    char password[PASSWORD_SIZE];
    pid_t pid;
    StatusQuery query;
    char own_uuid[UUID_SIZE]; /* empty while all GTIDs of this server belong to the lineage */
    GtidSet expected;         /* otherwise those that do, and those that are known to be harmless */
    Sql *sql;
    ErrantSearch search;

    int result;
    Error error;
    Status status;
    GtidSet harmless;
} Look;

/* A mysqld that anybody's signal could stop never counts as running, and so takes no writes. */
static int look_connect(Look *look) {
    SqlLogin login = local_login(look->password);

    int r = sql_connect(&login, &look->sql, &look->error);
    return r < 0 ? r : process_check_preloaded(look->pid, AGENT_SIGNAL_GUARD, &look->error);
}

static void look_run(void *job) {
    Look *look = job;

    look->result = look->sql ? 0 : look_connect(look);
    if (look->result >= 0)
        look->result = status_read(look->sql, look->query, &look->status, &look->error);
    if (look->result < 0)
        sql_free(TAKE_PTR(look->sql));

    /* Within the same look, so that the member never seems to have diverged meanwhile. */
    if (look->result >= 0 && !isempty(look->own_uuid))
        errant_search_run(&look->search, PATH_DATA, look->own_uuid, &look->status.executed, &look->expected,
                          &look->harmless);
}

static void look_destroy(void *job) {
    Look *look = job;

    sql_free(look->sql);
    error_done(&look->error);
    status_done(&look->status);
    errant_search_done(&look->search);
    gtid_set_done(&look->expected);
    gtid_set_done(&look->harmless);
    free(look);
}

static void note_running(Agent *agent, Sql *sql) {
    Monitor *monitor = &agent->monitor;

    text_replace(&monitor->version, sql_server_version(sql));
    log_info("mysqld %s is up.", monitor->version);
    unlink(PATH_INIT_SQL);

    agent->member.server.state = SERVER_RUNNING;
    agent->steps.failures[STEP_START] = 0;
    free(TAKE_PTR(agent->supervisor.failure));
    tuner_note_outcome(&agent->tuner, NULL);
    monitor->committed_at = monitor->followed_at = monitor->company_at = agent->now;
    agent_hurry(agent);
}

/* How long it takes to execute all that is known to exist at some moment. mysqld's own figure sees neither a
 * slow receiver nor an applier that waits for a lock, and is stale after a restart. */
static void track_lag(Agent *agent, const Status *status) {
    Monitor *monitor = &agent->monitor;
    _cleanup_gtid_set_ GtidSet known = {};

    gtid_set_add(&known, &agent->member.server.held);
    gtid_set_add(&known, &agent->member.source.executed);

    bool behind = status->has_channel && !gtid_set_contains(&status->executed, &known);
    usec_t waited = agent_since(agent, monitor->checkpoint_at);
    bool timing = behind && monitor->checkpoint.count > 0 && gtid_set_contains(&known, &monitor->checkpoint);

    if (timing && !gtid_set_contains(&status->executed, &monitor->checkpoint)) {
        monitor->lag = MAX(monitor->lag, waited);
        return;
    }

    monitor->lag = timing ? waited : 0;
    monitor->checkpoint_at = agent->now;
    gtid_set_done(&monitor->checkpoint);
    if (behind)
        monitor->checkpoint = TAKE_STRUCT(known);
}

static void track_applier(Agent *agent, const Status *status, bool progressed) {
    Monitor *monitor = &agent->monitor;
    Server *server = &agent->member.server;

    if (progressed || (status->applying && monitor->lag == 0 &&
                       agent_since(agent, monitor->applier_started_at) >= APPLIER_PROVEN_USEC))
        server->applier_failures = 0;

    if (!status->applying && monitor->applier_started_at > 0) {
        monitor->applier_started_at = 0;

        /* No new copy of the data would mend a disk, or take a reader's lock away. */
        if (!disk_trouble(agent) && status->applier_error != ER_LOCK_WAIT_TIMEOUT &&
            status->applier_error != ER_LOCK_DEADLOCK)
            server->applier_failures++;
    }
}

static void track_voters(Agent *agent, const Look *look, bool progressed) {
    Monitor *monitor = &agent->monitor;
    unsigned acks = member_acks(&agent->member);

    if (progressed || look->status.waiting.count == 0)
        monitor->committed_at = agent->now;

    /* A connection to a dark replica looks alive for minutes, and a large commit looks stuck. */
    bool heard = progressed || !look->query.sessions || look->status.members_heard >= acks;
    if (look->status.followers >= acks && (heard || look->status.waiting.count == 0))
        monitor->followed_at = agent->now;
    if (heard)
        monitor->company_at = agent->now;
}

/* A donor finishes no clone while a commit waits. A voter that is merely restarting gets some time to end
 * that wait, since a restart of the primary costs the clients their commits and the clone its progress. */
static void track_deadlock(Agent *agent, const Status *status) {
    Monitor *monitor = &agent->monitor;
    bool stuck = monitor->committed_at < agent->now;
    bool lacks_voters = MIN(status->followers, status->members_with_data) < member_acks(&agent->member);

    if (!stuck || !status->donating || status->members_needing_clone == 0 || !lacks_voters)
        monitor->deadlocked_since = 0;
    else if (monitor->deadlocked_since == 0)
        monitor->deadlocked_since = agent->now;

    agent->member.deadlocked = monitor->deadlocked_since > 0 &&
                               agent_since(agent, monitor->deadlocked_since) >= agent_patience(agent);
}

static void take_status(Agent *agent, Look *look) {
    Monitor *monitor = &agent->monitor;
    Server *server = &agent->member.server;
    const Status *status = &look->status;
    bool progressed = !gtid_set_equal(&status->executed, &server->executed);

    gtid_set_assign(&server->executed, &status->executed);
    gtid_set_assign(&server->held, &status->executed);
    gtid_set_add(&server->held, &status->received);
    gtid_set_add(&server->held, &status->waiting);
    member_add_harmless(&agent->member, &look->harmless);
    gtid_set_done(&look->harmless);
    server->followers = status->followers;
    server->has_channel = status->has_channel;
    server->receiving = status->receiving;
    server->connected = status->connected;
    server->applying = status->applying;

    if (status->connected && status->traffic != monitor->status.traffic)
        agent->probe.heard_at = agent->now;
    track_lag(agent, status);
    track_voters(agent, look, progressed);
    track_deadlock(agent, status);

    agent->member.sampled = monitor->started_at > monitor->invalid_until;
    if (agent->member.sampled)
        track_applier(agent, status, progressed);

    status_done(&monitor->status);
    monitor->status = TAKE_STRUCT(look->status);
    monitor->answered_at = agent->now;
}

static void look_done(void *job, void *userdata) {
    Look *look = job;
    Agent *agent = userdata;
    bool starting = agent->member.server.state == SERVER_STARTING;

    agent->now = clock_monotonic();
    if (agent->supervisor.stop_deadline > 0)
        return;

    bool expected = look->result >= 0 || (starting && look->result != -EACCES && look->result != -ELIBACC);
    if (text_replace(&agent->monitor.failure, expected ? NULL : error_message(&look->error, look->result)) &&
        !expected)
        log_warning("Cannot look at mysqld: %s", agent->monitor.failure);

    if (look->result >= 0) {
        if (starting)
            note_running(agent, look->sql);
        take_status(agent, look);
    }
    agent_update(agent);
}

static const WorkerType look_type = {look_run, look_done, look_destroy};

void monitor_invalidate(Agent *agent, usec_t until) {
    agent->member.sampled = false;
    agent->monitor.invalid_until = until;
}

static bool look_is_due(const Agent *agent) {
    const Monitor *monitor = &agent->monitor;
    bool needed = monitor->started_at <= monitor->invalid_until && monitor->invalid_until != USEC_INFINITY;

    return needed || agent_since(agent, monitor->started_at) >=
                         (agent_is_eager(agent) ? EAGER_PERIOD_USEC : PERIOD_USEC);
}

static void look_expect(Look *look, const Member *member) {
    const PersistentState *stored = &member->stored;
    const Record *record = &stored->record;

    look->own_uuid[0] = '\0';
    if (record->epoch == 0 || stored->data != DATA_JOINED || member_is(member, &record->primary) ||
        (record->state == RECORD_SYNCING && member_is(member, &record->candidate)))
        return;

    memcpy(look->own_uuid, stored->uuid, sizeof(look->own_uuid));
    gtid_set_assign(&look->expected, &record->base);
    gtid_set_add(&look->expected, &stored->harmless);
    gtid_set_add(&look->expected, &member->harmless);
}

void monitor_update(Agent *agent) {
    Monitor *monitor = &agent->monitor;
    const Member *member = &agent->member;

    if (agent->supervisor.pid == 0 || agent->supervisor.stop_deadline > 0)
        return;

    Look *look = agent_idle_job(agent, &look_type, sizeof(Look), &monitor->worker);
    if (!look || !look_is_due(agent))
        return;

    bool leads = member_leads(member);
    memcpy(look->password, agent->supervisor.password, sizeof(look->password));
    look->pid = agent->supervisor.pid;
    look_expect(look, member);
    look->query = (StatusQuery){
        .waiting = access_allows_commits(member->server.access),
        .followers = leads,
        .sessions =
            leads && (!listener_has_daemon(&agent->listener) || monitor->committed_at < monitor->answered_at),
        .clone = member->server.clone == CLONE_RUNNING,
    };
    monitor->started_at = clock_monotonic();
    worker_start(monitor->worker);
}

usec_t monitor_unanswered_for(const Agent *agent) {
    return agent->member.server.state == SERVER_RUNNING ? agent_since(agent, agent->monitor.answered_at) : 0;
}

bool monitor_is_starved(const Agent *agent) {
    const Monitor *monitor = &agent->monitor;

    if (member_acks(&agent->member) == 0 || agent->member.server.state != SERVER_RUNNING)
        return false;
    return monitor->answered_at >= monitor->followed_at + agent->desired.failover_timeout ||
           monitor->answered_at >= monitor->committed_at + 2 * agent_patience(agent);
}

void monitor_done(Monitor *monitor) {
    worker_free(monitor->worker);
    status_done(&monitor->status);
    gtid_set_done(&monitor->checkpoint);
    free(monitor->version);
    free(monitor->failure);
    *monitor = (Monitor){};
}
