/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/controller.h"

#include "api/kind.h"
#include "controllers/redis/observe.h"
#include "controllers/redis/poll.h"
#include "controllers/redis/reconcile.h"
#include "controllers/redis/summary.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* The time between two polls doubles from the first to the second for as long as the polls find no change. */
#define POLL_INTERVAL_MIN (50 * USEC_PER_MSEC)
#define POLL_INTERVAL_MAX USEC_PER_SEC
#define POLL_INTERVAL_BLOCKED (5 * USEC_PER_SEC)

/* How long a CLUSTER FAILOVER may still be under way. Redis gives a manual failover five seconds. */
#define FAILOVER_DURATION (6 * USEC_PER_SEC)

/* Work that goes well changes the summary many times a second. This limits the writes of the status. */
#define PUBLISH_INTERVAL (2 * USEC_PER_SEC)

/* A pass that finds the latest poll older than this causes a new poll. */
#define SUMMARY_LIFETIME (2 * USEC_PER_SEC)

/* After this many failed polls in a row, the status says CommandFailed. */
#define FAILURES_TO_REPORT 3

/* What the daemon remembers about one RedisCluster. All times are on the monotonic clock. */
typedef struct RedisState {
    ResourceHandle *handle;

    /* When to poll. The timer is armed only while no poll runs. */
    sd_event_source *timer;
    usec_t poll_due_at; /* 0 if no poll is scheduled */
    usec_t poll_interval;
    usec_t polled_at; /* when the latest poll ended */

    RedisPoll *poll;    /* the one that is running, or NULL */
    int64_t generation; /* of the spec when the latest poll began */

    /* What one poll passes on to the next. RedisDecisionInput explains the first three. */
    bool count_keys;
    bool keys_in_place;
    int failover_replica;
    usec_t failover_sent_at; /* 0 if no CLUSTER FAILOVER has been sent */
    unsigned n_failures;     /* polls in a row whose commands have failed */
    char *last_error;

    RedisSummary *published; /* what the passes see; NULL until the first poll has decided */
    usec_t published_at;
    RedisSummary *deferred; /* the latest poll's, if that differs and has not been published */
} RedisState;

static const Kind *const kinds[] = {
    &kind_config_map,        &kind_service, &kind_secret, &kind_stateful_set,
    &kind_disruption_budget, &kind_pod,     &kind_claim,  NULL,
};

static sd_event *state_event(const RedisState *state) {
    return kube_client_event(runtime_client(resource_handle_runtime(state->handle)));
}

static bool is_leader(const RedisState *state) {
    return runtime_leads(resource_handle_runtime(state->handle));
}

static int on_poll_due(sd_event_source *source, usec_t time, void *userdata);

/* Never postpones a poll that is due earlier. While a poll runs, on_poll_done() arms the timer. */
static void schedule_poll(RedisState *state, usec_t delay) {
    usec_t now = clock_monotonic();

    if (state->poll_due_at == 0 || now + delay < state->poll_due_at)
        state->poll_due_at = now + delay;
    if (!state->poll)
        timer_arm(state_event(state), &state->timer, state->poll_due_at - MIN(state->poll_due_at, now),
                  on_poll_due, state);
}

/* Whether the passes may go on using the published summary although it is not the latest: it is about the
 * current spec, and does not make them delete anything. */
static bool published_may_stay(const RedisState *state) {
    return state->published && state->published->generation == state->generation &&
           !redis_summary_asks_for_deletion(state->published);
}

/* Whether the next poll is likely to find that the news in this summary has passed. Commands mostly mend what
 * they are sent for, and a member that is slow once is not down. */
static bool may_be_transient(const RedisSummary *published, const RedisSummary *summary,
                             const RedisDecision *decision) {
    if (decision->action == REDIS_ACTION_COMMANDS)
        return true;
    if (!published->pending.reason)
        return true;
    return summary->not_serving.reason && !published->not_serving.reason;
}

/* "changed" says that the summary differs from the previous poll's. */
static bool may_defer(const RedisState *state, const RedisSummary *summary, const RedisDecision *decision,
                      bool changed) {
    /* Only with something pending is another poll certain to follow, and to publish in this one's place. */
    if (!summary->pending.reason)
        return false;
    if (redis_summary_asks_for_deletion(summary) || !published_may_stay(state))
        return false;
    if (changed && may_be_transient(state->published, summary, decision))
        return true;
    return clock_monotonic() < state->published_at + PUBLISH_INTERVAL;
}

