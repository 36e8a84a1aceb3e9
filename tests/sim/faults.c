/* SPDX-License-Identifier: Apache-2.0 */
/* The faults, and the changes that administrators ask for. Each schedule uses only a few of the kinds, so
 * that a combination of two rare kinds comes up often. Each function hits member `m`, for the time `span`. */

#include "world.h"

typedef struct Fault {
    const char *name;
    unsigned weight;
    void (*inject)(int m, usec_t span);
} Fault;

static void cut(int a, int b, usec_t span) {
    if (a != b)
        world.cut_until[a][b] = world.cut_until[b][a] = now + span;
}

/* A random mask of that width, with about a quarter of its bits set. */
static unsigned few_of(unsigned bits) {
    unsigned half = roll(1U << bits);

    return half & roll(1U << bits);
}

static int any_member(void) {
    return (int) roll(MAX(world.pods, 1U));
}

static int former_primary(void) {
    const Record *record = &resource()->record;

    return record->epoch > 0 && record->previous != MEMBER_NONE ? record->previous : any_member();
}

static int any_daemon(void) {
    return (int) roll((unsigned) world.daemon_count);
}

static void crash_mysqld(int m, usec_t span) {
    mysqld_kill(m);
    if (chance(30))
        world.nodes[m].unstartable_until = now + span;
}

static void freeze_mysqld(int m, usec_t span) {
    if (world.nodes[m].mysqld.state == MYSQLD_RUNNING)
        world.nodes[m].mysqld.frozen_until = now + span;
}

static void hang_disk(int m, usec_t span) {
    freeze_mysqld(m, span);
    world.nodes[m].hung_until = now + span;
}

static void crash_agent(int m, usec_t span) {
    agent_kill(m);
    world.nodes[m].down_until = MAX(world.nodes[m].down_until, now + span / 4);
}

static void cut_site_power(int m, usec_t span) {
    MEMBER_FOREACH (other, MEMBERS_ALL)
        node_cut_power(other, between(0, span));
    for (int d = 0; d < world.daemon_count; d++)
        daemon_kill(d, between(0, span));
}

static void isolate(int m, usec_t span) {
    for (int end = 0; end < ENDPOINTS; end++)
        cut(m, end, span);
}

/* The member is cut off from the daemons for longer than from its peers, so it meets its peers with an old
 * record. */
static void isolate_unevenly(int m, usec_t span) {
    usec_t brief = between(world.timeout, world.timeout + MS(1500));

    for (int end = 0; end < ENDPOINTS; end++)
        cut(m, end, end < MEMBERS_MAX ? brief : brief + span);
}

static void split(int m, usec_t span) {
    int companion = any_member();
    unsigned side = few_of(ENDPOINT_API) | MEMBER_BIT(m) | MEMBER_BIT(companion);

    for (int a = 0; a < ENDPOINTS; a++)
        for (int b = 0; b < ENDPOINTS; b++)
            if ((side >> a & 1) && !(side >> b & 1))
                cut(a, b, span);
}

static void lose_volume(int m, usec_t span) {
    world.destroyed |= volume_writes(&world.nodes[m].volume);
    pod_erase(m);
    world.nodes[m].down_until = now + (chance(50) ? 0 : span);
}

/* Some member gets a new pod and a new volume next to `neighbour`, and so on the same side of
 * any partition. */
static void on_move(int neighbour, unsigned unused) {
    int m = any_member();

    if (world.faults_over)
        return;
    trace("FAULT at db-%d: it moves beside db-%d", m, neighbour);
    lose_volume(m, 0);
    for (int end = 0; end < ENDPOINTS; end++)
        world.cut_until[m][end] = world.cut_until[end][m] = end == m ? 0 : world.cut_until[neighbour][end];
}

static void cut_zone(int m, usec_t span) {
    int daemon = ENDPOINT_DAEMON(DAEMONS_MAX - 1);

    isolate(m, span);
    isolate(daemon, span);
    cut(m, daemon, 0);
    if (chance(25))
        after(world.timeout + between(MS(500), MS(3000)), NULL, on_move, m, 0);
}

static void on_stranded(int m, unsigned replica) {
    if (!world.faults_over)
        world.cut_until[m][replica] = world.cut_until[replica][m] = world.cut_until[replica][ENDPOINT_API];
}

static void on_switch_back(int m, unsigned unused) {
    if (!world.faults_over)
        api_request(REQUEST_SWITCHOVER, m);
}

