/* SPDX-License-Identifier: Apache-2.0 */

/* Runs redis_decide() against a model of Redis servers whose gossip is instant. The model fails the test for
 * any command that Redis would refuse, and for any action that would drop the last copy of a slot's keys. */

#include <stdio.h>

#include "controllers/redis/decide/decide.h"
#include "controllers/redis/summary.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/redis.h"
#include "unit/unit.h"

#define SERVERS_MAX 24
#define POLLS_MAX 1000

typedef struct Server {
    int id;     /* the node ID; 0 for an unused entry */
    int master; /* the node ID of a replica's master, or 0 */
    int k8s_node;
    bool joined, unreachable, outdated, claim_deleted;
    Slots owned, with_keys, importing, migrating;
    char **accounts;
} Server;

/* By ordinal. The entries from SERVERS_MAX on are former node IDs that the cluster has not forgotten yet. */
static Server servers[SERVERS_MAX + 2];
static int n_members, size, shard_size, last_id, n_failovers;
static bool keys_in_place;
static RedisDecisionInput input;
static RedisLayout layout;
static RedisDecision decision;

#define SERVER_FOREACH(s)                           \
    ARRAY_FOREACH (s, servers, ELEMENTSOF(servers)) \
        if (s->id)

static Server *server_by_id(int id) {
    SERVER_FOREACH (s)
        if (s->id == id)
            return s;
    return NULL;
}

static RedisNode node_of(const Server *s) {
    RedisNode node = {.replica = s->master, .epoch = (uint64_t) s->id, .n_slots = slots_count(&s->owned)};

    node.slots_digest = node.n_slots;
    snprintf(node.id, sizeof(node.id), "%d", s->id);
    snprintf(node.address, sizeof(node.address), "10.0.0.%d", (int) (s - servers));
    if (s->master)
        snprintf(node.master, sizeof(node.master), "%d", s->master);
    return node;
}

static RedisReport *report_of(const Server *s, const RedisNode *nodes, bool keys_counted) {
    RedisReport *report = new0(RedisReport, 1);
    const Server *master = server_by_id(s->master);

    *report = (RedisReport){
        .self = nodes[s - servers],
        .peers = new0(RedisNode, ELEMENTSOF(servers)),
        .owned = s->owned,
        .master_slots = master ? master->owned : (Slots){},
        .importing = s->importing,
        .migrating = s->migrating,
        .with_keys = keys_counted ? s->with_keys : (Slots){},
        .cluster_ok = true,
        .keys = slots_count(&s->with_keys),
        .master_host = master ? xstrdup(nodes[master - servers].address) : NULL,
        .master_link_up = master && master - servers < n_members && !master->unreachable,
        .token = xstrdup("token"),
    };

    SERVER_FOREACH (peer)
        if (peer != s && peer->joined && s->joined)
            report->peers[report->n_peers++] = nodes[peer - servers];
    strv_append(&report->accounts, "user default on #password #token");
    strv_append(&report->accounts, "user mysqlop on #token");
    STRV_FOREACH (account, s->accounts)
        strv_take(&report->accounts, xasprintf("user %s on #token", *account));
    return report;
}

static void collect_reports(bool keys_counted) {
    RedisNode nodes[ELEMENTSOF(servers)];

    SERVER_FOREACH (s)
        nodes[s - servers] = node_of(s);

    redis_decision_input_done(&input);
    input = (RedisDecisionInput){new0(RedisMember, n_members),
                                 n_members,
                                 size,
                                 shard_size,
                                 .token = xstrdup("token"),
                                 .token_hash = xstrdup("#token"),
                                 .password_hash = xstrdup("#password"),
                                 .keys_counted = keys_counted,
                                 .keys_in_place = keys_in_place,
                                 .failover_replica = NO_MEMBER};
    for (int m = 0; m < n_members; m++)
        input.members[m] = (RedisMember){
            .name = xasprintf("c-%d", m),
            .replication_account = xasprintf("c-%d.ns", m),
            .k8s_node = xasprintf("n%d", servers[m].k8s_node),
            .address = xstrdup(nodes[m].address),
            .ready = true,
            .outdated = servers[m].outdated,
            .claim_deleted = servers[m].claim_deleted,
            .report = servers[m].unreachable ? NULL : report_of(&servers[m], nodes, keys_counted),
            .why_unreachable = xstrdup("unreachable"),
        };
}

