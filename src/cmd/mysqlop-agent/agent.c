/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/agent.h"

#include <inttypes.h>
#include <signal.h>

#include "api/mysql/settings.h"
#include "cmd/mysqlop-agent/accounts/login-cache.h"
#include "cmd/mysqlop-agent/accounts/migrator.h"
#include "cmd/mysqlop-agent/accounts/reconciler.h"
#include "cmd/mysqlop-agent/identity.h"
#include "cmd/mysqlop-agent/init/runner.h"
#include "cmd/mysqlop-agent/instructions.h"
#include "cmd/mysqlop-agent/mysqld/config-manager.h"
#include "cmd/mysqlop-agent/mysqld/exit-watch.h"
#include "cmd/mysqlop-agent/mysqld/monitor.h"
#include "cmd/mysqlop-agent/mysqld/secrets.h"
#include "cmd/mysqlop-agent/mysqld/slow-log.h"
#include "cmd/mysqlop-agent/mysqld/supervisor.h"
#include "cmd/mysqlop-agent/replication/backlog-meter.h"
#include "cmd/mysqlop-agent/replication/binlog-access.h"
#include "cmd/mysqlop-agent/replication/clone.h"
#include "cmd/mysqlop-agent/replication/primary-tasks.h"
#include "cmd/mysqlop-agent/replication/readers.h"
#include "cmd/mysqlop-agent/replication/source-check.h"
#include "cmd/mysqlop-agent/replication/workload.h"
#include "cmd/mysqlop-agent/server/announcer.h"
#include "cmd/mysqlop-agent/server/daemon-links.h"
#include "cmd/mysqlop-agent/server/listener.h"
#include "cmd/mysqlop-agent/server/metrics.h"
#include "cmd/mysqlop-agent/server/peers.h"
#include "cmd/mysqlop-agent/server/report-builder.h"
#include "cmd/mysqlop-agent/server/reporter.h"
#include "cmd/mysqlop-agent/step-runner.h"
#include "cmd/mysqlop-agent/steps.h"
#include "cmd/mysqlop-agent/upstream/access.h"
#include "cmd/mysqlop-agent/upstream/check.h"
#include "cmd/mysqlop-agent/upstream/takeover.h"
#include "cmd/mysqlop-agent/volume/disk-check.h"
#include "cmd/mysqlop-agent/volume/retention.h"
#include "cmd/mysqlop-agent/volume/volume.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "lib/base/text.h"
#include "lib/uuid.h"
#include "protocol/agent.h"
#include "topology/election/describe.h"
#include "topology/member/failure-detector.h"
#include "topology/member/former-address.h"
#include "topology/member/shutdown.h"
#include "topology/member/upstream.h"

#define TICK_USEC (100 * USEC_PER_MSEC)
#define VOLUME_RETRY_USEC USEC_PER_SEC

/* After a new record or a start of mysqld, clients may be waiting for this member. For a while the agent is
 * then "eager": it ticks, polls mysqld and checks the source much more often. */
#define EAGER_USEC (1500 * USEC_PER_MSEC)
#define EAGER_TICK_USEC (10 * USEC_PER_MSEC)

typedef struct Agent {
    sd_event *event;
    sd_event_source *tick;
    usec_t tick_at; /* when the timer is set to fire, or USEC_INFINITY */
    usec_t eager_until;
    usec_t stop_requested_at; /* 0 until SIGTERM or SIGINT */
    WorkerGroup workers;

    Identity identity;
    Instructions instructions;
    Member member;
    FormerAddress former_address;

    /* Until the volume is open, the agent only reports why it is not. */
    char *volume_failure; /* NULL once it is open */
    usec_t volume_tried_at;
    int volume_lock; /* never closed: it must be held until mysqld is gone, so it ends with the process */

    /* The parts. */
    Supervisor *supervisor;
    ExitWatch *exit_watch; /* NULL unless mysqld has come up */
    Monitor *monitor;
    ConfigManager *config;
    Secrets *secrets;
    SlowLog *slow_log;
    StepRunner *steps;
    SourceCheck *source_check;
    UpstreamAccess *upstream_access;
    UpstreamCheck *upstream_check;
    Takeover *takeover;
    Cloner *cloner;
    PrimaryTasks *primary_tasks;
    Workload *workload;
    Readers *readers;
    BinlogAccess *binlog_access;
    Migrator *migrator;
    BacklogMeter *backlog;
    DiskCheck *disk_check;
    Retention *retention;
    AccountReconciler *accounts;
    LoginCache *logins;
    InitRunner *init;
    DaemonLinks *links;
    Reporter *reporter;
    Announcer *announcer;
    Listener *listener;
    Peers *peers;
    AgentMetrics *metrics;
} Agent;

