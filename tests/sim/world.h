/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All that is simulated: the API server, two daemons, the network, and for each member a volume, a mysqld and
 * an agent. What src/topology gets to see of it is in Agent.member and in the Situation of daemon.c. */

#include "engine.h"
#include "ledger.h"
#include "lib/base/text.h"
#include "topology/election/decide.h"
#include "topology/member/failure-detector.h"
#include "topology/member/role.h"

#define DAEMONS_MAX 2
#define VERSIONS_MAX 1024

/* The ends of the network: the members, the daemons, the API server. */
#define END_DAEMON(daemon) (MEMBERS_MAX + (daemon))
#define END_API (MEMBERS_MAX + DAEMONS_MAX)
#define ENDS (END_API + 1)

typedef enum Damage {
    DAMAGE_NONE,
    DAMAGE_RELAY, /* the applier fails until the relay logs are discarded */
    DAMAGE_DATA,  /* until the data is replaced */
} Damage;

typedef struct Volume {
    bool exists;
    PersistentState stored;
    Durability durability;
    uint64_t generation;

    Writes executed;
    Writes purged; /* executed, and not in the binlog */
    Writes tail;   /* in the binlog, and not executed: commits that wait */
    Writes relay;  /* received, and not executed */
    Writes synced; /* what is safe from a power cut, of the tail and the relay logs */
    bool has_channel;
    Damage damage;

    bool has_clone;
    Writes clone;
} Volume;

typedef struct Mysqld {
    MysqldState state;
    char uuid[UUID_SIZE];
    usec_t frozen_until;

    bool open, commits; /* to clients; to the agent */
    uint64_t epoch;     /* under which it last opened */
    unsigned acks;
    Writes clients;            /* the waiting commits whose client is still there */
    Writes acked[MEMBERS_MAX]; /* the binlog up to the last position that each replica has acknowledged */
    usec_t waiting_since;
    bool new_replica; /* one has connected since the agent's last empty commit */

    bool receiving, connected, receive_due;
    ReplicationSource replication_source;
    int source;
    unsigned source_life;
    usec_t heard;

    bool applying, apply_due;
    unsigned applier_failures;
    usec_t behind_since;

    CloneState clone;
    int donor;
    unsigned donor_life;
    Writes vouched; /* all that the donor had */
} Mysqld;

typedef struct Agent {
    bool alive;
    Member member;
    const Report *report; /* the latest, from the pool in daemon.c */
    unsigned report_index;

    Step step, last_step;
    PersistentState next;
    usec_t step_began, step_ended;
    ReplicationSource replication_source; /* these two belong to the step under way */
    bool lost_relay_logs;

    /* The evidence for failure_detect(). */
    MysqldHistory mysqld_history;
    SourceHistory source_history;
    DaemonHistory daemon_history;
    usec_t mysqld_stopped_at;
    MemberSet confirming_peers; /* that have had no newer record since mysqld stopped */
    bool was_linked;

    Instance source;       /* that it checks */
    bool told_needs_clone; /* what it has last said to that source */
    usec_t stop_requested_at;
} Agent;

typedef struct Node {
    Volume volume;
    Mysqld mysqld;
    Agent agent;
    unsigned mysqld_life, agent_life; /* raised at each end */

    bool has_pod, deleting, cordoned;
    char address[ADDRESS_SIZE];
    usec_t named_at; /* when DNS has the address */
    usec_t dark_until, down_until, hung_until, unstartable_until, slow_until, full_until;
} Node;

/* One version of the MySQLCluster. */
typedef struct Resource {
    Record record;
    uint64_t generation;
    unsigned size;
    Durability durability;
    bool failover_enabled, paused;
} Resource;

typedef struct Link {
    bool up, missed_report, missed_orders;
    unsigned agent_life;
    char address[ADDRESS_SIZE];
    const Report *report;
    usec_t heard, busy_until;
} Link;

typedef struct Daemon {
    bool alive, decide_due, writing;
    usec_t down_until, recheck_at, epoch_seen;
    unsigned version; /* in its cache */
    Blocker closed;
    Decision write;
    Link links[MEMBERS_MAX];
    unsigned life, link_lives[MEMBERS_MAX];
} Daemon;

