/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/steps.h"

#include "cmd/mysqlop-agent/replication/clone.h"
#include "cmd/mysqlop-agent/replication/rewind.h"
#include "cmd/mysqlop-agent/volume/volume.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "mysql/accounts/console.h"
#include "mysql/server/access.h"
#include "mysql/server/drain.h"
#include "mysql/server/initialize.h"
#include "mysql/server/options.h"
#include "mysql/server/paths.h"
#include "mysql/server/plugins.h"
#include "mysql/server/replication.h"
#include "mysql/server/rsa-key.h"
#include "mysql/upstream/channel.h"

static int store_state(StepJob *job) {
    return volume_store(&job->stored, &job->desired, &job->error);
}

static int initialize(StepJob *job) {
    int r = volume_discard_clone();
    if (r < 0)
        return r;

    if (volume_has_restored())
        return volume_adopt_restored(&job->error);
    return initialize_data(job->settings, &job->error);
}

static int rewind_data(StepJob *job) {
    _cleanup_record_ Record record = {};

    /* Harmless GTIDs are on their way into the record's base, so they stay in the binlog as the base does. */
    record_assign(&record, &job->stored.record);
    gtid_set_add(&record.base, &job->stored.harmless);

    int r = rewind_binlog(PATH_DATA, PATH_REWOUND, &record, job->stored.uuid, &job->error);
    if (r > 0)
        log_notice("Cut off %d unacknowledged transactions, which are kept in " PATH_REWOUND ".", r);
    if (r != -ENOTRECOVERABLE)
        return r;

    /* mysqld starts with those transactions, the member is found to have diverged, and it is cloned. */
    log_warning("Not rewinding: %s.", error_message(&job->error, r));
    return 0;
}

static int adopt_clone(StepJob *job) {
    return volume_adopt_clone();
}

static int write_file(const char *path, char *taken_text, Error *error) {
    _cleanup_free_ char *text = taken_text;

    int r = file_write_atomic(path, text, strlen(text), 0600);
    if (r < 0)
        return error_wrap(error, r, "cannot write %s", path);
    return 0;
}

static int clean_up_for_start(Error *error) {
    /* A killed mysqld leaves these two behind. The lock file names its PID, which another process may have by
     * now, and a new mysqld would then refuse to start. */
    unlink(PATH_SOCKET ".lock");
    unlink(PATH_SOCKET);

    int r = volume_check_data(error);
    if (r < 0)
        return r;

    r = volume_discard_clone();
    if (r < 0)
        return r;

    r = volume_forget_restored();
    if (r < 0)
        return r;

    return volume_clear_temp(error);
}

static int write_accounts(const StepJob *job, Error *error) {
    _cleanup_free_ char *password = random_hex(PASSWORD_SIZE / 2), *console = console_start_sql(password);
    _cleanup_free_ char *accounts = accounts_start_sql(job->password, job->member_password);
    char *sql = plugins_exempt_from_password_policy(job->settings, xasprintf("%s%s", accounts, console));

    int r = write_file(PATH_INIT_SQL, sql, error);
    if (r < 0)
        return r;

    return write_file(PATH_CONSOLE_OPTIONS, console_client_options(job->address, password), error);
}

static int prepare_start(StepJob *job) {
    Error *error = &job->error;
    char *options = NULL;

    int r = clean_up_for_start(error);
    if (r < 0)
        return r;

    r = rsa_key_provide(error);
    if (r < 0)
        return r;

    r = options_for_serving(job->settings, job->stored.uuid, job->address, &options, error);
    if (r < 0)
        return r;

    r = write_file(PATH_OPTIONS, options, error);
    if (r < 0)
        return r;

    r = write_file(PATH_DATA "/auto.cnf", xasprintf("[auto]\nserver-uuid=%s\n", job->stored.uuid), error);
    if (r < 0)
        return r;

    r = write_accounts(job, error);
    if (r < 0)
        return r;

    return write_file(
        PATH_ADMIN_OPTIONS,
        xasprintf("[client]\nuser=" ACCOUNT_AGENT "\npassword=%s\nsocket=" PATH_SOCKET "\n", job->password),
        error);
}

static int sync_relay_logs(StepJob *job) {
    int r = directory_sync(PATH_DATA, RELAY_LOG_NAME);

    return r == -ENOENT ? -ESTALE : r;
}

/* A mysqld that shuts down waits for the rest of a transaction that it has half received. Stopping
 * replication first spares it that wait. The shutdown is safe without this, so errors are ignored. */
static int prepare_stop(StepJob *job) {
    SqlLogin login = local_login(job->password);

    if (job->mysqld_running && sql_ensure(&login, &job->sql, NULL) >= 0)
        (void) replication_stop(job->sql, NULL);
    return 0;
}

