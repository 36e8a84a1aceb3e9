/* SPDX-License-Identifier: Apache-2.0 */
/* The agent around role_plan(): it looks at its server, its source and its peers, keeps the clocks, and
 * reports. What it knows is as old as its last look. */

#include "coverage.h"
#include "lib/base/alloc.h"
#include "world.h"

#define BACK_OFF_USEC MS(400)
#define STALL_USEC MS(500)
#define DEMOTION_GRACE_USEC MS(3000)
#define PATIENCE_USEC MS(15000)

static void notice_exit(Node *node) {
    Agent *agent = &node->agent;

    if (node->mysqld.state != SERVER_STOPPED || agent->member.server.state == SERVER_STOPPED)
        return;
    agent->member.server.state = SERVER_STOPPED;
    agent->stopped = now;
    agent->vouched_for = false;
}

static void sample_server(int m) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;
    const Mysqld *mysqld = &node->mysqld;
    Server *server = &agent->member.server;

    if (server->state != SERVER_RUNNING)
        agent->answered = now;
    if (server->state == SERVER_STOPPED || !mysqld_answers(m))
        return;

    Writes waiting = access_allows_commits(server->access) ? node->volume.tail : 0;
    gtid_set_assign(&server->executed, ledger_gtids(node->volume.executed));
    gtid_set_assign(&server->held, ledger_gtids(node->volume.executed | node->volume.relay | waiting));
    server->state = SERVER_RUNNING;
    server->acks = mysqld->acks;
    server->followers = mysqld_followers(m);
    server->has_channel = node->volume.has_channel;
    server->receiving = mysqld->receiving;
    server->connected = mysqld->connected;
    server->applying = mysqld->applying;
    server->applier_failures = mysqld->applier_failures;
    if (server->clone == CLONE_RUNNING)
        server->clone = mysqld->clone;

    agent->member.sampled = agent->step == STEP_IDLE;
    agent->answered = now;
    if (streq(mysqld->replication_source.uuid, agent->source))
        agent->heard = MAX(agent->heard, mysqld->heard);
    if (server->followers >= server->acks)
        agent->fed = now;

    if (!waiting || server->followers >= server->acks || !mysqld_is_donating(m))
        agent->free_of_deadlock = now;
    agent->member.deadlocked = now - agent->free_of_deadlock >= 5 * world.timeout;
}

static const Instance *track_source(Agent *agent) {
    const Instance *source = member_source(&agent->member);

    if (!streq(agent->source, source ? source->uuid : "")) {
        memcpy(agent->source, source ? source->uuid : (char[UUID_SIZE]){}, UUID_SIZE);
        source_done(&agent->member.source);
        agent->heard = now;
    }
    return source;
}

static void probe_source(int m) {
    Agent *agent = &world.nodes[m].agent;
    const Instance *instance = track_source(agent);
    Source *source = &agent->member.source;

    if (!instance)
        return;

    const Node *node = &world.nodes[instance->member];
    source->reachable = mysqld_accepts(instance->member, m, instance->uuid) &&
                        (now >= node->named_at || streq(node->address, instance->address));
    if (!source->reachable)
        return;

    agent->heard = now;
    memcpy(source->address, node->address, ADDRESS_SIZE);
    gtid_set_assign(&source->executed, ledger_gtids(node->volume.executed));
    gtid_set_assign(&source->purged, ledger_gtids(node->volume.purged));
    if (!source->has_goal)
        gtid_set_assign(&source->goal, ledger_gtids(volume_writes(&node->volume)));
    source->has_goal = true;
}

static void ask_peers(int m) {
    Agent *agent = &world.nodes[m].agent;
    Member *member = &agent->member;
    const Record *record = &member->stored.record;
    bool linked = daemons_are_linked(m);
    unsigned answers = 0;

    member->isolated = false;
    if (linked && (member->server.state != SERVER_STOPPED || member->stored.opened == 0))
        return;

    MEMBER_FOREACH (other, record_members(record) & ~MEMBER_BIT(m)) {
        const Node *peer = &world.nodes[other];

        if (!peer->agent.alive || !reaches(m, other) || now < peer->named_at)
            continue;
        seen[SEEN_PEER_RECORD] += member_offer(member, &peer->agent.member.stored.record);
        answers += (record_voters(record) & MEMBER_BIT(other)) != 0;
    }
    member->isolated = !linked && answers < record->acks;
    agent->vouched_for |= answers >= record->acks;
}

/* A replica that reconnects does not acknowledge what it already has, but it does a commit behind that. */
static void nudge_replicas(int m) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;

    if (!mysqld->commits || !mysqld->new_replica || !node->volume.tail || !mysqld_answers(m) ||
        now - mysqld->waiting_since < STALL_USEC)
        return;
    seen[SEEN_NUDGE]++;
    mysqld->new_replica = false;
    mysqld_commit(m, false);
}

