/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/log-queue.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "lib/base/alloc.h"

#define QUEUED_MAX ((size_t) 1024 * 1024)
#define STACK_SIZE ((size_t) 256 * 1024)

typedef struct Entry {
    struct Entry *next;
    LogWriter writer;
    size_t size;
    char data[];
} Entry;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t filled, drained;
    bool started;
    Entry *first, *last; /* the first stays in the list while it is being written */
    size_t queued, lost;
    LogLossHandler on_loss;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static Entry *queue_wait_for_entry(void) {
    pthread_mutex_lock(&queue.lock);
    while (!queue.first)
        pthread_cond_wait(&queue.filled, &queue.lock);

    Entry *entry = queue.first;
    pthread_mutex_unlock(&queue.lock);
    return entry;
}

/* If the queue is now empty, returns the number of bytes dropped since it last was. Otherwise returns 0. */
static size_t queue_remove_first(void) {
    size_t lost = 0;

    pthread_mutex_lock(&queue.lock);
    Entry *entry = queue.first;

    queue.first = entry->next;
    queue.queued -= sizeof(*entry) + entry->size;
    free(entry);
    if (!queue.first) {
        lost = queue.lost;
        queue.lost = 0;
        pthread_cond_broadcast(&queue.drained);
    }
    pthread_mutex_unlock(&queue.lock);
    return lost;
}

static void *queue_main(void *unused) {
    for (;;) {
        const Entry *entry = queue_wait_for_entry();

        entry->writer(entry->data, entry->size);

        size_t lost = queue_remove_first();
        if (lost > 0)
            queue.on_loss(lost);
    }
    return NULL;
}

static void queue_drain(void) {
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec++;

    pthread_mutex_lock(&queue.lock);
    while (queue.first &&
           pthread_cond_clockwait(&queue.drained, &queue.lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&queue.lock);
}

int log_queue_start(LogLossHandler on_loss) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all, previous;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    queue.on_loss = on_loss;

    /* The thread inherits this mask, and so leaves every signal to the event loop. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int r = -pthread_create(&thread, &attributes, queue_main, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (r < 0)
        return r;

    queue.started = true;
    return atexit(queue_drain) == 0 ? 0 : -ENOMEM;
}

static void queue_append(LogWriter writer, const char *data, size_t size) {
    Entry *entry = xcalloc(1, sizeof(*entry) + size);

    entry->writer = writer;
    entry->size = size;
    memcpy(entry->data, data, size);

    if (queue.first)
        queue.last->next = entry;
    else
        queue.first = entry;
    queue.last = entry;
    queue.queued += sizeof(*entry) + size;
    pthread_cond_signal(&queue.filled);
}

void log_queue_put(LogWriter writer, const char *data, size_t size) {
    if (!queue.started)
        return writer(data, size);

    pthread_mutex_lock(&queue.lock);
    if (queue.queued < QUEUED_MAX)
        queue_append(writer, data, size);
    else
        queue.lost += size;
    pthread_mutex_unlock(&queue.lock);
}