static void agent_update(Agent *agent);

static void agent_become_eager(Agent *agent) {
    agent->eager_until = clock_monotonic() + EAGER_USEC;
}

/* Ends the process, and mysqld with it. The kubelet then restarts the container. */
static void agent_abort(Agent *agent, int r, const char *why) {
    log_error("Giving up: %s", why);
    supervisor_kill(agent->supervisor, "the agent is exiting");
    sd_event_exit(agent->event, r);
}

static DiskEvidence gather_disk_evidence(const Agent *agent) {
    DiskEvidence disk = disk_check_evidence(agent->disk_check);
    usec_t storing_for = step_runner_storing_for(agent->steps);

    disk.busy_for = MAX(disk.busy_for, storing_for);
    return disk;
}

/* ---- 1. Observe
 *
 * A part notifies as soon as it has news, so each update finds news from one part at most. The order in which
 * the parts are asked therefore does not matter. */

static void collect_desired_state(Agent *agent) {
    _cleanup_desired_state_ DesiredState desired = {};
    Member *member = &agent->member;

    /* Without the volume there is no stored epoch to judge the desired state by, so it is dropped. The daemon
     * sends it again once the member reports that it does not know the leader. */
    if (!listener_collect(agent->listener, &desired) || agent->volume_failure)
        return;
    daemon_links_note_leader(agent->links);

    if (!member_knows_better(member, desired.record.epoch, desired.generation)) {
        instructions_assign(&agent->instructions, &desired, member->ordinal);
        member->durability = desired.durability;
        member->generation = desired.generation;
        member_add_harmless(member, &desired.harmless);
        config_manager_offer(agent->config, &desired);
        upstream_access_offer(agent->upstream_access, desired.upstream);
    }
    member_offer(member, &desired.record);
}

static void collect_peer_record(Agent *agent) {
    _cleanup_record_ Record record = {};

    if (peers_collect(agent->peers, &agent->member.stored.record, &record))
        member_offer(&agent->member, &record);
}

static void adopt_stored_state(Agent *agent, const PersistentState *stored) {
    Member *member = &agent->member;

    if (stored->record.epoch != member->stored.record.epoch) {
        _cleanup_free_ char *text = record_describe(&stored->record, agent->identity.cluster);

        log_info("The topology has changed: %s.", text);
        step_runner_end_back_off(agent->steps);
        agent_become_eager(agent);
    }
    if (streq(stored->uuid, member->spare_uuid))
        uuid_random(member->spare_uuid);
    member_note_stored(member, stored);
}

static int start_clone(Agent *agent, const ReplicationSource *source) {
    const CloneRequest request = {
        .member = &agent->member,
        .source = source,
        .suggested_donors = agent->instructions.donors,
        .attempts = step_runner_failures(agent->steps, STEP_CLONE),
        .version = monitor_observation(agent->monitor)->version,
        .password = supervisor_process(agent->supervisor)->password,
    };

    return cloner_start(agent->cloner, &request);
}

