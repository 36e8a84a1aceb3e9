/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/init/runner.h"

#include "api/mysql/account.h"
#include "cmd/mysqlop-agent/init/run.h"
#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

#define RETRY_USEC (2 * USEC_PER_SEC)

typedef struct InitJob {
    char password[PASSWORD_SIZE];
    bool data_is_new;

    InitState state;
    char *message;
} InitJob;

struct InitRunner {
    WorkerGroup *workers;
    Worker *worker;
    usec_t due_at;
    InitStatus status;
};

/* A key is executed only in the run after the one that has found it due, so that the report says Running in
 * the meantime, and does not say so at each look at files that have not changed. */
static void job_run(void *userdata) {
    InitJob *job = userdata;
    _cleanup_free_ char *root_password = NULL;

    free(TAKE_PTR(job->message));

    int r = file_read(PATH_ROOT_PASSWORD, PASSWORD_LENGTH_MAX, &root_password, NULL);
    if (r < 0) {
        job->state = INIT_PENDING;
        job->message = xasprintf("cannot read " PATH_ROOT_PASSWORD ": %s", strerror(-r));
        return;
    }

    const InitRequest request = {
        .directory = AGENT_INIT_DIR,
        .agent = local_login(job->password),
        .root = {.user = "root", .password = root_password},
        .data_is_new = job->data_is_new,
        .execute = job->state == INIT_RUNNING,
    };
    job->state = init_run(&request, &job->message);
}

static void job_done(void *finished, void *userdata) {
    const InitJob *job = finished;
    InitRunner *runner = userdata;

    if (text_replace(&runner->status.message, job->message) && job->message)
        log_full(job->state == INIT_RUNNING ? LOG_INFO : LOG_WARNING, "spec.init: %s.", job->message);
    if (job->state == INIT_SUCCEEDED)
        log_info("spec.init: all of the SQL has run.");

    runner->status.state = job->state;
    runner->due_at = job->state == INIT_RUNNING ? 0 : clock_monotonic() + RETRY_USEC;
}

static void job_destroy(void *userdata) {
    InitJob *job = userdata;

    free(job->message);
    free(job);
}

static const WorkerType job_type = {sizeof(InitJob), job_run, job_done, job_destroy, .notifies = true};

/* A statement that is under way is left to the drain, like that of any client. */
static void runner_reset(InitRunner *runner) {
    worker_free(TAKE_PTR(runner->worker));
    free(runner->status.message);
    runner->status = (InitStatus){};
    runner->due_at = 0;
}

void init_runner_update(InitRunner *runner, usec_t now, const Member *member, InitPermission permission,
                        const char *password) {
    InitState state = runner->status.state;

    if (!member_is_primary(member) || !access_allows_commits(member->server.access))
        return runner_reset(runner);
    if (permission == INIT_FORBIDDEN || state == INIT_SUCCEEDED || state == INIT_IGNORED)
        return;

    /* A key that began now would only be interrupted. */
    if (member->server.access != ACCESS_OPEN || member->stored.record.state != RECORD_SERVING ||
        member_is_terminating(member) || now < runner->due_at)
        return;

    InitJob *job = worker_ensure(runner->workers, &job_type, runner, &runner->worker);
    if (!job)
        return;

    memcpy(job->password, password, sizeof(job->password));
    job->data_is_new = permission == INIT_MAY_BEGIN;
    worker_start(runner->worker);
}

const InitStatus *init_runner_status(const InitRunner *runner) {
    return &runner->status;
}

InitRunner *init_runner_new(WorkerGroup *workers) {
    InitRunner *runner = new0(InitRunner, 1);

    runner->workers = workers;
    return runner;
}

void init_runner_free(InitRunner *runner) {
    if (!runner)
        return;

    runner_reset(runner);
    free(runner);
}
