/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/monitor.h"

#include "cmd/mysqlop-agent/mysqld/login.h"
#include "cmd/mysqlop-agent/replication/errant.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "mysql/server/process.h"
#include "protocol/agent.h"

/* Just under the agent's tick, so that each tick finds a poll due. */
#define PERIOD_USEC (90 * USEC_PER_MSEC)
#define EAGER_PERIOD_USEC (8 * USEC_PER_MSEC)

/* An applier that has run for this long with nothing left to apply is taken to work. */
#define APPLIER_PROVEN_USEC (5 * USEC_PER_SEC)

#define ER_LOCK_WAIT_TIMEOUT 1205
#define ER_LOCK_DEADLOCK 1213

typedef struct StatusJob {
    char password[PASSWORD_SIZE];
    pid_t pid;
    StatusQuery query;
    char own_uuid[UUID_SIZE]; /* the UUID whose GTIDs may be errant; empty if the lineage has them all */
    GtidSet expected;         /* the GTIDs that are in the lineage, or are known to be harmless */

    Sql *sql;
    ErrantSearch search;

    int result;
    Error error;
    Status status;
    GtidSet harmless;
} StatusJob;

struct Monitor {
    WorkerGroup *workers;
    Worker *worker;
    usec_t started_at; /* of the last poll */
    MysqldObservation observed;

    /* For the lag: GTIDs that were known to exist at checkpoint_at, and were not all executed then. */
    GtidSet checkpoint;
    usec_t checkpoint_at;

    usec_t applier_started_at; /* 0 once the applier's stop has been counted, or is intended */
};

static int job_connect(StatusJob *job) {
    SqlLogin login = local_login(job->password);

    int r = sql_connect(&login, &job->sql, &job->error);
    if (r < 0)
        return r;

    /* Without the signal guard, anybody's SIGTERM could make mysqld answer OK to unacknowledged commits. Such
     * a mysqld fails every poll, so it never counts as running, and takes no writes. */
    return process_check_preloaded(job->pid, AGENT_MYSQLD_PRELOAD, &job->error);
}

static int job_poll(StatusJob *job) {
    if (!job->sql) {
        int r = job_connect(job);
        if (r < 0)
            return r;
    }

    int r = status_read(job->sql, job->query, &job->status, &job->error);
    if (r < 0)
        return r;

    /* This is part of the same poll, so that the agent never sees a harmless GTID without knowing that it is
     * harmless. It would take the member to have diverged. */
    if (!isempty(job->own_uuid))
        errant_search_run(&job->search, PATH_DATA, job->own_uuid, &job->status.executed, &job->expected,
                          &job->harmless);
    return 0;
}

static void job_run(void *userdata) {
    StatusJob *job = userdata;

    job->result = job_poll(job);
    if (job->result < 0)
        sql_free(TAKE_PTR(job->sql));
}

static void job_destroy(void *userdata) {
    StatusJob *job = userdata;

    sql_free(job->sql);
    error_done(&job->error);
    status_done(&job->status);
    errant_search_done(&job->search);
    gtid_set_done(&job->expected);
    gtid_set_done(&job->harmless);
    free(job);
}

static const WorkerType job_type = {sizeof(StatusJob), job_run, .destroy = job_destroy, .notifies = true};

Monitor *monitor_new(WorkerGroup *workers) {
    Monitor *monitor = new0(Monitor, 1);

    monitor->workers = workers;
    return monitor;
}

void monitor_reset(Monitor *monitor) {
    MysqldObservation *observed = &monitor->observed;

    worker_free(monitor->worker);
    gtid_set_done(&monitor->checkpoint);
    status_done(&observed->status);
    gtid_set_done(&observed->held);
    gtid_set_done(&observed->harmless);
    free(observed->last_skipped);
    free(observed->version);
    free(observed->failure);
    *monitor = (Monitor){.workers = monitor->workers};
}

