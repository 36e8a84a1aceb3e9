/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/cluster.h"

#include "api/mysql/tls.h"
#include "api/names.h"
#include "controllers/mysql/account/login-sync.h"
#include "controllers/mysql/account/sync.h"
#include "controllers/mysql/backup/repair.h"
#include "controllers/mysql/backup/tracker.h"
#include "controllers/mysql/bootstrap/bootstrap.h"
#include "controllers/mysql/cluster/config.h"
#include "controllers/mysql/cluster/credential-cache.h"
#include "controllers/mysql/cluster/step-trigger.h"
#include "controllers/mysql/failover/failover.h"
#include "controllers/mysql/rollout/driver.h"
#include "controllers/mysql/routing/routing.h"
#include "lib/base/alloc.h"

/* What has to be read from the cache again. Parsing cached objects is too slow to do for every report. */
typedef enum Stale {
    STALE_RESOURCE = 1 << 0,
    STALE_SECRETS = 1 << 1,
    STALE_PODS = 1 << 2,
    STALE_ROUTING = 1 << 3,
    STALE_OPERATIONS = 1 << 4,
    STALE_ALL = (1 << 5) - 1,
} Stale;

struct Cluster {
    ResourceHandle *handle;
    StepTrigger *trigger;
    Stale stale;

    ClusterConfig config;
    PodFacts pods[MEMBERS_MAX];
    CredentialCache *credentials;

    Failover *failover;
    Routing *routing;
    RolloutDriver *rollout;
    OperationQueue *operations;
    AccountSync *accounts;
    BackupTracker *backups;
    SeedWatch *seed;
};

static bool cluster_leads(const Cluster *cluster) {
    return runtime_leads(resource_handle_runtime(cluster->handle));
}

/* A pause keeps the pods of a cluster running even if its spec says stopped. */
static bool cluster_is_stopped(const Cluster *cluster) {
    if (!cluster->config.spec.stopped)
        return false;
    return !cluster->config.paused || !member_pods_any_running(cluster->pods);
}

static void cluster_observe_secrets(Cluster *cluster, Json *object) {
    CredentialChange change = credential_cache_update(cluster->credentials, object);

    if (change.client_replaced) {
        HttpClient *client = credential_cache_client(cluster->credentials);

        failover_set_client(cluster->failover, client, change.same_authority);
        backup_tracker_set_client(cluster->backups, client);
    }
    if (change.any)
        account_sync_note_credentials(cluster->accounts);
}

static void cluster_observe(Cluster *cluster) {
    const ClusterConfig *config = &cluster->config;
    _cleanup_json_ Json *object = NULL;
    Stale stale = cluster->stale;

    cluster->stale = 0;
    if (stale & (STALE_RESOURCE | STALE_SECRETS | STALE_ROUTING))
        object = resource_handle_object(cluster->handle);

    if (stale & STALE_RESOURCE) {
        failover_observe_record(cluster->failover, object);
        cluster_config_update(&cluster->config, cluster->handle, object,
                              failover_state(cluster->failover)->record);
        rollout_driver_observe_config(cluster->rollout, config);
    }
    if (stale & STALE_SECRETS)
        cluster_observe_secrets(cluster, object);
    if (stale & STALE_PODS)
        member_pods_update(cluster->pods, cluster->handle, config->spec_refused ? NULL : &config->spec);
    if ((stale & STALE_ROUTING) && routing_observe(cluster->routing, object, cluster->pods))
        account_sync_wake(cluster->accounts);
    if (stale & STALE_OPERATIONS)
        operation_queue_observe(cluster->operations);

    /* These also depend on the state of the links, and read nothing from the cache. */
    failover_observe_pods(cluster->failover, cluster->pods);
    routing_observe_pods(cluster->routing, cluster->pods, failover_state(cluster->failover)->leaving);
}

static Cause cluster_bootstrap_blocker(const Cluster *cluster) {
    const FailoverState *failover = failover_state(cluster->failover);

    if (failover->record->epoch > 0)
        return CAUSE_NONE;

    _cleanup_free_ char *name = member_claim_name(resource_handle_name(cluster->handle), 0);
    _cleanup_json_ Json *object = resource_handle_object(cluster->handle);
    _cleanup_json_ Json *claim = resource_handle_get(cluster->handle, &kind_claim, name);
    return bootstrap_blocker(object, claim, failover_report(failover, 0));
}

