/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/decide.h"

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "controllers/common/secret.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

#define REASON_APPLIED "Applied"
#define REASON_FAILED "Failed"
#define REASON_PENDING "Pending"
#define REASON_NO_CLUSTER "ClusterNotFound"

static const char *spec_cluster(const Observation *seen) {
    return strempty(json_get_string(seen->object, "spec", "cluster"));
}

/* Whether the status has this reason for the present spec. */
static bool was(const Observation *seen, const char *reason) {
    Json *ready = object_get_condition(seen->object, CONDITION_READY);

    return streq(json_get_string(ready, "reason"), reason) &&
           json_get_int(ready, "observedGeneration") == json_get_int(seen->object, "metadata", "generation");
}

static void note_claim(const Observation *seen, Trouble *trouble) {
    const AccountObservation *tenancy = seen->state;

    if (tenancy->rival)
        trouble_set(trouble, "Conflict", "%s already manages this name in " KIND_CLUSTER " %s.",
                    tenancy->rival, spec_cluster(seen));
    if (tenancy->cluster_missing)
        trouble_set(trouble, REASON_NO_CLUSTER, "There is no " KIND_CLUSTER " %s.", spec_cluster(seen));
}

static void note_fate(const Observation *seen, Trouble *trouble) {
    const AccountObservation *tenancy = seen->state;
    const char *cluster = spec_cluster(seen);

    if (seen->trouble.reason)
        trouble_set(trouble, seen->trouble.reason, "%s", seen->trouble.message);

    if (tenancy->failure)
        trouble_set(trouble, REASON_FAILED, "%s", tenancy->failure);
    else if (tenancy->fate == APPLY_PENDING)
        trouble_set(trouble, REASON_PENDING, "Waiting for %s %s.", cluster,
                    tenancy->paused ? "to be resumed" : "to take writes");
}

/* With unchanged, all that the last status rested on is as it was. A daemon that has just started then lets
 * that status stand until it knows better. */
static void decide_status(const Observation *seen, Plan *plan, Trouble *trouble, bool unchanged) {
    const AccountObservation *tenancy = seen->state;

    note_fate(seen, trouble);
    bool waiting = streq(trouble->reason, REASON_PENDING);
    if (waiting && unchanged && (was(seen, REASON_APPLIED) || was(seen, REASON_FAILED)))
        return;

    Announce announce = !trouble->reason                                       ? ANNOUNCE_NORMAL
                        : waiting || streq(trouble->reason, REASON_NO_CLUSTER) ? ANNOUNCE_NOTHING
                                                                               : ANNOUNCE_WARNING;

    plan_status(plan, "name",
                json_string(json_get_string(seen->object, "spec", "name") ?: kube_object_name(seen->object)));
    plan_status(plan, "cluster", tenancy->rival ? NULL : json_string(spec_cluster(seen)));
    plan_condition(plan, seen,
                   (Condition){CONDITION_READY, !trouble->reason, trouble->reason ?: REASON_APPLIED,
                               trouble->message ?: "It is as specified.", announce});
}

/* The runtime bounds the wait. */
static void decide_deletion(const Observation *seen, Plan *plan) {
    const AccountObservation *tenancy = seen->state;

    plan->finalized = !tenancy->drops || tenancy->cluster_missing || tenancy->fate == APPLY_DONE;
}

void database_decide(const Observation *seen, Plan *plan) {
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};
    DatabaseSpec spec;

    if (object_is_deleted(seen->object))
        return decide_deletion(seen, plan);

    int r = database_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    note_claim(seen, &trouble);
    decide_status(seen, plan, &trouble, true);
}

static void check_password(Json *secret, const char *name, const char *key, Trouble *trouble) {
    _cleanup_free_ char *password = NULL;
    _cleanup_error_ Error error = {};

    if (!secret)
        trouble_set(trouble, "SecretMissing", "There is no Secret %s.", name);
    else if (password_from_data(json_get(secret, "data"), key, &password, &error) < 0)
        trouble_set(trouble, "SecretInvalid", "Secret %s %s.", name, error.message);
}

static int generate_password(Json *user, Json *secret, Error *error) {
    _cleanup_json_ Json *connection = connection_decode(json_get(secret, "data"));
    _cleanup_free_ char *password = random_hex(16);

    connection_set_password(connection, password);
    json_set(secret, "data", connection_encode(connection));
    return 0;
}

/* Applications move with the Secret, so it takes a new password or cluster only once that works. */
static void plan_connection(const Observation *seen, const UserSpec *spec, const char *name, Json *secret,
                            bool works, Plan *plan) {
    const AccountObservation *tenancy = seen->state;
    _cleanup_json_ Json *connection = connection_new(kube_object_namespace(seen->object), spec->cluster,
                                                     spec->name, spec->database, tenancy->internal);

    if (tenancy->password)
        connection_set_password(connection, tenancy->password);
    else if (secret || spec->secret_name)
        return;

    Json *data = connection_encode(connection);
    JSON_OBJECT_FOREACH (old, json_get(secret, "data"))
        if (!works && json_get(data, old.key))
            json_set(data, old.key, json_ref(old.value));

    plan_child(plan,
               (Wanted){&kind_secret,
                        JSON_OBJECT({"metadata", JSON_OBJECT({"name", json_string(name)})}, {"data", data}),
                                                 .outlives = spec->retain,
                                                 .generate = tenancy->password ? NULL : generate_password});
}

/* Returns whether the connection Secret has the password that is wanted. */
static bool decide_secrets(const Observation *seen, const UserSpec *spec, Plan *plan, Trouble *trouble) {
    const AccountObservation *tenancy = seen->state;
    _cleanup_free_ char *name = connection_secret_name(kube_object_name(seen->object)), *stored = NULL;
    Json *source = NULL, *secret = NULL;

    if (spec->secret_name && secret_lookup(plan, seen, spec->secret_name, &source, trouble) >= 0)
        check_password(source, spec->secret_name, spec->secret_key, trouble);
    if (secret_lookup(plan, seen, name, &secret, trouble) < 0)
        return false;

    if (secret && !child_is_ours(secret, seen->object, LABEL_USER)) {
        secret_note_taken(trouble, name, KIND_USER);
        return false;
    }
    if (secret && !spec->secret_name)
        check_password(secret, name, CONNECTION_KEY_PASSWORD, trouble);

    (void) password_from_data(json_get(secret, "data"), CONNECTION_KEY_PASSWORD, &stored, NULL);
    bool unchanged = stored && streq(stored, tenancy->password);
    bool works = tenancy->fate == APPLY_PARTIAL || tenancy->fate == APPLY_DONE ||
                 (tenancy->fate == APPLY_PENDING && unchanged && was(seen, REASON_APPLIED));

    if (tenancy->internal && !tenancy->rival)
        plan_connection(seen, spec, name, secret, works, plan);
    return unchanged;
}

void user_decide(const Observation *seen, Plan *plan) {
    _cleanup_user_spec_ UserSpec spec = {};
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};

    if (object_is_deleted(seen->object))
        return decide_deletion(seen, plan);

    int r = user_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    note_claim(seen, &trouble);

    bool unchanged = r >= 0 && decide_secrets(seen, &spec, plan, &trouble);
    decide_status(seen, plan, &trouble, unchanged);
}
