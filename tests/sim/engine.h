/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The simulator's clock, event queue, random numbers and trace. Nothing else is a source of time or of
 * chance, so all that happens in a schedule follows from its seed. */

#include "lib/base/clock.h"

#define MS(n) ((usec_t) (n) *USEC_PER_MSEC)

typedef void (*Handler)(int who, unsigned what);

extern usec_t now;
extern bool tracing;

/* Forgets every event, and starts the clock again. */
void engine_reset(uint64_t seed);

/* Calls handler(who, what) after the delay. `life` is NULL, or a counter that is raised when the process or
 * connection that the event belongs to ends. The event is dropped if that counter has changed by then. */
void after(usec_t delay, const unsigned *life, Handler handler, int who, unsigned what);
void engine_run_next(void);

/* A random number from 0 to sides - 1. */
unsigned roll(unsigned sides);

static inline bool chance(unsigned percent) {
    return roll(100) < percent;
}

static inline usec_t between(usec_t low, usec_t high) {
    return low + roll((unsigned) (high - low + 1));
}

/* How long a message or a statement takes: mostly milliseconds, and now and then long enough to
 * be overtaken. */
usec_t latency(void);

void trace_print(const char *format, ...) _printf_(1, 2);
#define trace(...) (tracing ? trace_print(__VA_ARGS__) : (void) 0)
