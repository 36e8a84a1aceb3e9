/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The work queue, which works like client-go's rate-limited one. An item never runs twice at once, and any
 * number of requests that arrive during a run cause one further run. An item whose run fails is retried with
 * an exponential back-off, which does not delay the others.
 *
 * The queue's timers have a low priority on the event loop, so that a backlog never delays I/O, the renewal
 * of the Lease or a failover. */

#include <sys/queue.h>

#include "lib/base/clock.h"

#define QUEUE_PRIORITY (SD_EVENT_PRIORITY_NORMAL + 10)

typedef struct Queue Queue;

/* Embedded in its owner, which zeroes it, sets userdata, and calls queue_remove() before freeing it. The
 * owner may read the other fields, and only the queue writes them. */
typedef struct QueueItem {
    void *userdata;

    Queue *queue;
    sd_event_source *timer;
    usec_t due;        /* on the monotonic clock; 0 if no run is scheduled */
    unsigned failures; /* in a row */
    bool waiting;      /* due, and waiting for a free slot */
    bool running;
    TAILQ_ENTRY(QueueItem) link;
} QueueItem;

/* Starts a run, which lasts until queue_finish() or queue_remove(). */
typedef void (*QueueHandler)(void *userdata);

Queue *queue_new(sd_event *event, unsigned concurrency, QueueHandler handler);
void queue_free(Queue *queue); /* only after all its items have been removed */

/* Schedules a run. If one is scheduled already, the earlier of the two counts. */
void queue_add(Queue *queue, QueueItem *item, usec_t delay);

/* Ends the current run. After a failure it schedules the retry. */
void queue_finish(QueueItem *item, bool failed);

/* Ends the current run, if any, and cancels those that are scheduled. The item may be added again. */
void queue_remove(QueueItem *item);

typedef struct QueueLoad {
    unsigned waiting; /* due, and not started */
    unsigned running;
    usec_t stalled_for; /* how long items have been waiting or running without any run ending */
} QueueLoad;

QueueLoad queue_load(const Queue *queue);

/* The delay after a failure that follows this many earlier ones in a row, without jitter. */
usec_t queue_backoff(unsigned failures);
