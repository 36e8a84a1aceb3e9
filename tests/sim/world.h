/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A deterministic simulator of the failover protocol.
 *
 * It runs the real decisions of src/topology, both the daemon's topology_decide() and the agent's
 * failure_detect() and role_plan(), against a model of everything else. One run is a "schedule": a cluster is
 * bootstrapped, random faults hit it while clients write, the faults stop, and the cluster has to heal. All
 * of that follows from one seed, so a failure can be replayed with a trace. The promises of docs/failover.md
 * are checked against what is really on the simulated volumes. The code under test never sees that: it gets
 * only Agent.member, and the DecisionInput of daemon.c.
 *
 *   engine.c    the event queue, the clock and the random numbers
 *   ledger.c    the transactions, and their GTIDs
 *   schedule.c  one schedule from start to end
 *   faults.c    the faults, and what administrators ask for
 *   drills.c    faults that are never undone
 *   promises.c  the checks
 *   api.c, daemon.c, pods.c, agent.c, steps.c, mysqld.c, upstream.c, upstream-check.c   the models
 *
 * Unlike the modules of src, the models share one World, which this header defines. A fault has to reach into
 * any of them, and a check has to see all of them at one instant.
 *
 * Throughout, `m` is a member's ordinal, and `d` is the index of a daemon. A field named `life` counts how
 * often a process or a connection has ended, so that events that were meant for an earlier one are dropped:
 * see after(). */

#include "engine.h"
#include "ledger.h"
#include "lib/base/text.h"
#include "topology/election/decide.h"
#include "topology/member/failure-detector.h"
#include "topology/member/role.h"

#define DAEMONS_MAX 2
#define VERSIONS_MAX 1024

/* The endpoints of the network are the members, then the daemons, the API server and the upstream. */
#define ENDPOINT_DAEMON(daemon) (MEMBERS_MAX + (daemon))
#define ENDPOINT_API (MEMBERS_MAX + DAEMONS_MAX)
#define ENDPOINT_UPSTREAM (ENDPOINT_API + 1)
#define ENDPOINTS (ENDPOINT_UPSTREAM + 1)

/* An upstream that one connection has seen read-only for this long is not merely in an election. */
#define UPSTREAM_STEADY_USEC MS(500)

typedef enum Damage {
    DAMAGE_NONE,
    DAMAGE_RELAY, /* the applier fails until the relay logs are discarded */
    DAMAGE_DATA,  /* the applier fails until the data is replaced */
} Damage;

/* What outlasts a member's processes. */
typedef struct Volume {
    bool exists;
    PersistentState stored;
    Durability durability;
    uint64_t generation;

    Writes executed;
    Writes purged; /* executed, and no longer in the binlog */
    Writes tail;   /* in the binlog, and not executed: commits that wait for acknowledgements */
    Writes relay;  /* received, and not executed */
    Writes synced; /* the part of the tail and the relay logs that would survive a power cut */
    bool has_channel;
    bool from_upstream; /* the channel, and so the relay logs, are the upstream's */
    bool unconfined;    /* it has been a standby's, and may have accounts with the upstream's privileges */
    Damage damage;

    bool has_clone; /* a finished clone lies beside the data */
    Writes clone;
    bool clone_from_upstream; /* it has its donor's channel to the upstream */
} Volume;

typedef struct Mysqld {
    MysqldState state;
    char uuid[UUID_SIZE];
    usec_t frozen_until;

    /* As a source. */
    bool open;      /* clients can commit */
    bool commits;   /* the agent can commit */
    uint64_t epoch; /* under which it last opened */
    unsigned acks;
    Writes clients;            /* the waiting commits whose client is still connected */
    Writes acked[MEMBERS_MAX]; /* the binlog up to the last position that each replica has acknowledged */
    usec_t waiting_since;
    bool new_replica; /* a replica has connected since the agent last sent a barrier for one */

    /* The receiver. */
    bool receiving, connected, receive_due;
    ReplicationSource replication_source;
    int source;
    unsigned source_life;
    usec_t heard; /* when it last heard the source */
    char upstream_uuid[UUID_SIZE];
    bool receiver_failed;

    /* The applier. */
    bool applying, apply_due;
    unsigned applier_failures;
    usec_t behind_since;

    /* As the recipient of a clone. */
    CloneState clone;
    int donor;
    unsigned donor_life;
    Writes donor_writes; /* all that the donor had when the clone ended */
} Mysqld;

/* One of the servers that spec.source can lead to. */
typedef struct UpstreamServer {
    char uuid[UUID_SIZE];
    Writes executed, relay, purged;
} UpstreamServer;