/* What a step does to the other parts once its blocking half has succeeded. */
static int finish_step(Agent *agent, StepResult *ended) {
    const Server *server = &agent->member.server;

    switch (ended->step) {
    case STEP_STORE_STATE:
        adopt_stored_state(agent, ended->stored);
        return 0;
    case STEP_EXIT:
        return sd_event_exit(agent->event, 0);
    case STEP_START:
        return supervisor_start(agent->supervisor, &ended->error);
    case STEP_STOP:
        /* A clean shutdown answers OK to every commit that waits for an acknowledgement. */
        assert(!access_allows_commits(server->access));
        if (server->clone == CLONE_DONE)
            supervisor_kill(agent->supervisor, "its data is being replaced");
        supervisor_stop(agent->supervisor);
        return 0;
    case STEP_KILL:
        supervisor_kill(agent->supervisor,
                        "its commits wait for replicas whose clone waits for those commits");
        return 0;
    case STEP_CLONE:
        return start_clone(agent, ended->replication_source);
    default:
        return 0;
    }
}

static void handle_step_failure(Agent *agent, StepResult *ended, int r) {
    step_runner_note_failure(agent->steps, ended->step, r, &ended->error);

    if (r == -ESTALE)
        agent_abort(agent, r, "the volume has been emptied");
    else if (step_failure_is_unsafe(ended->step))
        supervisor_kill(agent->supervisor, "cannot tell whether it accepts writes");
}

static void collect_step_result(Agent *agent) {
    const MysqldProcess *process = supervisor_process(agent->supervisor);
    StepResult ended;

    if (!step_runner_collect(agent->steps, &ended))
        return;

    /* What a statement did ends with the mysqld that ran it, and a failure is then only to be expected. */
    bool outlived_mysqld = step_needs_mysqld(ended.step) && (process->state != MYSQLD_RUNNING ||
                                                             process->killed || agent->member.server.dying);

    int r = ended.result;
    if (r >= 0 && !outlived_mysqld)
        r = finish_step(agent, &ended);

    if (r >= 0)
        step_runner_note_success(agent->steps, ended.step);
    else if (!outlived_mysqld)
        handle_step_failure(agent, &ended, r);

    agent->member.lost_relay_logs |= ended.lost_relay_logs;
    member_note_step_ended(&agent->member, ended.step, r >= 0 && !outlived_mysqld);
    if (ended.step == STEP_STORE_STATE && r < 0)
        agent->instructions.needs_storing = true;
    if (step_resets_goal(ended.step))
        source_check_renew_goal(agent->source_check);
    upstream_check_note_step_ended(agent->upstream_check, ended.step);
    error_done(&ended.error);
}

static void collect_clone_result(Agent *agent) {
    CloneState result;

    if (!cloner_collect(agent->cloner, &result))
        return;

    agent->member.server.clone = result;
    if (result == CLONE_DONE)
        step_runner_forget_failures(agent->steps, STEP_CLONE);
    else
        step_runner_back_off(agent->steps, STEP_CLONE);
}

static void copy_observation(Member *member, const MysqldObservation *observed) {
    Server *server = &member->server;
    const Status *status = &observed->status;

    gtid_set_assign(&server->executed, &status->executed);
    gtid_set_assign(&server->held, &observed->held);
    server->semi_sync_replicas = status->semi_sync_replicas;
    server->has_channel = status->has_channel;
    server->receiving = status->receiving;
    server->connected = status->connected;
    server->applying = status->applying;
    server->applier_failures = observed->applier_failures;
    server->from_upstream = status->from_upstream;
    gtid_set_assign(&server->upstream_received, status->from_upstream ? &status->received : &(GtidSet){});
    memcpy(server->upstream_uuid, status->source_uuid, sizeof(server->upstream_uuid));
    server->relay_size = status->relay_size;
    server->has_prepared = status->has_prepared;
    member->sampled = observed->is_current;
    member_add_harmless(member, &observed->harmless);
}

