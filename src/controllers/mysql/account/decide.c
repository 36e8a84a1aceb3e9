/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/decide.h"

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "api/mysql/password-hash.h"
#include "controllers/common/secret.h"
#include "lib/base/buffer.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

#define REASON_APPLIED "Applied"
#define REASON_FAILED "Failed"
#define REASON_HOST "HostExcludesRouters"
#define REASON_PENDING "Pending"
#define REASON_CUTOVER "AwaitingCutover"
#define REASON_NO_CLUSTER "ClusterNotFound"
#define REASON_EXISTS "AccountExists"

#define MESSAGE_APPLIED "The spec has been applied in MySQL."
#define WAIT_PERIOD USEC_PER_SEC /* for a wait that may end with no news, as when a cluster goes down */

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

/* Whether the resource has known its cluster only as a standby, and so has never been applied anywhere. */
static bool is_new_on_standby(const Observation *seen, const AccountObservation *account) {
    const char *reason = json_get_string(object_get_condition(seen->object, CONDITION_READY), "reason");

    return account->standby && account->n_leaving == 0 &&
           (!reason || streq(reason, REASON_CUTOVER) || streq(reason, REASON_NO_CLUSTER));
}

/* The refusal that this warns of would otherwise come just when the applications move in. */
static void note_standby(const Observation *seen, const AccountObservation *account, Trouble *trouble) {
    Json *spec = json_get(seen->object, "spec");
    bool is_new = is_new_on_standby(seen, account);
    bool may_be_refused =
        is_new && account->password && !json_get(spec, "passwordSecret") && !json_get_bool(spec, "adopt");

    trouble_set(
        trouble, is_new ? REASON_CUTOVER : REASON_PENDING,
        "Waiting for the cutover of %s. A standby has only the accounts and databases of its source.%s",
        spec_cluster(seen),
        may_be_refused
            ? " If the source has this account, the generated password will not work: give "
              "the present one in spec.passwordSecret, or set spec.adopt to replace it at the cutover."
            : "");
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

    if (account->result == APPLY_REFUSED)
        trouble_set(
            trouble, REASON_EXISTS,
            "The account exists in %s with another password, and has been left as it is. To keep that "
            "password, give it in spec.passwordSecret or its hash in spec.passwordHashSecret. To replace "
            "it, set spec.adopt to true. Either way the account then has only the spec's privileges.",
            spec_cluster(seen));
    else if (account->failure)
        trouble_set(trouble, REASON_FAILED, "%s", account->failure);
    else if (account->result == APPLY_PENDING && account->standby)
        note_standby(seen, account, trouble);
    else if (account->result == APPLY_PENDING)
        trouble_set(trouble, REASON_PENDING, "Waiting for %s %s.", spec_cluster(seen),
                    account->paused ? "to be resumed" : "to take writes");
}

static ConditionEvent announce_for(const char *reason) {
    if (!reason)
        return CONDITION_EVENT_NORMAL;
    if (strv_contains(STRV(REASON_PENDING, REASON_CUTOVER, REASON_NO_CLUSTER), reason))
        return CONDITION_EVENT_NONE;
    return CONDITION_EVENT_WARNING;
}

/* Returns false if the stored status stays. */
static bool decide_status(const Observation *seen, const AccountObservation *account, bool same_password,
                          const char *applied_message, Trouble *trouble, Plan *plan) {
    /* A daemon that has just started has no result yet. If neither the spec nor the password has changed, it
     * leaves the stored result in place until the agent has answered. */
    if (streq(trouble->reason, REASON_PENDING) && same_password &&
        (was_applied(seen) || stored_reason_is(seen, REASON_FAILED) || stored_reason_is(seen, REASON_EXISTS)))
        return false;

    plan_status(plan, "name",
                json_string(json_get_string(seen->object, "spec", "name") ?: kube_object_name(seen->object)));
    plan_status(plan, "cluster", account->competitor ? NULL : json_string(spec_cluster(seen)));
    plan_condition(plan, seen,
                   (Condition){CONDITION_READY, !trouble->reason, trouble->reason ?: REASON_APPLIED,
                               trouble->message ?: applied_message, announce_for(trouble->reason)});
    return true;
}

/* NULL unless the account is about to be locked in a cluster that it has left. */
static const char *cluster_being_left(const AccountObservation *account) {
    ARRAY_FOREACH (leaving, account->leaving, account->n_leaving)
        if (leaving->under_way)
            return leaving->cluster;
    return NULL;
}

/* If a DROP never succeeds, the runtime removes the finalizer after its timeout. */
static void decide_deletion(const AccountObservation *account, Plan *plan) {
    plan->finalized = !account->drops || account->cluster_missing || account->result == APPLY_DONE;
    if (cluster_being_left(account))
        plan->finalized = false;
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
    decide_status(seen, account, /* same_password= */ true, MESSAGE_APPLIED, &trouble, plan);
}

