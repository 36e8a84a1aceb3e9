/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lets a few requests at a time begin. A TLS handshake takes milliseconds of the one loop, so thousands at
 * once would all run out of time and be tried again, and meanwhile hold up everything else. */

#include <sys/queue.h>

#include "lib/base/clock.h"

/* After this a request should give up its place, since its peer is the one that is slow. */
#define HTTP_TURN_MAX (100 * USEC_PER_MSEC)

typedef struct HttpTurn {
    void (*on_turn)(void *userdata);
    void *userdata;
    bool urgent; /* goes first, and has places that the others cannot take */

    /* The turnstile's own. */
    TAILQ_ENTRY(HttpTurn) link;
    enum {
        HTTP_TURN_NONE,
        HTTP_TURN_WAITING,
        HTTP_TURN_INSIDE
    } state;
} HttpTurn;

/* on_turn is called at once if there is room, and otherwise from the loop, of which a thread has one. */
void http_turn_take(HttpTurn *turn, sd_event *event);

/* In any state. */
void http_turn_end(HttpTurn *turn);