static RedisSummary *summarize(const RedisState *state, const RedisLayout *layout,
                               const RedisDecision *decision) {
    RedisSummary *summary = redis_summary_new(layout, decision, state->generation);

    if (state->n_failures >= FAILURES_TO_REPORT) {
        trouble_done(&summary->pending);
        trouble_set(&summary->pending, "CommandFailed", "%s This keeps failing on %s", decision->message,
                    state->last_error);
        summary->blocked = true;
    }
    return summary;
}

/* Takes over the summary. */
static void publish_or_defer(RedisState *state, RedisSummary *summary, const RedisDecision *decision,
                             bool changed) {
    redis_summary_free(TAKE_PTR(state->deferred));

    if (redis_summary_equal(summary, state->published))
        return redis_summary_free(summary);
    if (may_defer(state, summary, decision, changed)) {
        state->deferred = summary;
        return;
    }

    redis_summary_free(state->published);
    state->published = summary;
    state->published_at = clock_monotonic();
    resource_handle_enqueue(state->handle);
}

static bool on_decided(const RedisLayout *layout, const RedisDecision *decision, void *userdata) {
    RedisState *state = userdata;

    /* The poll that counts the keys follows at once, and makes the real decision. */
    if (decision->action == REDIS_ACTION_COUNT_KEYS)
        return true;
    if (decision->n_commands == 0 && decision->action != REDIS_ACTION_MIGRATE)
        state->n_failures = 0;

    RedisSummary *summary = summarize(state, layout, decision);
    bool changed = !redis_summary_equal(summary, state->deferred ?: state->published);

    state->poll_interval = changed ? POLL_INTERVAL_MIN : MIN(2 * state->poll_interval, POLL_INTERVAL_MAX);

    /* A decision that emits an Event is logged together with that Event. */
    if (changed && decision->message)
        resource_handle_log(state->handle,
                            decision->n_commands > 0 && !decision->emits_event ? LOG_INFO : LOG_DEBUG, "%s",
                            decision->message);

    publish_or_defer(state, summary, decision, changed);
    return is_leader(state);
}

static void record_failure(RedisState *state, const RedisDecision *decision, const char *error) {
    bool is_new_error = text_replace(&state->last_error, error);

    if (is_new_error || state->n_failures == 0)
        resource_handle_log(state->handle, LOG_NOTICE, "%s This has failed on %s", decision->message, error);
    state->n_failures++;
}

static usec_t next_poll_delay(const RedisState *state, RedisAction action, bool failed) {
    if (!failed && (action == REDIS_ACTION_COUNT_KEYS || action == REDIS_ACTION_MIGRATE))
        return 0;
    if (action == REDIS_ACTION_BLOCKED || state->n_failures >= FAILURES_TO_REPORT)
        return POLL_INTERVAL_BLOCKED;
    return state->poll_interval;
}

static void on_poll_done(const RedisDecision *decision, bool finished, const char *error, void *userdata) {
    RedisState *state = userdata;
    RedisAction action = decision->action;

    if (error)
        record_failure(state, decision, error);
    else if (action != REDIS_ACTION_COUNT_KEYS)
        state->n_failures = 0;

    if (finished && decision->emits_event && decision->n_commands > 0)
        resource_handle_emit_event(state->handle, decision->event_is_warning, decision->reason,
                                   decision->message);
    if (finished && action == REDIS_ACTION_FAILOVER) {
        state->failover_replica = decision->member;
        state->failover_sent_at = clock_monotonic();
    }

    /* A resumed migration may have left more to finish. And once the polls stop, anything can happen unseen.
     */
    if (action == REDIS_ACTION_MIGRATE)
        state->keys_in_place = finished && !decision->resumed;
    if (action == REDIS_ACTION_NONE)
        state->keys_in_place = false;

    state->count_keys = action == REDIS_ACTION_COUNT_KEYS;
    state->polled_at = clock_monotonic();

    /* The decision and the error are freed with the poll. */
    usec_t delay = next_poll_delay(state, action, error != NULL);
    redis_poll_free(TAKE_PTR(state->poll));

    if (action != REDIS_ACTION_NONE || !finished || state->poll_due_at > 0)
        schedule_poll(state, delay);
}