typedef struct Upstream {
    bool exists;
    UpstreamServer primary, replica;
    unsigned life;        /* of all connections to it */
    bool writable;        /* as its administrator has set it */
    bool names_replica;   /* the name leads to a read-only replica of the primary */
    bool begins_idle;     /* it logs no GTID before the standby has been seeded */
    bool follows_cluster; /* while it is read-only, it replicates from the cluster */
    uint64_t write_size;  /* in a relay log, in bytes */
    Writes acknowledged;  /* to its clients, and not lost in a failover of its own */

    /* Faults that are in place. */
    usec_t down_until, electing_until, lags_until, misnamed_until;
} Upstream;

/* An agent's looks at the upstream. */
typedef struct UpstreamCheck {
    bool under_way;
    uint64_t epoch;
    usec_t began_at, heard_at, receiver_changed_at, read_only_since;
    unsigned connection_life;

    /* What the latest look has read. */
    bool answered, steady, replicates;
    UpstreamServer server;
} UpstreamCheck;

typedef struct Agent {
    bool alive;
    Member member;
    const Report *report; /* the latest, from the pool in daemon.c */
    unsigned report_index;

    /* The step under way, or STEP_IDLE. */
    Step step;
    usec_t step_began;
    PersistentState next; /* for STEP_STORE_STATE */
    ReplicationSource replication_source;
    bool lost_relay_logs;

    /* The last step that has ended, other than STEP_STORE_STATE. */
    Step last_step;
    usec_t step_ended;

    /* The evidence for failure_detect(). */
    MysqldHistory mysqld_history;
    SourceHistory source_history;
    DaemonHistory daemon_history;
    usec_t mysqld_stopped_at;
    MemberSet confirming_peers; /* that have had no newer record since mysqld stopped */

    Instance source;       /* that it checks */
    bool told_needs_clone; /* what it has last said to that source */
    usec_t stop_requested_at;

    UpstreamCheck upstream_check;
    char upstream_uuid[UUID_SIZE]; /* of the server that it had looked at when the step began */
} Agent;

/* One member, with its pod and the machine under it. */
typedef struct Node {
    Volume volume;
    Mysqld mysqld;
    Agent agent;
    unsigned mysqld_life, agent_life, upstream_check_life;

    bool has_pod, deleting, cordoned;
    char address[ADDRESS_SIZE];
    usec_t in_dns_at; /* from when the member's name leads to that address */

    /* Faults that are in place. */
    usec_t powered_off_until; /* connections to it get no answer, not even a reset */
    usec_t down_until;        /* its kubelet starts nothing */
    usec_t hung_until;        /* its disk does not answer */
    usec_t unstartable_until; /* mysqld fails to start */
    usec_t slow_until;        /* the applier makes no progress */
    usec_t full_until;        /* the disk has no room for a clone beside the data */
} Node;

/* One version of the MySQLCluster. */
typedef struct Resource {
    Record record;
    uint64_t generation;
    unsigned size;
    Durability durability;
    bool failover_enabled, paused;
} Resource;

/* From a daemon to an agent. */
typedef struct Link {
    bool up;
    bool missed_report, missed_desired_state; /* to be sent again as soon as the link works */
    unsigned agent_life;
    char address[ADDRESS_SIZE];
    const Report *report; /* the latest that has arrived */
    usec_t heard;
    usec_t busy_until; /* when the last report that was sent arrives; reports never overtake each other */
} Link;

typedef struct Daemon {
    bool alive, decide_due, writing;
    usec_t down_until, recheck_at;
    usec_t epoch_seen; /* when it first saw the record's present epoch */
    unsigned version;  /* of the MySQLCluster in its cache */
    Blocker closed;    /* why the cluster takes no writes, by its last decision */
    Decision write;    /* whose record is on its way to the API server */
    Link links[MEMBERS_MAX];
    unsigned life, link_lives[MEMBERS_MAX];
} Daemon;

/* The latest request for a cutover. */
typedef struct Cutover {
    char id[UUID_SIZE];
    bool accepts_loss;
    bool is_raced;        /* its candidate is to be lost as soon as it has one */
    usec_t called_off_at; /* from when on it must not open the cluster, or 0 */
} Cutover;

