/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/upstream/takeover.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/confine.h"
#include "mysql/server/paths.h"
#include "mysql/server/scheduled-events.h"
#include "mysql/upstream/connection.h"

#define PERIOD_USEC (3 * USEC_PER_SEC)
#define TIMEOUT_USEC (3 * USEC_PER_SEC)
#define OPENING_DELAY_MAX_USEC (5 * USEC_PER_SEC)
#define STAND_READY_USEC (60 * USEC_PER_SEC)

/* The upstream check writes its copy on another thread. */
#define PATH_CA PATH_UPSTREAM_CA ".events"

typedef enum Task {
    TASK_NONE,
    TASK_ASK,
    TASK_CONFINE,
    TASK_TAKE_OVER,
    TASK_FORGET,
} Task;

typedef struct TakeoverJob {
    Task task;
    char password[PASSWORD_SIZE];
    char *access;

    /* "events" is the upstream's last answer, from scheduled_events_read(). "unconfined" is for
     * accounts_note_unconfined(). */
    Json *findings;
    char *doubt;

    int result;
    Error error;
} TakeoverJob;

struct Takeover {
    WorkerGroup *workers;
    Worker *worker;
    bool is_due; /* the member has been a standby's, and the work may be undone */
    char *access;
    char *findings; /* the job's, as text, since no JSON may be shared between threads */
    char *doubt, *failure;

    Task task;      /* the last that was started */
    bool has_ended; /* at least once, well or not */
    usec_t started_at;
    uint64_t epoch;
    usec_t open_since; /* when that epoch's primary was first seen to have committed, or 0 */
};

static int ask_upstream(TakeoverJob *job, Error *error) {
    _cleanup_upstream_ Upstream upstream = {};
    _cleanup_(sql_freep) Sql *sql = NULL;
    _cleanup_json_ Json *answer = NULL;

    int r = upstream_from_text(strempty(job->access), &upstream, error);
    if (r < 0)
        return r;

    r = upstream.ca ? file_write_atomic(PATH_CA, upstream.ca, strlen(upstream.ca), 0600) : 0;
    if (r < 0)
        return error_wrap(error, r, "cannot write " PATH_CA);

    r = upstream_connect(&upstream, PATH_CA, TIMEOUT_USEC, &sql, NULL, error);
    if (r < 0)
        return r;

    r = scheduled_events_read(sql, &answer, error);
    if (r < 0)
        return r;

    json_set(job->findings, "events", TAKE_PTR(answer));
    return 0;
}

/* That the upstream does not answer is reported by the upstream check. */
static int ask(TakeoverJob *job, Sql *sql) {
    _cleanup_strv_ char **names = NULL;

    int r = accounts_note_unconfined(sql, json_get(job->findings, "unconfined"), &job->error);
    if (r < 0)
        return r;

    r = scheduled_events_list_foreign(sql, &names, &job->error);
    if (r < 0 || !names || ask_upstream(job, NULL) < 0)
        return r;

    STRV_FOREACH (name, names)
        if (!job->doubt && !json_get(job->findings, "events", *name)) {
            _cleanup_free_ char *printable = text_printable(*name);

            job->doubt = xasprintf("the source does not show the event %s, so a cutover would leave it "
                                   "disabled. The account in spec.source needs the privilege EVENT",
                                   printable);
        }
    return 0;
}

static int confine(TakeoverJob *job, Sql *sql) {
    int r = accounts_confine(sql, &job->error);
    if (r < 0)
        return error_wrap(&job->error, r, "cannot confine the source's accounts");
    return 0;
}

/* Only these accounts get past offline_mode. Their locks could hold up the barrier and the REVOKE. */
static int confine_while_closed(TakeoverJob *job, Sql *sql) {
    Json *accounts = json_get(job->findings, "unconfined");

    int r = accounts_note_unconfined(sql, accounts, &job->error);
    if (r < 0)
        return r;

    r = accounts_end_unconfined_sessions(sql, accounts, &job->error);
    if (r < 0)
        return r;
    return confine(job, sql);
}

/* The accounts again, in case that has failed before the opening. */
static int take_over(TakeoverJob *job, Sql *sql) {
    _cleanup_strv_ char **names = NULL;

    int r = confine(job, sql);
    if (r < 0)
        return r;

    r = scheduled_events_list_foreign(sql, &names, &job->error);
    if (r < 0 || !names)
        return r;

    bool is_final = ask_upstream(job, NULL) >= 0;
    return scheduled_events_enable_foreign(sql, json_get(job->findings, "events"), is_final, &job->error);
}

static int run_task(TakeoverJob *job) {
    const SqlLogin login = local_login(job->password);
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = job->task == TASK_ASK && !path_exists(PATH_TAKEOVER)
                ? file_write_atomic(PATH_TAKEOVER, "", 0, 0600)
                : 0;
    if (r < 0)
        return error_wrap(&job->error, r, "cannot write " PATH_TAKEOVER);

    r = sql_connect(&login, &sql, &job->error);
    if (r < 0)
        return r;
    if (job->task == TASK_ASK)
        return ask(job, sql);
    if (job->task == TASK_CONFINE)
        return confine_while_closed(job, sql);

    r = job->task == TASK_TAKE_OVER
            ? take_over(job, sql)
            : accounts_end_unconfined_sessions(sql, json_get(job->findings, "unconfined"), &job->error);
    if (r < 0)
        return r;
    return tree_remove(PATH_TAKEOVER);
}