static RedisAction decide(void) {
    redis_decision_done(&decision);
    redis_layout_init(&layout, &input);
    redis_decide(&layout, &decision);
    return decision.action;
}

static void drop_copy(Server *s) {
    Slots left = s->with_keys;

    SERVER_FOREACH (other)
        if (other != s && other - servers < n_members)
            left = slots_without(&left, &other->with_keys);
    ck_assert_msg(!slots_any(&left), "%s drops the last keys of %u slots", decision.message,
                  slots_count(&left));
    s->with_keys = (Slots){};
}

static void replicate(void) {
    SERVER_FOREACH (s) {
        const Server *master = server_by_id(s->master);

        if (master && master - servers < n_members && !master->unreachable)
            s->with_keys = master->with_keys;
    }
}

static void server_new(int m, int node) {
    strv_free(servers[m].accounts);
    servers[m] = (Server){++last_id, .k8s_node = node};
}

static void lose_volume(int m) {
    Server *former = &servers[servers[SERVERS_MAX].id ? SERVERS_MAX + 1 : SERVERS_MAX];

    *former = (Server){servers[m].id, servers[m].master, .joined = true, .owned = servers[m].owned};
    server_new(m, servers[m].k8s_node);
}

/* As in Redis, the new master knows nothing of the old master's open slots. */
static void fail_over(Server *successor) {
    Server *old = server_by_id(successor->master);

    successor->owned = TAKE_STRUCT(old->owned);
    old->importing = old->migrating = (Slots){};
    SERVER_FOREACH (s)
        if (s->master == old->id || s == old)
            s->master = successor->id;
    successor->master = 0;
    n_failovers++;
}

static Server *replica_of(const Server *master) {
    SERVER_FOREACH (s)
        if (s->master == master->id)
            return s;
    abort();
}

static int number(const char *text) {
    return (int) strtol(text, NULL, 10);
}

static void execute(Server *s, char **command) {
    const char *verb = command[1];

    if (streq(verb, "SETUSER"))
        strv_append(&s->accounts, command[2]);
    else if (streq(verb, "DELUSER")) {
        STRV_FOREACH (account, s->accounts)
            if (streq(*account, command[2]))
                **account = '-';
    } else if (streq(verb, "MEET"))
        s->joined = servers[number(strrchr(command[2], '.') + 1)].joined = true;
    else if (streq(verb, "REPLICATE")) {
        ck_assert(!slots_any(&s->owned) && !server_by_id(number(command[2]))->master);
        drop_copy(s);
        s->master = number(command[2]);
    } else if (streq(verb, "RESET")) {
        ck_assert(s->master);
        drop_copy(s);
        lose_volume((int) (s - servers));
    } else if (streq(verb, "FAILOVER"))
        fail_over(s);
    else if (streq(verb, "FORGET")) {
        Server *former = server_by_id(number(command[2]));

        ck_assert(s->master != number(command[2]) && (!former || former - servers >= n_members));
        if (former) {
            strv_free(former->accounts);
            *former = (Server){};
        }
    } else if (streq(verb, "ADDSLOTSRANGE")) {
        Slots range = slots_range(number(command[2]), number(command[3]));

        SERVER_FOREACH (other)
            ck_assert(!slots_overlap(&other->owned, &range));
        slots_merge(&s->owned, &range);
    } else if (streq(verb, "SETSLOT")) {
        Slots slot = slots_range(number(command[2]), number(command[2]));

        s->importing = slots_without(&s->importing, &slot);
        s->migrating = slots_without(&s->migrating, &slot);
    } else
        ck_abort_msg("%s is not modelled", verb);
}

