/* SPDX-License-Identifier: Apache-2.0 */
/* The model of an agent. It makes its decisions with the real code of src/topology/member, and stands in for
 * the parts of src/cmd/mysqlop-agent that do I/O: it polls its mysqld, checks its source, asks its peers, and
 * reports. Like the real agent, it knows only what it has last observed. steps.c carries out its steps. */

#include "protocol/agent.h"
#include "coverage.h"
#include "lib/base/alloc.h"
#include "topology/member/shutdown.h"
#include "topology/member/upstream.h"
#include "world.h"

#define BACK_OFF_USEC MS(400)
#define STALL_USEC MS(500)

/* For this long a source check shows up among the sessions of the source's mysqld. */
#define SESSION_USEC MS(3000)

static FailureEvidence gather_evidence(int m) {
    Agent *agent = &world.nodes[m].agent;
    const Member *member = &agent->member;
    bool linked = daemons_are_linked(m);

    if (linked && !agent->daemon_history.has_leader)
        agent->daemon_history.reconnect_at = now;
    agent->daemon_history.has_leader = linked;
    if (linked)
        agent->daemon_history.leader_at = now;

    return (FailureEvidence){
        .now = now,
        .failover_timeout = world.timeout,
        .mysqld = agent->mysqld_history,
        .source = agent->source_history,
        .daemon = agent->daemon_history,
        .disk.busy_for = agent->step == STEP_STORE_STATE ? now - agent->step_began : 0,
        .mysqld_stopped_at = agent->mysqld_stopped_at,
        .confirming_voters = member_count(agent->confirming_peers & record_voters(&member->stored.record)),
        .start_failed = member->server.state != MYSQLD_RUNNING && agent->last_step == STEP_START &&
                        member->completed != STEP_START,
    };
}

static void notice_exit(Node *node) {
    Agent *agent = &node->agent;

    if (node->mysqld.state != MYSQLD_STOPPED || agent->member.server.state == MYSQLD_STOPPED)
        return;
    member_note_mysqld_exited(&agent->member);
    agent->mysqld_history = (MysqldHistory){};
    agent->mysqld_stopped_at = now;
    agent->confirming_peers = 0;
}

/* What the other agents' source checks show of them on this mysqld. */
static void read_sessions(int m, MysqldSample *sample) {
    sample->has_sessions = true;
    sample->donating = mysqld_is_donating(m);

    MEMBER_FOREACH (other, MEMBERS_ALL) {
        const Agent *peer = &world.nodes[other].agent;

        if (!peer->alive || !streq(peer->source.uuid, world.nodes[m].mysqld.uuid) ||
            now - peer->source_history.answered_at >= SESSION_USEC)
            continue;
        sample->members_heard++;
        sample->members_needing_clone += peer->told_needs_clone;
        sample->members_with_data += !peer->told_needs_clone;
    }
}

/* The agent looks in the binlog for its server's own GTIDs that the lineage lacks. */
static void find_harmless(Node *node) {
    Member *member = &node->agent.member;
    Writes logged = node->volume.executed & ~node->volume.purged & world.harmless;
    _cleanup_gtid_set_ GtidSet found = {};

    WRITES_FOREACH (write, member->stored.record.epoch > 0 ? logged : 0) {
        gtid_set_assign(&found, ledger_gtids(WRITE_BIT(write)));
        gtid_set_keep(&found, &(GtidSet){}, member->stored.uuid);
        if (!record_in_lineage(&member->stored.record, &found))
            member_add_harmless(member, &found);
    }
}

static void poll_upstream_channel(Node *node) {
    Server *server = &node->agent.member.server;
    Writes relay = node->volume.from_upstream ? node->volume.relay : 0;

    server->from_upstream = node->volume.from_upstream;
    server->receiver_failed = node->mysqld.receiver_failed;
    server->relay_size = writes_count(relay) * world.upstream.write_size;
    gtid_set_assign(&server->upstream_received, ledger_gtids(relay));
    memcpy(server->upstream_uuid, node->mysqld.upstream_uuid, UUID_SIZE);
}

