/* SPDX-License-Identifier: Apache-2.0 */
#include "engine.h"

#include <stdio.h>

#include "lib/base/alloc.h"

#define EVENTS_MAX 16384

typedef struct Event {
    usec_t time;
    Handler handler;
    const unsigned *life;
    unsigned expected;
    int who;
    unsigned what;
} Event;

usec_t now;
bool tracing;

static Event heap[EVENTS_MAX];
static size_t count;
static uint64_t state;

void engine_reset(uint64_t seed) {
    count = 0;
    state = seed * 0xd1342543de82ef95;
    now = USEC_PER_MINUTE; /* so that a time of 0 is long ago */
}

void after(usec_t delay, const unsigned *life, Handler handler, int who, unsigned what) {
    Event event = {now + delay, handler, life, life ? *life : 0, who, what};
    size_t i = count++;

    assert(count < EVENTS_MAX);
    for (; i > 0 && heap[(i - 1) / 2].time > event.time; i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = event;
}

void engine_run_next(void) {
    assert(count > 0);

    Event event = heap[0], last = heap[--count];
    size_t i = 0;

    for (size_t child = 1; child < count; i = child, child = 2 * i + 1) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (last.time <= heap[child].time)
            break;
        heap[i] = heap[child];
    }
    heap[i] = last;

    now = event.time;
    if (!event.life || *event.life == event.expected)
        event.handler(event.who, event.what);
}

/* SplitMix64. */
unsigned roll(unsigned sides) {
    uint64_t z = state += 0x9e3779b97f4a7c15;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return (unsigned) (((z ^ (z >> 31)) >> 32) * sides >> 32);
}

usec_t latency(void) {
    return chance(96) ? between(200, MS(15)) : between(MS(15), MS(600));
}

void trace_print(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments);
    va_end(arguments);
    printf("%8.3f  %s\n", (double) (now - USEC_PER_MINUTE) / USEC_PER_SEC, text);
}
