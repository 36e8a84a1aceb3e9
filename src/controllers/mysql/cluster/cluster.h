/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The topology path of one cluster, which runs ahead of the work queue and depends on nothing that the queue
 * does. Any change schedules one step: gather (gather.c), decide and store the record (cluster.c), then tell
 * the agents and move the Services (traffic.c). A standby gathers and decides too, and writes nothing. */

#include "api/mysql/cluster.h"
#include "controllers/mysql/failover/agent-link.h"
#include "controllers/mysql/resources/children.h"
#include "lib/runtime/runtime.h"
#include "protocol/desired-state.h"

typedef struct Cluster Cluster;
typedef struct Keeper Keeper;

/* kube-proxy syncs at most once a second, counted from the end of the last sync. */
#define PROXY_SYNC_PERIOD (1200 * USEC_PER_MSEC)

/* What has to be read from the cache again. Reports are frequent, and must not cost that. */
typedef enum Stale {
    STALE_RESOURCE = 1 << 0,
    STALE_SECRETS = 1 << 1,
    STALE_MEMBERS = 1 << 2,
    STALE_SERVICE = 1 << 3,
    STALE_OPERATIONS = 1 << 4,
    STALE_ALL = (1 << 5) - 1,
} Stale;

/* One request at a time for one purpose, with a pause after a failure. */
typedef struct Errand {
    Cluster *cluster;
    KubeRequest *request;
    unsigned failures;
    usec_t not_before;
} Errand;

typedef struct Member {
    AgentLink *link;
    char *pod_uid; /* NULL without a pod */
    char *pod_version;
    bool addressed; /* its pod has an IP */
    bool orphaned;  /* the link goes to the agent of an earlier pod */
    bool readable;  /* as its pod is labelled */
    bool claimed;   /* it has a volume, which may hold data */
    bool deleted;
    bool leaving;
    Errand labelling;

    /* The last pod that was replaced for its address, until the member has been heard at another. */
    char *replaced_uid, *replaced_address;
} Member;

/* The MySQLOperation whose turn it is. */
typedef struct Turn {
    char *name;
    char *uid;
    char *claim_uid;
    Json *pod_uids; /* that a Restart replaces */
    bool restarts_all;
    Request request; /* REQUEST_NONE until its status says Running */
    usec_t since;

    Outcome outcome;
    char *refusal;
    bool over; /* those two are final, and the request is withdrawn so that it cannot run after all */
} Turn;

struct Cluster {
    ResourceHandle *handle;
    ClusterObservation live;
    Stale stale;
    sd_event_source *step;
    sd_event_source *timer;
    usec_t next_step; /* the earliest delay that the current step has asked for */

    char *uid;
    char *version; /* of the resource that the record was read from */
    bool has_status;
    bool deleted;
    bool paused;
    ClusterSpec spec;       /* from spec_fallback() while live.goal.frozen */
    unsigned last_replicas; /* of the latest valid spec; 0 before the first */
    bool version_unknown;   /* the members wait for data_version_find() */
    usec_t record_since;
    DesiredState instructions; /* without a record; they stay as they are while paused */

    HttpClient *client;
    struct Roster *roster;
    Member members[MEMBERS_MAX];

    Errand storing;
    char *announcement; /* of the record that is being stored */
    bool alarming;

    bool has_service; /* that is ours */
    Route route;
    Errand routing;
    uint64_t doubted_epoch; /* on the Service, and higher than the record's */
    uint64_t refuted_epoch; /* the same, once it is proven to come from no record */
    usec_t routing_free_at;
    usec_t labels_due;

    char **operations; /* the names of those that are not over */
    bool promotion_waits;
    Turn turn;

    MemberSet stalled;
    usec_t stalled_since;
    usec_t resume_until; /* USEC_INFINITY until a mysqld runs again, and 0 once the primary has opened */

    Keeper *keeper;
};

/* Takes a step, so that what it returns is current. */
const ClusterObservation *cluster_live(Cluster *cluster);

void cluster_schedule(Cluster *cluster, Stale stale);
void cluster_step_after(Cluster *cluster, usec_t delay);
sd_event *cluster_event(const Cluster *cluster);
bool cluster_leads(const Cluster *cluster);

void cluster_gather(Cluster *cluster);

/* course.c. The first comes before the topology's decision, which it may ask for a switchover. */
void cluster_steer(Cluster *cluster);
char *cluster_format_orders(const Cluster *cluster);

void cluster_direct_traffic(Cluster *cluster);

void turn_gather(Cluster *cluster);
Request turn_request(Cluster *cluster); /* for the situation */
void turn_conclude(Cluster *cluster);   /* from the decision */
void turn_wake_operations(Cluster *cluster);
void turn_done(Turn *turn);

/* Whether it may send now. If it only has to wait, a step follows when it may. */
bool errand_is_free(Errand *errand);

/* Urgent, and in the cluster's namespace. It takes over the body. The callback gets the errand. */
void errand_send(Errand *errand, KubeCall call, KubeDone on_done);

/* Ends the request, whose response is then gone, and schedules a step. */
void errand_finish(Errand *errand, const KubeResponse *response, const char *purpose);
