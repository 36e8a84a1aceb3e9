/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/replication/source-check.h"

#include "cmd/mysqlop-agent/dns.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"
#include "mysql/server/status.h"
#include "topology/member/role.h"

#define FAST_PERIOD_USEC (90 * USEC_PER_MSEC)
#define EAGER_PERIOD_USEC (20 * USEC_PER_MSEC)
#define BY_NAME_AFTER_USEC (3 * USEC_PER_SEC)

typedef struct SourceCheckJob {
    char address[ADDRESS_SIZE];
    char password[PASSWORD_SIZE];
    char *name;
    bool by_name; /* replace the address with the one that DNS has for the name */
    bool wants_goal;
    bool needs_clone;
    usec_t timeout;

    Sql *sql;
    bool told_needs_clone; /* what the source has been told on this connection */

    int result;
    Error error;
    GtidSet executed, waiting, purged;
} SourceCheckJob;

struct SourceCheck {
    WorkerGroup *workers;
    const Identity *identity;
    Worker *worker;    /* NULL while there is no source */
    Instance instance; /* the source that is being checked */
    SourceHistory history;
    usec_t started_at; /* of the last check */
    usec_t goal_after;
};

static int job_connect(SourceCheckJob *job) {
    SqlLogin login = {job->address, ACCOUNT_MEMBER, job->password, job->timeout};

    if (job->by_name) {
        int r = dns_resolve(job->name, job->address, &job->error);
        if (r < 0)
            return r;
    }
    return sql_connect(&login, &job->sql, &job->error);
}

static int job_check(SourceCheckJob *job) {
    bool is_new = !job->sql;
    int r;

    if (is_new) {
        r = job_connect(job);
        if (r < 0)
            return r;
    }

    if (is_new || job->told_needs_clone != job->needs_clone) {
        r = status_set_needs_clone(job->sql, job->needs_clone, &job->error);
        if (r < 0)
            return r;
        job->told_needs_clone = job->needs_clone;
    }

    return status_read_gtids(job->sql, &job->executed, job->wants_goal ? &job->waiting : NULL, &job->purged,
                             &job->error);
}

static void job_run(void *userdata) {
    SourceCheckJob *job = userdata;

    job->result = job_check(job);
    if (job->result < 0)
        sql_free(TAKE_PTR(job->sql));
}

static void job_destroy(void *userdata) {
    SourceCheckJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    gtid_set_done(&job->executed);
    gtid_set_done(&job->waiting);
    gtid_set_done(&job->purged);
    free(job->name);
    free(job);
}

static const WorkerType job_type = {sizeof(SourceCheckJob), job_run, .destroy = job_destroy,
                                    .notifies = true};

SourceCheck *source_check_new(WorkerGroup *workers, const Identity *identity) {
    SourceCheck *check = new0(SourceCheck, 1);

    *check = (SourceCheck){.workers = workers, .identity = identity};
    return check;
}

void source_check_free(SourceCheck *check) {
    if (!check)
        return;

    worker_free(check->worker);
    free(check);
}

static void take_result(SourceCheck *check, const SourceCheckJob *job, Source *source) {
    if (job->result < 0 && !check->history.failed)
        log_warning("Cannot reach %s-%d: %s", check->identity->cluster, check->instance.member,
                    error_message(&job->error, job->result));

    source_history_note_result(&check->history, job->result >= 0, clock_monotonic());
    if (job->result < 0)
        return;

    memcpy(source->address, job->address, sizeof(source->address));
    gtid_set_assign(&source->executed, &job->executed);
    gtid_set_assign(&source->purged, &job->purged);

    if (job->wants_goal && check->started_at > check->goal_after) {
        source->has_goal = true;
        gtid_set_assign(&source->goal, &job->executed);
        gtid_set_add(&source->goal, &job->waiting);
    }
}

/* A check of the old source may hang for a while yet, so the new source gets a new thread. */
static void change_source(SourceCheck *check, const Instance *instance) {
    worker_free(check->worker);
    *check = (SourceCheck){.workers = check->workers, .identity = check->identity};
    if (!instance)
        return;

    SourceCheckJob *job = worker_ensure(check->workers, &job_type, NULL, &check->worker);
    if (!job)
        return;

    job->name = identity_peer_name(check->identity, instance->member);
    accounts_member_password(check->identity->replication_key, instance->uuid, job->password);
    check->instance = *instance;
    check->history.began_at = clock_monotonic();
}

static bool is_checking(const SourceCheck *check, const Instance *instance) {
    if (!instance)
        return isempty(check->instance.uuid);
    return streq(instance->uuid, check->instance.uuid) && streq(instance->address, check->instance.address);
}

void source_check_collect(SourceCheck *check, const Instance *instance, Source *source) {
    const SourceCheckJob *job = worker_collect(check->worker);

    if (job)
        take_result(check, job, source);

    if (!is_checking(check, instance)) {
        change_source(check, instance);
        source_done(source);
    }
}

SourceHistory source_check_history(const SourceCheck *check) {
    return check->history;
}

static bool wants_goal(const Member *member) {
    return !member->stored.has_acked_writes && !member->source.has_goal &&
           member->stored.record.state == RECORD_SERVING;
}

static usec_t check_period(const Member *member, bool source_is_quiet, bool eager) {
    if (member->server.connected && !source_is_quiet && !wants_goal(member))
        return SOURCE_CHECK_PERIOD_USEC;
    return eager ? EAGER_PERIOD_USEC : FAST_PERIOD_USEC;
}

void source_check_update(SourceCheck *check, const Member *member, const FailureEvidence *evidence,
                         bool eager) {
    SourceCheckJob *job = worker_job(check->worker);
    if (!job || !failure_allows_source_check(member, evidence))
        return;

    usec_t quiet_for = time_since(evidence->now, failure_source_heard_at(evidence));
    usec_t period = check_period(member, quiet_for >= evidence->failover_timeout / 4, eager);
    if (time_since(evidence->now, check->started_at) < period)
        return;

    /* While the source is not heard, attempts to connect alternate between its name and the
     * record's address. */
    if (!job->sql) {
        job->by_name = !job->by_name && quiet_for >= BY_NAME_AFTER_USEC;
        memcpy(job->address, check->instance.address, sizeof(job->address));
    }
    job->timeout = evidence->failover_timeout / 2;
    job->wants_goal = wants_goal(member);
    job->needs_clone = member->server.clone != CLONE_NONE || role_needs_clone(member);

    check->started_at = clock_monotonic();
    source_history_note_asked(&check->history, check->started_at);
    worker_start(check->worker);
}

void source_check_renew_goal(SourceCheck *check) {
    check->goal_after = clock_monotonic();
}
