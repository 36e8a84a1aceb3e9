/* SPDX-License-Identifier: Apache-2.0 */
/* The model of the daemons, which call the real topology_decide(), and of their links to the agents. There is
 * no Lease. Where there are two daemons, both decide, each from its own cache and its own reports, since
 * safety must not depend on there being one leader. */

#include "coverage.h"
#include "lib/base/alloc.h"
#include "protocol/agent.h"
#include "topology/election/describe.h"
#include "topology/election/harmless.h"
#include "world.h"

#define REPORTS_MAX 65536

/* A report never changes once it is published, and lasts until the schedule ends. */
static Report *reports[REPORTS_MAX];
static unsigned report_count, in_flight_life;

Report *report_pool_spare(void) {
    if (!reports[report_count])
        reports[report_count] = new0(Report, 1);
    return reports[report_count];
}

void report_pool_reset(void) {
    report_count = 0;
}

static void on_decide(int d, unsigned unused);

static void decide_soon(int d) {
    Daemon *daemon = &world.daemons[d];

    if (!daemon->decide_due)
        after(between(0, MS(30)), &daemon->life, on_decide, d, 0);
    daemon->decide_due = true;
}

static bool link_works(int d, int m) {
    const Link *link = &world.daemons[d].links[m];

    return link->up && link->agent_life == world.nodes[m].agent_life && reaches(ENDPOINT_DAEMON(d), m);
}

/* A desired state that is on its way reaches whichever agent runs by the time that it arrives. */
static void on_desired_state(int who, unsigned version) {
    int d = who / MEMBERS_MAX, m = who % MEMBERS_MAX;

    if (world.nodes[m].agent.alive && reaches(ENDPOINT_DAEMON(d), m))
        agent_take_desired_state(m, version);
    else
        world.daemons[d].links[m].missed_desired_state = true;
}

static void send_desired_state(int d, int m) {
    Daemon *daemon = &world.daemons[d];
    bool delayed = !world.faults_over && chance(5);

    daemon->links[m].missed_desired_state = delayed;
    if (!delayed || chance(70))
        after(delayed ? between(MS(500), MS(30000)) : latency(), &in_flight_life, on_desired_state,
              d * MEMBERS_MAX + m, daemon->version);
}

void daemons_drop_messages(void) {
    in_flight_life++;
}

static void on_report(int who, unsigned index) {
    int d = who / MEMBERS_MAX, m = who % MEMBERS_MAX;
    Link *link = &world.daemons[d].links[m];

    if (!reaches(ENDPOINT_DAEMON(d), m)) {
        link->missed_report = true;
        return;
    }
    link->report = reports[index];
    decide_soon(d);
}

static void send_report(int d, int m) {
    Daemon *daemon = &world.daemons[d];
    Link *link = &daemon->links[m];
    usec_t delay = !world.faults_over && roll(300) == 0 ? between(MS(500), MS(6000)) : latency();

    link->missed_report = false;
    link->busy_until = MAX(link->busy_until + 1, now + delay);
    after(link->busy_until - now, &daemon->link_lives[m], on_report, d * MEMBERS_MAX + m,
          world.nodes[m].agent.report_index);
}

/* Makes the pool's spare report the agent's latest. */
void daemons_publish(int m) {
    Agent *agent = &world.nodes[m].agent;

    if (report_count + 1 == REPORTS_MAX) {
        promise_broken(6, "the agents do not stop reporting");
        return;
    }
    agent->report_index = report_count++;
    agent->report = reports[agent->report_index];
    check_guarantee();
    for (int d = 0; d < world.daemon_count; d++)
        if (world.daemons[d].links[m].up && world.daemons[d].links[m].agent_life == world.nodes[m].agent_life)
            send_report(d, m);
}

bool daemons_are_linked(int m) {
    ARRAY_FOREACH (daemon, world.daemons, world.daemon_count)
        if (daemon->links[m].up && daemon->links[m].agent_life == world.nodes[m].agent_life)
            return true;
    return false;
}

static void link_close(int d, int m) {
    world.daemons[d].links[m] = (Link){};
    world.daemons[d].link_lives[m]++;
}

static void link_update(int d, int m) {
    Link *link = &world.daemons[d].links[m];
    const Node *node = &world.nodes[m];
    bool in_reach = reaches(ENDPOINT_DAEMON(d), m) && now >= node->powered_off_until;

    if (link->up && !link_works(d, m) && (in_reach || now - link->heard >= AGENT_SILENCE_USEC)) {
        link_close(d, m);
        decide_soon(d);
    }
    if (!link->up && node->agent.alive && in_reach) {
        *link = (Link){
            .up = true, .missed_report = true, .missed_desired_state = true, .agent_life = node->agent_life};
        memcpy(link->address, node->address, ADDRESS_SIZE);
    }
    if (!link_works(d, m))
        return;

    link->heard = now;
    if (link->missed_report)
        send_report(d, m);
    if (link->missed_desired_state)
        send_desired_state(d, m);
}

