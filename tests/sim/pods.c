/* SPDX-License-Identifier: Apache-2.0 */
/* The model of the StatefulSet, the kubelets and the volumes. Claims are retained when the
 * cluster shrinks. */

#include <stdio.h>

#include "coverage.h"
#include "world.h"

#define GRACE_USEC MS(60000)
#define ADDRESSES 12 /* few, so that they are reused */

static void volume_create(int m) {
    Volume *volume = &world.nodes[m].volume;

    *volume = (Volume){.exists = true};
    uuid_invent(volume->stored.uuid);
    memcpy(volume->stored.volume, volume->stored.uuid, 8);
}

static void pod_create(int m) {
    Node *node = &world.nodes[m];

    do
        snprintf(node->address, sizeof(node->address), "10.0.0.%u", 1 + roll(ADDRESSES));
    while (mysqld_at(node->address) != MEMBER_NONE);

    node->has_pod = true;
    node->in_dns_at = now + between(0, MS(2500));
    if (!node->volume.exists)
        volume_create(m);
    else if (node->volume.stored.data == DATA_JOINED &&
             resource()->record.members[m].membership == MEMBERSHIP_NONE)
        seen[SEEN_VOLUME_REUSED]++;
}

void pod_exited(int m) {
    Node *node = &world.nodes[m];

    trace("db-%d: the pod is gone", m);
    agent_kill(m);
    node->has_pod = node->deleting = false;
}

void pod_delete(int m) {
    Node *node = &world.nodes[m];

    if (!node->has_pod || node->deleting)
        return;
    node->deleting = true;
    daemons_notify();
    if (node->agent.alive)
        agent_terminate(m);
}

void pod_erase(int m) {
    Volume *volume = &world.nodes[m].volume;

    pod_exited(m);
    persistent_state_done(&volume->stored);
    *volume = (Volume){};
}

/* The writes that a power cut takes from a log. Of those that were not synced, the first few may survive. */
static Writes lose_unsynced(Writes log, Writes synced) {
    Writes unsynced = log & ~synced;

    return chance(70) ? unsynced : unsynced & ~writes_prefix(unsynced, roll(3));
}

void node_cut_power(int m, usec_t span) {
    Node *node = &world.nodes[m];
    Volume *volume = &node->volume;
    Writes lost = lose_unsynced(volume->relay, volume->synced);

    agent_kill(m);
    seen[SEEN_RELAY_LOST] += lost != 0;
    world.destroyed |= lost;
    volume->relay &= ~lost;
    volume->synced |= volume->relay;
    if (chance(30))
        volume->tail &= ~lose_unsynced(volume->tail, volume->synced);
    node->powered_off_until = node->down_until = now + span;
    if (chance(50))
        node->has_pod = node->deleting = false;
}

/* A new standby gets no record until the seed is on the volume of member 0. */
bool pods_await_seed(void) {
    return world.begins_as_standby && resource()->record.epoch == 0 &&
           !(world.nodes[0].volume.executed & world.unlogged);
}

static void pod_reconcile(int m) {
    Node *node = &world.nodes[m];
    bool wanted = (unsigned) m < world.pods;

    if (m == 0 && pods_await_seed() && node->volume.stored.data == DATA_BLANK &&
        node->volume.stored.record.epoch == 0)
        pod_erase(m); /* it is made anew, with the seed */
    if (!wanted)
        pod_delete(m);
    if (now < node->down_until)
        return;

    if (node->deleting && (!node->agent.alive || now - node->agent.stop_requested_at >= GRACE_USEC))
        pod_exited(m);
    else if (wanted && !node->has_pod)
        pod_create(m);
    if (node->has_pod && !node->agent.alive)
        agent_start(m);
}

void pods_tick(int unused, unsigned unused_too) {
    after(between(MS(100), MS(900)), NULL, pods_tick, 0, 0);
    MEMBER_FOREACH (m, MEMBERS_ALL)
        pod_reconcile(m);
}