static void collect_mysqld_poll(Agent *agent) {
    DiskEvidence disk = gather_disk_evidence(agent);
    MemberFault disk_fault = failure_detect_disk(&disk, agent->instructions.persistent.failover_timeout);

    if (!monitor_collect(agent->monitor, &agent->member, step_runner_idle_since(agent->steps),
                         disk_fault != MEMBER_FAULT_NONE))
        return;
    copy_observation(&agent->member, monitor_observation(agent->monitor));
    backlog_meter_observe(agent->backlog, monitor_observation(agent->monitor),
                          readers_blocker(agent->readers));

    if (agent->member.server.state == MYSQLD_STARTING) {
        supervisor_note_running(agent->supervisor);
        agent->exit_watch =
            exit_watch_new(agent->event, agent->workers.notifier, supervisor_process(agent->supervisor)->pid);
        step_runner_forget_failures(agent->steps, STEP_START);
        config_manager_note_start_result(agent->config, NULL);
        agent_become_eager(agent);
    }
}

static void reap_mysqld(Agent *agent) {
    MysqldExit how = supervisor_reap(agent->supervisor);

    if (how == MYSQLD_EXIT_NONE)
        return;

    if (how == MYSQLD_EXIT_START_CRASHED || how == MYSQLD_EXIT_START_REFUSED)
        step_runner_back_off(agent->steps, STEP_START);
    if (how == MYSQLD_EXIT_START_REFUSED)
        config_manager_note_start_result(agent->config, supervisor_process(agent->supervisor)->start_failure);

    member_note_mysqld_exited(&agent->member);
    exit_watch_free(TAKE_PTR(agent->exit_watch));
    monitor_reset(agent->monitor);
    backlog_meter_observe(agent->backlog, monitor_observation(agent->monitor), false);
    cloner_reset(agent->cloner);
}

static void open_volume(Agent *agent, usec_t now) {
    _cleanup_error_ Error error = {};
    DesiredState *persistent = &agent->instructions.persistent;
    Member *member = &agent->member;

    if (time_since(now, agent->volume_tried_at) < VOLUME_RETRY_USEC)
        return;
    agent->volume_tried_at = now;

    int r = volume_open(&member->stored, persistent, &agent->volume_lock, &error);
    if (r < 0) {
        if (text_replace(&agent->volume_failure, error_message(&error, r)))
            log_error("%s", agent->volume_failure);
        return;
    }

    free(TAKE_PTR(agent->volume_failure));
    member->durability = persistent->durability;
    member->generation = persistent->generation;
    upstream_access_load(agent->upstream_access);
    takeover_load(agent->takeover);
    log_info("mysqlop-agent " PACKAGE_VERSION " has opened volume %s, at epoch %" PRIu64 ".",
             member->stored.volume, member->stored.record.epoch);
    if (member->stored.opened > 0)
        log_notice("This member went down as the primary, and has to learn whether it is still the primary.");
}

static void observe(Agent *agent) {
    Member *member = &agent->member;

    collect_desired_state(agent);
    collect_peer_record(agent);
    collect_step_result(agent);
    collect_clone_result(agent);
    collect_mysqld_poll(agent);
    if (agent->volume_failure && agent->stop_requested_at == 0)
        open_volume(agent, clock_monotonic());

    member->server.state = supervisor_process(agent->supervisor)->state;
    member->server.dying = exit_watch_has_fired(agent->exit_watch);
    source_check_collect(agent->source_check, member_source_to_check(member), &member->source);
    upstream_check_collect(agent->upstream_check, upstream_access_text(agent->upstream_access),
                           monitor_observation(agent->monitor), member);
}

/* ---- 2. Conclude */

static FailureEvidence gather_evidence(Agent *agent, usec_t now) {
    const MysqldProcess *process = supervisor_process(agent->supervisor);
    Step failed = step_runner_failed_step(agent->steps);

    return (FailureEvidence){
        .now = now,
        .failover_timeout = agent->instructions.persistent.failover_timeout,
        .mysqld = monitor_observation(agent->monitor)->history,
        .source = source_check_history(agent->source_check),
        .daemon = daemon_links_update(agent->links, now),
        .disk = gather_disk_evidence(agent),
        .mysqld_stopped_at = process->stopped_at,
        .confirming_voters =
            peers_count_agreeing(agent->peers, &agent->member.stored.record, process->stopped_at),
        .volume_unusable = agent->volume_failure,
        .settings_unusable = config_manager_fault(agent->config),
        .start_failed = process->start_failure,
        /* Another primary would fare no better with what spec.source says. */
        .step_failures = failed == STEP_FOLLOW_UPSTREAM ? 0 : step_runner_failures(agent->steps, failed),
    };
}