/* The member's last writes reach only one replica, and that replica then stays cut off for longer than the
 * member. */
static void strand_replica(int m, usec_t span) {
    int replica = any_member();

    isolate(m, between(0, MS(5000)));
    isolate(replica, MS(20000) + span);
    cut(m, replica, 0);
    clients_write();
    after(MS(100), NULL, on_stranded, m, (unsigned) replica);
    if (chance(50))
        after(between(MS(6000), MS(12000)), NULL, on_switch_back, m, 0);
}

static void cut_from_members(int m, usec_t span) {
    MemberSet others = chance(50) ? MEMBERS_ALL : roll(MEMBERS_ALL);

    MEMBER_FOREACH (other, others)
        cut(m, other, span);
}

static void cut_from_daemons(int m, usec_t span) {
    for (int d = 0; d < DAEMONS_MAX; d++)
        cut(m, ENDPOINT_DAEMON(d), span);
}

static void restore_links(int m, usec_t span) {
    for (int end = 0, ends = chance(50) ? MEMBERS_MAX : ENDPOINTS; end < ends; end++)
        cut(m, end, 0);
}

static void cut_daemon_from_api(int m, usec_t span) {
    cut(ENDPOINT_DAEMON(any_daemon()), ENDPOINT_API, span);
}

static void restart_daemon(int m, usec_t span) {
    int d = any_daemon();

    daemon_kill(d, chance(50) ? 0 : span);
}

static void move_without_volume(int m, usec_t span) {
    on_move(chance(70) ? former_primary() : any_member(), 0);
}

static void delete_pod(int m, usec_t span) {
    pod_delete(m);
}

static void cordon(int m, usec_t span) {
    world.nodes[m].cordoned = !world.nodes[m].cordoned;
    daemons_notify();
}

static void stall_applier(int m, usec_t span) {
    MemberSet members = chance(50) ? MEMBERS_ALL : MEMBER_BIT(m);

    MEMBER_FOREACH (other, members)
        world.nodes[other].slow_until = now + span;
}

static void damage_replica(int m, usec_t span) {
    world.nodes[m].volume.damage = chance(50) ? DAMAGE_RELAY : DAMAGE_DATA;
    if (chance(50))
        world.nodes[m].full_until = USEC_INFINITY;
}

static void purge_binlogs(int m, usec_t span) {
    MemberSet members = chance(50) ? MEMBERS_ALL : MEMBER_BIT(m);

    MEMBER_FOREACH (other, members)
        world.nodes[other].volume.purged = world.nodes[other].volume.executed;
}

static void resize(int m, usec_t span) {
    Resource *next = api_new_version();

    next->size = 1 + roll(chance(85) ? 5 : MEMBERS_MAX);
    trace("SPEC size %u", resource()->size);
}

static void change_durability(int m, usec_t span) {
    Resource *next = api_new_version();

    next->generation++;
    next->durability = (Durability) roll(3);
    trace("SPEC durability %d", resource()->durability);
}

static void toggle_automation(int m, usec_t span) {
    Resource *next = api_new_version();

    if (chance(50))
        next->paused = !next->paused;
    else
        next->failover_enabled = !next->failover_enabled;
    trace("SPEC paused %d, failover %d", next->paused, next->failover_enabled);
}

static void ask_switchover(int m, usec_t span) {
    api_request(REQUEST_SWITCHOVER, chance(30) ? MEMBER_NONE : chance(70) ? former_primary() : any_member());
}

static void ask_rebuild(int m, usec_t span) {
    api_request(REQUEST_REBUILD, m);
}

static void ask_promotion(int m, usec_t span) {
    api_request(REQUEST_PROMOTE, any_member());
}

/* The daemon recovers a lost record from the members' stored copies. It cannot know of a newer record that no
 * member has stored yet. So this fault leaves none on its way: the daemons go down too, and their messages
 * are dropped. */
static void lose_record(int m, usec_t span) {
    uint64_t stored = 0, offered = 0;

    ARRAY_FOREACH (node, world.nodes, MEMBERS_MAX) {
        stored = MAX(stored, node->agent.member.stored.record.epoch);
        offered = MAX(offered, node->agent.member.offered.epoch);
    }
    if (offered > stored || world.record_was_lost)
        return;

    /* The checks take a cutover for done once its last record is stored, so that one has to last. */
    if (streq(resource()->record.operation, world.opened_by) && !isempty(world.opened_by) &&
        resource()->record.epoch > stored)
        return;

    for (int d = 0; d < world.daemon_count; d++)
        daemon_kill(d, between(0, MS(2000)));
    daemons_drop_messages();
    Resource *next = api_new_version();
    record_done(&next->record);
    next->generation = 1;
    world.record_was_lost = true;
    trace("RECORD lost");
}