/* Carries out the decided migration. One that is not whole leaves keys on both sides. */
static void migrate(bool whole) {
    Server *source = &servers[decision.member], *target = &servers[decision.target];
    Slots keys = slots_both(&source->with_keys, &decision.slots),
          foreign = slots_without(&decision.slots, &source->owned);

    ck_assert(!slots_any(&foreign) && !target->master);
    slots_merge(&target->with_keys, &keys);
    slots_merge(&target->importing, &decision.slots);
    slots_merge(&source->migrating, &decision.slots);
    keys_in_place = whole && !decision.resumed;
    if (!whole)
        return;

    slots_merge(&target->owned, &decision.slots);
    source->owned = slots_without(&source->owned, &decision.slots);
    source->with_keys = slots_without(&source->with_keys, &decision.slots);
    source->migrating = slots_without(&source->migrating, &decision.slots);
    target->importing = slots_without(&target->importing, &decision.slots);
}

/* Decides and acts until the goal is decided, which is not carried out, or until a decision is to do nothing,
 * to wait, or blocked. Returns the last action. */
static RedisAction run_until(RedisAction goal) {
    redis_decision_done(&decision);
    for (int i = 0; i < POLLS_MAX; i++) {
        replicate();
        collect_reports(decision.action == REDIS_ACTION_COUNT_KEYS);
        if (decide() == goal || decision.action <= REDIS_ACTION_BLOCKED)
            return decision.action;

        ARRAY_FOREACH (command, decision.commands, decision.n_commands)
            execute(&servers[command->member], command->argv);
        if (decision.action == REDIS_ACTION_MIGRATE)
            migrate(true);
        if (decision.action == REDIS_ACTION_RESTART) {
            ck_assert(shard_size == 1 || !slots_any(&servers[decision.member].owned));
            servers[decision.member].outdated = false;
            if (servers[decision.member].claim_deleted) {
                drop_copy(&servers[decision.member]);
                lose_volume(decision.member);
            }
        }
        for (; decision.action == REDIS_ACTION_SCALE_DOWN && n_members > size; n_members--) {
            ck_assert(!slots_any(&servers[n_members - 1].owned));
            drop_copy(&servers[n_members - 1]);
        }
    }
    ck_abort_msg("it does not end: %s", decision.message);
}

static void specify(int new_size, int new_shard_size) {
    for (size = new_size, shard_size = new_shard_size; n_members < size; n_members++)
        server_new(n_members, n_members % 3);
}

static void converge(bool with_keys) {
    int shards = 0;

    ck_assert_msg(run_until(REDIS_ACTION_NONE) == REDIS_ACTION_NONE, "%s", decision.message);
    ck_assert_int_eq(n_members, size);
    ck_assert(!slots_any(&layout.unowned));
    MASTER_FOREACH (m, &layout) {
        shards++;
        ck_assert_int_eq(redis_layout_shard_size(&layout, m), shard_size);
        ck_assert_uint_le(redis_layout_slots(&layout, m) - SLOTS_TOTAL / (size / shard_size), 1);
        ck_assert(!slots_any(&servers[m].importing) && !slots_any(&servers[m].migrating));
        if (with_keys)
            ck_assert_mem_eq(&servers[m].with_keys, &servers[m].owned, sizeof(Slots));
    }
    ck_assert_int_eq(shards, size / shard_size);
}

static void form(int new_size, int new_shard_size) {
    specify(new_size, new_shard_size);
    converge(false);
    SERVER_FOREACH (s)
        s->with_keys = s->owned;
    replicate();
}

static void tear_down(void) {
    SERVER_FOREACH (s)
        strv_free(s->accounts);
    memset(servers, 0, sizeof(servers));
    n_members = n_failovers = keys_in_place = 0;
    redis_decision_input_done(&input);
    redis_decision_done(&decision);
}

static const char *why_not_failover_ready(void) {
    _cleanup_(redis_summary_freep) RedisSummary *summary = redis_summary_new(&layout, &decision, 1);

    return strempty(summary->not_failover_ready.reason);
}

static const char *const placements[] = {"012012", "001122",    "010212",   "221010",
                                         "000111", "012012012", "000111222"};

