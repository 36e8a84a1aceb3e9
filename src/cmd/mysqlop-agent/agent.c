/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/agent.h"

#include <inttypes.h>
#include <signal.h>

#include "cmd/mysqlop-agent/accounts/reconciler.h"
#include "cmd/mysqlop-agent/dns.h"
#include "cmd/mysqlop-agent/mysqld/secrets.h"
#include "cmd/mysqlop-agent/replication/readers.h"
#include "cmd/mysqlop-agent/server/metrics.h"
#include "cmd/mysqlop-agent/volume/volume.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/uuid.h"
#include "mysql/server/paths.h"

#define TICK_USEC (100 * USEC_PER_MSEC)
#define EAGER_TICK_USEC (10 * USEC_PER_MSEC)
#define EAGER_USEC (1500 * USEC_PER_MSEC)

/* Until kube-proxy has caught up, clients of the primary's Service still arrive at the old one. Were it to
 * let them in, their pools would keep connections to a replica. */
#define DEMOTION_GRACE_USEC (3 * USEC_PER_SEC)

/* A quarter of the pod's grace period is for handing over, and the rest for mysqld. */
#define HANDOVER_USEC (15 * USEC_PER_SEC)
#define ISOLATION_USEC USEC_PER_SEC

void agent_hurry(Agent *agent) {
    agent->eager_until = clock_monotonic() + EAGER_USEC;
}

void agent_abort(Agent *agent, int r, const char *why) {
    log_error("Giving up: %s", why);
    supervisor_kill(agent, "the agent is exiting");
    sd_event_exit(agent->event, r);
}

void *agent_idle_job(Agent *agent, const WorkerType *type, size_t job_size, Worker **worker) {
    int r = *worker ? 0 : worker_new(agent->event, type, xcalloc(1, job_size), agent, worker);

    if (r < 0)
        agent_abort(agent, r, "cannot start a thread");
    return worker_job(*worker);
}

char *agent_peer_name(const Agent *agent, int member) {
    return xasprintf("%s-%d.%s", agent->cluster, member, agent->peer_domain);
}

static void take_instructions(Agent *agent, const DesiredState *desired) {
    DesiredState *own = &agent->desired;

    agent->orders_changed |=
        own->durability != desired->durability || own->generation != desired->generation ||
        own->failover_timeout != desired->failover_timeout || own->archiving != desired->archiving;
    own->archiving = desired->archiving;
    own->durability = desired->durability;
    own->failover_timeout = desired->failover_timeout;
    own->generation = agent->member.generation = desired->generation;

    agent->stopping = desired->stopping;
    json_unref(agent->donors);
    agent->donors = json_ref(desired->donors);
    text_replace(&agent->archived, json_as_string(desired->archived));
    agent->unreadable = desired->unreadable & MEMBER_BIT(agent->member.ordinal);
    agent->switchover_waits = desired->awaited & MEMBER_BIT(agent->member.ordinal);
    member_add_harmless(&agent->member, &desired->harmless);
    gtid_set_assign(&agent->harmless_to_log, &desired->harmless_to_log);
    tuner_take_orders(&agent->tuner, desired);
}

void agent_take_orders(Agent *agent, const DesiredState *desired, bool from_daemon) {
    if (agent->volume_failure)
        return;
    if (from_daemon && !member_knows_better(&agent->member, desired->record.epoch, desired->generation))
        take_instructions(agent, desired);

    bool waiting = agent->member.offered.epoch > agent->member.stored.record.epoch;
    if (member_offer(&agent->member, &desired->record) && !waiting)
        agent->steps.offered_at = clock_monotonic();

    agent_update(agent);
}

static void open_volume(Agent *agent) {
    _cleanup_error_ Error error = {};

    if (agent_since(agent, agent->volume_tried_at) < USEC_PER_SEC)
        return;
    agent->volume_tried_at = agent->now;

    int r = volume_open(&agent->member.stored, &agent->desired, &agent->volume_lock, &error);
    if (text_replace(&agent->volume_failure, r < 0 ? error_message(&error, r) : NULL) && r < 0)
        log_error("%s", agent->volume_failure);
    if (r < 0)
        return;

    const PersistentState *stored = &agent->member.stored;
    agent->member.generation = agent->desired.generation;
    log_info("mysqlop-agent " PACKAGE_VERSION " has opened volume %s, at epoch %" PRIu64 ".", stored->volume,
             stored->record.epoch);
    if (stored->opened > 0)
        log_notice("It went down as the primary, and has to learn whether it still is one.");
}

