/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/actions.h"

#include "cmd/mysqlop-agent/replication/rewind.h"
#include "cmd/mysqlop-agent/volume/volume.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/uuid.h"
#include "mysql/server/access.h"
#include "mysql/server/initialize.h"
#include "mysql/server/options.h"
#include "mysql/server/paths.h"
#include "mysql/server/replication.h"
#include "topology/election/describe.h"

static int remember_run(Task *task) {
    return volume_store(&task->stored, &task->desired, &task->error);
}

static int remember_finish(Agent *agent, Task *task) {
    Member *member = &agent->member;

    if (task->stored.record.epoch != member->stored.record.epoch) {
        _cleanup_free_ char *text = record_describe(&task->stored.record, agent->cluster);

        log_info("Now at %s.", text);
        memset(agent->steps.not_before, 0, sizeof(agent->steps.not_before));
        agent_hurry(agent);
    }
    if (streq(task->stored.uuid, member->spare_uuid))
        uuid_random(member->spare_uuid);
    if (!task->stored.has_acked_writes)
        member->forgot = false;

    persistent_state_assign(&member->stored, &task->stored);
    return 0;
}

static int exit_finish(Agent *agent, Task *task) {
    return sd_event_exit(agent->event, 0);
}

static int initialize_run(Task *task) {
    int r = volume_discard_clone();

    if (r >= 0 && volume_has_restored())
        return volume_adopt_restored(&task->error);
    return r < 0 ? r : initialize_data(task->settings, &task->error);
}

static int rewind_run(Task *task) {
    _cleanup_record_ Record record = {};

    /* The harmless GTIDs are on their way into the base, and are to stay like the rest of it. */
    record_assign(&record, &task->stored.record);
    gtid_set_add(&record.base, &task->stored.harmless);

    int r = rewind_binlog(PATH_DATA, PATH_REWOUND, &record, task->stored.uuid, &task->error);
    if (r > 0)
        log_notice("Cut off %d unacknowledged transactions, which are kept in " PATH_REWOUND ".", r);
    if (r != -ENOTRECOVERABLE)
        return r;

    log_warning("Not rewinding: %s.", error_message(&task->error, r));
    return 0;
}

static int adopt_run(Task *task) {
    return volume_adopt_clone();
}

static int forget_clone(Agent *agent, Task *task) {
    agent->member.server.clone = CLONE_NONE;
    return 0;
}

static void start_begin(Agent *agent, Task *task) {
    _cleanup_free_ char *password = random_hex(PASSWORD_SIZE / 2);

    memcpy(agent->supervisor.password, password, PASSWORD_SIZE);
    memcpy(task->password, password, PASSWORD_SIZE);
    accounts_member_password(agent->replication_key, task->stored.uuid, task->member_password);
    tuner_note_launch(agent);
    agent->member.server.clone = CLONE_NONE;
}

static int write_file(const char *path, char *taken_text, Error *error) {
    _cleanup_free_ char *text = taken_text;

    int r = file_write_atomic(path, text, strlen(text), 0600);
    return r < 0 ? error_wrap(error, r, "cannot write %s", path) : 0;
}

static int start_run(Task *task) {
    Error *error = &task->error;
    char *options = NULL;

    /* A killed mysqld leaves these, and its PID may have gone to another process since. */
    unlink(PATH_SOCKET ".lock");
    unlink(PATH_SOCKET);

    int r = volume_check_data(error);
    if (r >= 0)
        r = volume_discard_clone();
    if (r >= 0)
        r = volume_forget_restored();
    if (r >= 0)
        r = volume_clear_temp(error);
    if (r >= 0)
        r = options_for_serving(task->settings, task->stored.uuid, task->address, &options, error);
    if (r >= 0)
        r = write_file(PATH_OPTIONS, options, error);
    if (r >= 0)
        r = write_file(PATH_DATA "/auto.cnf", xasprintf("[auto]\nserver-uuid=%s\n", task->stored.uuid),
                       error);
    if (r >= 0)
        r = write_file(PATH_INIT_SQL, accounts_start_sql(task->password, task->member_password), error);
    if (r >= 0)
        r = write_file(PATH_ADMIN_OPTIONS,
                       xasprintf("[client]\nuser=" ACCOUNT_AGENT "\npassword=%s\nsocket=" PATH_SOCKET "\n",
                                 task->password),
                       error);
    return r;
}

static int start_finish(Agent *agent, Task *task) {
    return supervisor_start(agent, &task->error);
}

static int sync_relay_run(Task *task) {
    int r = directory_sync(PATH_DATA, RELAY_LOG_NAME);

    return r == -ENOENT ? -ESTALE : r;
}

/* Only to spare the shutdown its wait for half a transaction. It is safe without. */
static int stop_run(Task *task) {
    SqlLogin login = local_login(task->password);

    if (task->running && sql_ensure(&login, &task->sql, NULL) >= 0)
        (void) replication_stop(task->sql, NULL);
    return 0;
}

static int stop_finish(Agent *agent, Task *task) {
    if (agent->member.server.clone == CLONE_DONE)
        supervisor_kill(agent, "its data is being replaced");
    supervisor_stop(agent);
    return 0;
}

static int kill_finish(Agent *agent, Task *task) {
    supervisor_kill(agent, "its commits wait for replicas whose clone waits for those commits");
    return 0;
}

