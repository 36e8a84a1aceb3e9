/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent: PID 1 of a member's container. Its loop owns all state and never blocks. The parts below keep
 * agent->member up to date, each with a worker thread where it has to wait, and call agent_update() after
 * every change. That asks role_plan() for the next step, and tells the daemon. */

#include <sys/types.h>

#include "cmd/mysqlop-agent/mysqld/oom.h"
#include "cmd/mysqlop-agent/worker.h"
#include "lib/base/buffer.h"
#include "lib/net/http-client.h"
#include "lib/net/http-server.h"
#include "mysql/accounts/system.h"
#include "mysql/server/redact.h"
#include "mysql/server/status.h"
#include "protocol/desired-state.h"
#include "topology/member/former-address.h"
#include "topology/member/member.h"

#define LINKS_MAX 8

/* supervisor.c: the mysqld process. */
typedef struct Supervisor {
    pid_t pid;
    sd_event_source *output;
    Buffer line;
    ErrorLogState log_state;
    OomWatch oom;
    char password[PASSWORD_SIZE]; /* of ACCOUNT_AGENT in this run */
    char *first_error;            /* in this run's log */
    char *failure;                /* why it has not come up the last time */
    usec_t stop_deadline;         /* 0 unless it has been told to stop */
    bool killed;
    usec_t stopped_at;
} Supervisor;

/* monitor.c: what mysqld says of itself. */
typedef struct Monitor {
    Worker *worker;
    usec_t started_at, answered_at;
    usec_t invalid_until; /* a look that began earlier may have missed what a step did */
    Status status;
    char *version;
    char *failure;

    GtidSet checkpoint; /* known at some time, and not yet executed */
    usec_t checkpoint_at;
    usec_t lag;
    usec_t applier_started_at; /* 0 once its end has been counted */

    usec_t committed_at;     /* when last no commit was stuck */
    usec_t followed_at;      /* when last there were enough followers that showed signs of life */
    usec_t company_at;       /* when last it heard the daemon or enough members */
    usec_t deadlocked_since; /* 0 unless a commit and a clone of this primary wait for each other */
} Monitor;

/* probe.c: the record's source. */
typedef struct Probe {
    Worker *worker;
    Instance instance;
    usec_t started_at, answered_at;
    usec_t heard_at;   /* by the probe or by the receiver */
    usec_t asked_at;   /* since when it has been asked in vain; 0 if it has not */
    usec_t goal_after; /* an answer counts as the goal only if it was asked for later */
    bool failed;
} Probe;

/* steps.c and actions.c: carrying out the plan. */
typedef struct Steps {
    Worker *worker;
    Step current;
    usec_t not_before[_STEP_MAX];
    unsigned failures[_STEP_MAX];
    char *failure;
    Step failed;
    usec_t offered_at; /* since when a record has waited to be stored */
} Steps;

/* clone.c */
typedef struct Cloner {
    Worker *worker;
    char *failure;
    unsigned failures; /* in a row, but for those at a donor that was busy */
} Cloner;

/* tuner.c: mysqld's settings. */
typedef struct Tuner {
    Worker *worker;
    bool due;
    usec_t retry_at;
    Json *arrived; /* and not handed to the worker yet */
    char *digest;  /* of the latest from the daemon */

    Json *launched; /* what mysqld was last started with */
    bool concluded; /* and it has come up, or failed to */
    char *start_failure;

    SettingsState state;
    char *answered; /* the digest that the state is about */
    char *refusal;
    char *failure;
} Tuner;

/* disk.c */
typedef struct Disk {
    Worker *worker;
    usec_t started_at;
    int result; /* of volume_examine() */
} Disk;

/* chores.c: what an open primary writes by itself. */
typedef struct Chores {
    Worker *events, *nudge, *harmless;
} Chores;

/* peers.c: the other agents, when there is no daemon. */
typedef struct Peer {
    struct Agent *agent;
    HttpRequest *request;
    usec_t asked_at;
    usec_t agreed_at; /* when it was asked, if it then had no newer record */
} Peer;

/* listener.c and reporter.c: the daemon and the kubelet. */
typedef struct DaemonLink {
    HttpStream *stream;
    bool calm;
    usec_t sent_at;
} DaemonLink;

typedef struct Listener {
    HttpServer *control, *probes;
    DaemonLink links[LINKS_MAX];
    bool ordered; /* a daemon has sent orders since a link last ended; a standby links too, and sends none */
    bool unheard; /* a new link waits for its first report */
    Report sent;
    usec_t sent_at;
    usec_t ready_at; /* when it was last fit for clients */
} Listener;