static void check_password(Json *secret, const char *name, const char *key, Trouble *trouble) {
    _cleanup_free_ char *password = NULL;
    _cleanup_error_ Error error = {};

    if (!secret)
        trouble_set(trouble, "SecretMissing", "There is no Secret %s.", name);
    else if (password_from_data(json_get(secret, "data"), key, &password, &error) < 0)
        trouble_set(trouble, "SecretInvalid", "Secret %s %s.", name, error.message);
}

static void check_hash(Json *secret, const UserSpec *spec, Trouble *trouble) {
    _cleanup_free_ char *hash = NULL;
    _cleanup_error_ Error error = {};

    if (!secret)
        trouble_set(trouble, "SecretMissing", "There is no Secret %s.", spec->secret_name);
    else if (password_hash_from_data(json_get(secret, "data"), spec->secret_key, &hash, &error) < 0)
        trouble_set(trouble, "SecretInvalid", "Secret %s %s.", spec->secret_name, error.message);
    else if (spec->names_plugin && !streq(password_hash_plugin(hash), spec->plugin))
        trouble_set(trouble, "SecretInvalid", "Secret %s has a hash of %s, and spec.authPlugin is %s.",
                    spec->secret_name, password_hash_plugin(hash), spec->plugin);
}

static int generate_password(Json *user, Json *secret, Error *error) {
    _cleanup_json_ Json *connection = connection_decode(json_get(secret, "data"));
    _cleanup_free_ char *password = random_hex(16);

    connection_set_password(connection, password);
    json_set(secret, "data", connection_encode(connection));
    return 0;
}

/* Whether the members that serve clients have the present password, as far as they are waited for. */
static bool is_usable(const AccountObservation *account) {
    return (account->result == APPLY_PARTIAL || account->result == APPLY_DONE) &&
           account->confirmation != CONFIRMATION_AWAITED;
}

/* When the old password was replaced, or 0 if it does not work. Until the agent has answered, the connection
 * Secret is believed. */
static usec_t old_password_since(const Observation *seen, const AccountObservation *account) {
    const OldPassword *old = &account->old_password;

    if (!old->text)
        return 0;
    if (!is_usable(account))
        return old->changed_at;
    if (!account->keeps_old_password)
        return 0;
    return old->changed_at > 0 ? old->changed_at : seen->now / USEC_PER_SEC * USEC_PER_SEC;
}

static Json *timestamp_to_json(usec_t time) {
    _cleanup_free_ char *text = timestamp_format(time, false);

    return json_string(text);
}

/* Puts back what the Secret has now. Only the public key may come or go, if it is the same cluster's. */
static void keep_present_data(Json *data, Json *secret, const char *cluster) {
    _cleanup_json_ Json *present = connection_decode(json_get(secret, "data"));

    JSON_OBJECT_FOREACH (old, json_get(secret, "data"))
        if (json_get(data, old.key) ||
            strv_contains(STRV(CONNECTION_KEY_PASSWORD, CONNECTION_KEY_URI), old.key))
            json_set(data, old.key, json_ref(old.value));

    if (!connection_leads_to(present, cluster))
        json_set(data, CONNECTION_KEY_PUBLIC_KEY,
                 json_ref(json_get(secret, "data", CONNECTION_KEY_PUBLIC_KEY)));
}

/* Applications follow the connection Secret, so it gets a new password or host only once the account can log
 * in with them. The secret is the present one, or NULL. */
static void plan_connection_secret(const Observation *seen, const AccountObservation *account,
                                   const UserSpec *spec, const char *name, Json *secret, bool publishes,
                                   Plan *plan) {
    _cleanup_json_ Json *connection = connection_new(kube_object_namespace(seen->object), spec->cluster,
                                                     spec->name, spec->database, account->internal);
    bool generates = !account->password && !account->has_hash;
    usec_t changed_at = old_password_since(seen, account);

    if (generates && (secret || spec->secret_name))
        return;
    if (account->password)
        connection_set_password(connection, account->password);

    Json *metadata = JSON_OBJECT({"name", json_string(name)});
    if (changed_at > 0) {
        json_set(connection, CONNECTION_KEY_OLD_PASSWORD, json_string(account->old_password.text));
        json_set(metadata, "annotations",
                 JSON_OBJECT({ANNOTATION_PASSWORD_CHANGED, timestamp_to_json(changed_at)}));
    }

    Json *data = connection_encode(connection);
    if (secret && !publishes)
        keep_present_data(data, secret, spec->cluster);

    plan_child(plan,
               (DesiredChild){&kind_secret, JSON_OBJECT({"metadata", metadata}, {"data", data}),
                                                         .outlives = spec->retain,
                                                         .generate = generates ? generate_password : NULL});
}