/* ---- Only in schedules with an upstream */

static void stop_upstream(int m, usec_t span) {
    upstream_go_down(span);
}

static void cut_from_upstream(int m, usec_t span) {
    MemberSet members = chance(50) ? MEMBERS_ALL : MEMBER_BIT(m);

    MEMBER_FOREACH (other, members)
        cut(other, ENDPOINT_UPSTREAM, span);
}

static void purge_upstream(int m, usec_t span) {
    world.upstream.primary.purged = world.upstream.primary.executed;
}

static void fail_over_upstream(int m, usec_t span) {
    unsigned lost = chance(50) ? 0 : 1 + roll(3), unapplied = chance(50) ? 0 : 1 + roll(3);

    upstream_fail_over(lost, unapplied, span);
}

static void misname_upstream(int m, usec_t span) {
    upstream_name_replica(span);
}

static void on_upstream_lost(int m, unsigned unused) {
    if (world.faults_over)
        return;
    isolate(m, world.cut_until[m][ENDPOINT_API] - MIN(now, world.cut_until[m][ENDPOINT_API]));
    if (chance(50))
        upstream_fail_over(1 + roll(3), 0, 0);
}

/* The member has the upstream's last writes to itself. It is then cut off, and the upstream may lose them
 * too. */
static void strand_upstream_writes(int m, usec_t span) {
    for (int end = 0; end < ENDPOINT_UPSTREAM; end++)
        cut(m, end, MS(5000) + span);
    clients_write();
    after(between(MS(100), MS(1500)), NULL, on_upstream_lost, m, 0);
}

/* Whoever asks for a cutover leaves the upstream read-only until that is over. */
static void open_upstream(int m, usec_t span) {
    if (world.request.type != REQUEST_CUTOVER && now >= world.cutover.called_off_at &&
        (record_is_standby(&resource()->record) || chance(20)))
        upstream_set_writable(true);
}

static void close_upstream(int m, usec_t span) {
    upstream_set_writable(false);
}

static void toggle_way_back(int m, usec_t span) {
    world.upstream.follows_cluster = !world.upstream.follows_cluster;
}

static void on_upstream_election(int unused, unsigned unused_too) {
    if (!world.faults_over)
        upstream_hold_election();
}

static void ask_cutover(int m, usec_t span) {
    if (chance(30))
        open_upstream(m, span);
    else if (chance(85))
        upstream_set_writable(false);
    if (chance(30))
        after(between(0, MS(100)), NULL, on_upstream_election, 0, 0);
    api_request_cutover(false);
}

/* The upstream's last write reaches only the primary, which faults_bring_forward() then takes away. */
static void race_cutover(int m, usec_t span) {
    if (world.request.type != REQUEST_NONE || !record_is_standby(&resource()->record))
        return;

    MEMBER_FOREACH (other, MEMBERS_ALL)
        cut(resource()->record.primary.member, other, MS(3000) + span);
    clients_write();
    upstream_set_writable(false);
    api_request_cutover(false);
    world.cutover.is_raced = true;
}

static void ask_cutover_with_loss(int m, usec_t span) {
    if (chance(60))
        upstream_go_down(MS(5000) + span);
    api_request_cutover(true);
}

static void ask_demotion(int m, usec_t span) {
    api_request(REQUEST_DEMOTE, MEMBER_NONE);
}

static void delete_operation(int m, usec_t span) {
    if (world.request.type == REQUEST_CUTOVER || world.request.type == REQUEST_DEMOTE)
        api_delete_request();
}

static void log_harmless(int m, usec_t span) {
    if (record_is_standby(&world.nodes[m].volume.stored.record))
        mysqld_log_harmless(m);
}

static void on_logged(int m, unsigned unused) {
    if (!world.faults_over)
        lose_volume(m, 0);
}

/* Only one replica gets the statement, and the member that could tell that it is harmless is lost. */
static void strand_harmless(int m, usec_t span) {
    if (!record_is_standby(&world.nodes[m].volume.stored.record))
        return;
    upstream_set_writable(false);
    strand_replica(m, span);
    mysqld_log_harmless(m);
    after(MS(200), NULL, on_logged, m, 0);
}

