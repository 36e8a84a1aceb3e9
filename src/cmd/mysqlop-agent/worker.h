/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A thread that runs one job again and again, so that SQL and the disk never hold up the loop. The job is the
 * thread's from worker_start() until done() is called, and the loop's at all other times. */

#include "lib/base/clock.h"

typedef struct Worker Worker;

typedef struct WorkerType {
    void (*run)(void *job);                  /* on the thread */
    void (*done)(void *job, void *userdata); /* on the loop; may start or free the worker */
    void (*destroy)(void *job);              /* on either */
} WorkerType;

/* Takes the job over, also on failure. */
int worker_new(sd_event *event, const WorkerType *type, void *job, void *userdata, Worker **ret);

/* Does not wait. A job that is running runs to its end, and done() is not called. */
void worker_free(Worker *worker);

/* For a job, on its thread: whether the worker has been freed meanwhile. */
bool worker_is_abandoned(void);

void worker_start(Worker *worker);

/* The job, or NULL while the thread has it. */
void *worker_job(const Worker *worker);

/* For how long the thread has had the job, or 0. */
usec_t worker_busy_for(const Worker *worker);
