/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/handshake-limiter.h"

#include "lib/base/alloc.h"

#define SLOTS 24U
#define SLOTS_URGENT 64U

/* Lower than the I/O of requests that are already running, and higher than the controllers' work queue. */
#define PRIORITY (SD_EVENT_PRIORITY_NORMAL + 5)

typedef TAILQ_HEAD(, HandshakeSlot) Queue;

static _Thread_local struct {
    unsigned held;
    Queue queues[2];             /* indexed by HandshakeSlot.urgent */
    sd_event_source *dispatcher; /* grants queued slots; NULL while the queues are empty */
} limiter;

static bool has_room(bool urgent) {
    return limiter.held < (urgent ? SLOTS_URGENT : SLOTS);
}

static HandshakeSlot *first_queued(void) {
    return TAILQ_FIRST(&limiter.queues[true]) ?: TAILQ_FIRST(&limiter.queues[false]);
}

static void dispatcher_update(void) {
    const HandshakeSlot *first = first_queued();

    if (first)
        sd_event_source_set_enabled(limiter.dispatcher,
                                    has_room(first->urgent) ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
    else
        limiter.dispatcher = sd_event_source_disable_unref(limiter.dispatcher);
}

static void slot_grant(HandshakeSlot *slot) {
    slot->state = HANDSHAKE_SLOT_HELD;
    limiter.held++;
    dispatcher_update();
    slot->on_acquired(slot->userdata);
}

static int on_dispatch(sd_event_source *source, void *userdata) {
    HandshakeSlot *slot = first_queued();

    TAILQ_REMOVE(&limiter.queues[slot->urgent], slot, link);
    slot_grant(slot);
    return 0;
}

void handshake_slot_acquire(HandshakeSlot *slot, sd_event *event) {
    const HandshakeSlot *first = first_queued();

    if (has_room(slot->urgent) && (!first || slot->urgent > first->urgent))
        return slot_grant(slot);

    if (!first) {
        ARRAY_FOREACH (queue, limiter.queues, ELEMENTSOF(limiter.queues))
            TAILQ_INIT(queue);
        if (sd_event_add_defer(event, &limiter.dispatcher, on_dispatch, NULL) < 0)
            alloc_check(NULL);
        sd_event_source_set_priority(limiter.dispatcher, PRIORITY);
    }

    slot->state = HANDSHAKE_SLOT_QUEUED;
    TAILQ_INSERT_TAIL(&limiter.queues[slot->urgent], slot, link);
    dispatcher_update();
}

void handshake_slot_release(HandshakeSlot *slot) {
    if (slot->state == HANDSHAKE_SLOT_NONE)
        return;

    if (slot->state == HANDSHAKE_SLOT_QUEUED)
        TAILQ_REMOVE(&limiter.queues[slot->urgent], slot, link);
    else
        limiter.held--;
    slot->state = HANDSHAKE_SLOT_NONE;
    dispatcher_update();
}

bool handshake_slot_is_queued(const HandshakeSlot *slot) {
    return slot->state == HANDSHAKE_SLOT_QUEUED;
}

bool handshake_slot_is_held(const HandshakeSlot *slot) {
    return slot->state == HANDSHAKE_SLOT_HELD;
}
