/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A Worker is a thread that runs the same job again and again, so that SQL and the disk never hold up the
 * event loop.
 *
 * The job is a struct with the inputs, the results, and whatever lasts from one run to the next, such as a
 * connection. It needs no locks, because it has one owner at a time: the thread from worker_start() until the
 * run has ended, and the loop at all other times. For the same reason a job shares no memory with the loop,
 * and in particular no JSON, whose reference counts are not atomic. */

#include "lib/base/clock.h"
#include "lib/base/notifier.h"

typedef struct Worker Worker;

/* What all workers of one program have in common. It must outlive them. */
typedef struct WorkerGroup {
    sd_event *event;
    Notifier notifier;
    int error; /* negative once worker_ensure() has failed to start a thread; for the owner to check */
} WorkerGroup;

typedef struct WorkerType {
    size_t job_size;
    void (*run)(void *job);                  /* on the thread */
    void (*done)(void *job, void *userdata); /* on the loop, after each run; optional; may free the worker */
    void (*destroy)(void *job);              /* on either; frees the job too */
    bool notifies;                           /* after each run, and after done(), call the group's notifier */
} WorkerType;

/* The job starts zeroed. */
int worker_new(WorkerGroup *group, const WorkerType *type, void *userdata, Worker **ret);

/* Creates *worker if it is NULL, and returns worker_job(). A failure is left in group->error. */
void *worker_ensure(WorkerGroup *group, const WorkerType *type, void *userdata, Worker **worker);

/* Does not wait. A job that is running runs to its end, and neither done() nor the notifier is called. */
void worker_free(Worker *worker);

/* For a job, on its thread: whether the worker has been freed meanwhile. */
bool worker_is_abandoned(void);

void worker_start(Worker *worker);

/* The job, or NULL while the thread has it. This and the next two take a NULL worker. */
void *worker_job(const Worker *worker);

/* The job, once after each run that has ended, or else NULL. It is for parts that have no done(), because
 * they need arguments from their owner to make sense of a result. */
void *worker_collect(Worker *worker);

/* For how long the thread has had the job, or 0. */
usec_t worker_busy_for(const Worker *worker);