static void cluster_decide_topology(Cluster *cluster) {
    const FailoverState *failover = failover_state(cluster->failover);
    const ClusterConfig *config = &cluster->config;
    bool stopped = cluster_is_stopped(cluster);
    DecisionInput input;

    if (!failover_prepare_input(cluster->failover, config, cluster->pods, stopped, &input))
        return;
    input.request =
        operation_queue_request(cluster->operations, failover->links_tried && cluster_leads(cluster));
    input.bootstrap_blocker = cluster_bootstrap_blocker(cluster);
    input.upstream_unusable = !credential_cache_upstream(cluster->credentials);

    /* The rollout comes before the topology decision, since it may need a switchover. At the moment when it
     * first does, the last replica has just become ready, which has changed the endpoints. */
    bool had_to_switch = rollout_driver_primary_to_restart(cluster->rollout) != 0;
    rollout_driver_update(cluster->rollout, &input, cluster->pods, failover->orphaned,
                          operation_queue_pods_to_restart(cluster->operations, cluster->pods));

    MemberSet to_restart = rollout_driver_primary_to_restart(cluster->rollout);
    if (to_restart && !had_to_switch)
        routing_note_endpoint_change(cluster->routing);
    input.to_restart = to_restart;
    input.routing_busy = routing_busy_for(cluster->routing);

    SwitchoverState switchover = failover->decision.switchover;
    failover_decide(cluster->failover, &input, stopped);
    if ((switchover == SWITCHOVER_AWAITS_WRITE) != (failover->decision.switchover == SWITCHOVER_AWAITS_WRITE))
        resource_handle_enqueue(cluster->handle); /* the status names the write */

    routing_note_decision(cluster->routing, failover);
    operation_queue_note_decision(cluster->operations, failover, failover_is_storing(cluster->failover),
                                  routing_state(cluster->routing)->reach);

    bool pods_are_due =
        !stopped && !config->paused && !config->version_unknown && input.bootstrap_blocker == CAUSE_NONE;
    member_pods_expect(cluster->pods, pods_are_due ? failover->decision.pods : 0);
}

/* A pod of an earlier spec may have other files mounted than spec.init now names. */
static InitPermission cluster_init_permission(const Cluster *cluster) {
    const Record *record = failover_state(cluster->failover)->record;
    const ClusterConfig *config = &cluster->config;

    if (config->paused || config->spec_refused || record->epoch == 0 || record->primary.member == MEMBER_NONE)
        return INIT_FORBIDDEN;
    return cluster->pods[record->primary.member].other_spec ? INIT_FORBIDDEN : config->init;
}

static void cluster_send_desired_state(Cluster *cluster) {
    const FailoverState *failover = failover_state(cluster->failover);
    const ClusterConfig *config = &cluster->config;
    bool follows = failover->record->standby != STANDBY_NONE;
    _cleanup_json_ Json *settings = NULL;

    /* Until every link has been tried, a replica that refuses the settings may not have been heard. */
    if (failover->links_tried)
        settings = rollout_driver_settings(cluster->rollout, config, cluster->pods);

    const DesiredState desired = {
        .durability = config->for_agents.durability,
        .failover_timeout = config->for_agents.failover_timeout,
        .generation = config->for_agents.generation,
        .archiving = config->spec.backup_enabled,
        .stopping = cluster_is_stopped(cluster),
        .settings = settings,
        .init = cluster_init_permission(cluster),
        .upstream = follows ? credential_cache_upstream(cluster->credentials) : NULL,
        .archived = backup_tracker_archived_gtids(cluster->backups),
        .unreadable = record_voters(failover->record) & ~member_pods_readable(cluster->pods),
    };
    failover_send(cluster->failover, &desired,
                  backups_damaged_members(backup_tracker_state(cluster->backups), failover->record));
}

/* Requests leave in this order. The agents and the Service follow the record that is stored, and so a new
 * record reaches them in the step that on_record_stored() runs. */
static void cluster_act(Cluster *cluster) {
    const FailoverState *failover = failover_state(cluster->failover);
    bool may_write = failover->decided && !cluster->config.deleted && cluster_leads(cluster);

    if (may_write) {
        cluster_send_desired_state(cluster);
        routing_update(cluster->routing, failover, cluster->pods, &cluster->config);
        failover_store_record(cluster->failover);
    } else
        failover_stop_sending(cluster->failover);

    account_sync_update(cluster->accounts, &cluster->config, failover, cluster->credentials, may_write);
}

static void cluster_step(Cluster *cluster) {
    step_trigger_begin(cluster->trigger);
    cluster_observe(cluster);
    cluster_decide_topology(cluster);
    cluster_act(cluster);
    step_trigger_end(cluster->trigger);
}

static void on_step(void *userdata) {
    Cluster *cluster = userdata;

    cluster_step(cluster);
    operation_queue_wake(cluster->operations);
}

static void on_record_stored(void *userdata) {
    cluster_step(userdata);
}

static void cluster_mark_stale(Cluster *cluster, Stale stale) {
    cluster->stale |= stale;
    step_trigger_background(cluster->trigger);
}