static void poll_mysqld(int m) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;
    const Mysqld *mysqld = &node->mysqld;
    Server *server = &agent->member.server;

    if (server->state == MYSQLD_STOPPED || !mysqld_answers(m))
        return;

    FailureEvidence evidence = gather_evidence(m);
    Writes waiting = access_allows_commits(server->access) ? node->volume.tail : 0;
    MysqldSample sample = {
        .progressed = !gtid_set_equal(&server->executed, ledger_gtids(node->volume.executed)),
        .commits_wait = waiting != 0,
        .receiver_heard = mysqld->connected && mysqld->heard > agent->mysqld_history.answered_at,
        .semi_sync_replicas = mysqld_followers(m),
    };
    if (failure_needs_sessions(&agent->member, &evidence))
        read_sessions(m, &sample);
    mysqld_history_add(&agent->mysqld_history, &sample, member_acks(&agent->member), now);

    gtid_set_assign(&server->executed, ledger_gtids(node->volume.executed));
    gtid_set_assign(&server->held,
                    ledger_gtids((volume_writes(&node->volume) & ~node->volume.tail) | waiting));
    server->state = MYSQLD_RUNNING;
    server->semi_sync_replicas = sample.semi_sync_replicas;
    server->has_channel = node->volume.has_channel;
    server->receiving = mysqld->receiving;
    server->connected = mysqld->connected;
    server->applying = mysqld->applying;
    server->applier_failures = mysqld->applier_failures;
    if (world.upstream.exists) {
        poll_upstream_channel(node);
        find_harmless(node);
    }
    if (server->clone == CLONE_RUNNING)
        server->clone = mysqld->clone;
    agent->member.sampled = agent->step == STEP_IDLE;
}

/* Starts afresh when the record names another source. Returns the source, or NULL. */
static const Instance *track_source(Agent *agent) {
    const Instance *source = member_source_to_check(&agent->member);
    Instance wanted = source ? *source : (Instance){};

    if (!streq(wanted.uuid, agent->source.uuid) || !streq(wanted.address, agent->source.address)) {
        agent->source = wanted;
        agent->source_history = (SourceHistory){.began_at = now};
        source_done(&agent->member.source);
    }
    return source;
}

static void check_source(int m) {
    Agent *agent = &world.nodes[m].agent;
    Member *member = &agent->member;
    Source *source = &member->source;

    const Instance *instance = track_source(agent);
    if (!instance)
        return;

    FailureEvidence evidence = gather_evidence(m);
    if (!failure_allows_source_check(member, &evidence))
        return;

    const Node *node = &world.nodes[instance->member];
    bool found = now >= node->in_dns_at || streq(node->address, instance->address);
    bool answered = found && mysqld_accepts(instance->member, m, instance->uuid);

    source_history_note_asked(&agent->source_history, now);
    source_history_note_result(&agent->source_history, answered, now);
    if (!answered)
        return;

    agent->told_needs_clone = member->server.clone != CLONE_NONE || role_needs_clone(member);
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

    if (daemons_are_linked(m))
        return;

    MEMBER_FOREACH (other, record_members(&member->stored.record) & ~MEMBER_BIT(m)) {
        const Node *peer = &world.nodes[other];
        const Record *record = &peer->agent.member.stored.record;

        if (!peer->agent.alive || !reaches(m, other) || now < peer->in_dns_at)
            continue;
        if (record->epoch <= member->stored.record.epoch)
            agent->confirming_peers |= MEMBER_BIT(other);
        seen[SEEN_PEER_RECORD] += member_offer(member, record);
    }
}

/* A replica that reconnects does not acknowledge what it already has, so a commit whose acknowledgement was
 * lost would wait for ever. The acknowledgement of a later commit frees it. */
static void send_barrier_for_new_replica(int m) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;

    if (!mysqld->commits || !mysqld->new_replica || !node->volume.tail || !mysqld_answers(m) ||
        now - mysqld->waiting_since < STALL_USEC)
        return;
    seen[SEEN_RECONNECT_BARRIER]++;
    mysqld->new_replica = false;
    mysqld_commit(m, false);
}

