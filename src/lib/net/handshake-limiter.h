/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lets a few requests at a time begin. A TLS handshake takes milliseconds of the one loop, so thousands at
 * once would all run out of time and be tried again, and meanwhile hold up everything else. */

#include <sys/queue.h>

#include "lib/base/clock.h"

/* After this a request should give up its place, since its peer is the one that is slow. */
#define HANDSHAKE_SLOT_HOLD_MAX (100 * USEC_PER_MSEC)

typedef struct HandshakeSlot {
    void (*on_acquired)(void *userdata);
    void *userdata;
    bool urgent; /* goes first, and has places that the others cannot take */

    /* The limiter's own. */
    TAILQ_ENTRY(HandshakeSlot) link;
    enum {
        HANDSHAKE_SLOT_NONE,
        HANDSHAKE_SLOT_QUEUED,
        HANDSHAKE_SLOT_HELD
    } state;
} HandshakeSlot;

/* on_acquired is called at once if there is room, and otherwise from the loop, of which a thread has one. */
void handshake_slot_acquire(HandshakeSlot *slot, sd_event *event);

/* In any state. */
void handshake_slot_release(HandshakeSlot *slot);

bool handshake_slot_is_queued(const HandshakeSlot *slot);
bool handshake_slot_is_held(const HandshakeSlot *slot);