/* While a cache is incomplete, members would seem to have left. */
static bool caches_are_synced(const RedisState *state) {
    for (const Kind *const *kind = kinds; *kind; kind++)
        if (!resource_handle_synced(state->handle, *kind))
            return false;
    return true;
}

/* For Observation.related: the cached objects that redis_observe() reads. */
static Json *list_related(const RedisState *state) {
    const Kind *const needed[] = {&kind_secret, &kind_stateful_set, &kind_pod, &kind_claim};
    Json *related = json_new_object();

    ARRAY_FOREACH (kind, needed, ELEMENTSOF(needed))
        json_set(related, (*kind)->resource->plural, resource_handle_list(state->handle, *kind));
    return related;
}

static void start_poll(RedisState *state, Json *object) {
    _cleanup_json_ Json *related = list_related(state);
    RedisDecisionInput input = redis_observe(&(Observation){.object = object, .related = related});

    state->generation = json_get_int(object, "metadata", "generation");

    /* Without the token, every member would be reported as unreachable. The next pass creates the Secret
     * again, which causes a poll, so the status is left as it is until then. */
    if (!input.token && published_may_stay(state))
        return redis_decision_input_done(&input);

    bool failing_over =
        state->failover_sent_at > 0 && clock_monotonic() < state->failover_sent_at + FAILOVER_DURATION;
    input.failover_replica = failing_over ? state->failover_replica : NO_MEMBER;
    input.keys_counted = state->count_keys;
    input.keys_in_place = state->keys_in_place;
    state->poll =
        redis_poll_new(&(RedisPollOptions){state_event(state), on_decided, on_poll_done, state}, input);
}

static int on_poll_due(sd_event_source *source, usec_t time, void *userdata) {
    RedisState *state = userdata;

    state->poll_due_at = 0;
    if (!is_leader(state) || !caches_are_synced(state))
        return 0;

    _cleanup_json_ Json *object = resource_handle_object(state->handle);
    if (!object_is_deleted(object))
        start_poll(state, object);
    return 0;
}

static void *redis_attach(ResourceHandle *handle) {
    RedisState *state = new0(RedisState, 1);

    *state = (RedisState){.handle = handle, .poll_interval = POLL_INTERVAL_MIN};
    return state;
}

/* Cancels any poll, and forgets everything but the handle. */
static void state_reset(RedisState *state) {
    redis_poll_free(state->poll);
    sd_event_source_disable_unref(state->timer);
    redis_summary_free(state->published);
    redis_summary_free(state->deferred);
    free(state->last_error);
    *state = (RedisState){.handle = state->handle, .poll_interval = POLL_INTERVAL_MIN};
}

static void redis_detach(void *state) {
    state_reset(state);
    free(state);
}

static void redis_notify(void *state, const Kind *kind) {
    if (is_leader(state))
        schedule_poll(state, POLL_INTERVAL_MIN);
    else
        state_reset(state);
}

/* The periodic resync and "mysqlopctl reconcile" cause a pass without any change in the cache, and so without
 * a call of redis_notify(). They are meant to check the members too. This only schedules that poll: the pass
 * itself goes ahead with the published summary, and a poll that finds news asks for another pass. */
static void redis_before_pass(void *userdata) {
    RedisState *state = userdata;

    if (!state->poll && clock_monotonic() > state->polled_at + SUMMARY_LIFETIME)
        schedule_poll(state, 0);
}

static void redis_decide_pass(const Observation *seen, const void *userdata, Plan *plan) {
    const RedisState *state = userdata;

    redis_reconcile(seen, state->published, plan);
}

const Controller redis_cluster_controller = {
    .resource = &api_kinds[API_KIND_REDIS].resource,
    .label = REDIS_LABEL_CLUSTER,
    .kinds = kinds,
    .finalizer = REDIS_FINALIZER,
    .decide = redis_decide_pass,
    .attach = redis_attach,
    .detach = redis_detach,
    .notify = redis_notify,
    .before_pass = redis_before_pass,
};