static const Fault faults[] = {
    {"mysqld crashes", 6, crash_mysqld},
    {"mysqld freezes", 3, freeze_mysqld},
    {"the disk hangs", 1, hang_disk},
    {"the agent crashes", 4, crash_agent},
    {"the power is cut", 8, node_cut_power},
    {"the site's power is cut", 1, cut_site_power},
    {"it is cut off", 6, isolate},
    {"it is cut off, and for longer from the daemons", 4, isolate_unevenly},
    {"the network splits", 6, split},
    {"it is cut off together with the second daemon", 5, cut_zone},
    {"it is cut off, just after a write to one replica", 5, strand_replica},
    {"it is cut off from members", 4, cut_from_members},
    {"it is cut off from the daemons", 3, cut_from_daemons},
    {"its links are restored", 3, restore_links},
    {"a daemon is cut off from the API server", 2, cut_daemon_from_api},
    {"a daemon restarts", 2, restart_daemon},
    {"the volume is lost", 4, lose_volume},
    {"a member moves, and loses its volume", 4, move_without_volume},
    {"the pod is deleted", 4, delete_pod},
    {"the node is cordoned, or no longer", 2, cordon},
    {"appliers stall", 4, stall_applier},
    {"the applier breaks", 2, damage_replica},
    {"binlogs are purged", 2, purge_binlogs},
    {"the size changes", 5, resize},
    {"the durability changes", 2, change_durability},
    {"paused or failover.enabled changes", 1, toggle_automation},
    {"a switchover is asked for", 4, ask_switchover},
    {"a rebuild is asked for", 2, ask_rebuild},
    {"a promotion is forced", 2, ask_promotion},
    {"the record is lost", 3, lose_record},
};

static const Fault upstream_faults[] = {
    {"the upstream goes down", 3, stop_upstream},
    {"it is cut off from the upstream", 4, cut_from_upstream},
    {"the upstream purges", 2, purge_upstream},
    {"the upstream fails over", 6, fail_over_upstream},
    {"the name leads to a replica of the upstream", 2, misname_upstream},
    {"it is cut off, just after it alone got the upstream's writes", 5, strand_upstream_writes},
    {"the upstream is opened to writers", 4, open_upstream},
    {"the upstream is made read-only", 1, close_upstream},
    {"the upstream stops following the cluster, or begins to", 1, toggle_way_back},
    {"a cutover is asked for", 8, ask_cutover},
    {"a cutover is asked for, and its primary is about to be lost", 3, race_cutover},
    {"a cutover is asked for, accepting loss", 3, ask_cutover_with_loss},
    {"a demotion is asked for", 6, ask_demotion},
    {"the operation is deleted", 3, delete_operation},
    {"a reader sends a statement that is logged", 6, log_harmless},
    {"it is lost, just after such a statement reached one replica", 3, strand_harmless},
};

static const Fault *pick_among(const Fault *table, unsigned count, uint64_t kinds) {
    for (;;) {
        unsigned kind = roll(count);

        if ((kinds >> kind & 1) && roll(8) < table[kind].weight)
            return &table[kind];
    }
}

static const Fault *pick_fault(void) {
    if (world.upstream.exists && chance(55))
        return pick_among(upstream_faults, ELEMENTSOF(upstream_faults), world.upstream_fault_kinds);
    return pick_among(faults, ELEMENTSOF(faults), world.fault_kinds);
}

static uint64_t pick_kinds(unsigned count, unsigned share) {
    uint64_t kinds = 0;

    while (!kinds)
        for (unsigned kind = 0; kind < count; kind++)
            kinds |= (uint64_t) chance(share) << kind;
    return kinds;
}

static int pick_victim(void) {
    const Record *record = &resource()->record;

    if (record->epoch > 0 && record->candidate.member != MEMBER_NONE && chance(50))
        return record->candidate.member;
    return record->epoch > 0 && chance(45) ? record->primary.member : any_member();
}