void monitor_free(Monitor *monitor) {
    if (!monitor)
        return;

    monitor_reset(monitor);
    free(monitor);
}

const MysqldObservation *monitor_observation(const Monitor *monitor) {
    return &monitor->observed;
}

void monitor_expect_applier(Monitor *monitor, usec_t now) {
    monitor->applier_started_at = now;
}

void monitor_forget_applier(Monitor *monitor) {
    monitor->applier_started_at = 0;
}

/* The lag is how long the replica takes to execute all that was known to exist at some moment, here or on the
 * source. Seconds_Behind_Source would not do: it sees neither a slow receiver nor an applier that waits for a
 * lock, and it is stale after a restart. */
static void track_lag(Monitor *monitor, usec_t now, const GtidSet *source_executed) {
    MysqldObservation *observed = &monitor->observed;
    const Status *status = &observed->status;
    _cleanup_gtid_set_ GtidSet known = {};

    gtid_set_add(&known, &observed->held);
    gtid_set_add(&known, source_executed);

    bool behind = status->has_channel && !gtid_set_contains(&status->executed, &known);
    bool timing = behind && monitor->checkpoint.count > 0 && gtid_set_contains(&known, &monitor->checkpoint);
    usec_t waited = time_since(now, monitor->checkpoint_at);

    if (timing && !gtid_set_contains(&status->executed, &monitor->checkpoint)) {
        observed->lag = MAX(observed->lag, waited);
        return;
    }

    /* The checkpoint has been reached, or no longer applies. The next measurement begins. */
    observed->lag = timing ? waited : 0;
    monitor->checkpoint_at = now;
    gtid_set_done(&monitor->checkpoint);
    if (behind)
        monitor->checkpoint = TAKE_STRUCT(known);
}

static void track_applier(Monitor *monitor, usec_t now, bool progressed, bool disk_fails) {
    MysqldObservation *observed = &monitor->observed;
    const Status *status = &observed->status;

    if (progressed || (status->applying && observed->lag == 0 &&
                       time_since(now, monitor->applier_started_at) >= APPLIER_PROVEN_USEC))
        observed->applier_failures = 0;

    if (status->applying || monitor->applier_started_at == 0)
        return;
    monitor->applier_started_at = 0;

    /* The step that starts the applier again skips the statement. */
    if (account_failure_is_skippable(&status->account_failure)) {
        text_replace(&observed->last_skipped, status->account_failure.summary);
        observed->applier_failures = 0;
        return;
    }

    /* Counted failures lead to a clone. A clone would neither mend a disk nor release a reader's lock. */
    if (!disk_fails && status->applier_error != ER_LOCK_WAIT_TIMEOUT &&
        status->applier_error != ER_LOCK_DEADLOCK)
        observed->applier_failures++;
}

static MysqldSample job_to_sample(const StatusJob *job, const Status *before) {
    const Status *status = &job->status;

    return (MysqldSample){
        .progressed = !gtid_set_equal(&status->executed, &before->executed),
        .commits_wait = status->waiting.count > 0,
        .receiver_heard = status->connected && status->source_activity != before->source_activity,
        .semi_sync_replicas = status->semi_sync_replicas,
        .has_sessions = job->query.sessions,
        .members_heard = status->members_heard,
        .members_with_data = status->members_with_data,
        .members_needing_clone = status->members_needing_clone,
        .donating = status->donating,
    };
}

static void take_answer(MysqldObservation *observed, StatusJob *job) {
    /* The next channel has nothing to do with what the upstream's could not apply. */
    if (observed->status.from_upstream && !job->status.from_upstream)
        observed->applier_failures = 0;

    status_done(&observed->status);
    observed->status = TAKE_STRUCT(job->status);
    gtid_set_done(&observed->harmless);
    observed->harmless = TAKE_STRUCT(job->harmless);

    gtid_set_assign(&observed->held, &observed->status.executed);
    if (!observed->status.from_upstream)
        gtid_set_add(&observed->held, &observed->status.received);
    gtid_set_add(&observed->held, &observed->status.waiting);
}

