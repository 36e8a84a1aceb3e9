/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Time, chance and the trace. All that happens in a schedule follows from its seed. */

#include "lib/base/clock.h"

#define MS(n) ((usec_t) (n) *USEC_PER_MSEC)

typedef void (*Handler)(int who, unsigned what);

extern usec_t now;
extern bool tracing;

/* Forgets every event, and starts the clock again. */
void engine_reset(uint64_t seed);

/* The event is dropped if *life, where there is one, has changed by then. */
void after(usec_t delay, const unsigned *life, Handler handler, int who, unsigned what);
void engine_run_next(void);

unsigned roll(unsigned sides);

static inline bool chance(unsigned percent) {
    return roll(100) < percent;
}

static inline usec_t between(usec_t low, usec_t high) {
    return low + roll((unsigned) (high - low + 1));
}

/* Of a message or a statement: mostly milliseconds, and now and then long enough to be overtaken. */
usec_t latency(void);

void trace_print(const char *format, ...) _printf_(1, 2);
#define trace(...) (tracing ? trace_print(__VA_ARGS__) : (void) 0)