START_TEST(copies_and_masters_go_to_different_nodes) {
    const char *nodes = placements[_i];

    specify((int) strlen(nodes), (int) strlen(nodes) / 3);
    for (int m = 0; m < size; m++)
        servers[m].k8s_node = (unsigned char) nodes[m];
    converge(false);
    REACHABLE_FOREACH (m, &layout)
        ck_assert_int_eq(redis_layout_colocated(&layout, layout.shard_of[m], m), 0);
    ck_assert_str_eq(why_not_failover_ready(), strchr(nodes, '2') ? "" : "MastersShareNode");
}
END_TEST

START_TEST(a_replica_that_lands_beside_its_master_is_swapped) {
    form(6, 2);
    replica_of(&servers[0])->k8s_node = servers[0].k8s_node;
    collect_reports(false);
    decide();
    ck_assert_str_eq(why_not_failover_ready(), "NoReplicaElsewhere");
    converge(true);
    ck_assert_str_eq(why_not_failover_ready(), "");
}
END_TEST

static const int shapes[][4] = {{6, 2, 10, 2}, {10, 2, 6, 2}, {6, 2, 9, 3}, {9, 3, 6, 2}, {6, 2, 6, 1},
                                {6, 1, 6, 2},  {6, 2, 3, 1},  {5, 1, 3, 1}, {12, 3, 8, 2}};

START_TEST(any_shape_becomes_any_other_with_its_keys) {
    form(shapes[_i][0], shapes[_i][1]);
    for (int m = 0; m < size && shard_size > 1; m += 2)
        if (!servers[m].master)
            fail_over(replica_of(&servers[m]));
    specify(shapes[_i][2], shapes[_i][3]);
    converge(true);
}
END_TEST

enum {
    LOSE_SOURCE = 1,
    LOSE_TARGET = 2,
    AND_VOLUME = 4,
    SHRINK = 8,
    UNDO = 16
};
static const int interruptions[] = {0,
                                    UNDO,
                                    LOSE_SOURCE,
                                    LOSE_SOURCE | AND_VOLUME,
                                    LOSE_TARGET | AND_VOLUME,
                                    LOSE_SOURCE | LOSE_TARGET | AND_VOLUME,
                                    SHRINK | UNDO,
                                    SHRINK | LOSE_TARGET,
                                    SHRINK | LOSE_TARGET | AND_VOLUME,
                                    SHRINK | LOSE_SOURCE | LOSE_TARGET};

START_TEST(an_interrupted_migration_is_finished_first) {
    int what = interruptions[_i], before = what & SHRINK ? 8 : 6;

    form(before, 2);
    specify(14 - before, 2);
    ck_assert_int_eq(run_until(REDIS_ACTION_MIGRATE), REDIS_ACTION_MIGRATE);
    migrate(false);
    replicate();

    Slots open = decision.slots;
    int ends[] = {decision.member, decision.target};
    for (int end = 0; end < 2; end++)
        if ((what & 1 << end) && (what & AND_VOLUME))
            lose_volume(ends[end]);
        else if (what & 1 << end)
            fail_over(replica_of(&servers[ends[end]]));
    if (what & UNDO)
        specify(before, 2);

    ck_assert_int_eq(run_until(REDIS_ACTION_MIGRATE), REDIS_ACTION_MIGRATE);
    ck_assert(decision.resumed);
    ck_assert_mem_eq(&decision.slots, &open, sizeof(open));
    converge(true);
}
END_TEST

START_TEST(slots_stay_open_while_an_unreachable_master_may_have_their_keys) {
    form(6, 2);
    specify(8, 2);
    run_until(REDIS_ACTION_MIGRATE);
    migrate(false);

    Server *source = &servers[decision.member];
    servers[decision.target].unreachable = true;
    ck_assert_int_eq(run_until(REDIS_ACTION_MIGRATE), REDIS_ACTION_WAIT);
    ck_assert(slots_any(&source->migrating));
}
END_TEST

