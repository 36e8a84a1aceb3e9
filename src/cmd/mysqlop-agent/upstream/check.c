/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/upstream/check.h"

#include "cmd/mysqlop-agent/upstream/lag.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/upstream/channel.h"
#include "mysql/upstream/connection.h"
#include "mysql/upstream/position.h"

#define PERIOD_USEC (950 * USEC_PER_MSEC)
#define CUTOVER_PERIOD_USEC (45 * USEC_PER_MSEC)
#define BACK_OFF_MAX_USEC (10 * USEC_PER_SEC)
#define TIMEOUT_USEC (5 * USEC_PER_SEC)
#define RENEW_USEC (10 * USEC_PER_SEC)
#define SILENT_USEC (10 * USEC_PER_SEC)
#define STEADY_USEC (500 * USEC_PER_MSEC)

/* An attempt to follow has worked once both threads have run for this long. */
#define PROVEN_USEC (2 * USEC_PER_SEC)

typedef struct LookJob {
    char *access;
    char own_uuid[UUID_SIZE];
    bool renews; /* the connection */

    Sql *sql;
    bool checks_name;
    usec_t read_only_since; /* on this connection, and with the same GTIDs; 0 while it is not */
    usec_t written_at;      /* when it was last seen to commit though it is read-only */

    int result;
    Error error;
    UpstreamPosition position;
    bool steady;
    bool still_writes;
} LookJob;

/* All but `workers` is reset when the member ceases to be a standby's primary, or the access changes. */
struct UpstreamCheck {
    WorkerGroup *workers;
    Worker *worker;
    char *access;
    uint64_t epoch;    /* for which the worker was made; 0 while there is nothing to check */
    usec_t started_at; /* of the last look */
    usec_t renewed_at;
    usec_t heard_at;    /* by a look; at first, when the looks began */
    usec_t fresh_after; /* when the receiver was last started or stopped */
    unsigned attempts;  /* to follow, since one last worked */
    bool has_followed;  /* the receiver has been started with this access */
    UpstreamLag lag;
    UpstreamStatus status;
};

static int job_connect(LookJob *job) {
    _cleanup_upstream_ Upstream upstream = {};

    if (!job->access)
        return error_set(&job->error, -ENOKEY,
                         "the daemon has not said where the source is, or how to log in");

    int r = upstream_from_text(job->access, &upstream, &job->error);
    if (r < 0)
        return r;
    if (strlen(strempty(upstream.password)) > CHANNEL_PASSWORD_MAX)
        return error_set(&job->error, -E2BIG,
                         "the source's password is too long: MySQL replicates with at most %d bytes",
                         CHANNEL_PASSWORD_MAX);

    r = upstream.ca ? file_write_atomic(PATH_UPSTREAM_CA, upstream.ca, strlen(upstream.ca), 0600) : 0;
    if (r < 0)
        return error_wrap(&job->error, r, "cannot write " PATH_UPSTREAM_CA);

    job->read_only_since = 0;
    return upstream_connect(&upstream, PATH_UPSTREAM_CA, TIMEOUT_USEC, &job->sql, &job->checks_name,
                            &job->error);
}

/* read_only does not stop accounts with SUPER, and only the GTIDs show whether those write. */
static void job_compare(LookJob *job, const UpstreamPosition *before, usec_t asked_at) {
    const UpstreamPosition *position = &job->position;
    bool moved = job->read_only_since > 0 && !gtid_set_contains(&before->executed, &position->executed);
    usec_t now = clock_monotonic();

    if (!position->read_only || position->source)
        job->read_only_since = 0;
    else if (job->read_only_since == 0 || moved)
        job->read_only_since = now;

    if (moved && !position->source && gtid_set_contains(&before->executed, &before->received))
        job->written_at = now;
    job->still_writes = job->written_at > 0 && asked_at < job->written_at + STEADY_USEC;
    job->steady = job->read_only_since > 0 && asked_at >= job->read_only_since + STEADY_USEC;
}

static int job_look(LookJob *job) {
    _cleanup_(upstream_position_done) UpstreamPosition before = TAKE_STRUCT(job->position);

    if (job->renews)
        sql_free(TAKE_PTR(job->sql));

    int r = job->sql ? 0 : job_connect(job);
    if (r < 0)
        return r;

    usec_t asked_at = clock_monotonic();
    r = upstream_position_read(job->sql, job->own_uuid, &job->position, &job->error);
    if (r < 0)
        return error_wrap(&job->error, r, "cannot check the source");

    job_compare(job, &before, asked_at);
    return 0;
}

static void job_run(void *userdata) {
    LookJob *job = userdata;
    bool reuses = job->sql && !job->renews;

    error_done(&job->error);
    job->result = job_look(job);

    /* That a connection has been closed says nothing about the server, which may have just dropped its
     * clients. */
    if (job->result < 0 && reuses) {
        job->renews = true;
        error_done(&job->error);
        job->result = job_look(job);
    }
    if (job->result < 0)
        sql_free(TAKE_PTR(job->sql));
}

static void job_destroy(void *userdata) {
    LookJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    upstream_position_done(&job->position);
    free(job->access);
    free(job);
}

static const WorkerType job_type = {sizeof(LookJob), job_run, .destroy = job_destroy, .notifies = true};

UpstreamCheck *upstream_check_new(WorkerGroup *workers) {
    UpstreamCheck *check = new0(UpstreamCheck, 1);

    check->workers = workers;
    return check;
}

static void applier_failure_done(ApplierFailure *failure) {
    free(failure->gtid);
    account_failure_done(&failure->account);
    *failure = (ApplierFailure){};
}

