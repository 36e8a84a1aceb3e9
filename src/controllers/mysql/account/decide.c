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
#define REASON_HOST "HostExcludesRouters"
#define REASON_PENDING "Pending"
#define REASON_NO_CLUSTER "ClusterNotFound"

static const char *spec_cluster(const Observation *seen) {
    return strempty(json_get_string(seen->object, "spec", "cluster"));
}

/* Whether the stored Ready condition has this reason, and is about the present spec. */
static bool stored_reason_is(const Observation *seen, const char *reason) {
    Json *ready = object_get_condition(seen->object, CONDITION_READY);

    return streq(json_get_string(ready, "reason"), reason) &&
           json_get_int(ready, "observedGeneration") == json_get_int(seen->object, "metadata", "generation");
}

static bool was_applied(const Observation *seen) {
    return stored_reason_is(seen, REASON_APPLIED) || stored_reason_is(seen, REASON_HOST);
}

static void check_ownership(const Observation *seen, const AccountObservation *account, Trouble *trouble) {
    if (account->competitor)
        trouble_set(trouble, "Conflict", "%s already manages this name in " KIND_CLUSTER " %s.",
                    account->competitor, spec_cluster(seen));
    if (account->cluster_missing)
        trouble_set(trouble, REASON_NO_CLUSTER, "There is no " KIND_CLUSTER " %s.", spec_cluster(seen));
}

static void check_result(const Observation *seen, const AccountObservation *account, Trouble *trouble) {
    if (seen->trouble.reason)
        trouble_set(trouble, seen->trouble.reason, "%s", seen->trouble.message);

    if (account->failure)
        trouble_set(trouble, REASON_FAILED, "%s", account->failure);
    else if (account->result == APPLY_PENDING)
        trouble_set(trouble, REASON_PENDING, "Waiting for %s %s.", spec_cluster(seen),
                    account->paused ? "to be resumed" : "to take writes");
}

static ConditionEvent announce_for(const char *reason) {
    if (!reason)
        return CONDITION_EVENT_NORMAL;
    if (streq(reason, REASON_PENDING) || streq(reason, REASON_NO_CLUSTER))
        return CONDITION_EVENT_NONE;
    return CONDITION_EVENT_WARNING;
}

static void decide_status(const Observation *seen, const AccountObservation *account, bool same_password,
                          Trouble *trouble, Plan *plan) {
    /* A daemon that has just started has no result yet. If neither the spec nor the password has changed, it
     * leaves the stored result in place until the agent has answered. */
    if (streq(trouble->reason, REASON_PENDING) && same_password &&
        (was_applied(seen) || stored_reason_is(seen, REASON_FAILED)))
        return;

    plan_status(plan, "name",
                json_string(json_get_string(seen->object, "spec", "name") ?: kube_object_name(seen->object)));
    plan_status(plan, "cluster", account->competitor ? NULL : json_string(spec_cluster(seen)));
    plan_condition(plan, seen,
                   (Condition){CONDITION_READY, !trouble->reason, trouble->reason ?: REASON_APPLIED,
                               trouble->message ?: "The spec has been applied in MySQL.",
                               announce_for(trouble->reason)});
}

/* If a DROP never succeeds, the runtime removes the finalizer after its timeout. */
static void decide_deletion(const AccountObservation *account, Plan *plan) {
    plan->finalized = !account->drops || account->cluster_missing || account->result == APPLY_DONE;
}

void database_decide(const Observation *seen, const AccountObservation *account, Plan *plan) {
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};
    DatabaseSpec spec;

    if (object_is_deleted(seen->object))
        return decide_deletion(account, plan);

    int r = database_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    check_ownership(seen, account, &trouble);
    check_result(seen, account, &trouble);
    decide_status(seen, account, /* same_password= */ true, &trouble, plan);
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

/* Applications follow the connection Secret, so it gets a new password or host only once the account can log
 * in with them. The secret is the present one, or NULL. */
static void plan_connection_secret(const Observation *seen, const AccountObservation *account,
                                   const UserSpec *spec, const char *name, Json *secret, bool can_log_in,
                                   Plan *plan) {
    _cleanup_json_ Json *connection = connection_new(kube_object_namespace(seen->object), spec->cluster,
                                                     spec->name, spec->database, account->internal);

    if (account->password)
        connection_set_password(connection, account->password);
    else if (secret || spec->secret_name)
        return;

    Json *data = connection_encode(connection);
    JSON_OBJECT_FOREACH (old, json_get(secret, "data"))
        if (!can_log_in && json_get(data, old.key))
            json_set(data, old.key, json_ref(old.value));

    Json *object = JSON_OBJECT({"metadata", JSON_OBJECT({"name", json_string(name)})}, {"data", data});
    plan_child(plan, (DesiredChild){&kind_secret, object, .outlives = spec->retain,
                                    .generate = account->password ? NULL : generate_password});
}

/* Returns whether the connection Secret already has the password that is wanted. */
static bool decide_secrets(const Observation *seen, const AccountObservation *account, const UserSpec *spec,
                           Plan *plan, Trouble *trouble) {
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
    bool same_password = stored && streq(stored, account->password);
    bool applied_earlier = account->result == APPLY_PENDING && same_password && was_applied(seen);
    bool can_log_in = account->result == APPLY_PARTIAL || account->result == APPLY_DONE || applied_earlier;

    if (account->internal && !account->competitor)
        plan_connection_secret(seen, account, spec, name, secret, can_log_in, plan);
    return same_password;
}

/* A host that matches only some routers still admits the clients on their nodes. An account for localhost was
 * never meant to connect through a Service. */
static void check_host(const AccountObservation *account, const UserSpec *spec, Trouble *trouble) {
    if (!account->router_addresses || strcasecmp(spec->host, "localhost") == 0)
        return;

    JSON_ARRAY_FOREACH (address, account->router_addresses)
        if (account_host_matches(spec->host, json_as_string(address)))
            return;

    trouble_set(trouble, REASON_HOST,
                "The account exists, but cannot log in through the Services: MySQL sees the address of a "
                "router's pod, and the host %s matches none. Use %% or the pods' network.",
                spec->host);
}

void user_decide(const Observation *seen, const AccountObservation *account, Plan *plan) {
    _cleanup_user_spec_ UserSpec spec = {};
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};
    bool same_password = false;

    if (object_is_deleted(seen->object))
        return decide_deletion(account, plan);

    int r = user_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    check_ownership(seen, account, &trouble);

    if (r >= 0)
        same_password = decide_secrets(seen, account, &spec, plan, &trouble);
    check_result(seen, account, &trouble);
    if (r >= 0)
        check_host(account, &spec, &trouble);
    decide_status(seen, account, same_password, &trouble, plan);
}