typedef struct World {
    Node nodes[MEMBERS_MAX];
    Daemon daemons[DAEMONS_MAX];
    int daemon_count;
    usec_t cut_until[ENDS][ENDS];

    unsigned version;
    unsigned pods;
    usec_t timeout, record_changed;
    Request request;
    char request_id[UUID_SIZE];
    usec_t request_began;

    unsigned faults_left, fault_life;
    uint64_t fault_kinds, ambushed_steps;
    bool calm;  /* the faults have stopped */
    bool quiet; /* and the cluster has settled */
    bool record_was_lost;
    unsigned sluggish; /* the percentage of batches that take a replica long */
    bool checks_json;  /* too slow for every schedule */

    Writes owed;      /* acknowledged, and not given up by a forced promotion */
    Writes destroyed; /* a fault has taken a copy of these */
    Writes promoted;  /* what the member had whose promotion is being forced */
    unsigned serving; /* the latest version with a Serving record */
    uint64_t forced;  /* the epoch in which the latest forced primary began */
    char *failure;
    char *flaw; /* it has cost no data so far, and fails the schedule at its end */
} World;

extern World world;
extern Resource resources[VERSIONS_MAX];

static inline const Resource *resource(void) {
    return &resources[world.version];
}

static inline bool reaches(int a, int b) {
    return now >= world.cut_until[a][b];
}

static inline Writes volume_writes(const Volume *volume) {
    return volume->executed | volume->tail | volume->relay;
}

/* mysqld.c */
bool mysqld_answers(int m);
bool mysqld_accepts(int m, int from, const char *uuid);
int mysqld_at(const char *address);
unsigned mysqld_followers(int m);
void mysqld_start(int m);
void mysqld_kill(int m);
void mysqld_shut_down(int m);
Writes mysqld_commit(int m, bool for_client);
void mysqld_set_acks(int m, unsigned acks);
void mysqld_discard_relay(int m);
bool mysqld_clone(int m, int source);
bool mysqld_is_donating(int m);
void mysqld_work(int m);
void clients_write(void);

/* agent.c and steps.c */
void agent_start(int m);
void agent_kill(int m);
void agent_look(int m, unsigned unused);
void agent_resume(int m);
void agent_take_orders(int m, unsigned version);
void agent_terminate(int m);
void trace_report(const Report *report);
void step_begin(int m, Step step);

/* pods.c */
void pods_tick(int unused, unsigned unused_too);
void pod_delete(int m);
void pod_exited(int m);
void pod_erase(int m);
void node_cut_power(int m, usec_t span);

/* api.c */
Resource *api_amend(void);
void trace_record(const Record *record, const char *change);
void api_store(const Record *record, const char *change);
void api_request(RequestType type, int member);
void api_conclude(const Decision *decision);

/* daemon.c */
void daemon_tick(int d, unsigned unused);
void daemon_kill(int d, usec_t span);
void daemons_notify(void);
void daemons_drop_orders(void);
DecisionInput daemon_decision_input(const Daemon *daemon);
bool daemons_are_linked(int m);
bool daemons_are_current(void);
void daemons_publish(int m);
Report *report_pool_spare(void);
void report_pool_reset(void);

/* faults.c */
void faults_begin(void);
void faults_hasten(void);
void faults_ambush(int m, Step step);
void faults_end(void);

/* drills.c. Each needs a settled cluster, and leaves it to heal. */
void drill_failover(void);
void drill_without_daemon(void);

/* promises.c */
void promise_broken(int promise, const char *format, ...) _printf_(2, 3);
void check_acknowledgement(int m, Writes writes);
void check_record(const Record *before, const Record *record);
void check_guarantee(void);
void check_opening(int m);
void check_stream(int m, int source);
void check_erasure(int m, Writes erased, const char *how);
void check_rebuild(int m);
bool closing_is_justified(void);

/* schedule.c */
void run_for(usec_t span);

/* What went wrong, which belongs to the caller, or NULL. */
char *schedule_run(uint64_t seed);