static void on_watch(int d, unsigned version) {
    Daemon *daemon = &world.daemons[d];

    if (!reaches(ENDPOINT_DAEMON(d), ENDPOINT_API))
        return;
    decide_soon(d);
    if (version <= daemon->version)
        return;

    if (resources[version].record.epoch != resources[daemon->version].record.epoch)
        daemon->epoch_seen = now;
    daemon->version = version;
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (daemon->links[m].up)
            send_desired_state(d, m);
}

void daemons_notify(void) {
    for (int d = 0; d < world.daemon_count; d++)
        if (world.daemons[d].alive)
            after(latency(), &world.daemons[d].life, on_watch, d, world.version);
}

static void on_write(int d, unsigned version) {
    Daemon *daemon = &world.daemons[d];

    daemon->writing = false;
    if (reaches(ENDPOINT_DAEMON(d), ENDPOINT_API) && version == world.version) {
        api_store(&daemon->write.record, daemon->write.change);
    } else {
        seen[SEEN_CONFLICT] += version != world.version;
        daemon->recheck_at = now;
    }
}

DecisionInput daemon_decision_input(const Daemon *daemon) {
    const Resource *cached = &resources[daemon->version];
    DecisionInput input = {
        .name = "db",
        .record = &cached->record,
        .record_age = now - daemon->epoch_seen,
        .generation = cached->generation,
        .size = cached->size,
        .durability = cached->durability,
        .failover_enabled = cached->failover_enabled,
        .failover_timeout = world.timeout,
        .paused = cached->paused,
        .has_upstream = world.upstream.exists && (cached->record.epoch > 0 || world.begins_as_standby),
        .bootstrap_blocker = pods_await_seed() ? CAUSE_SEEDING : CAUSE_NONE,
        .ill_placed = world.ill_placed,
        .ill_placed_for = now,
        .request = world.request,
    };

    input.request.age = now - world.request_began;
    MEMBER_FOREACH (m, MEMBERS_ALL)
        input.members[m] = (MemberObservation){
            .report = daemon->links[m].report,
            .address = daemon->links[m].address,
            .claimed = world.nodes[m].volume.exists,
            .leaving = world.nodes[m].deleting || world.nodes[m].cordoned,
        };
    return input;
}

static void on_decide(int d, unsigned unused) {
    Daemon *daemon = &world.daemons[d];
    DecisionInput input = daemon_decision_input(daemon);
    _cleanup_decision_ Decision decision = {};

    daemon->decide_due = false;
    daemon->recheck_at = now;
    if (daemon->writing || !reaches(ENDPOINT_DAEMON(d), ENDPOINT_API))
        return;

    topology_decide(&input, &decision);
    if (tracing && memcmp(&decision.closed, &daemon->closed, sizeof(Blocker)) != 0) {
        _cleanup_free_ char *message = blocker_message(&input, decision.closed);

        trace("daemon %d: %s", d, message);
    }

    daemon->closed = decision.closed;
    daemon->recheck_at = decision.recheck == USEC_INFINITY ? USEC_INFINITY : now + decision.recheck;
    world.pods = decision.pods;
    api_conclude(input.record, &decision);
    if (decision.record.epoch > 0) {
        daemon->writing = true;
        decision_done(&daemon->write);
        daemon->write = TAKE_STRUCT(decision);
        after(latency(), &daemon->life, on_write, d, daemon->version);
    }
}

/* The later steps of election/harmless.h wait for a primary that takes writes, and are not modelled. */
static void spread_harmless(int d) {
    DecisionInput input = daemon_decision_input(&world.daemons[d]);
    _cleanup_gtid_set_ GtidSet harmless = {};

    harmless_known_to_any(&input, &harmless);
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (link_works(d, m))
            agent_take_harmless(m, &harmless);
}

void daemon_tick(int d, unsigned unused) {
    Daemon *daemon = &world.daemons[d];

    after(between(MS(100), MS(600)), NULL, daemon_tick, d, 0);
    if (!daemon->alive) {
        if (now < daemon->down_until || !reaches(ENDPOINT_DAEMON(d), ENDPOINT_API))
            return;
        daemon->alive = true;
        daemon->version = world.version;
        daemon->epoch_seen = daemon->recheck_at = now;
    }

    MEMBER_FOREACH (m, MEMBERS_ALL)
        link_update(d, m);
    if (world.harmless)
        spread_harmless(d);
    if (daemon->version < world.version || now >= daemon->recheck_at)
        on_watch(d, world.version);
}

void daemon_kill(int d, usec_t span) {
    Daemon *daemon = &world.daemons[d];

    daemon->alive = daemon->writing = daemon->decide_due = false;
    daemon->down_until = now + span;
    daemon->life++;
    decision_done(&daemon->write);
    MEMBER_FOREACH (m, MEMBERS_ALL)
        link_close(d, m);
}

/* Whether every daemon has seen the latest resource and the latest reports, and has decided on them. */
bool daemons_are_current(void) {
    ARRAY_FOREACH (daemon, world.daemons, world.daemon_count) {
        if (!daemon->alive || daemon->writing || daemon->decide_due || daemon->version != world.version)
            return false;
        MEMBER_FOREACH (m, MEMBERS_ALL)
            if (daemon->links[m].report != world.nodes[m].agent.report)
                return false;
    }
    return true;
}
