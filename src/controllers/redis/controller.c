/* SPDX-License-Identifier: Apache-2.0 */

/* Says when a cluster gets a round: whenever Kubernetes shows a change, and again until it is settled. The
 * daemon that does not lead runs none. */

#include "controllers/redis/controller.h"

#include "controllers/redis/poll.h"
#include "controllers/redis/reconcile.h"
#include "controllers/redis/resources/inventory.h"
#include "controllers/redis/summary.h"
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

typedef struct RedisState {
    ResourceHandle *handle;
    sd_event_source *timer;
    RedisPoll *poll;
    usec_t due; /* 0 if no round is asked for */
    usec_t pause;
    usec_t looked;

    int64_t generation;
    bool count;
    bool keys_in_place;
    int successor;
    usec_t promoted;
    unsigned failures;
    char *error;

    Json *summary;
    usec_t published;
    uint64_t last_digest;
} RedisState;

static const Kind *const kinds[] = {
    &kind_config_map,        &kind_service, &kind_secret, &kind_stateful_set,
    &kind_disruption_budget, &kind_pod,     &kind_claim,  NULL,
};

static sd_event *keeper_event(const RedisState *keeper) {
    return kube_client_event(runtime_client(resource_handle_runtime(keeper->handle)));
}

static bool keeper_leads(const RedisState *keeper) {
    return runtime_leads(resource_handle_runtime(keeper->handle));
}

static int on_due(sd_event_source *source, usec_t time, void *userdata);

static void keeper_schedule(RedisState *keeper, usec_t delay) {
    usec_t now = clock_monotonic();

    if (keeper->due == 0 || now + delay < keeper->due)
        keeper->due = now + delay;
    if (!keeper->poll)
        timer_arm(keeper_event(keeper), &keeper->timer, keeper->due - MIN(keeper->due, now), on_due, keeper);
}

static bool asks_for_action(Json *summary) {
    return json_get(summary, "restart") || json_get_bool(summary, "release");
}

/* An order mostly mends what it is about, and a member that is slow once is not down. */
static bool may_pass(Json *old, Json *summary, const RedisDecision *decision) {
    return decision->action == REDIS_ACTION_COMMANDS || !json_get(old, "pending") ||
           (json_get(summary, "closed") && !json_get(old, "closed"));
}

/* What is held back comes round again, since there is something pending. */
static bool can_wait(const RedisState *keeper, Json *summary, bool fleeting) {
    return json_get(summary, "pending") && !asks_for_action(summary) && !asks_for_action(keeper->summary) &&
           json_get_int(keeper->summary, "generation") == keeper->generation &&
           (fleeting || clock_monotonic() < keeper->published + PUBLISH_INTERVAL);
}

static bool on_decided(const RedisLayout *layout, const RedisDecision *decision, void *userdata) {
    RedisState *keeper = userdata;

    if (decision->action == REDIS_ACTION_COUNT_KEYS)
        return true;
    if (decision->n_commands == 0 && decision->action != REDIS_ACTION_MIGRATE)
        keeper->failures = 0;

    _cleanup_json_ Json *summary = redis_summary_new(layout, decision);
    json_set(summary, "generation", json_int(keeper->generation));
    if (keeper->failures >= FAILURES_TO_REPORT)
        json_set(summary, "pending",
                 JSON_OBJECT({"reason", json_string("CommandFailed")},
                                                 {"message", json_stringf("%s That fails at %s", decision->message, keeper->error)},
                                                 {"stuck", json_boolean(true)}));

    uint64_t digest = compare_digest(summary);
    bool changed = digest != keeper->last_digest;
    keeper->last_digest = digest;
    keeper->pause = changed ? PAUSE_MIN : MIN(2 * keeper->pause, PAUSE_MAX);
    if (changed && decision->message)
        resource_handle_log(keeper->handle,
                            decision->n_commands > 0 && !decision->emits_event ? LOG_INFO : LOG_DEBUG, "%s",
                            decision->message);

    if (!json_equal(summary, keeper->summary) &&
        !can_wait(keeper, summary, changed && may_pass(keeper->summary, summary, decision))) {
        json_unref(keeper->summary);
        keeper->summary = TAKE_PTR(summary);
        keeper->published = clock_monotonic();
        resource_handle_wake(keeper->handle);
    }

    return keeper_leads(keeper);
}