START_TEST(nothing_moves_to_a_master_that_is_full_or_has_missed_an_epoch) {
    form(6, 2);
    specify(8, 2);
    run_until(REDIS_ACTION_MIGRATE);

    RedisReport *source = input.members[decision.member].report,
                *target = input.members[decision.target].report;
    source->used_memory = 1 << 30;
    target->memory_cap = 1 << 20;
    ck_assert_int_eq(decide(), REDIS_ACTION_BLOCKED);
    ck_assert_str_eq(decision.reason, "NoRoom");

    target->memory_cap = 1 << 30;
    ck_assert_int_eq(decide(), REDIS_ACTION_MIGRATE);
    migrate(false);
    collect_reports(true);
    ck_assert_int_eq(decide(), REDIS_ACTION_MIGRATE);
    input.members[decision.member].report->self.epoch += 100;
    ck_assert_int_eq(decide(), REDIS_ACTION_WAIT);
}
END_TEST

START_TEST(a_master_that_loses_its_volume_becomes_a_replica_of_its_successor) {
    form(6, 2);
    Server *successor = replica_of(&servers[0]);

    lose_volume(0);
    converge(true);
    ck_assert_int_eq(servers[0].master, successor->id);
    ck_assert_int_eq(servers[SERVERS_MAX].id, 0);
}
END_TEST

START_TEST(nobody_is_promoted_or_forgotten_while_a_member_is_unreachable) {
    form(6, 2);
    lose_volume(0);
    servers[1].unreachable = true;
    ck_assert_int_eq(run_until(REDIS_ACTION_FAILOVER), REDIS_ACTION_WAIT);
    ck_assert(servers[SERVERS_MAX].id && !slots_any(&servers[0].owned));
}
END_TEST

START_TEST(a_master_that_redis_no_longer_pings_is_failed_over) {
    form(6, 2);
    int successor = (int) (replica_of(&servers[0]) - servers);

    servers[0].unreachable = true;
    collect_reports(false);
    RedisReport *report = input.members[successor].report;
    report->master_idle_seconds = 60;
    ck_assert_int_eq(decide(), REDIS_ACTION_WAIT);

    *report->peers[0].address = '\0';
    ck_assert_int_eq(decide(), REDIS_ACTION_FAILOVER);
    ck_assert_str_eq(decision.commands[0].argv[2], "FORCE");

    report->master_idle_seconds = 0;
    ck_assert_int_eq(decide(), REDIS_ACTION_WAIT);
}
END_TEST

START_TEST(a_shard_whose_volumes_are_all_gone_starts_empty) {
    form(6, 2);
    lose_volume((int) (replica_of(&servers[0]) - servers));
    lose_volume(0);
    converge(false);
    ck_assert(slots_any(&servers[1].with_keys) && slots_any(&servers[2].with_keys));
}
END_TEST

START_TEST(a_member_of_another_cluster_is_not_joined) {
    form(6, 2);
    lose_volume(5);
    servers[5].owned = slots_range(0, 100);
    ck_assert_int_eq(run_until(REDIS_ACTION_NONE), REDIS_ACTION_BLOCKED);
    ck_assert_str_eq(decision.reason, "ForeignData");
    ck_assert(!servers[5].joined);
}
END_TEST

START_TEST(only_its_own_shard_lets_a_member_replicate) {
    form(9, 3);
    specify(6, 2);
    converge(true);
    REACHABLE_FOREACH (a, &layout)
        REACHABLE_FOREACH (b, &layout)
            ck_assert_int_eq(
                !!redis_report_account(layout.members[a].report, layout.members[b].replication_account),
                a != b && layout.shard_of[a] == layout.shard_of[b]);
}
END_TEST

START_TEST(an_update_restarts_replicas_and_fails_each_master_over_once) {
    form(9, 3);
    SERVER_FOREACH (s)
        s->outdated = true;
    ck_assert_int_eq(run_until(REDIS_ACTION_FAILOVER), REDIS_ACTION_FAILOVER);
    SERVER_FOREACH (s)
        ck_assert_int_eq(s->outdated, !s->master);

    input.members[decision.member].report->master_link_up = false;
    ck_assert_int_eq(decide(), REDIS_ACTION_WAIT);

    converge(true);
    ck_assert_int_eq(n_failovers, 3);
    SERVER_FOREACH (s)
        ck_assert(!s->outdated);
}
END_TEST