/* Time alone changes these. */
static void update_flags(Agent *agent) {
    Member *member = &agent->member;
    bool has_daemon = listener_has_daemon(&agent->listener), leads = member_leads(member);
    usec_t stopped_at = agent->supervisor.stopped_at;

    member->durability = agent->desired.durability;

    /* The wait gives the daemon its chance to fail over instead. */
    member->confirmed = agent_since(agent, stopped_at) >= agent->desired.failover_timeout &&
                        (has_daemon || peers_agreeing(agent, stopped_at) >= member->stored.record.acks);

    if (has_daemon)
        agent->daemon_at = agent->monitor.company_at = agent->now;
    member->isolated = agent->monitor.answered_at > agent->monitor.company_at + ISOLATION_USEC;

    if (member_is(member, &member->stored.record.primary) && member->server.state == SERVER_RUNNING)
        agent->led_at = agent->now;
    member->in_demotion_grace = agent->led_at > 0 && agent_since(agent, agent->led_at) < DEMOTION_GRACE_USEC;
    former_address_update(&agent->former_address, member, agent->address, has_daemon, clock_realtime());

    if (member->terminating && (agent->stopping || agent_since(agent, agent->daemon_at) >= ISOLATION_USEC ||
                                agent_since(agent, agent->terminating_since) >= HANDOVER_USEC ||
                                (leads && member->sampled && member->server.followers == 0)))
        member->handover_expired = true;
}

/* When the whole cluster stops, the primary goes first, so that its last commits are acknowledged. */
static void update_terminating(Agent *agent) {
    bool needed = agent->stopping && agent->member.source.reachable &&
                  agent_since(agent, agent->terminating_since) < AGENT_DRAIN_USEC + USEC_PER_SEC;

    if (agent->terminating_since > 0 && !needed)
        agent->member.terminating = true;
}

static int on_tick(sd_event_source *source, usec_t time, void *userdata) {
    Agent *agent = userdata;

    agent->tick_at = USEC_INFINITY;
    agent_update(agent);
    return 0;
}

static void arm_tick(Agent *agent) {
    usec_t delay = agent_is_eager(agent) ? EAGER_TICK_USEC : TICK_USEC;

    if (agent->tick_at <= agent->now + delay)
        return;
    agent->tick_at = agent->now + delay;

    int r = timer_arm(agent->event, &agent->tick, delay, on_tick, agent);
    if (r < 0)
        agent_abort(agent, r, "cannot set a timer");
}

static void update_member(Agent *agent) {
    supervisor_update(agent);
    probe_update(agent);
    update_flags(agent);
    reporter_update(agent); /* before a step begins, while the last look at mysqld still counts */
    tuner_update(agent);
    slow_log_update(agent); /* before mysqld starts */
    steward_update(agent);
    steps_update(agent);
    monitor_update(agent);
    disk_update(agent);
    retention_update(agent);
    chores_update(agent);
    readers_update(agent);
    peers_update(agent);
}

void agent_update(Agent *agent) {
    agent->now = clock_monotonic();
    update_terminating(agent);
    secrets_update(agent);

    if (agent->volume_failure && agent->member.terminating)
        sd_event_exit(agent->event, 0);
    else if (agent->volume_failure)
        open_volume(agent);

    if (agent->volume_failure)
        reporter_update(agent);
    else
        update_member(agent);
    arm_tick(agent);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
    Agent *agent = userdata;

    if (info->ssi_signo == SIGCHLD) {
        supervisor_reap(agent);
    } else if (agent->terminating_since == 0) {
        log_info("Told to stop.");
        agent->terminating_since = clock_monotonic();
    }
    agent_update(agent);
    return 0;
}

