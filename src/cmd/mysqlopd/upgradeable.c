/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/upgradeable.h"

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define RETRY_DELAY (10 * USEC_PER_SEC)

static const KubeResource operator_conditions = {"operators.coreos.com/v2", "OperatorCondition",
                                                 "operatorconditions"};

typedef enum ConditionValue {
    VALUE_UNKNOWN,
    VALUE_BUSY,
    VALUE_IDLE,
} ConditionValue;

struct Upgradeable {
    KubeClient *client;
    const char *namespace, *name;
    Hashmap *busy; /* from a cluster's key to what it is doing */
    bool enabled, warned;
    ConditionValue written; /* what the API server is known to have */
    ConditionValue writing; /* what the request under way sets */
    KubeRequest *request;
    sd_event_source *timer;
};

Upgradeable *upgradeable_new(KubeClient *client, const char *namespace) {
    const char *name = getenv("OPERATOR_CONDITION_NAME");

    if (isempty(name))
        return NULL;

    Upgradeable *upgradeable = new0(Upgradeable, 1);
    *upgradeable = (Upgradeable){client, namespace, name, hashmap_new(free)};
    return upgradeable;
}

void upgradeable_free(Upgradeable *upgradeable) {
    if (!upgradeable)
        return;

    kube_request_free(upgradeable->request);
    sd_event_source_disable_unref(upgradeable->timer);
    hashmap_free(upgradeable->busy);
    free(upgradeable);
}

static Json *upgradeable_condition(const Upgradeable *upgradeable) {
    _cleanup_free_ char *now = timestamp_format(clock_realtime(), false), *cause = NULL;

    HASHMAP_FOREACH (entry, upgradeable->busy)
        if (!cause)
            cause = xasprintf("MySQLCluster %s is %s.", entry.key, (const char *) entry.value);

    return JSON_OBJECT({"type", json_string("Upgradeable")},
                       {"status", json_string(cause ? "False" : "True")},
                       {"reason", json_string(cause ? "Busy" : "Idle")},
                       {"message", json_string(cause ?: "No election or restore is under way.")},
                       {"lastTransitionTime", json_string(now)});
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata);

static void upgradeable_schedule(Upgradeable *upgradeable, usec_t delay) {
    timer_arm(kube_client_event(upgradeable->client), &upgradeable->timer, delay, on_timer, upgradeable);
}

static void on_written(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Upgradeable *upgradeable = userdata;
    bool failed = response->result < 0;

    if (failed && !upgradeable->warned)
        log_warning("Cannot set Upgradeable in OperatorCondition %s: %s", upgradeable->name,
                    response->message);
    upgradeable->warned = failed;
    upgradeable->written = failed ? VALUE_UNKNOWN : upgradeable->writing;
    kube_request_free(TAKE_PTR(upgradeable->request));
    upgradeable_schedule(upgradeable, failed ? RETRY_DELAY : 0);
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    Upgradeable *upgradeable = userdata;
    ConditionValue value = hashmap_size(upgradeable->busy) > 0 ? VALUE_BUSY : VALUE_IDLE;

    if (!upgradeable->enabled || upgradeable->request || value == upgradeable->written)
        return 0;

    _cleanup_json_ Json *patch =
        JSON_OBJECT({"spec", JSON_OBJECT({"conditions", JSON_ARRAY(upgradeable_condition(upgradeable))})});
    const KubeCall call = {KUBE_MERGE_PATCH, &operator_conditions, upgradeable->namespace, upgradeable->name,
                           .body = patch};

    upgradeable->writing = value;
    upgradeable->request = kube_request_new(upgradeable->client, &call, on_written, upgradeable);
    return 0;
}

static const char *cluster_activity(Json *cluster) {
    const char *state = json_get_string(cluster, "status", "topology", "state");

    if (json_get_bool(cluster, "spec", "stopped"))
        return NULL;
    if (state && !streq(state, "Serving"))
        return "electing a primary";
    if (streq(json_get_string(cluster, "status", "phase"), "Seeding"))
        return "being seeded";
    if (streq(json_get_string(cluster, "status", "phase"), "Seeding"))
        return "being seeded";
    return streq(json_get_string(cluster, "status", "phase"), "Restoring") ? "being restored" : NULL;
}

void upgradeable_update(Upgradeable *upgradeable, Json *old, Json *current) {
    const char *activity = cluster_activity(current);

    if (!upgradeable || streq(activity, cluster_activity(old)))
        return;

    _cleanup_free_ char *key =
        kube_key(kube_object_namespace(current ?: old), kube_object_name(current ?: old));
    hashmap_remove(upgradeable->busy, key);
    if (activity)
        hashmap_put(upgradeable->busy, key, xstrdup(activity));
    upgradeable_schedule(upgradeable, 0);
}

void upgradeable_set_enabled(Upgradeable *upgradeable, bool enabled) {
    if (!upgradeable || enabled == upgradeable->enabled)
        return;

    upgradeable->enabled = enabled;

    /* Another daemon may write the condition while this one is not the leader. */
    upgradeable->written = upgradeable->writing = VALUE_UNKNOWN;
    upgradeable_schedule(upgradeable, 0);
}