static FailureVerdict conclude(Agent *agent, const FailureEvidence *evidence) {
    Member *member = &agent->member;
    const ShutdownInput shutdown = {
        .now = evidence->now,
        .requested_at = agent->stop_requested_at,
        .leader_at = evidence->daemon.leader_at,
        .drain_timeout = DRAIN_TIMEOUT_USEC,
        .cluster_stopping = agent->instructions.cluster_stopping,
    };

    FailureVerdict verdict = failure_detect(member, evidence);
    member->failures = verdict.failures;
    member->shutdown = shutdown_next_state(member, &shutdown);
    member->confining_accounts = takeover_delays_opening(agent->takeover);

    if (!agent->volume_failure)
        former_address_update(&agent->former_address, member, agent->identity.address,
                              evidence->daemon.has_leader, clock_realtime());
    member_update_progress(member, evidence->now);

    if (upstream_cutover_waits(member))
        agent->eager_until = MAX(agent->eager_until, evidence->now + TICK_USEC);

    /* At the pace of ordinary ticks, the time-out for the source would be noticed up to a tick late. */
    usec_t silent_at = failure_source_heard_at(evidence) + evidence->failover_timeout;
    if (member_source_to_check(member) && evidence->now < silent_at && silent_at <= evidence->now + TICK_USEC)
        agent->eager_until = MAX(agent->eager_until, silent_at + TICK_USEC);
    return verdict;
}

/* ---- 3. Report */

/* Returns whether the member is ready for clients. */
static bool report(Agent *agent, usec_t now, const FailureVerdict *verdict) {
    _cleanup_report_ Report latest = {};
    const ReportInput input = {
        .member = &agent->member,
        .dns_domain = agent->identity.dns_domain,
        .fault = verdict->fault,
        .process = supervisor_process(agent->supervisor),
        .mysqld = monitor_observation(agent->monitor),
        .settings = config_manager_status(agent->config),
        .clone = cloner_status(agent->cloner),
        .upstream = upstream_check_status(agent->upstream_check),
        .workload = workload_findings(agent->workload),
        .init = init_runner_status(agent->init),
        .backlog = backlog_meter_estimate(agent->backlog, now),
        .knows_leader = daemon_links_know_leader(agent->links),
        .volume_failure = agent->volume_failure,
        .settings_fault = config_manager_fault(agent->config),
        .step_failure = step_runner_failure(agent->steps),
        .applier_blocker = readers_blocker(agent->readers),
        .events_doubt = takeover_doubt(agent->takeover),
    };

    report_build(&input, &latest);
    login_cache_report(agent->logins, &latest);

    _cleanup_announcement_ Announcement announcement =
        announcement_build(&agent->member, &latest, agent->instructions.addresses);
    announcer_update(agent->announcer, &announcement);

    bool ready = reporter_update(agent->reporter, now, &latest);

    const MemberMetrics metrics = {
        .report = reporter_last_sent(agent->reporter),
        .primary = member_is_primary(&agent->member),
        .ready = ready,
        .lag = input.mysqld->lag,
        .process = input.process,
    };
    agent_metrics_update(agent->metrics, &metrics);
    listener_set_ready(agent->listener, ready);
    return ready;
}

/* ---- 4. Act */