/* Returns whether the password that is wanted is the one that was last applied. */
static bool decide_secrets(const Observation *seen, const AccountObservation *account, const UserSpec *spec,
                           Plan *plan, Trouble *trouble) {
    _cleanup_free_ char *name = connection_secret_name(kube_object_name(seen->object));
    Json *source = NULL, *secret = NULL;

    if (spec->secret_name && secret_lookup(plan, seen, spec->secret_name, &source, trouble) >= 0) {
        if (spec->hashed)
            check_hash(source, spec, trouble);
        else
            check_password(source, spec->secret_name, spec->secret_key, trouble);
    }
    if (secret_lookup(plan, seen, name, &secret, trouble) < 0)
        return false;

    if (secret && !child_is_ours(secret, seen->object, LABEL_USER)) {
        secret_note_taken(trouble, name, KIND_USER);
        return false;
    }
    if (secret && !spec->secret_name)
        check_password(secret, name, CONNECTION_KEY_PASSWORD, trouble);

    _cleanup_free_ char *applied = applied_password_find(secret);
    bool same_password =
        spec->hashed ? secret && !account->hash_changed : applied && streq(applied, account->password);
    bool waits = account->result == APPLY_PENDING || account->confirmation == CONFIRMATION_AWAITED;
    bool can_log_in = is_usable(account) || (waits && same_password && was_applied(seen));

    /* No application can depend on an earlier password, and all should have the right one before the cutover.
     */
    bool publishes = can_log_in || is_new_on_standby(seen, account);

    if (account->internal && !account->competitor)
        plan_connection_secret(seen, account, spec, name, secret, publishes, plan);
    return same_password;
}

/* The lock in the old cluster is asked for only once the cache shows that the Secret leads to the new one. */
static bool move_is_due(const Observation *seen, const AccountObservation *account) {
    _cleanup_free_ char *name = connection_secret_name(kube_object_name(seen->object));
    _cleanup_json_ Json *connection =
        connection_decode(json_get(observation_get(seen, &kind_secret, name), "data"));

    return account->n_leaving > 0 && is_usable(account) &&
           !connection_leads_to(connection, spec_cluster(seen));
}

static void check_members(const Observation *seen, const AccountObservation *account, Plan *plan,
                          Trouble *trouble) {
    const char *left = cluster_being_left(account);

    if (account->confirmation == CONFIRMATION_AWAITED)
        trouble_set(trouble, REASON_PENDING, "Waiting for every member of %s to accept the password.",
                    spec_cluster(seen));
    else if (left || move_is_due(seen, account))
        trouble_set(trouble, REASON_PENDING, "Waiting for %s to lock the account.",
                    left ?: account->leaving[0].cluster);
    else
        return;
    plan_requeue(plan, WAIT_PERIOD);
}

/* What a user who reads "Applied" should know as well. The caller frees it. */
static char *describe_applied(const AccountObservation *account, usec_t old_password_until) {
    Buffer text = {};

    buffer_puts(&text, MESSAGE_APPLIED);
    if (account->confirmation == CONFIRMATION_OVERDUE)
        buffer_puts(&text, " Not every member has confirmed yet that it accepts the password.");

    if (old_password_until > 0) {
        _cleanup_free_ char *until = timestamp_format(old_password_until, false);

        buffer_printf(&text,
                      " The old password works until %s. To end it now, set spec.oldPasswordLifetime to 0s.",
                      until);
    }

    ARRAY_FOREACH (leaving, account->leaving, account->n_leaving)
        buffer_printf(&text, " The account is not locked in %s yet. %s", leaving->cluster,
                      leaving->failure
                          ?: (leaving->paused ? "That cluster is paused." : "That cluster takes no writes."));
    return buffer_steal(&text);
}

/* A resource that waits behind a competitor inherits that one's account, and has to remember whose it was
 * until the agent has handed it over. */
static const char *predecessor_of(const Observation *seen, const AccountObservation *account) {
    if (account->competitor)
        return text_skip_prefix(account->competitor, KIND_USER " ");
    if (account->result == APPLY_PARTIAL || account->result == APPLY_DONE)
        return NULL;
    return json_get_string(seen->object, "status", "predecessor");
}

static void decide_user_status(const Observation *seen, const AccountObservation *account,
                               const UserSpec *spec, bool same_password, Trouble *trouble, Plan *plan) {
    usec_t changed_at = old_password_since(seen, account);
    usec_t until = changed_at > 0 ? changed_at + spec->old_password_lifetime : 0;
    _cleanup_free_ char *message = describe_applied(account, until);

    if (until > seen->now)
        plan_requeue(plan, until - seen->now);
    if (!decide_status(seen, account, same_password, message, trouble, plan))
        return;

    Json *leaving = account->n_leaving > 0 ? json_new_array() : NULL;
    ARRAY_FOREACH (item, account->leaving, account->n_leaving)
        json_append(leaving, json_string(item->cluster));

    plan_status(plan, "leaving", leaving);
    plan_status(plan, "predecessor", json_string(predecessor_of(seen, account)));
    plan_status(plan, "oldPasswordExpires", until > 0 ? timestamp_to_json(until) : NULL);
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
    check_members(seen, account, plan, &trouble);
    if (r >= 0)
        check_host(account, &spec, &trouble);
    decide_user_status(seen, account, &spec, same_password, &trouble, plan);
}