Cluster *cluster_new(ResourceHandle *handle, const ClusterControllers *controllers) {
    Cluster *cluster = new0(Cluster, 1);
    StepTrigger *trigger = step_trigger_new(handle, on_step, cluster);

    *cluster = (Cluster){
        .handle = handle,
        .trigger = trigger,
        .credentials = credential_cache_new(handle, step_trigger_event(trigger)),
        .failover = failover_new(handle, trigger, on_record_stored, cluster),
        .routing = routing_new(handle, trigger),
        .rollout = rollout_driver_new(handle, trigger),
        .operations = operation_queue_new(handle, controllers->operations),
        .accounts = account_sync_new(handle, trigger),
        .backups = backup_tracker_new(handle, trigger, controllers->clusters, controllers->backups),
        .seed = seed_watch_new(handle, step_trigger_event(trigger)),
    };
    cluster_mark_stale(cluster, STALE_ALL);
    return cluster;
}

void cluster_free(Cluster *cluster) {
    if (!cluster)
        return;

    seed_watch_free(cluster->seed);
    account_sync_free(cluster->accounts);
    operation_queue_free(cluster->operations);
    backup_tracker_free(cluster->backups);
    rollout_driver_free(cluster->rollout);
    routing_free(cluster->routing);
    failover_free(cluster->failover);
    credential_cache_free(cluster->credentials);
    member_pods_done(cluster->pods);
    cluster_config_done(&cluster->config);
    step_trigger_free(cluster->trigger);
    free(cluster);
}

void cluster_notify(Cluster *cluster, const Kind *kind) {
    static const struct {
        const Kind *kind;
        Stale stale;
    } table[] = {
        {NULL, STALE_ALL & ~STALE_OPERATIONS},    {&kind_secret, STALE_SECRETS},
        {&kind_pod, STALE_PODS | STALE_ROUTING},  {&kind_claim, STALE_PODS},
        {&kind_node, STALE_PODS | STALE_ROUTING}, {&kind_service, STALE_ROUTING},
        {&kind_endpoint_slice, STALE_ROUTING},
    };

    ARRAY_FOREACH (row, table, ELEMENTSOF(table))
        if (row->kind == kind)
            cluster_mark_stale(cluster, row->stale);

    /* While the spec is refused, these children stand in for it: see spec-fallback.h. */
    if (cluster->config.spec_refused && (kind == &kind_stateful_set || kind == &kind_deployment))
        cluster_mark_stale(cluster, STALE_RESOURCE | STALE_PODS);
}

void cluster_notify_operations(Cluster *cluster) {
    cluster_mark_stale(cluster, STALE_OPERATIONS);
}

void cluster_refresh(Cluster *cluster) {
    cluster_observe(cluster);
    cluster_decide_topology(cluster);
    backup_tracker_update(cluster->backups, &cluster->config);

    bool may_seed = cluster->config.has_source && failover_state(cluster->failover)->record->epoch == 0;
    seed_watch_update(cluster->seed, may_seed ? credential_cache_client(cluster->credentials) : NULL);
    step_trigger_background(cluster->trigger);
}

/* It also comes with the answer about the accounts, but a standby is sent none. */
static const char *cluster_dns_domain(const Cluster *cluster) {
    const FailoverState *failover = failover_state(cluster->failover);
    const Record *record = failover->record;
    const Report *primary =
        record_is_standby(record) ? failover_report(failover, record->primary.member) : NULL;

    if (primary && dns_name_is_valid(primary->dns_domain))
        return primary->dns_domain;
    return account_sync_dns_domain(cluster->accounts);
}

ClusterObservation cluster_observation(const Cluster *cluster) {
    return (ClusterObservation){
        .deleted = cluster->config.deleted,
        .paused = cluster->config.paused,
        .stopped = cluster_is_stopped(cluster),
        .renewing_agent = operation_queue_restarts_all(cluster->operations),
        .pods = cluster->pods,
        .credentials = credential_cache_state(cluster->credentials),
        .failover = failover_state(cluster->failover),
        .routing = routing_state(cluster->routing),
        .goal = rollout_driver_goal(cluster->rollout),
        .rollout = rollout_driver_state(cluster->rollout),
        .stalled_for = rollout_driver_stalled_for(cluster->rollout),
        .seed = seed_watch_progress(cluster->seed),
        .backups = backup_tracker_state(cluster->backups),
        .dns_domain = cluster_dns_domain(cluster),
        .public_key = members_public_key(failover_state(cluster->failover)),
    };
}

const OperationQueue *cluster_operations(const Cluster *cluster) {
    return cluster->operations;
}

void cluster_delete_backup(Cluster *cluster, const char *name) {
    backup_tracker_delete_backup(cluster->backups, name);
}