/* Before any worker exists, so that all inherit the mask. */
static int watch_signals(Agent *agent) {
    static const int numbers[ELEMENTSOF(agent->signals)] = {SIGTERM, SIGINT, SIGCHLD};

    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ELEMENTSOF(numbers); i++) {
        sigset_t set;

        sigemptyset(&set);
        sigaddset(&set, numbers[i]);
        sigprocmask(SIG_BLOCK, &set, NULL);

        int r = sd_event_add_signal(agent->event, &agent->signals[i], numbers[i], on_signal, agent);
        if (r < 0)
            return r;
    }
    return 0;
}

static int read_identity(Agent *agent, Error *error) {
    const char *name = getenv(AGENT_ENV_MEMBER), *domain = getenv(AGENT_ENV_PEER_DOMAIN);
    const char *dash = name ? strrchr(name, '-') : NULL;
    uint64_t ordinal;

    if (!dash || text_to_u64(dash + 1, &ordinal) < 0 || ordinal >= MEMBERS_MAX || isempty(domain))
        return error_set(error, -EINVAL,
                         AGENT_ENV_MEMBER " and " AGENT_ENV_PEER_DOMAIN " do not name a member");

    agent->member.ordinal = (int) ordinal;
    agent->cluster = xstrndup(name, (size_t) (dash - name));
    agent->peer_domain = xstrdup(domain);

    int r = address_resolve(strempty(getenv(AGENT_ENV_ADDRESS)), agent->address, error);
    if (r < 0)
        return r;

    r = file_read(PATH_REPLICATION_KEY, AGENT_MESSAGE_MAX, &agent->replication_key, NULL);
    return r < 0 ? error_wrap(error, r, "cannot read " PATH_REPLICATION_KEY) : 0;
}

int agent_new(Agent **ret, Error *error) {
    _cleanup_(agent_freep) Agent *agent = new0(Agent, 1);

    agent->volume_lock = -1;
    agent->volume_failure = xstrdup("the volume is being opened");
    agent->tick_at = USEC_INFINITY;
    agent->supervisor.stopped_at = clock_monotonic();
    uuid_random(agent->member.spare_uuid);

    int r = log_start_queue();
    if (r >= 0)
        r = sd_event_default(&agent->event);
    if (r >= 0)
        r = watch_signals(agent);
    if (r >= 0)
        r = sql_library_init();
    if (r >= 0)
        r = read_identity(agent, error);
    if (r >= 0)
        r = tuner_init(&agent->tuner, error);
    if (r >= 0)
        r = listener_init(agent, error);
    if (r < 0)
        return r;

    agent->metrics = agent_metrics_new(agent);
    agent_update(agent);
    *ret = TAKE_PTR(agent);
    return 0;
}

void agent_free(Agent *agent) {
    if (!agent)
        return;

    agent_metrics_free(agent->metrics);
    steward_free(agent->steward);
    secrets_free(agent->secrets);
    listener_done(&agent->listener);
    peers_done(agent);
    chores_done(&agent->chores);
    readers_free(agent->readers);
    worker_free(agent->disk.worker);
    worker_free(agent->retention);
    worker_free(agent->slow_log);
    tuner_done(&agent->tuner);
    cloner_done(&agent->cloner);
    steps_done(&agent->steps);
    probe_done(&agent->probe);
    monitor_done(&agent->monitor);
    supervisor_done(&agent->supervisor);

    desired_state_done(&agent->desired);
    member_done(&agent->member);
    gtid_set_done(&agent->harmless_to_log);
    free(agent->archived);
    free(agent->volume_failure);
    free(agent->replication_key);
    json_unref(agent->settings);
    json_unref(agent->donors);
    free(agent->peer_domain);
    free(agent->cluster);
    /* The volume's lock goes with the process, and so not before mysqld has. */

    ARRAY_FOREACH (source, agent->signals, ELEMENTSOF(agent->signals))
        sd_event_source_disable_unref(*source);
    sd_event_source_disable_unref(agent->tick);
    sd_event_unref(agent->event);
    free(agent);
}