START_TEST(a_stale_copy_of_a_whole_shard_is_not_taken_for_migrated_keys) {
    form(9, 3);
    Server *stale = replica_of(&servers[0]);
    int former_id = servers[0].id;

    stale->master = 0;
    lose_volume(0);
    fail_over(replica_of(&servers[SERVERS_MAX]));
    stale->master = former_id;

    converge(true);
    ck_assert_int_eq(n_failovers, 1);
}
END_TEST

START_TEST(a_last_copy_whose_claim_is_deleted_restarts_only_once_it_has_a_replica) {
    form(3, 1);
    SERVER_FOREACH (s)
        s->outdated = true;
    servers[0].claim_deleted = true;

    ck_assert_int_eq(run_until(REDIS_ACTION_NONE), REDIS_ACTION_BLOCKED);
    ck_assert_str_eq(decision.reason, "LastCopy");
    ck_assert(servers[0].outdated && !servers[1].outdated && !servers[2].outdated);

    specify(6, 2);
    converge(true);
    ck_assert(!servers[0].claim_deleted);
}
END_TEST

START_TEST(a_master_that_is_to_leave_gives_up_its_slots_though_its_claim_is_deleted) {
    form(4, 1);
    servers[3].outdated = servers[3].claim_deleted = true;
    specify(3, 1);
    converge(true);
}
END_TEST

START_TEST(an_unreachable_member_may_leave_only_if_it_never_joined) {
    form(6, 2);
    specify(8, 2);
    servers[7].unreachable = true;
    ck_assert_int_eq(run_until(REDIS_ACTION_MIGRATE), REDIS_ACTION_WAIT);
    size = 6;
    servers[7].joined = true;
    ck_assert_int_eq(run_until(REDIS_ACTION_SCALE_DOWN), REDIS_ACTION_WAIT);
    servers[7].joined = false;
    converge(true);
}
END_TEST

static void report_damage(int m, RedisDamage damage) {
    RedisDamage *copy = new0(RedisDamage, 1);

    *copy = damage;
    copy->message = xstrdup("a file is damaged");
    copy->node_id = damage.node_id ? xasprintf("%d", servers[m].id) : NULL;
    input.members[m].damage = copy;
    input.members[m].damage_account = xstrdup("account");
}

#define WITH_NODE_ID .node_id = (char *) ""

/* The master of a shard with one replica awaits recovery. The outcome is the last word of the first command,
 * or the decision's reason if there is no command. */
static const struct {
    RedisDamage master, replica;
    bool replica_unreachable, replica_empty, replica_foreign;
    const char *outcome;
} damage_cases[] = {
    {{WITH_NODE_ID, .dropped = 9}, .outcome = "TAKEOVER"},
    {{WITH_NODE_ID, .dropped = 9}, {WITH_NODE_ID, .dropped = 8}, .outcome = "TAKEOVER"},
    {{WITH_NODE_ID, .dropped = 9}, {WITH_NODE_ID, .dropped = 9}, .outcome = REDIS_RECOVERY_KEEP},
    {{WITH_NODE_ID, .dropped = 9}, .replica_empty = true, .outcome = REDIS_RECOVERY_KEEP},
    {{WITH_NODE_ID, .dropped = 9}, .replica_foreign = true, .outcome = REDIS_RECOVERY_KEEP},
    {{WITH_NODE_ID, .dropped = 9}, .replica_unreachable = true, .outcome = "MemberNotReady"},
    {{WITH_NODE_ID, .unreadable = true}, {WITH_NODE_ID, .dropped = 9}, .outcome = "TAKEOVER"},
    {{WITH_NODE_ID, .unreadable = true}, .replica_empty = true, .outcome = "DataDamaged"},
    {{}, .outcome = "TAKEOVER"},
    {{}, .replica_unreachable = true, .outcome = "MemberNotReady"},
    {{}, .replica_empty = true, .outcome = " myself,master "},
    {{.unreadable = true}, .replica_empty = true, .outcome = "DataDamaged"},
};

static const char *outcome(void) {
    decide();
    if (decision.n_commands == 0)
        return decision.reason;
    return decision.commands[0].argv[strv_length(decision.commands[0].argv) - 1];
}