static void job_run(void *userdata) {
    TakeoverJob *job = userdata;

    error_done(&job->error);
    free(TAKE_PTR(job->doubt));
    job->result = run_task(job);
}

static void forget(Takeover *takeover) {
    worker_free(takeover->worker);
    free(takeover->access);
    free(takeover->findings);
    free(takeover->doubt);
    free(takeover->failure);
    *takeover = (Takeover){.workers = takeover->workers};
}

static void job_done(void *finished, void *userdata) {
    const TakeoverJob *job = finished;
    Takeover *takeover = userdata;

    if (text_replace(&takeover->failure, job->result < 0 ? error_message(&job->error, job->result) : NULL) &&
        job->result < 0)
        log_warning("Cannot see to the source's accounts and events for now: %s", takeover->failure);
    if (job->result >= 0 && (job->task == TASK_TAKE_OVER || job->task == TASK_FORGET))
        return forget(takeover);

    takeover->has_ended = true;
    text_replace(&takeover->doubt, job->doubt);
    free(takeover->findings);
    takeover->findings = json_format(job->findings);
}

static void job_destroy(void *userdata) {
    TakeoverJob *job = userdata;

    free(job->access);
    json_unref(job->findings);
    free(job->doubt);
    error_done(&job->error);
    free(job);
}

static const WorkerType job_type = {sizeof(TakeoverJob), job_run, job_done, job_destroy, .notifies = true};

static Task choose_task(const Takeover *takeover, usec_t now, const Member *member) {
    if (member->server.state != MYSQLD_RUNNING || member->shutdown == SHUTDOWN_STOPPING)
        return TASK_NONE;
    if (record_is_standby(&member->stored.record))
        return TASK_ASK;

    /* The mode changes when the barrier's step begins, and the agent can commit once that has ended. */
    if (member_is_primary(member) && member->server.access == ACCESS_BARRIER)
        return member->sampled || takeover->task == TASK_CONFINE ? TASK_CONFINE : TASK_NONE;
    if (member_is_primary(member))
        return member->server.access == ACCESS_OPEN ? TASK_TAKE_OVER : TASK_NONE;

    bool is_over = takeover->open_since > 0 && time_since(now, takeover->open_since) >= STAND_READY_USEC;
    return is_over ? TASK_FORGET : TASK_NONE;
}

/* The first commit is the barrier. Until a replica has that, the primary may not even have begun. */
static bool primary_has_committed(const Member *member) {
    const Record *record = &member->stored.record;

    return record->state == RECORD_SERVING && !record_is_standby(record) &&
           !gtid_set_contains(&record->base, &member->server.executed);
}

void takeover_update(Takeover *takeover, usec_t now, const Member *member, const char *access,
                     const char *password) {
    const Record *record = &member->stored.record;

    takeover->is_due |= record_is_standby(record);
    if (!takeover->is_due)
        return;

    if (access)
        text_replace(&takeover->access, access);
    if (takeover->epoch != record->epoch) {
        takeover->epoch = record->epoch;
        takeover->open_since = 0;
    }
    if (takeover->open_since == 0 && primary_has_committed(member))
        takeover->open_since = now;

    /* A new task gets a new thread, since the old one may be waiting for an upstream that is gone. */
    Task task = choose_task(takeover, now, member);
    if (task != takeover->task) {
        worker_free(TAKE_PTR(takeover->worker));
        takeover->task = task;
        takeover->has_ended = false;
        takeover->started_at = 0;
    }
    if (task == TASK_NONE ||
        (takeover->started_at > 0 && time_since(now, takeover->started_at) < PERIOD_USEC))
        return;

    TakeoverJob *job = worker_ensure(takeover->workers, &job_type, takeover, &takeover->worker);
    if (!job)
        return;

    job->task = task;
    memcpy(job->password, password, sizeof(job->password));
    text_replace(&job->access, takeover->access);
    if (!job->findings && takeover->findings)
        (void) json_parse(takeover->findings, strlen(takeover->findings), &job->findings, NULL);
    if (!job->findings)
        job->findings = JSON_OBJECT({"unconfined", json_new_object()});
    takeover->started_at = now;
    worker_start(takeover->worker);
}

bool takeover_delays_opening(const Takeover *takeover) {
    if (takeover->task != TASK_CONFINE)
        return takeover->is_due;
    return !takeover->has_ended && worker_busy_for(takeover->worker) < OPENING_DELAY_MAX_USEC;
}

const char *takeover_doubt(const Takeover *takeover) {
    return takeover->doubt;
}

void takeover_load(Takeover *takeover) {
    takeover->is_due = path_exists(PATH_TAKEOVER);
}

Takeover *takeover_new(WorkerGroup *workers) {
    Takeover *takeover = new0(Takeover, 1);

    takeover->workers = workers;
    return takeover;
}

void takeover_free(Takeover *takeover) {
    if (!takeover)
        return;

    forget(takeover);
    free(takeover);
}
