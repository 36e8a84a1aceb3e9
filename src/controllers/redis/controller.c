/* SPDX-License-Identifier: Apache-2.0 */

/* Says when a cluster gets a round: whenever Kubernetes shows a change, and again until it is settled. The
 * daemon that does not lead runs none. */

#include "controllers/redis/controller.h"

#include "controllers/redis/describe.h"
#include "controllers/redis/members/round.h"
#include "controllers/redis/reconcile.h"
#include "controllers/redis/resources/inventory.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

#define PAUSE_MIN (50 * USEC_PER_MSEC)
#define PAUSE_MAX USEC_PER_SEC
#define PAUSE_STUCK (5 * USEC_PER_SEC)

/* Redis gives a manual failover five seconds. */
#define PROMOTION_TIME (6 * USEC_PER_SEC)

/* Work that goes well changes the outlook many times a second. */
#define PUBLISH_INTERVAL (2 * USEC_PER_SEC)

/* A pass that nothing in the cache explains is the resync, or somebody's request. */
#define OUTLOOK_LIFETIME (2 * USEC_PER_SEC)

#define FAILURES_TO_REPORT 3

typedef struct Keeper {
    ResourceHandle *handle;
    sd_event_source *timer;
    RedisRound *round;
    usec_t due; /* 0 if no round is asked for */
    usec_t pause;
    usec_t looked;

    int64_t generation;
    bool count;
    bool swept;
    int heir;
    usec_t promoted;
    unsigned failures;
    char *error;

    Json *outlook;
    usec_t published;
    uint64_t last_digest;
} Keeper;

static const Kind *const kinds[] = {
    &kind_config_map,        &kind_service, &kind_secret, &kind_stateful_set,
    &kind_disruption_budget, &kind_pod,     &kind_claim,  NULL,
};

static sd_event *keeper_event(const Keeper *keeper) {
    return kube_client_event(runtime_client(resource_handle_runtime(keeper->handle)));
}

static bool keeper_leads(const Keeper *keeper) {
    return runtime_leads(resource_handle_runtime(keeper->handle));
}

static int on_due(sd_event_source *source, usec_t time, void *userdata);

static void keeper_schedule(Keeper *keeper, usec_t delay) {
    usec_t now = clock_monotonic();

    if (keeper->due == 0 || now + delay < keeper->due)
        keeper->due = now + delay;
    if (!keeper->round)
        timer_arm(keeper_event(keeper), &keeper->timer, keeper->due - MIN(keeper->due, now), on_due, keeper);
}

static bool asks_for_action(Json *outlook) {
    return json_get(outlook, "restart") || json_get_bool(outlook, "release");
}

/* An order mostly mends what it is about, and a member that is slow once is not down. */
static bool may_pass(Json *old, Json *outlook, const RedisVerdict *verdict) {
    return verdict->step == REDIS_ORDER || !json_get(old, "pending") ||
           (json_get(outlook, "closed") && !json_get(old, "closed"));
}

/* What is held back comes round again, since there is something pending. */
static bool can_wait(const Keeper *keeper, Json *outlook, bool fleeting) {
    return json_get(outlook, "pending") && !asks_for_action(outlook) && !asks_for_action(keeper->outlook) &&
           json_get_int(keeper->outlook, "generation") == keeper->generation &&
           (fleeting || clock_monotonic() < keeper->published + PUBLISH_INTERVAL);
}

static bool on_decided(const RedisLayout *layout, const RedisVerdict *verdict, void *userdata) {
    Keeper *keeper = userdata;

    if (verdict->step == REDIS_COUNT)
        return true;
    if (verdict->n_orders == 0 && verdict->step != REDIS_MOVE)
        keeper->failures = 0;

    _cleanup_json_ Json *outlook = redis_describe(layout, verdict);
    json_set(outlook, "generation", json_int(keeper->generation));
    if (keeper->failures >= FAILURES_TO_REPORT)
        json_set(outlook, "pending",
                 JSON_OBJECT({"reason", json_string("CommandFailed")},
                                                 {"message", json_stringf("%s That fails at %s", verdict->message, keeper->error)},
                                                 {"stuck", json_boolean(true)}));

    uint64_t digest = compare_digest(outlook);
    bool changed = digest != keeper->last_digest;
    keeper->last_digest = digest;
    keeper->pause = changed ? PAUSE_MIN : MIN(2 * keeper->pause, PAUSE_MAX);
    if (changed && verdict->message)
        resource_handle_log(keeper->handle, verdict->n_orders > 0 && !verdict->notable ? LOG_INFO : LOG_DEBUG,
                            "%s", verdict->message);

    if (!json_equal(outlook, keeper->outlook) &&
        !can_wait(keeper, outlook, changed && may_pass(keeper->outlook, outlook, verdict))) {
        json_unref(keeper->outlook);
        keeper->outlook = TAKE_PTR(outlook);
        keeper->published = clock_monotonic();
        resource_handle_wake(keeper->handle);
    }

    return keeper_leads(keeper);
}