static void on_round_done(const RedisDecision *decision, bool finished, const char *error, void *userdata) {
    RedisState *keeper = userdata;
    RedisAction step = decision->action;

    if (error) {
        if (text_replace(&keeper->error, error) || keeper->failures == 0)
            resource_handle_log(keeper->handle, LOG_NOTICE, "%s That failed at %s", decision->message, error);
        keeper->failures++;
    } else if (step != REDIS_ACTION_COUNT_KEYS)
        keeper->failures = 0;

    if (finished && decision->emits_event && decision->n_commands > 0)
        resource_handle_announce(keeper->handle, decision->event_is_warning, decision->reason,
                                 decision->message);
    if (finished && step == REDIS_ACTION_FAILOVER) {
        keeper->successor = decision->member;
        keeper->promoted = clock_monotonic();
    }
    if (step == REDIS_ACTION_MIGRATE || step == REDIS_ACTION_NONE)
        keeper->keys_in_place = finished && step == REDIS_ACTION_MIGRATE && !decision->resumed;

    bool hurried = !error && (step == REDIS_ACTION_COUNT_KEYS || step == REDIS_ACTION_MIGRATE);
    bool stuck = step == REDIS_ACTION_BLOCKED || keeper->failures >= FAILURES_TO_REPORT;
    keeper->count = step == REDIS_ACTION_COUNT_KEYS;
    keeper->looked = clock_monotonic();
    redis_poll_free(TAKE_PTR(keeper->poll));

    if (step != REDIS_ACTION_NONE || !finished || keeper->due > 0)
        keeper_schedule(keeper, hurried ? 0 : stuck ? PAUSE_STUCK : keeper->pause);
}

/* With a cache missing, members would seem to have left. */
static bool keeper_observe(RedisState *keeper, Observation *seen) {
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

static void keeper_begin(RedisState *keeper, const Observation *seen) {
    RedisDecisionInput input = redis_observe(seen);

    keeper->generation = json_get_int(seen->object, "metadata", "generation");

    /* A Secret that is about to be made again is no reason to call the members lost. */
    if (!input.token && json_get_int(keeper->summary, "generation") == keeper->generation &&
        !asks_for_action(keeper->summary))
        return redis_decision_input_done(&input);

    bool promoting = keeper->promoted > 0 && clock_monotonic() < keeper->promoted + PROMOTION_TIME;
    input.failover_replica = promoting ? keeper->successor : NO_MEMBER;
    input.keys_counted = keeper->count;
    input.keys_in_place = keeper->keys_in_place;
    keeper->poll =
        redis_poll_new(&(RedisPollOptions){keeper_event(keeper), on_decided, on_round_done, keeper}, input);
}

static int on_due(sd_event_source *source, usec_t time, void *userdata) {
    RedisState *keeper = userdata;
    Observation seen = {};

    keeper->due = 0;
    if (keeper_leads(keeper) && keeper_observe(keeper, &seen) && !object_is_deleted(seen.object))
        keeper_begin(keeper, &seen);

    json_unref(seen.object);
    json_unref(seen.related);
    return 0;
}

static void *keeper_attach(ResourceHandle *handle) {
    RedisState *keeper = new0(RedisState, 1);

    *keeper = (RedisState){.handle = handle, .pause = PAUSE_MIN};
    return keeper;
}

static void keeper_forget(RedisState *keeper) {
    redis_poll_free(keeper->poll);
    sd_event_source_disable_unref(keeper->timer);
    json_unref(keeper->summary);
    free(keeper->error);
    *keeper = (RedisState){.handle = keeper->handle, .pause = PAUSE_MIN};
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
    const RedisState *keeper = state;

    redis_reconcile(seen, keeper->summary, plan);
}

static const void *keeper_outlook(void *state) {
    RedisState *keeper = state;

    if (!keeper->poll && clock_monotonic() > keeper->looked + OUTLOOK_LIFETIME)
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