/* What a step does to the other parts before its blocking half begins. */
static void begin_step(Agent *agent, usec_t now, Step step) {
    switch (step) {
    case STEP_STORE_STATE:
        agent->instructions.needs_storing = false;
        break;
    case STEP_START:
        supervisor_renew_password(agent->supervisor);
        config_manager_note_start(agent->config);
        break;
    case STEP_FOLLOW:
    case STEP_FOLLOW_UPSTREAM:
    case STEP_START_APPLIER:
        monitor_expect_applier(agent->monitor, now);
        break;
    case STEP_RESET_CHANNEL:
        monitor_forget_applier(agent->monitor);
        break;
    case STEP_CANCEL_CLONE:
        cloner_abandon(agent->cloner);
        break;
    default:
        break;
    }

    const StepInput input = {
        .member = &agent->member,
        .instructions = &agent->instructions.persistent,
        .settings = config_manager_settings(agent->config),
        .password = supervisor_process(agent->supervisor)->password,
        .upstream_access = upstream_access_text(agent->upstream_access),
        .upstream_checks_name = upstream_check_status(agent->upstream_check)->checks_name,
    };
    member_note_step_began(&agent->member, step);
    upstream_check_note_step_began(agent->upstream_check, step);
    step_runner_begin(agent->steps, step, &input);
}

static void act(Agent *agent, usec_t now, const FailureVerdict *verdict) {
    const MysqldProcess *process = supervisor_process(agent->supervisor);

    supervisor_update(agent->supervisor, now, settings_log_values(config_manager_settings(agent->config)));
    if (verdict->mysqld_hung)
        supervisor_kill(agent->supervisor, "it does not answer");

    const char *overdue = step_runner_check_deadlines(agent->steps, now, &agent->member);
    if (overdue)
        supervisor_kill(agent->supervisor, overdue);

    const StepConditions conditions = {
        .settings_ready = config_manager_allows_start(agent->config),
        .mysqld_is_ending =
            process->state == MYSQLD_STOPPING || process->killed || agent->member.server.dying,
        .needs_storing = agent->instructions.needs_storing,
    };
    Step step = step_runner_choose(agent->steps, now, &agent->member, conditions);
    if (step != STEP_IDLE)
        begin_step(agent, now, step);
}

/* ---- 5. Schedule
 *
 * These calls only start work, whose results come back through stage 1. None reads what another writes, so
 * their order does not matter. */

static void schedule(Agent *agent, const FailureEvidence *evidence, bool ready) {
    const MysqldProcess *process = supervisor_process(agent->supervisor);
    const MysqldObservation *mysqld = monitor_observation(agent->monitor);
    const Instructions *instructions = &agent->instructions;
    const Member *member = &agent->member;
    const char *password = process->password;
    Json *settings = config_manager_settings(agent->config);
    usec_t now = evidence->now;
    bool eager = now < agent->eager_until, has_leader = evidence->daemon.has_leader;
    const ReadersInput readers = {
        .member = member,
        .instructions = instructions,
        .mysqld = mysqld,
        .lag = MAX(mysqld->lag, upstream_check_status(agent->upstream_check)->lag),
        .password = password,
        .ready = ready,
        .has_leader = has_leader,
    };

    monitor_update(agent->monitor, member, evidence, process, step_runner_idle_since(agent->steps), eager);
    source_check_update(agent->source_check, member, evidence, eager);
    upstream_access_update(agent->upstream_access, now, member);
    upstream_check_update(agent->upstream_check, now, member);
    takeover_update(agent->takeover, now, member, upstream_access_text(agent->upstream_access), password);
    config_manager_update(agent->config, now, member, password);
    account_reconciler_update(agent->accounts, now, member, password);
    login_cache_update(agent->logins, now, process);
    primary_tasks_update(agent->primary_tasks, now, member, mysqld, &instructions->harmless_to_log, password);
    init_runner_update(agent->init, now, member, instructions->init, password);
    workload_update(agent->workload, now, member, password);
    readers_update(agent->readers, now, &readers);
    binlog_access_update(agent->binlog_access, now, member, password);
    migrator_update(agent->migrator, now, member, instructions->cluster_guarded, password);
    backlog_meter_update(agent->backlog, now, password);
    retention_update(agent->retention, now, member, instructions, settings, password);
    slow_log_update(agent->slow_log, now, settings_log_values(settings));
    peers_update(agent->peers, now, member, has_leader);

    int r = disk_check_update(agent->disk_check, now, member);
    if (r < 0)
        agent_abort(agent, r, "the volume has been emptied");
}