typedef struct Agent {
    sd_event *event;
    sd_event_source *tick, *signals[3];
    usec_t now, tick_at;
    usec_t eager_until; /* something is under way that milliseconds matter for */

    char *cluster, *peer_domain;
    char address[ADDRESS_SIZE];
    char *replication_key;
    Json *settings; /* for the next start; NULL while mysqld has accepted none */

    int volume_lock;
    char *volume_failure; /* NULL once the volume is open */
    usec_t volume_tried_at;

    Member member;
    DesiredState desired; /* but for their record */
    bool orders_changed;
    char *archived; /* as in the latest orders */
    bool stopping;  /* the whole cluster is */
    Json *donors;
    bool unreadable;       /* its pod is labelled out of the read-only Service */
    bool switchover_waits; /* for this replica to catch up */
    GtidSet harmless_to_log;
    FormerAddress former_address;
    usec_t led_at;
    usec_t daemon_at; /* when it last had one */
    usec_t terminating_since;

    Supervisor supervisor;
    Monitor monitor;
    Probe probe;
    Steps steps;
    Cloner cloner;
    Tuner tuner;
    Worker *retention, *slow_log;
    Disk disk;
    Chores chores;
    HttpClient *peer_client;
    Peer peers[MEMBERS_MAX];
    Listener listener;
    struct Readers *readers;
    struct Secrets *secrets;
    struct Steward *steward;
    struct AgentMetrics *metrics;
} Agent;

int agent_new(Agent **ret, Error *error);
void agent_free(Agent *agent);
DEFINE_CLEANUP(Agent *, agent_free)

void agent_update(Agent *agent);
void agent_hurry(Agent *agent);

/* Takes the record if it is news. The rest of a peer's orders may be old. */
void agent_take_orders(Agent *agent, const DesiredState *desired, bool from_daemon);

/* Ends the process, and mysqld with it. The kubelet starts it afresh. */
void agent_abort(Agent *agent, int r, const char *why);

/* The worker's job, or NULL while it runs. The first call creates the worker, with a zeroed job. */
void *agent_idle_job(Agent *agent, const WorkerType *type, size_t job_size, Worker **worker);

char *agent_peer_name(const Agent *agent, int member);

static inline usec_t agent_since(const Agent *agent, usec_t time) {
    return agent->now > time ? agent->now - time : 0;
}

static inline bool agent_is_eager(const Agent *agent) {
    return agent->now < agent->eager_until;
}

/* Nothing that works takes this long to answer. */
static inline usec_t agent_patience(const Agent *agent) {
    return MAX(5 * agent->desired.failover_timeout, 5 * USEC_PER_SEC);
}

/* How a worker logs in to the local mysqld. */
static inline SqlLogin local_login(const char *password) {
    return (SqlLogin){.user = ACCOUNT_AGENT, .password = password};
}

int supervisor_start(Agent *agent, Error *error);
void supervisor_stop(Agent *agent);
void supervisor_kill(Agent *agent, const char *why);
void supervisor_reap(Agent *agent);
void supervisor_update(Agent *agent);
void supervisor_done(Supervisor *supervisor);

void monitor_update(Agent *agent);
void monitor_invalidate(Agent *agent, usec_t until);
usec_t monitor_unanswered_for(const Agent *agent);
bool monitor_is_starved(const Agent *agent);
void monitor_done(Monitor *monitor);

void probe_update(Agent *agent);
void probe_forget_goal(Agent *agent);
void probe_done(Probe *probe);

void steps_update(Agent *agent);
void steps_back_off(Agent *agent, Step step);
void steps_done(Steps *steps);

int cloner_start(Agent *agent, const ReplicationSource *replication_source);
void cloner_done(Cloner *cloner);

int tuner_init(Tuner *tuner, Error *error);
void tuner_take_orders(Tuner *tuner, const DesiredState *desired);
void tuner_note_launch(Agent *agent);
void tuner_note_outcome(Tuner *tuner, const char *failure); /* NULL if mysqld is up */
void tuner_update(Agent *agent);
bool tuner_lets_start(const Agent *agent);
void tuner_done(Tuner *tuner);

void retention_update(Agent *agent);
void slow_log_update(Agent *agent);

void disk_update(Agent *agent);
const char *disk_trouble(const Agent *agent);

void chores_update(Agent *agent);
void chores_done(Chores *chores);

void peers_update(Agent *agent);
unsigned peers_agreeing(const Agent *agent, usec_t since);
void peers_done(Agent *agent);

int listener_init(Agent *agent, Error *error);
bool listener_has_daemon(const Listener *listener);

/* An empty line is a heartbeat, which a calm link gets only if it is due. */
void listener_send(Listener *listener, const char *line);
void listener_done(Listener *listener);

void reporter_update(Agent *agent);
bool reporter_is_ready(const Agent *agent);