static void read_clocks(int m) {
    Agent *agent = &world.nodes[m].agent;
    Member *member = &agent->member;
    bool leads = member_leads(member);

    if (leads)
        agent->led = now;
    if (!leads || member->server.state != SERVER_RUNNING)
        agent->fed = now;

    member->silent = track_source(agent) && now - agent->heard >= world.timeout;
    member->confirmed =
        member->server.state == SERVER_STOPPED && agent->vouched_for && now - agent->stopped >= world.timeout;
    member->in_demotion_grace = !leads && now - agent->led < DEMOTION_GRACE_USEC;
    member->handover_expired =
        member->terminating && (!daemons_are_linked(m) || now - agent->terminated >= PATIENCE_USEC ||
                                (leads && member->server.followers == 0));
}

void trace_report(const Report *report) {
    _cleanup_json_ Json *json = report_to_json(report);

    STRV_FOREACH (key, STRV("member", "version", "record", "volume"))
        json_set(json, *key, NULL);

    _cleanup_free_ char *text = json_format(json), *brief = xstrdup(text);
    char *end = brief;
    for (const char *p = text; *p; p++) {
        const char *rest = text_skip_prefix(p, "-0000-0000-0000-000000000000");

        if (rest)
            p = rest - 1;
        else if (*p != '"')
            *end++ = *p;
    }
    *end = '\0';
    trace("db-%d:     reports %s", report->member, brief);
}

static void publish(int m) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;
    const Server *server = &agent->member.server;
    Report *report = report_pool_spare();
    bool running = server->state == SERVER_RUNNING;
    bool stalled = node->volume.tail && now - node->mysqld.waiting_since >= world.timeout;

    member_report(&agent->member, report);
    report->failing = now - agent->answered >= world.timeout ||
                      (!running && agent->last_step == STEP_START && agent->member.completed != STEP_START);
    report->starved = running && member_leads(&agent->member) && server->acks > 0 &&
                      (stalled || now - agent->fed >= world.timeout);
    report->lag = running && node->volume.relay ? (now - node->mysqld.behind_since) / MS(2000) * MS(2000) : 0;

    if (agent->report && report_equal(report, agent->report))
        return;
    if (tracing)
        trace_report(report);
    daemons_publish(m);
}

static void think(int m) {
    Agent *agent = &world.nodes[m].agent;

    notice_exit(&world.nodes[m]);
    read_clocks(m);
    publish(m);
    if (agent->step != STEP_IDLE)
        return;

    Step step = role_plan(&agent->member, &agent->next);
    if (step != STEP_IDLE && (step != agent->last_step || now - agent->step_ended >= BACK_OFF_USEC))
        step_begin(m, step);
}

void agent_look(int m, unsigned unused) {
    sample_server(m);
    probe_source(m);
    think(m);
}

/* After a step. The plan is asked for once before the server has been looked at again. */
void agent_resume(int m) {
    Node *node = &world.nodes[m];

    think(m);
    if (node->agent.step == STEP_IDLE && node->mysqld.state == SERVER_RUNNING)
        after(latency(), &node->agent_life, agent_look, m, 0);
}

static void on_tick(int m, unsigned unused) {
    usec_t period = world.quiet ? world.timeout * 3 / 4 : between(MS(200), MS(700));

    after(period, &world.nodes[m].agent_life, on_tick, m, 0);
    mysqld_work(m);
    nudge_replicas(m);
    ask_peers(m);
    agent_look(m, 0);
}

void agent_take_orders(int m, unsigned version) {
    Node *node = &world.nodes[m];
    Member *member = &node->agent.member;
    const Resource *desired = &resources[version];

    if (!member_knows_better(member, desired->record.epoch, desired->generation)) {
        member->durability = node->volume.durability = desired->durability;
        member->generation = node->volume.generation = desired->generation;
    } else
        seen[SEEN_LATE_ORDERS]++;
    node->agent.vouched_for = true;
    member_offer(member, &desired->record);
    think(m);
}

void agent_terminate(int m) {
    Agent *agent = &world.nodes[m].agent;

    agent->member.terminating = true;
    agent->terminated = now;
    think(m);
}

void agent_start(int m) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;

    trace("db-%d: the agent starts at %s", m, node->address);
    *agent = (Agent){.alive = true, .heard = now, .answered = now, .stopped = now};
    agent->member.ordinal = m;
    agent->member.durability = node->volume.durability;
    agent->member.generation = node->volume.generation;
    uuid_invent(agent->member.spare_uuid);
    persistent_state_assign(&agent->member.stored, &node->volume.stored);
    persistent_state_after_restart(&agent->member.stored);
    on_tick(m, 0);
}

/* The agent is PID 1, and takes mysqld with it. */
void agent_kill(int m) {
    Node *node = &world.nodes[m];

    seen[SEEN_DEATH_IN_STEP] += node->agent.step > STEP_EXIT && !world.calm;
    member_done(&node->agent.member);
    persistent_state_done(&node->agent.next);
    node->agent = (Agent){};
    node->agent_life++;
    mysqld_kill(m);
}