static int use_certificates(Agent *agent, const TlsFiles *tls, Error *error) {
    int r = listener_set_certificates(agent->listener, tls, error);
    if (r < 0)
        return r;

    r = announcer_set_certificates(agent->announcer, tls, error);
    if (r < 0)
        return r;

    return peers_set_certificates(agent->peers, tls, error);
}

static void follow_secrets(Agent *agent, usec_t now) {
    _cleanup_free_ char *root_password = account_reconciler_collect_root_password(agent->accounts);

    if (root_password)
        secrets_set_root_password(agent->secrets, root_password);

    const TlsFiles *renewed = secrets_poll(agent->secrets, now);
    if (renewed) {
        _cleanup_error_ Error error = {};

        int r = use_certificates(agent, renewed, &error);
        secrets_note_agent_reload(agent->secrets, r, &error);
    }
    secrets_update_mysqld(agent->secrets, supervisor_process(agent->supervisor));
}

/* ---- The loop */

static int on_tick(sd_event_source *source, usec_t time, void *userdata) {
    Agent *agent = userdata;

    agent->tick_at = USEC_INFINITY;
    agent_update(agent);
    return 0;
}

static void arm_tick(Agent *agent, usec_t now) {
    usec_t delay = now < agent->eager_until ? EAGER_TICK_USEC : TICK_USEC;

    if (agent->tick_at <= now + delay)
        return;
    agent->tick_at = now + delay;

    int r = timer_arm(agent->event, &agent->tick, delay, on_tick, agent);
    if (r < 0)
        agent_abort(agent, r, "cannot set a timer");
}

static void agent_update(Agent *agent) {
    observe(agent);

    usec_t now = clock_monotonic();
    FailureEvidence evidence = gather_evidence(agent, now);
    FailureVerdict verdict = conclude(agent, &evidence);
    bool ready = report(agent, now, &verdict);

    if (!agent->volume_failure) {
        act(agent, now, &verdict);
        schedule(agent, &evidence, ready);
    } else if (member_is_terminating(&agent->member))
        sd_event_exit(agent->event, 0);

    follow_secrets(agent, now);
    if (agent->workers.error < 0)
        agent_abort(agent, agent->workers.error, "cannot start a thread");
    arm_tick(agent, now);
}

static void on_change(void *userdata) {
    agent_update(userdata);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
    Agent *agent = userdata;

    if (info->ssi_signo == SIGCHLD) {
        reap_mysqld(agent);
    } else if (agent->stop_requested_at == 0) {
        log_info("Told to stop.");
        agent->stop_requested_at = clock_monotonic();
    }
    agent_update(agent);
    return 0;
}

/* Must be called before any worker exists, so that every worker inherits the signal mask. */
static int watch_signals(Agent *agent) {
    static const int numbers[] = {SIGTERM, SIGINT, SIGCHLD};

    signal(SIGPIPE, SIG_IGN);
    ARRAY_FOREACH (number, numbers, ELEMENTSOF(numbers)) {
        int r = signal_watch(agent->event, *number, on_signal, agent);
        if (r < 0)
            return r;
    }
    return 0;
}

static void agent_free(Agent *agent) {
    if (!agent)
        return;

    agent_metrics_free(agent->metrics);
    account_reconciler_free(agent->accounts);
    login_cache_free(agent->logins);
    init_runner_free(agent->init);
    announcer_free(agent->announcer);
    reporter_free(agent->reporter);
    daemon_links_free(agent->links);
    listener_free(agent->listener);
    peers_free(agent->peers);
    retention_free(agent->retention);
    disk_check_free(agent->disk_check);
    backlog_meter_free(agent->backlog);
    migrator_free(agent->migrator);
    binlog_access_free(agent->binlog_access);
    readers_free(agent->readers);
    workload_free(agent->workload);
    primary_tasks_free(agent->primary_tasks);
    cloner_free(agent->cloner);
    takeover_free(agent->takeover);
    upstream_check_free(agent->upstream_check);
    upstream_access_free(agent->upstream_access);
    source_check_free(agent->source_check);
    step_runner_free(agent->steps);
    slow_log_free(agent->slow_log);
    secrets_free(agent->secrets);
    config_manager_free(agent->config);
    monitor_free(agent->monitor);
    exit_watch_free(agent->exit_watch);
    supervisor_free(agent->supervisor);

    member_done(&agent->member);
    instructions_done(&agent->instructions);
    identity_done(&agent->identity);
    free(agent->volume_failure);

    sd_event_source_disable_unref(agent->tick);
    sd_event_unref(agent->event);
    free(agent);
}
DEFINE_CLEANUP(Agent *, agent_free)

