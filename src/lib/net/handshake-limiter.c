/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/handshake-limiter.h"

#include "lib/base/alloc.h"

#define PLACES 24U
#define PLACES_URGENT 64U
#define PRIORITY (SD_EVENT_PRIORITY_NORMAL + 5) /* behind what is under way, and ahead of a work queue */

typedef TAILQ_HEAD(, HttpTurn) Line;

static _Thread_local struct {
    unsigned inside;
    Line lines[2];          /* by urgency */
    sd_event_source *usher; /* exists while any wait */
} turnstile;

static bool has_room(bool urgent) {
    return turnstile.inside < (urgent ? PLACES_URGENT : PLACES);
}

static HttpTurn *first_in_line(void) {
    return TAILQ_FIRST(&turnstile.lines[true]) ?: TAILQ_FIRST(&turnstile.lines[false]);
}

static void usher_update(void) {
    const HttpTurn *first = first_in_line();

    if (first)
        sd_event_source_set_enabled(turnstile.usher,
                                    has_room(first->urgent) ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
    else
        turnstile.usher = sd_event_source_disable_unref(turnstile.usher);
}

static void turn_begin(HttpTurn *turn) {
    turn->state = HTTP_TURN_INSIDE;
    turnstile.inside++;
    usher_update();
    turn->on_turn(turn->userdata);
}

static int on_usher(sd_event_source *source, void *userdata) {
    HttpTurn *turn = first_in_line();

    TAILQ_REMOVE(&turnstile.lines[turn->urgent], turn, link);
    turn_begin(turn);
    return 0;
}

void http_turn_take(HttpTurn *turn, sd_event *event) {
    const HttpTurn *first = first_in_line();

    if (has_room(turn->urgent) && (!first || turn->urgent > first->urgent))
        return turn_begin(turn);

    if (!first) {
        ARRAY_FOREACH (line, turnstile.lines, ELEMENTSOF(turnstile.lines))
            TAILQ_INIT(line);
        if (sd_event_add_defer(event, &turnstile.usher, on_usher, NULL) < 0)
            alloc_check(NULL);
        sd_event_source_set_priority(turnstile.usher, PRIORITY);
    }

    turn->state = HTTP_TURN_WAITING;
    TAILQ_INSERT_TAIL(&turnstile.lines[turn->urgent], turn, link);
    usher_update();
}

void http_turn_end(HttpTurn *turn) {
    if (turn->state == HTTP_TURN_NONE)
        return;

    if (turn->state == HTTP_TURN_WAITING)
        TAILQ_REMOVE(&turnstile.lines[turn->urgent], turn, link);
    else
        turnstile.inside--;
    turn->state = HTTP_TURN_NONE;
    usher_update();
}