static void on_fault(int unused, unsigned unused_too) {
    static const usec_t spans[] = {MS(1000), MS(5000), MS(15000), MS(60000)};
    static const usec_t gaps[] = {MS(50), MS(2000), MS(5000), MS(8000)};

    if (world.faults_left == 0) {
        faults_end();
        return;
    }

    const Fault *fault = pick_fault();
    int m = pick_victim();
    usec_t span = between(0, spans[roll(ELEMENTSOF(spans))]);

    world.faults_left--;
    if (chance(50))
        clients_write();
    trace("FAULT at db-%d for %.1f s: %s", m, (double) span / USEC_PER_SEC, fault->name);
    fault->inject(m, span);
    if (chance(50))
        clients_write();
    after(between(0, world.faults_left > 0 ? gaps[roll(ELEMENTSOF(gaps))] : MS(10000)), &world.fault_life,
          on_fault, 0, 0);
}

void faults_begin(void) {
    unsigned share = (unsigned[]){12, 25, 60}[roll(3)];

    world.fault_kinds = pick_kinds(ELEMENTSOF(faults), share);
    world.upstream_fault_kinds = pick_kinds(ELEMENTSOF(upstream_faults), 50);
    world.targeted_steps = chance(35) ? few_of(_STEP_MAX) : 0;
    if (world.upstream.exists && chance(25))
        world.targeted_steps |= UINT64_C(1) << STEP_FOLLOW_UPSTREAM;
    world.faults_left = 1 + roll(16);
    after(between(chance(10) ? 0 : MS(3000), MS(5000)), &world.fault_life, on_fault, 0, 0);
}

static void on_cutover_raced(int m, unsigned unused) {
    if (world.faults_over)
        return;
    trace("FAULT at db-%d, in the middle of the cutover", m);
    if (chance(50))
        lose_volume(m, 0);
    else
        node_cut_power(m, between(0, MS(20000)));
}

/* Now and then brings the next fault forward, into the change that has just begun. */
void faults_bring_forward(void) {
    const Record *record = &resource()->record;

    if (record->standby == STANDBY_LEAVING && world.cutover.is_raced) {
        world.cutover.is_raced = false;
        after(between(0, MS(100)), NULL, on_cutover_raced, record->candidate.member, 0);
    }
    if (world.faults_left == 0 || record->epoch <= 2 || !chance(20))
        return;
    world.fault_life++;
    after(between(0, chance(50) ? MS(40) : MS(600)), &world.fault_life, on_fault, 0, 0);
}

static void on_fault_during_step(int m, unsigned step) {
    if (world.faults_over)
        return;
    trace("FAULT at db-%d, while %s", m, step_to_string((Step) step));
    if (step == STEP_FOLLOW_UPSTREAM && chance(70)) {
        /* The agent may see the new server before its mysqld has got round to connecting. */
        freeze_mysqld(m, between(0, MS(3000)));
        upstream_fail_over(roll(6), 0, 0);
        return;
    }

    if (chance(30))
        mysqld_kill(m);
    else if (chance(50))
        crash_agent(m, between(0, MS(3000)));
    else
        node_cut_power(m, between(0, MS(3000)));
}

/* Steps are too short for faults at random times to hit them often. So some schedules pick a few kinds of
 * step, and inject a fault just after such a step has begun. */
void faults_during_step(int m, Step step) {
    if ((world.targeted_steps >> step & 1) && !world.faults_over && chance(step == STEP_STORE_STATE ? 5 : 25))
        after(between(0, MS(25)), NULL, on_fault_during_step, m, step);
}

/* At most a few random seconds from now, so that nodes and daemons come back in any order. */
static usec_t soon(usec_t time) {
    usec_t limit = now + between(0, MS(3000));

    return MIN(time, limit);
}

void faults_end(void) {
    trace("THE FAULTS STOP");
    world.faults_over = true;
    memset(world.cut_until, 0, sizeof(world.cut_until));

    ARRAY_FOREACH (node, world.nodes, MEMBERS_MAX) {
        node->powered_off_until = node->down_until = soon(node->down_until);
        node->hung_until = node->unstartable_until = node->slow_until = node->mysqld.frozen_until = 0;
        node->volume.damage = DAMAGE_NONE;
        node->cordoned = false;
    }
    ARRAY_FOREACH (daemon, world.daemons, DAEMONS_MAX)
        daemon->down_until = soon(daemon->down_until);

    world.upstream.down_until = soon(world.upstream.down_until);
    world.upstream.lags_until = soon(world.upstream.lags_until);
    world.upstream.misnamed_until = soon(world.upstream.misnamed_until);

    Resource *next = api_new_version();
    next->paused = false;
    next->failover_enabled = true;
}