static int create_parts(Agent *agent, Error *error) {
    _cleanup_(tls_files_done) TlsFiles tls = {};
    const Notifier notifier = {on_change, agent};
    const Identity *identity = &agent->identity;
    WorkerGroup *workers = &agent->workers;

    *workers = (WorkerGroup){.event = agent->event, .notifier = notifier};

    int r = config_manager_new(workers, identity, &agent->config, error);
    if (r < 0)
        return r;

    r = tls_files_read(&tls, error);
    if (r < 0)
        return r;

    agent->supervisor = supervisor_new(agent->event);
    agent->monitor = monitor_new(workers);
    agent->secrets = secrets_new(workers, &tls);
    agent->slow_log = slow_log_new(workers);
    agent->steps = step_runner_new(workers, identity);
    agent->source_check = source_check_new(workers, identity);
    agent->upstream_access = upstream_access_new(workers);
    agent->upstream_check = upstream_check_new(workers);
    agent->takeover = takeover_new(workers);
    agent->cloner = cloner_new(workers, identity);
    agent->primary_tasks = primary_tasks_new(workers);
    agent->workload = workload_new(workers);
    agent->readers = readers_new(workers);
    agent->binlog_access = binlog_access_new(workers);
    agent->migrator = migrator_new(workers);
    agent->backlog = backlog_meter_new(workers);
    agent->disk_check = disk_check_new(workers);
    agent->retention = retention_new(workers);
    agent->accounts = account_reconciler_new(workers, identity);
    agent->logins = login_cache_new(workers, identity);
    agent->init = init_runner_new(workers);
    agent->links = daemon_links_new(notifier);
    agent->reporter = reporter_new(agent->links);
    agent->peers = peers_new(agent->event, notifier, identity);

    r = peers_set_certificates(agent->peers, &tls, error);
    if (r < 0)
        return r;

    const ListenerOptions options = {
        .notifier = notifier,
        .links = agent->links,
        .accounts = agent->accounts,
        .logins = agent->logins,
        .member = &agent->member,
        .instructions = &agent->instructions.persistent,
    };
    r = listener_new(agent->event, &options, &tls, &agent->listener, error);
    if (r < 0)
        return r;

    r = announcer_new(agent->event, &tls, &agent->announcer, error);
    if (r < 0)
        return r;

    agent->metrics = agent_metrics_new(workers);
    return 0;
}

int agent_run(Error *error) {
    _cleanup_(agent_freep) Agent *agent = new0(Agent, 1);

    agent->volume_lock = -1;
    agent->volume_failure = xstrdup("the volume is being opened");
    agent->tick_at = USEC_INFINITY;
    uuid_random(agent->member.spare_uuid);

    int r = log_start_queue();
    if (r < 0)
        return r;

    r = sd_event_default(&agent->event);
    if (r < 0)
        return r;

    r = watch_signals(agent);
    if (r < 0)
        return r;

    r = sql_library_init();
    if (r < 0)
        return r;

    r = identity_read(&agent->identity, error);
    if (r < 0)
        return r;
    agent->member.ordinal = agent->identity.ordinal;

    r = create_parts(agent, error);
    if (r < 0)
        return r;

    agent_update(agent);
    return sd_event_loop(agent->event);
}
