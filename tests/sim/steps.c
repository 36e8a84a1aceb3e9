/* SPDX-License-Identifier: Apache-2.0 */
/* The model of the agent's steps. Each takes effect some time after it began, and ends later still. So an
 * agent can die after a step has taken effect, without ever learning that it did. */

#include "coverage.h"
#include "protocol/agent.h"
#include "world.h"

#define STATEMENT_TIMEOUT_USEC MS(4000)

typedef enum Result {
    RESULT_DONE,
    RESULT_FAILED,
    RESULT_BLOCKED,
} Result;

static void replace_data(Volume *volume, Writes executed) {
    volume->executed = volume->purged = executed;
    volume->tail = volume->relay = 0;
    volume->has_channel = volume->from_upstream = volume->has_clone = false;
    volume->damage = DAMAGE_NONE;
}

static void adopt_clone(Volume *volume) {
    replace_data(volume, volume->clone);
    volume->has_channel = volume->from_upstream = volume->clone_from_upstream;
    seen[SEEN_CLONE]++;
    seen[SEEN_UPSTREAM_CHANNEL_CLONED] += volume->from_upstream;
}

static void store_state(int m) {
    Node *node = &world.nodes[m];

    if (node->volume.stored.data == DATA_JOINED && node->agent.next.data != DATA_JOINED)
        check_erasure(m, volume_writes(&node->volume) & ~node->mysqld.donor_writes, "gives up its data");
    persistent_state_assign(&node->volume.stored, &node->agent.next);
    node->volume.unconfined |= record_is_standby(&node->volume.stored.record);
}

static void rewind_binlog(int m) {
    Volume *volume = &world.nodes[m].volume;
    Writes foreign = volume->tail & ~ledger_lineage(&volume->stored.record);

    if (foreign && chance(15)) {
        seen[SEEN_REWIND_DECLINED]++;
    } else if (foreign) {
        seen[SEEN_REWIND]++;
        check_erasure(m, foreign, "rewinds");
        volume->tail &= ~foreign;
    }
}

static Result act_on_files(int m, Step step) {
    Node *node = &world.nodes[m];
    Volume *volume = &node->volume;

    switch (step) {
    case STEP_STORE_STATE:
        store_state(m);
        break;
    case STEP_INITIALIZE:
        replace_data(volume, m == 0 && pods_await_seed() ? world.upstream.primary.executed : 0);
        break;
    case STEP_REWIND:
        rewind_binlog(m);
        break;
    case STEP_ADOPT_CLONE:
        if (volume->has_clone)
            adopt_clone(volume);
        break;
    case STEP_SYNC_RELAY:
        volume->synced |= volume->relay;
        break;
    default:
        if (now < node->unstartable_until)
            return RESULT_FAILED;
        volume->has_clone = false;
        mysqld_start(m);
    }
    return RESULT_DONE;
}

/* Both steps need mysqld to answer. Past a deadline they kill it instead. */
static Result drain_or_stop(int m, Step step) {
    Node *node = &world.nodes[m];
    bool frozen = now < node->mysqld.frozen_until;

    if (!frozen && step == STEP_STOP) {
        mysqld_shut_down(m);
        return RESULT_DONE;
    }
    if (!frozen)
        node->mysqld.open = node->mysqld.commits = false;
    if (!frozen && !node->volume.tail)
        return RESULT_DONE;
    if (now - node->agent.step_began < DRAIN_TIMEOUT_USEC)
        return RESULT_BLOCKED;

    seen[SEEN_DRAIN_KILLED] += step == STEP_DRAIN;
    mysqld_kill(m);
    return RESULT_FAILED;
}

static void follow(int m) {
    Node *node = &world.nodes[m];

    if (node->volume.from_upstream)
        promise_broken(2, "db-%d follows a member, and still has the upstream's channel", m);

    /* The applier may have failed since the agent last polled. */
    if (!node->mysqld.applying || (!world.faults_over && chance(world.slow_percent / 4))) {
        node->agent.lost_relay_logs = node->volume.relay != 0;
        mysqld_discard_relay(m);
    }
    node->mysqld.replication_source = node->agent.replication_source;
    node->mysqld.connected = false;
    node->volume.has_channel = node->mysqld.receiving = node->mysqld.applying = true;
}

static void follow_upstream(int m) {
    Node *node = &world.nodes[m];

    if (!node->mysqld.applying)
        mysqld_discard_relay(m);
    node->volume.has_channel = node->volume.from_upstream = node->mysqld.applying = true;
    upstream_receiver_connect(m);
}