START_TEST(a_damaged_master_starts_only_if_no_replica_has_more) {
    form(6, 2);
    int master = layout.shard_of[0];
    Server *replica = replica_of(&servers[master]);

    servers[master].unreachable = true;
    replica->unreachable = damage_cases[_i].replica_unreachable;
    if (damage_cases[_i].replica_empty)
        replica->with_keys = (Slots){};
    if (damage_cases[_i].replica_foreign) {
        Slots all = slots_range(0, SLOTS_TOTAL - 1);
        replica->with_keys = slots_without(&all, &servers[master].owned);
    }

    collect_reports(true);
    report_damage(master, damage_cases[_i].master);
    if (damage_cases[_i].replica.node_id)
        report_damage((int) (replica - servers), damage_cases[_i].replica);
    const char *first = outcome();
    ck_assert_msg(strstr(first, damage_cases[_i].outcome), "%s: %s", first, decision.message);
    if (decision.action != REDIS_ACTION_FAILOVER)
        return;

    fail_over(replica);
    collect_reports(false);
    report_damage(master, damage_cases[_i].master);
    ck_assert_str_eq(outcome(),
                     damage_cases[_i].master.node_id ? REDIS_RECOVERY_KEEP : REDIS_RECOVERY_DISCARD);
}
END_TEST

START_TEST(two_members_without_node_ids_are_not_given_ids_by_guessing) {
    form(3, 1);
    servers[0].unreachable = servers[1].unreachable = true;
    collect_reports(true);
    report_damage(0, (RedisDamage){});
    report_damage(1, (RedisDamage){});
    ck_assert_str_eq(outcome(), "DataDamaged");
}
END_TEST

START_TEST(a_master_that_is_credited_with_too_high_an_epoch_takes_a_new_one) {
    form(3, 1);
    collect_reports(false);
    input.members[1].report->peers[0].epoch += 100;
    ck_assert_str_eq(outcome(), "BUMPEPOCH");
    ck_assert_int_eq(decision.commands[0].member, 0);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, copies_and_masters_go_to_different_nodes, 0, ELEMENTSOF(placements));
    tcase_add_test(tests, a_replica_that_lands_beside_its_master_is_swapped);
    tcase_add_loop_test(tests, any_shape_becomes_any_other_with_its_keys, 0, ELEMENTSOF(shapes));
    tcase_add_loop_test(tests, an_interrupted_migration_is_finished_first, 0, ELEMENTSOF(interruptions));
    tcase_add_test(tests, slots_stay_open_while_an_unreachable_master_may_have_their_keys);
    tcase_add_test(tests, nothing_moves_to_a_master_that_is_full_or_has_missed_an_epoch);
    tcase_add_test(tests, a_master_that_loses_its_volume_becomes_a_replica_of_its_successor);
    tcase_add_test(tests, nobody_is_promoted_or_forgotten_while_a_member_is_unreachable);
    tcase_add_test(tests, a_master_that_redis_no_longer_pings_is_failed_over);
    tcase_add_test(tests, a_shard_whose_volumes_are_all_gone_starts_empty);
    tcase_add_test(tests, a_member_of_another_cluster_is_not_joined);
    tcase_add_test(tests, only_its_own_shard_lets_a_member_replicate);
    tcase_add_test(tests, an_update_restarts_replicas_and_fails_each_master_over_once);
    tcase_add_test(tests, a_stale_copy_of_a_whole_shard_is_not_taken_for_migrated_keys);
    tcase_add_test(tests, a_last_copy_whose_claim_is_deleted_restarts_only_once_it_has_a_replica);
    tcase_add_test(tests, a_master_that_is_to_leave_gives_up_its_slots_though_its_claim_is_deleted);
    tcase_add_loop_test(tests, a_damaged_master_starts_only_if_no_replica_has_more, 0,
                        ELEMENTSOF(damage_cases));
    tcase_add_test(tests, a_master_that_is_credited_with_too_high_an_epoch_takes_a_new_one);
    tcase_add_test(tests, two_members_without_node_ids_are_not_given_ids_by_guessing);
    tcase_add_test(tests, an_unreachable_member_may_leave_only_if_it_never_joined);
}