static void confine_accounts(int m) {
    Node *node = &world.nodes[m];

    if (!node->volume.unconfined || !node->mysqld.commits || !mysqld_answers(m))
        return;
    node->volume.unconfined = false;
    if (chance(50))
        mysqld_commit(m, false);
}

static void conclude(int m) {
    Agent *agent = &world.nodes[m].agent;
    Member *member = &agent->member;
    FailureEvidence evidence = gather_evidence(m);
    const ShutdownInput shutdown = {
        .now = now,
        .requested_at = agent->stop_requested_at,
        .leader_at = evidence.daemon.leader_at,
        .drain_timeout = DRAIN_TIMEOUT_USEC,
    };

    member->failures = failure_detect(member, &evidence).failures;
    member->shutdown = shutdown_next_state(member, &shutdown);
    member->confining_accounts = world.nodes[m].volume.unconfined;
    member_update_progress(member, now);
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
    Report *report = report_pool_spare();
    bool running = agent->member.server.state == MYSQLD_RUNNING;

    member_report(&agent->member, report);
    upstream_report(&agent->member, report);

    bool behind = running && node->volume.relay && !node->volume.from_upstream;
    report->lag = behind ? (now - node->mysqld.behind_since) / MS(2000) * MS(2000) : 0;

    /* Nothing may depend on the estimate being right, so here it merely follows the lag. */
    report->backlog = 2 * report->lag;

    if (agent->report && report_equal(report, agent->report))
        return;
    if (tracing)
        trace_report(report);
    daemons_publish(m);
}

static void agent_update(int m) {
    Agent *agent = &world.nodes[m].agent;

    notice_exit(&world.nodes[m]);
    track_source(agent);
    upstream_check_update(m);
    conclude(m);
    publish(m);
    if (agent->step != STEP_IDLE)
        return;

    Step step = role_plan(&agent->member, &agent->next);
    if (step != STEP_IDLE && (step != agent->last_step || now - agent->step_ended >= BACK_OFF_USEC))
        step_begin(m, step);
}

void agent_poll(int m, unsigned unused) {
    poll_mysqld(m);
    check_source(m);
    agent_update(m);
}

/* After a step. As in the real agent, role_plan() is called once before mysqld has been polled again. */
void agent_resume(int m) {
    Node *node = &world.nodes[m];

    agent_update(m);
    if (node->agent.step == STEP_IDLE && node->mysqld.state == MYSQLD_RUNNING)
        after(latency(), &node->agent_life, agent_poll, m, 0);
}

static void on_tick(int m, unsigned unused) {
    usec_t period = world.settled ? world.timeout * 3 / 4 : between(MS(200), MS(700));

    after(period, &world.nodes[m].agent_life, on_tick, m, 0);
    mysqld_work(m);
    send_barrier_for_new_replica(m);
    confine_accounts(m);
    ask_peers(m);
    agent_poll(m, 0);
}

void agent_take_desired_state(int m, unsigned version) {
    Node *node = &world.nodes[m];
    Member *member = &node->agent.member;
    const Resource *desired = &resources[version];

    if (!member_knows_better(member, desired->record.epoch, desired->generation)) {
        member->durability = node->volume.durability = desired->durability;
        member->generation = node->volume.generation = desired->generation;
    } else
        seen[SEEN_LATE_DESIRED_STATE]++;
    member_offer(member, &desired->record);
    agent_update(m);
}

void agent_take_harmless(int m, const GtidSet *harmless) {
    member_add_harmless(&world.nodes[m].agent.member, harmless);
}

void agent_terminate(int m) {
    Agent *agent = &world.nodes[m].agent;

    agent->stop_requested_at = now;
    agent_update(m);
}

void agent_start(int m) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;

    trace("db-%d: the agent starts at %s", m, node->address);
    *agent = (Agent){.alive = true, .mysqld_stopped_at = now};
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

    seen[SEEN_DEATH_IN_STEP] += node->agent.step > STEP_EXIT && !world.faults_over;
    member_done(&node->agent.member);
    persistent_state_done(&node->agent.next);
    node->agent = (Agent){};
    node->agent_life++;
    node->upstream_check_life++;
    mysqld_kill(m);
}