static Result act_on_server(int m, Step step) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;

    switch (step) {
    case STEP_BARRIER:
        mysqld->commits = true;
        mysqld_commit(m, false);
        break;
    case STEP_OPEN:
        mysqld->open = mysqld->commits = true;
        mysqld->epoch = node->volume.stored.record.epoch;
        check_opening(m);
        clients_write();
        break;
    case STEP_DROP_CLIENTS:
        mysqld->open = false;
        mysqld->clients = 0;
        break;
    case STEP_SET_ACKS:
        mysqld_set_acks(m, member_acks(&node->agent.member));
        break;
    case STEP_FOLLOW:
        follow(m);
        break;
    case STEP_FOLLOW_UPSTREAM:
        follow_upstream(m);
        break;
    case STEP_STOP_RECEIVING:
        mysqld->receiving = mysqld->connected = false;
        break;
    case STEP_START_APPLIER:
        mysqld->applying = true;
        break;
    case STEP_RESET_CHANNEL:
        check_channel_reset(m);
        node->volume.has_channel = mysqld->receiving = mysqld->connected = mysqld->applying = false;
        node->volume.from_upstream = mysqld->receiver_failed = false;
        mysqld_discard_relay(m);
        break;
    case STEP_CLONE:
        seen[SEEN_STANDBY_FORKED] +=
            record_is_standby(&node->volume.stored.record) && member_has_diverged(&node->agent.member);
        return mysqld_clone(m, mysqld_at(node->agent.replication_source.address)) ? RESULT_DONE
                                                                                  : RESULT_FAILED;
    case STEP_CANCEL_CLONE:
        mysqld->clone = CLONE_NONE;
        node->volume.has_clone = false;
        break;
    default: /* readers are not modelled */
        break;
    }
    mysqld_work(m);
    return RESULT_DONE;
}

static Result act(int m, Step step) {
    const Node *node = &world.nodes[m];

    if (step <= STEP_SYNC_RELAY)
        return now < node->hung_until ? RESULT_BLOCKED : act_on_files(m, step);
    if (node->mysqld.state == MYSQLD_STOPPED)
        return RESULT_FAILED;
    if (step == STEP_KILL) {
        mysqld_kill(m);
        return RESULT_DONE;
    }
    if (step == STEP_STOP || step == STEP_DRAIN)
        return drain_or_stop(m, step);
    if (!mysqld_answers(m))
        return now - node->agent.step_began < STATEMENT_TIMEOUT_USEC ? RESULT_BLOCKED : RESULT_FAILED;
    return !world.faults_over && chance(1) ? RESULT_FAILED : act_on_server(m, step);
}

static void note_stored(Agent *agent) {
    Member *member = &agent->member;

    member_note_stored(member, &agent->next);
    if (streq(member->stored.uuid, member->spare_uuid))
        uuid_invent(member->spare_uuid);
}

static void on_end(int m, unsigned result) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;
    Step step = agent->step;

    /* A statement can take effect, and mysqld die before it has answered. And once the agent knows that
     * mysqld has exited, it disregards the answer. */
    if (step > STEP_STOP && node->mysqld.state == MYSQLD_STOPPED &&
        (agent->member.server.state == MYSQLD_STOPPED || chance(50)))
        result = RESULT_FAILED;

    agent->member.lost_relay_logs |= agent->lost_relay_logs;
    if (result == RESULT_DONE && step == STEP_STORE_STATE)
        note_stored(agent);
    member_note_step_ended(&agent->member, step, result == RESULT_DONE);
    if (step == STEP_FOLLOW_UPSTREAM || step == STEP_STOP_RECEIVING)
        agent->upstream_check.receiver_changed_at = now;

    if (result != RESULT_DONE) {
        trace("db-%d: failed at %s", m, step_to_string(step));
        if (step_failure_is_unsafe(step) && node->mysqld.state != MYSQLD_STOPPED)
            mysqld_kill(m);
    }

    if (step != STEP_STORE_STATE) {
        agent->last_step = step;
        agent->step_ended = now;
    }
    agent->step = STEP_IDLE;
    agent_resume(m);
}

static void on_effect(int m, unsigned unused) {
    Node *node = &world.nodes[m];

    if (node->agent.step == STEP_EXIT) {
        pod_exited(m);
        return;
    }

    Result result = act(m, node->agent.step);
    if (result == RESULT_BLOCKED)
        after(between(MS(20), MS(400)), &node->agent_life, on_effect, m, 0);
    else
        after(latency(), &node->agent_life, on_end, m, result);
}

void step_begin(int m, Step step) {
    Node *node = &world.nodes[m];
    Agent *agent = &node->agent;

    trace("db-%d: %s", m, step_to_string(step));
    steps_seen[step]++;
    agent->step = step;
    agent->step_began = now;
    agent->lost_relay_logs = false;
    agent->replication_source = member_replication_source(&agent->member);
    memcpy(agent->upstream_uuid, agent->member.upstream.uuid, UUID_SIZE);
    member_note_step_began(&agent->member, step);
    after(latency(), &node->agent_life, on_effect, m, 0);
    faults_during_step(m, step);
}
