/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Limits how many HTTP requests are in their TLS handshake at once.
 *
 * A handshake takes milliseconds of CPU time on the event loop. If the daemon connected to thousands of
 * agents at once, every handshake would time out and be retried, and all other work would wait meanwhile. So
 * a request acquires a slot before it connects, and releases it when the response begins.
 *
 * There is one limiter for each thread, and a thread must use it with only one event loop. */

#include <sys/queue.h>

#include "lib/base/clock.h"

/* A request should release its slot after this long even without a response. By then it is waiting for a slow
 * peer, and no longer using our CPU. */
#define HANDSHAKE_SLOT_HOLD_MAX (100 * USEC_PER_MSEC)

/* The request embeds this, sets the first three members and zeroes the rest. It must not move while it is
 * queued. */
typedef struct HandshakeSlot {
    void (*on_acquired)(void *userdata);
    void *userdata;
    bool urgent; /* is served first, and may use slots that are reserved for urgent requests */

    /* Private to the limiter. */
    TAILQ_ENTRY(HandshakeSlot) link;
    enum {
        HANDSHAKE_SLOT_NONE,
        HANDSHAKE_SLOT_QUEUED,
        HANDSHAKE_SLOT_HELD
    } state;
} HandshakeSlot;

/* Calls on_acquired before returning if a slot is free, and otherwise later, from the event loop. */
void handshake_slot_acquire(HandshakeSlot *slot, sd_event *event);

/* Gives the slot back, or leaves the queue. Does nothing if the slot is neither held nor queued. */
void handshake_slot_release(HandshakeSlot *slot);

bool handshake_slot_is_queued(const HandshakeSlot *slot);
bool handshake_slot_is_held(const HandshakeSlot *slot);