static void on_round_done(const RedisVerdict *verdict, bool finished, const char *error, void *userdata) {
    Keeper *keeper = userdata;
    RedisStep step = verdict->step;

    if (error) {
        if (text_replace(&keeper->error, error) || keeper->failures == 0)
            resource_handle_log(keeper->handle, LOG_NOTICE, "%s That failed at %s", verdict->message, error);
        keeper->failures++;
    } else if (step != REDIS_COUNT)
        keeper->failures = 0;

    if (finished && verdict->notable && verdict->n_orders > 0)
        resource_handle_announce(keeper->handle, verdict->alarming, verdict->reason, verdict->message);
    if (finished && step == REDIS_PROMOTE) {
        keeper->heir = verdict->member;
        keeper->promoted = clock_monotonic();
    }
    if (step == REDIS_MOVE || step == REDIS_SETTLED)
        keeper->swept = finished && step == REDIS_MOVE && !verdict->resumed;

    bool hurried = !error && (step == REDIS_COUNT || step == REDIS_MOVE);
    bool stuck = step == REDIS_STUCK || keeper->failures >= FAILURES_TO_REPORT;
    keeper->count = step == REDIS_COUNT;
    keeper->looked = clock_monotonic();
    redis_round_free(TAKE_PTR(keeper->round));

    if (step != REDIS_SETTLED || !finished || keeper->due > 0)
        keeper_schedule(keeper, hurried ? 0 : stuck ? PAUSE_STUCK : keeper->pause);
}

/* With a cache missing, members would seem to have left. */
static bool keeper_observe(Keeper *keeper, Observation *seen) {
    bool synced = true;

    seen->object = resource_handle_object(keeper->handle);
    seen->related = json_new_object();
    for (const Kind *const *kind = kinds; *kind; kind++)
        synced = synced && resource_handle_synced(keeper->handle, *kind);

    const Kind *const needed[] = {&kind_secret, &kind_stateful_set, &kind_pod, &kind_claim};
    ARRAY_FOREACH (kind, needed, synced ? ELEMENTSOF(needed) : 0)
        json_set(seen->related, (*kind)->resource->plural, resource_handle_list(keeper->handle, *kind));
    return synced;
}

static void keeper_begin(Keeper *keeper, const Observation *seen) {
    RedisSituation situation = roster_situation(seen);

    keeper->generation = json_get_int(seen->object, "metadata", "generation");

    /* A Secret that is about to be made again is no reason to call the members lost. */
    if (!situation.token && json_get_int(keeper->outlook, "generation") == keeper->generation &&
        !asks_for_action(keeper->outlook))
        return redis_situation_done(&situation);

    bool promoting = keeper->promoted > 0 && clock_monotonic() < keeper->promoted + PROMOTION_TIME;
    situation.promoting = promoting ? keeper->heir : NOBODY;
    situation.counted = keeper->count;
    situation.swept = keeper->swept;
    keeper->round = redis_round_new(
        &(RedisRoundOptions){keeper_event(keeper), on_decided, on_round_done, keeper}, situation);
}

static int on_due(sd_event_source *source, usec_t time, void *userdata) {
    Keeper *keeper = userdata;
    Observation seen = {};

    keeper->due = 0;
    if (keeper_leads(keeper) && keeper_observe(keeper, &seen) && !object_is_deleted(seen.object))
        keeper_begin(keeper, &seen);

    json_unref(seen.object);
    json_unref(seen.related);
    return 0;
}

static void *keeper_attach(ResourceHandle *handle) {
    Keeper *keeper = new0(Keeper, 1);

    *keeper = (Keeper){.handle = handle, .pause = PAUSE_MIN};
    return keeper;
}

static void keeper_forget(Keeper *keeper) {
    redis_round_free(keeper->round);
    sd_event_source_disable_unref(keeper->timer);
    json_unref(keeper->outlook);
    free(keeper->error);
    *keeper = (Keeper){.handle = keeper->handle, .pause = PAUSE_MIN};
}

static void keeper_detach(void *state) {
    keeper_forget(state);
    free(state);
}

static void keeper_notify(void *state, const Kind *kind) {
    if (keeper_leads(state))
        keeper_schedule(state, PAUSE_MIN);
    else
        keeper_forget(state);
}

static void decide(const Observation *seen, const void *state, Plan *plan) {
    const Keeper *keeper = state;

    redis_reconcile(seen, keeper->outlook, plan);
}

static const void *keeper_outlook(void *state) {
    Keeper *keeper = state;

    if (!keeper->round && clock_monotonic() > keeper->looked + OUTLOOK_LIFETIME)
        keeper_schedule(keeper, 0);
    return keeper;
}

const Controller redis_cluster_controller = {
    .name = "redis",
    .resource = &(const KubeResource){REDIS_GROUP_VERSION, KIND_REDIS, PLURAL_REDIS},
    .label = REDIS_LABEL_CLUSTER,
    .kinds = kinds,
    .finalizer = REDIS_FINALIZER,
    .decide = decide,
    .attach = keeper_attach,
    .detach = keeper_detach,
    .notify = keeper_notify,
    .observe = keeper_outlook,
};
