/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/worker.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "lib/base/alloc.h"
#include "lib/base/error.h"

#define STACK_SIZE ((size_t) 512 * 1024)

struct Worker {
    const WorkerType *type;
    void *job;
    int done_fd;
    sem_t wakeup;
    atomic_bool abandoned;
    atomic_uint references; /* the loop's and the thread's */

    /* Only the loop uses these. */
    WorkerGroup *group;
    void *userdata;
    sd_event_source *source;
    bool busy;
    bool uncollected; /* a run has ended, and worker_collect() has not returned it */
    usec_t started;
};

static _Thread_local const Worker *own;

bool worker_is_abandoned(void) {
    return own->abandoned;
}

static void worker_unref(Worker *worker) {
    if (--worker->references > 0)
        return;
    worker->type->destroy(worker->job);
    sem_destroy(&worker->wakeup);
    closep(&worker->done_fd);
    free(worker);
}

static void *worker_main(void *argument) {
    Worker *worker = argument;

    own = worker;
    while (TEMP_FAILURE_RETRY(sem_wait(&worker->wakeup)) == 0 && !worker->abandoned) {
        worker->type->run(worker->job);
        eventfd_write(worker->done_fd, 1);
    }
    worker_unref(worker);
    return NULL;
}

static int on_done(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    Worker *worker = userdata;
    const WorkerType *type = worker->type;
    const WorkerGroup *group = worker->group;
    eventfd_t count;

    if (eventfd_read(fd, &count) < 0)
        return 0;

    worker->busy = false;
    worker->uncollected = true;

    /* Either call may free the worker. */
    if (type->done)
        type->done(worker->job, worker->userdata);
    if (type->notifies)
        notifier_call(&group->notifier);
    return 0;
}

static int spawn_thread(Worker *worker) {
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    worker->references++;
    int r = -pthread_create(&thread, &attributes, worker_main, worker);
    if (r < 0)
        worker->references--;
    pthread_attr_destroy(&attributes);
    return r;
}

static int worker_set_up(Worker *worker) {
    worker->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->done_fd < 0)
        return errno_negative();

    int r = sd_event_add_io(worker->group->event, &worker->source, worker->done_fd, EPOLLIN, on_done, worker);
    if (r < 0)
        return r;

    return spawn_thread(worker);
}

int worker_new(WorkerGroup *group, const WorkerType *type, void *userdata, Worker **ret) {
    Worker *worker = new0(Worker, 1);

    *worker = (Worker){.type = type, .group = group, .userdata = userdata, .references = 1};
    worker->job = xcalloc(1, type->job_size);
    sem_init(&worker->wakeup, 0, 0);

    int r = worker_set_up(worker);
    if (r < 0) {
        worker_free(worker);
        return r;
    }

    *ret = worker;
    return 0;
}

void *worker_ensure(WorkerGroup *group, const WorkerType *type, void *userdata, Worker **worker) {
    if (!*worker) {
        int r = worker_new(group, type, userdata, worker);
        if (r < 0)
            group->error = r;
    }
    return worker_job(*worker);
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    sd_event_source_disable_unref(worker->source);
    worker->abandoned = true;
    sem_post(&worker->wakeup);
    worker_unref(worker);
}

void worker_start(Worker *worker) {
    assert(!worker->busy);

    worker->busy = true;
    worker->uncollected = false;
    worker->started = clock_monotonic();
    sem_post(&worker->wakeup);
}

void *worker_job(const Worker *worker) {
    return worker && !worker->busy ? worker->job : NULL;
}

void *worker_collect(Worker *worker) {
    if (!worker || !worker->uncollected)
        return NULL;

    worker->uncollected = false;
    return worker->job;
}

usec_t worker_busy_for(const Worker *worker) {
    return worker && worker->busy ? clock_monotonic() - worker->started : 0;
}