typedef struct World {
    Node nodes[MEMBERS_MAX];
    Daemon daemons[DAEMONS_MAX];
    int daemon_count;
    Upstream upstream;
    usec_t cut_until[ENDPOINTS][ENDPOINTS];

    /* The API server. */
    unsigned version; /* the latest in `resources` */
    unsigned pods;    /* the StatefulSet's replicas */
    usec_t timeout;   /* spec.failover.timeout */
    usec_t record_changed;
    MemberSet ill_placed; /* on the node of the only API server, by what the daemons are told */
    Request request;      /* the MySQLOperation that is running */
    char request_id[UUID_SIZE];
    usec_t request_began;
    Cutover cutover;
    char opened_by[UUID_SIZE]; /* the cutover that last ended a standby */

    /* The schedule. */
    unsigned faults_left, fault_life;
    uint64_t fault_kinds; /* a bit for each kind of fault that this schedule uses */
    uint64_t upstream_fault_kinds;
    uint64_t targeted_steps; /* a bit for each Step in the middle of which agents may be hit */
    bool faults_over;
    bool settled; /* the cluster has healed, and must not change any more */
    bool record_was_lost;
    bool begins_as_standby;
    bool seed_is_lost;     /* no member has a standby's data any more, which ends the schedule */
    unsigned slow_percent; /* the share of batches that take a replica long to receive or apply */
    bool checks_json; /* records are written to JSON and read back, which is too slow for every schedule */

    /* For the checks. */
    Writes acknowledged; /* to a client, and not given up by a forced promotion */
    Writes destroyed;    /* a fault has destroyed a copy of these */
    Writes promoted;     /* what the member had whose promotion is being forced */
    Writes harmless;     /* logged by read-only members, and changing no data */
    Writes applied;      /* by any member's applier, at any time */
    Writes inherited;    /* those of them from before the latest cutover */
    Writes unlogged;     /* the data that the upstream had before its first GTID */
    bool lacks_unlogged; /* a forced promotion has given that up */
    unsigned serving;    /* the latest version with a Serving record */
    uint64_t forced;     /* the epoch in which the latest forced primary began */
    char *failure;
    char *latent_failure; /* a broken invariant that has cost no data yet; reported at the end */
} World;

extern World world;
extern Resource resources[VERSIONS_MAX];

static inline const Resource *resource(void) {
    return &resources[world.version];
}

static inline bool reaches(int a, int b) {
    return now >= world.cut_until[a][b];
}

/* What the member holds. The upstream's relay log is no part of that. */
static inline Writes volume_writes(const Volume *volume) {
    return volume->executed | volume->tail | (volume->from_upstream ? 0 : volume->relay);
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
usec_t mysqld_batch_delay(void);
void mysqld_log_harmless(int m);
void clients_write(void);

/* upstream.c and upstream-check.c */
void upstream_create(bool has_data);
UpstreamServer *upstream_named(void);
bool upstream_answers(int m);
bool upstream_is_read_only(void);
Writes upstream_commit(void); /* 0 if it takes no writes just now */
void upstream_set_writable(bool writable);
void upstream_go_down(usec_t span);
void upstream_hold_election(void);
void upstream_fail_over(unsigned lost, unsigned unapplied, usec_t span);
void upstream_name_replica(usec_t span);
void upstream_receiver_connect(int m);
void upstream_receiver_work(int m);
void upstream_check_update(int m);
void upstream_check_reset(int m);

/* agent.c and steps.c */
void agent_start(int m);
void agent_kill(int m);
void agent_poll(int m, unsigned unused);
void agent_resume(int m);
void agent_take_desired_state(int m, unsigned version);
void agent_take_harmless(int m, const GtidSet *harmless);
void agent_terminate(int m);
void trace_report(const Report *report);
void step_begin(int m, Step step);

/* pods.c */
void pods_tick(int unused, unsigned unused_too);
void pod_delete(int m);
void pod_exited(int m);
void pod_erase(int m);
bool pods_await_seed(void);
void node_cut_power(int m, usec_t span);

/* api.c */
Resource *api_new_version(void);
void trace_record(const Record *record, const char *change);
void api_store(const Record *record, const char *change);
void api_request(RequestType type, int member);
void api_request_cutover(bool accepts_loss);
void api_delete_request(void);
void api_conclude(const Record *cached, const Decision *decision);

/* daemon.c */
void daemon_tick(int d, unsigned unused);
void daemon_kill(int d, usec_t span);
void daemons_notify(void);
void daemons_drop_messages(void);
DecisionInput daemon_decision_input(const Daemon *daemon);
bool daemons_are_linked(int m);
bool daemons_are_current(void);
void daemons_publish(int m);
Report *report_pool_spare(void);
void report_pool_reset(void);

/* faults.c */
void faults_begin(void);
void faults_bring_forward(void);
void faults_during_step(int m, Step step);
void faults_end(void);

/* drills.c. Each needs a settled cluster, and leaves it to heal. */
void drill_failover(void);
void drill_without_replicas(void);
void drill_without_daemon(void);

/* Also in drills.c: the planned ways out of a standby and into it, which must succeed. */
void drill_cutover(void);
void drill_demotion(void);

/* promises.c */
void promise_broken(int promise, const char *format, ...) _printf_(2, 3);
void check_acknowledgement(int m, Writes writes);
void check_record(const Record *before, const Record *record);
void check_guarantee(void);
void check_opening(int m);
void check_stream(int m, int source);
void check_following(int m);
void check_upstream_stream(int m, Writes writes);
void check_channel_reset(int m);
void check_erasure(int m, Writes erased, const char *how);
void check_rebuild(int m);
bool closing_is_justified(void);
Writes upstream_would_lack(const Volume *volume);

/* schedule.c */
void run_for(usec_t span);

/* Returns NULL, or what went wrong, which the caller frees. */
char *schedule_run(uint64_t seed);