static void applier_failure_update(ApplierFailure *failure, const Server *server, const Status *mysqld) {
    if (mysqld->failed_gtid) {
        text_replace(&failure->gtid, mysqld->failed_gtid);
        failure->error = mysqld->applier_error;
        text_replace(&failure->account.summary, mysqld->account_failure.summary);
        text_replace(&failure->account.refusal, mysqld->account_failure.refusal);
    } else if (server->applier_failures == 0)
        applier_failure_done(failure);
}

static void check_reset(UpstreamCheck *check) {
    worker_free(check->worker);
    free(check->access);
    upstream_lag_done(&check->lag);
    free(check->status.failure);
    free(check->status.source);
    applier_failure_done(&check->status.applier);
    *check = (UpstreamCheck){.workers = check->workers};
}

void upstream_check_free(UpstreamCheck *check) {
    if (!check)
        return;

    check_reset(check);
    free(check);
}

static void take_failure(UpstreamCheck *check, LookJob *job, UpstreamView *view) {
    if (text_replace(&check->status.failure, error_message(&job->error, job->result)))
        log_warning("spec.source: %s", check->status.failure);

    check->attempts = 0;
    view->epoch = check->epoch;
}

static void take_answer(UpstreamCheck *check, const LookJob *job, UpstreamView *view) {
    const UpstreamPosition *position = &job->position;

    free(TAKE_PTR(check->status.failure));
    text_replace(&check->status.source, position->source);
    check->status.checks_name = job->checks_name;
    check->heard_at = clock_monotonic();
    upstream_lag_note_position(&check->lag, check->started_at, &position->executed);

    *view = (UpstreamView){
        .epoch = check->epoch,
        .answered = true,
        .fresh = check->started_at > check->fresh_after,
        .time = position->time,
        .read_only = position->read_only && !job->still_writes,
        .steady = job->steady,
        .replicates = position->source,
    };
    memcpy(view->uuid, position->uuid, sizeof(view->uuid));
    gtid_set_assign(&view->executed, &position->executed);
    gtid_set_assign(&view->purged, &position->purged);
    gtid_set_assign(&view->held, &position->received);
    gtid_set_add(&view->held, &view->executed);
}

static void take_result(UpstreamCheck *check, LookJob *job, Member *member) {
    upstream_view_done(&member->upstream);

    /* The view stays empty, which stops a receiver that is left from before the access changed. */
    if (member->server.receiving && !check->has_followed)
        return;

    if (job->result < 0)
        take_failure(check, job, &member->upstream);
    else
        take_answer(check, job, &member->upstream);
}

void upstream_check_collect(UpstreamCheck *check, const char *access, const MysqldObservation *mysqld,
                            Member *member) {
    Server *server = &member->server;
    bool wanted = member_is_standby_primary(member) && server->state == MYSQLD_RUNNING;
    usec_t now = clock_monotonic();

    if (!wanted || !streq(strempty(access), strempty(check->access))) {
        check_reset(check);
        upstream_view_done(&member->upstream);
    }
    if (!wanted)
        return;

    if (check->epoch == 0) {
        check->access = xstrdup(access);
        check->heard_at = now;
    }

    /* A look from before may hang for a while yet, so the new epoch gets a new thread. */
    if (check->epoch != member->stored.record.epoch) {
        worker_free(TAKE_PTR(check->worker));
        check->epoch = member->stored.record.epoch;
        check->started_at = 0;
    }

    LookJob *job = worker_collect(check->worker);
    if (job)
        take_result(check, job, member);

    applier_failure_update(&check->status.applier, server, &mysqld->status);

    bool works = server->connected && server->applying;
    if (works && time_since(now, check->fresh_after) >= PROVEN_USEC)
        check->attempts = 0;
    server->receiver_failed = check->attempts > 1 && mysqld->status.receiver_error > 0;

    usec_t heard_at = MAX(check->heard_at, mysqld->history.receiver_heard_at);
    member->upstream.silent = time_since(now, heard_at) >= SILENT_USEC;

    bool in_touch = member->upstream.answered || (server->connected && !member->upstream.silent);
    check->status.lag = upstream_lag_estimate(&check->lag, now, &mysqld->status, in_touch);
    check->status.lag_is_known = check->lag.has_caught_up;
}

/* Each look allows one attempt to follow, so this also paces the attempts. */
static usec_t look_period(const UpstreamCheck *check, const Member *member) {
    if (member->stored.record.standby == STANDBY_CHECKING && member->upstream.answered)
        return CUTOVER_PERIOD_USEC;
    if (member->server.receiving || check->attempts <= 1)
        return PERIOD_USEC;
    return MIN(PERIOD_USEC << MIN(check->attempts - 1, 4U), BACK_OFF_MAX_USEC);
}

void upstream_check_update(UpstreamCheck *check, usec_t now, const Member *member) {
    if (check->epoch == 0 || time_since(now, check->started_at) < look_period(check, member))
        return;

    LookJob *job = worker_ensure(check->workers, &job_type, NULL, &check->worker);
    if (!job)
        return;

    text_replace(&job->access, check->access);
    memcpy(job->own_uuid, member->stored.uuid, sizeof(job->own_uuid));
    job->renews = !job->sql || time_since(now, check->renewed_at) >= RENEW_USEC;
    if (job->renews)
        check->renewed_at = now;

    check->started_at = clock_monotonic();
    worker_start(check->worker);
}

void upstream_check_note_step_began(UpstreamCheck *check, Step step) {
    if (step != STEP_FOLLOW_UPSTREAM)
        return;

    check->has_followed = true;
    check->attempts++;
}

void upstream_check_note_step_ended(UpstreamCheck *check, Step step) {
    if (step == STEP_FOLLOW_UPSTREAM || step == STEP_STOP_RECEIVING)
        check->fresh_after = clock_monotonic();
}

const UpstreamStatus *upstream_check_status(const UpstreamCheck *check) {
    return &check->status;
}