static int drain(StepJob *job) {
    _cleanup_error_ Error error = {};
    SqlLogin login = local_login(job->password);

    int r = job->drain_gently ? drain_clients(job->sql, &login, &error) : 0;
    if (r < 0)
        log_warning("Disconnecting the clients at once: %s", error_message(&error, r));

    return access_drain(job->sql, &job->error);
}

static int go_offline(StepJob *job) {
    return access_set_offline(job->sql, true, &job->error);
}

static int go_online(StepJob *job) {
    return access_set_offline(job->sql, false, &job->error);
}

static int open_to_writers(StepJob *job) {
    return access_open(job->sql, &job->error);
}

static int send_barrier(StepJob *job) {
    /* The barrier's answer is never read, so its connection cannot be used again. */
    _cleanup_(sql_freep) Sql *sql = TAKE_PTR(job->sql);

    int r = access_open_for_barrier(sql, &job->error);
    if (r < 0)
        return r;
    return access_send_barrier(sql, &job->error);
}

static int set_acks(StepJob *job) {
    return access_set_acks(job->sql, job->acks, &job->error);
}

static int follow(StepJob *job) {
    return replication_follow(job->sql, &job->replication_source, job->member_password,
                              job->desired.failover_timeout, &job->lost_relay_logs, &job->error);
}

static int follow_upstream(StepJob *job) {
    _cleanup_upstream_ Upstream upstream = {};

    int r = upstream_from_text(strempty(job->upstream.access), &upstream, &job->error);
    if (r < 0)
        return r;
    return channel_follow(job->sql, &upstream, PATH_UPSTREAM_CA, job->upstream.checks_name, &job->error);
}

static int stop_receiving(StepJob *job) {
    return replication_stop_receiving(job->sql, &job->error);
}

static int start_applier(StepJob *job) {
    if (job->upstream.has_channel)
        return channel_start_applier(job->sql, &job->error);
    return replication_start_applier(job->sql, &job->error);
}

static int reset_channel(StepJob *job) {
    return replication_reset(job->sql, &job->error);
}

static int remove_clone(StepJob *job) {
    int r = clone_kill_statement(job->sql, &job->error);
    if (r < 0)
        return r;
    return volume_discard_clone();
}

static const struct {
    int (*run)(StepJob *job);
    bool needs_mysqld;
} steps[_STEP_MAX] = {
    [STEP_STORE_STATE] = {store_state},
    [STEP_INITIALIZE] = {initialize},
    [STEP_REWIND] = {rewind_data},
    [STEP_ADOPT_CLONE] = {adopt_clone},
    [STEP_START] = {prepare_start},
    [STEP_SYNC_RELAY] = {sync_relay_logs},
    [STEP_STOP] = {prepare_stop},
    [STEP_DRAIN] = {drain, .needs_mysqld = true},
    [STEP_CLOSE] = {go_offline, .needs_mysqld = true},
    [STEP_ALLOW_READS] = {go_online, .needs_mysqld = true},
    [STEP_BARRIER] = {send_barrier, .needs_mysqld = true},
    [STEP_OPEN] = {open_to_writers, .needs_mysqld = true},
    [STEP_DROP_CLIENTS] = {go_offline, .needs_mysqld = true},
    [STEP_SET_ACKS] = {set_acks, .needs_mysqld = true},
    [STEP_FOLLOW] = {follow, .needs_mysqld = true},
    [STEP_FOLLOW_UPSTREAM] = {follow_upstream, .needs_mysqld = true},
    [STEP_STOP_RECEIVING] = {stop_receiving, .needs_mysqld = true},
    [STEP_START_APPLIER] = {start_applier, .needs_mysqld = true},
    [STEP_RESET_CHANNEL] = {reset_channel, .needs_mysqld = true},
    [STEP_CLONE] = {remove_clone, .needs_mysqld = true}, /* clears what an earlier attempt has left */
    [STEP_CANCEL_CLONE] = {remove_clone, .needs_mysqld = true},
};

bool step_needs_mysqld(Step step) {
    return steps[step].needs_mysqld;
}

bool step_needs_settings(Step step) {
    return step == STEP_START || step == STEP_INITIALIZE;
}

static int run_step(StepJob *job) {
    bool needs_mysqld = step_needs_mysqld(job->step);

    /* The config manager may hold this lock while it changes a setting. A failover waits a second at most. */
    REPLICATION_LOCK(needs_mysqld ? USEC_PER_SEC : 0);

    if (needs_mysqld) {
        SqlLogin login = local_login(job->password);

        int r = sql_ensure(&login, &job->sql, &job->error);
        if (r < 0)
            return r;
    }
    return steps[job->step].run ? steps[job->step].run(job) : 0;
}

void step_job_run(StepJob *job) {
    error_done(&job->error);
    job->lost_relay_logs = false;
    job->result = run_step(job);
}

void step_job_done(StepJob *job) {
    sql_free(job->sql);
    persistent_state_done(&job->stored);
    json_unref(job->settings);
    free(job->upstream.access);
    error_done(&job->error);
}