static int drain_run(Task *task) {
    return access_drain(task->sql, task->gently, &task->error);
}

static int offline_run(Task *task) {
    return access_set_offline(task->sql, true, &task->error);
}

static int online_run(Task *task) {
    return access_set_offline(task->sql, false, &task->error);
}

/* From its first statement on, something may commit. */
static void open_begin(Agent *agent, Task *task) {
    agent->member.server.access = ACCESS_DROPPED;
}

static int open_run(Task *task) {
    return access_open(task->sql, &task->error);
}

static int note_closed(Agent *agent, Task *task) {
    agent->member.server.access = ACCESS_CLOSED;
    return 0;
}

static int note_reads(Agent *agent, Task *task) {
    agent->member.server.access = ACCESS_READS;
    return 0;
}

static int note_open(Agent *agent, Task *task) {
    agent->member.server.access = ACCESS_OPEN;
    return 0;
}

static int note_dropped(Agent *agent, Task *task) {
    agent->member.server.access = ACCESS_DROPPED;
    return 0;
}

static void barrier_begin(Agent *agent, Task *task) {
    Server *server = &agent->member.server;

    server->access = ACCESS_BARRIER;
    gtid_set_assign(&server->barrier, &server->executed);
}

static int barrier_run(Task *task) {
    int r = access_open_for_barrier(task->sql, &task->error);
    if (r >= 0)
        r = access_send_barrier(task->sql, &task->error);

    sql_free(TAKE_PTR(task->sql));
    return r;
}

static int acks_run(Task *task) {
    return access_set_acks(task->sql, task->acks, &task->error);
}

static int acks_finish(Agent *agent, Task *task) {
    agent->member.server.acks = task->acks;
    return 0;
}

static void applier_begin(Agent *agent, Task *task) {
    agent->monitor.applier_started_at = agent->now;
}

static void follow_begin(Agent *agent, Task *task) {
    agent->member.server.replication_source = task->replication_source;
    accounts_member_password(agent->replication_key, task->replication_source.uuid, task->member_password);
    applier_begin(agent, task);
}

static int follow_run(Task *task) {
    return replication_follow(task->sql, &task->replication_source, task->member_password,
                              task->desired.failover_timeout, &task->forgot, &task->error);
}

static int stop_receiving_run(Task *task) {
    return replication_stop_receiving(task->sql, &task->error);
}

static int applier_run(Task *task) {
    return replication_start_applier(task->sql, &task->error);
}

static void reset_begin(Agent *agent, Task *task) {
    agent->monitor.applier_started_at = 0;
}

static int reset_run(Task *task) {
    return replication_reset(task->sql, &task->error);
}

static int clone_finish(Agent *agent, Task *task) {
    return cloner_start(agent, &task->replication_source);
}

static void cancel_begin(Agent *agent, Task *task) {
    worker_free(TAKE_PTR(agent->cloner.worker));
}

static int cancel_run(Task *task) {
    int r = cloner_cancel(task->sql, &task->error);

    return r < 0 ? r : volume_discard_clone();
}

const Action actions[_STEP_MAX] = {
    [STEP_STORE_STATE] = {.run = remember_run, .finish = remember_finish},
    [STEP_EXIT] = {.finish = exit_finish},
    [STEP_INITIALIZE] = {.run = initialize_run, .finish = forget_clone},
    [STEP_REWIND] = {.run = rewind_run},
    [STEP_ADOPT_CLONE] = {.run = adopt_run, .finish = forget_clone},
    [STEP_START] = {.begin = start_begin, .run = start_run, .finish = start_finish},
    [STEP_SYNC_RELAY] = {.run = sync_relay_run},
    [STEP_STOP] = {.run = stop_run, .finish = stop_finish},
    [STEP_KILL] = {.finish = kill_finish},
    [STEP_DRAIN] = {.run = drain_run, .finish = note_closed, .sql = true, .vital = true},
    [STEP_CLOSE] = {.run = offline_run, .finish = note_closed, .sql = true},
    [STEP_ALLOW_READS] = {.run = online_run, .finish = note_reads, .sql = true, .vital = true},
    [STEP_BARRIER] = {.begin = barrier_begin, .run = barrier_run, .sql = true, .vital = true},
    [STEP_OPEN] = {.begin = open_begin, .run = open_run, .finish = note_open, .sql = true},
    [STEP_DROP_CLIENTS] = {.run = offline_run, .finish = note_dropped, .sql = true},
    [STEP_SET_ACKS] = {.run = acks_run, .finish = acks_finish, .sql = true, .vital = true},
    [STEP_FOLLOW] = {.begin = follow_begin, .run = follow_run, .sql = true},
    [STEP_STOP_RECEIVING] = {.run = stop_receiving_run, .sql = true},
    [STEP_START_APPLIER] = {.begin = applier_begin, .run = applier_run, .sql = true},
    [STEP_RESET_CHANNEL] = {.begin = reset_begin, .run = reset_run, .sql = true},
    [STEP_CLONE] = {.run = cancel_run, .finish = clone_finish, .sql = true},
    [STEP_CANCEL_CLONE] = {.begin = cancel_begin, .run = cancel_run, .finish = forget_clone, .sql = true},
};
