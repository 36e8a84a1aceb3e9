/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/queue.h"

#include "lib/base/alloc.h"
#include "lib/base/random.h"

#define BACKOFF_MIN (50 * USEC_PER_MSEC)
#define BACKOFF_MAX (20 * USEC_PER_SEC)

struct Queue {
    sd_event *event;
    sd_event_source *dispatcher;
    QueueHandler handler;
    unsigned concurrency;
    unsigned free_slots;
    usec_t progressed_at; /* when a run last ended, or work came to an idle queue */
    TAILQ_HEAD(, QueueItem) waiting;
};

Queue *queue_new(sd_event *event, unsigned concurrency, QueueHandler handler) {
    Queue *queue = new0(Queue, 1);

    *queue =
        (Queue){.event = event, .handler = handler, .concurrency = concurrency, .free_slots = concurrency};
    TAILQ_INIT(&queue->waiting);
    return queue;
}

void queue_free(Queue *queue) {
    if (!queue)
        return;

    sd_event_source_disable_unref(queue->dispatcher);
    free(queue);
}

static void arm(Queue *queue, sd_event_source **timer, usec_t delay, sd_event_time_handler_t handler,
                void *userdata) {
    if (timer_arm(queue->event, timer, delay, handler, userdata) >= 0)
        sd_event_source_set_priority(*timer, QUEUE_PRIORITY);
}

static int on_dispatch(sd_event_source *source, usec_t now, void *userdata);

static void schedule_dispatch(Queue *queue) {
    if (queue->free_slots > 0 && !TAILQ_EMPTY(&queue->waiting))
        arm(queue, &queue->dispatcher, 0, on_dispatch, queue);
}

/* Starts one item in each turn of the event loop, so that a long queue never delays urgent events. */
static int on_dispatch(sd_event_source *source, usec_t now, void *userdata) {
    Queue *queue = userdata;
    QueueItem *item = TAILQ_FIRST(&queue->waiting);

    if (!item)
        return 0;

    TAILQ_REMOVE(&queue->waiting, item, link);
    item->waiting = false;
    item->running = true;
    queue->free_slots--;
    schedule_dispatch(queue);
    queue->handler(item->userdata);
    return 0;
}

static bool queue_is_idle(const Queue *queue) {
    return queue->free_slots == queue->concurrency && TAILQ_EMPTY(&queue->waiting);
}

QueueLoad queue_load(const Queue *queue) {
    QueueLoad load = {
        .running = queue->concurrency - queue->free_slots,
        .stalled_for = queue_is_idle(queue) ? 0 : clock_monotonic() - queue->progressed_at,
    };

    for (const QueueItem *item = TAILQ_FIRST(&queue->waiting); item; item = TAILQ_NEXT(item, link))
        load.waiting++;
    return load;
}

static int on_due(sd_event_source *source, usec_t now, void *userdata) {
    QueueItem *item = userdata;

    if (queue_is_idle(item->queue))
        item->queue->progressed_at = clock_monotonic();

    item->due = 0;
    item->waiting = true;
    TAILQ_INSERT_TAIL(&item->queue->waiting, item, link);
    schedule_dispatch(item->queue);
    return 0;
}

static void item_schedule(QueueItem *item) {
    usec_t now = clock_monotonic();

    if (item->due > 0 && !item->running)
        arm(item->queue, &item->timer, item->due > now ? item->due - now : 0, on_due, item);
}

void queue_add(Queue *queue, QueueItem *item, usec_t delay) {
    usec_t due = clock_monotonic() + delay;

    if (item->waiting || (item->due > 0 && item->due <= due))
        return;

    item->queue = queue;
    item->due = due;
    item_schedule(item);
}

usec_t queue_backoff(unsigned failures) {
    return MIN(BACKOFF_MIN << MIN(failures, 16U), BACKOFF_MAX);
}

static void item_release_slot(QueueItem *item) {
    item->running = false;
    item->queue->free_slots++;
    item->queue->progressed_at = clock_monotonic();
    schedule_dispatch(item->queue);
}

void queue_finish(QueueItem *item, bool failed) {
    assert(item->running);

    if (failed) {
        usec_t delay = queue_backoff(item->failures++);

        queue_add(item->queue, item, delay + random_below(delay / 4));
    } else
        item->failures = 0;

    item_release_slot(item);
    item_schedule(item);
}

void queue_remove(QueueItem *item) {
    if (item->waiting)
        TAILQ_REMOVE(&item->queue->waiting, item, link);
    if (item->running)
        item_release_slot(item);

    sd_event_source_disable_unref(item->timer);
    *item = (QueueItem){.userdata = item->userdata};
}
