/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The work queue. An item runs once at a time, requests that arrive meanwhile merge into one further run, and
 * an item that fails backs off without delaying the others. Its timers yield to all else on the loop. */

#include <sys/queue.h>

#include "lib/base/clock.h"

typedef struct Queue Queue;

/* Part of its owner, who zeroes it, and calls queue_remove() before it goes. */
typedef struct QueueItem {
    void *userdata;

    Queue *queue;
    sd_event_source *timer;
    usec_t due; /* 0 where no run is asked for */
    unsigned failures;
    bool waiting;
    bool running;
    TAILQ_ENTRY(QueueItem) link;
} QueueItem;

/* Starts a run, which lasts until queue_finish() or queue_remove(). */
typedef void (*QueueHandler)(void *userdata);

Queue *queue_new(sd_event *event, unsigned concurrency, QueueHandler handler);
void queue_free(Queue *queue); /* after its items */

/* Of several delays the shortest counts. */
void queue_add(Queue *queue, QueueItem *item, usec_t delay);
void queue_finish(QueueItem *item, bool failed);
void queue_remove(QueueItem *item);

typedef struct QueueLoad {
    unsigned waiting; /* due, and not started */
    unsigned running;
    usec_t stalled_for; /* how long there have been such items without any run ending */
} QueueLoad;

QueueLoad queue_load(const Queue *queue);

/* The wait after so many failures in a row, before jitter. */
usec_t queue_backoff(unsigned failures);