static void note_failure(MysqldObservation *observed, const StatusJob *job, bool starting) {
    /* A mysqld that is starting refuses connections. But waiting mends neither a password that it rejects nor
     * a missing signal guard. */
    if (starting && job->result != -EACCES && job->result != -ELIBACC)
        free(TAKE_PTR(observed->failure));
    else if (text_replace(&observed->failure, error_message(&job->error, job->result)))
        log_warning("Cannot read the status of mysqld: %s", observed->failure);
}

bool monitor_collect(Monitor *monitor, const Member *member, usec_t steps_idle_since, bool disk_fails) {
    MysqldObservation *observed = &monitor->observed;
    bool starting = member->server.state == MYSQLD_STARTING;

    StatusJob *job = worker_collect(monitor->worker);
    if (!job || member->server.state == MYSQLD_STOPPING)
        return false;

    if (job->result < 0) {
        note_failure(observed, job, starting);
        return false;
    }
    free(TAKE_PTR(observed->failure));

    if (starting) {
        text_replace(&observed->version, sql_server_version(job->sql));
        log_info("mysqld %s is up.", observed->version);
    }

    usec_t now = clock_monotonic();
    MysqldSample sample = job_to_sample(job, &observed->status);
    mysqld_history_add(&observed->history, &sample, member_acks(member), now);
    take_answer(observed, job);
    track_lag(monitor, now, &member->source.executed);

    observed->is_current = monitor->started_at > steps_idle_since;
    if (observed->is_current)
        track_applier(monitor, now, sample.progressed, disk_fails);
    return true;
}

static bool poll_is_due(const Monitor *monitor, usec_t now, usec_t steps_idle_since, bool eager) {
    /* A step has just ended, and the next cannot be planned without a new poll. */
    if (steps_idle_since != USEC_INFINITY && monitor->started_at <= steps_idle_since)
        return true;
    return time_since(now, monitor->started_at) >= (eager ? EAGER_PERIOD_USEC : PERIOD_USEC);
}

static void job_expect_gtids(StatusJob *job, const Member *member) {
    const PersistentState *stored = &member->stored;
    const Record *record = &stored->record;

    job->own_uuid[0] = '\0';
    if (record->epoch == 0 || stored->data != DATA_JOINED || member_is(member, &record->primary) ||
        (record->state == RECORD_SYNCING && member_is(member, &record->candidate)))
        return;

    memcpy(job->own_uuid, stored->uuid, sizeof(job->own_uuid));
    gtid_set_assign(&job->expected, &record->base);
    gtid_set_add(&job->expected, &stored->harmless);
    gtid_set_add(&job->expected, &member->harmless);
}

void monitor_update(Monitor *monitor, const Member *member, const FailureEvidence *evidence,
                    const MysqldProcess *process, usec_t steps_idle_since, bool eager) {
    if (process->state != MYSQLD_STARTING && process->state != MYSQLD_RUNNING)
        return;

    StatusJob *job = worker_ensure(monitor->workers, &job_type, NULL, &monitor->worker);
    if (!job || !poll_is_due(monitor, evidence->now, steps_idle_since, eager))
        return;

    memcpy(job->password, process->password, sizeof(job->password));
    job->pid = process->pid;
    job_expect_gtids(job, member);
    job->query = (StatusQuery){
        .waiting = access_allows_commits(member->server.access),
        .semi_sync_replicas = member_is_primary(member),
        .prepared = member->stored.record.standby == STANDBY_CHECKING || member->upstream.read_only,
        .sessions = failure_needs_sessions(member, evidence),
        .clone = member->server.clone == CLONE_RUNNING,
    };
    monitor->started_at = clock_monotonic();
    worker_start(monitor->worker);
}
