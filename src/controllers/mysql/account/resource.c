/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/resource.h"

#include <ctype.h>

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "api/mysql/password-hash.h"
#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/account/move.h"
#include "controllers/mysql/cluster/reference.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "protocol/accounts.h"

/* How long a user's status waits for a replica that serves clients, and has not confirmed the password. */
#define CONFIRMATION_TIMEOUT (15 * USEC_PER_SEC)

struct AccountResource {
    ResourceHandle *handle;
    ClusterReference cluster;
    AccountEntry *entry; /* NULL while the spec names no valid database or account */
    bool retain;         /* by its deletionPolicy */
    bool drops;          /* its desired account is a DROP */
    bool drop_refused;   /* its cluster was a standby, and so it never will be */
    Move *move;          /* NULL unless a user is leaving a cluster */

    /* A user has either a password or a hash. */
    char *password;
    OldPassword old_password;
    char *hash;
    bool hash_changed; /* since this daemon first read it */
};

AccountResource *account_resource_new(ResourceHandle *handle, const Controller *clusters) {
    AccountResource *account = new0(AccountResource, 1);

    *account = (AccountResource){.handle = handle, .cluster = cluster_reference_make(handle, clusters)};
    return account;
}

void account_resource_free(AccountResource *account) {
    if (!account)
        return;

    account_entry_free(account->entry);
    move_free(account->move);
    free(account->password);
    old_password_done(&account->old_password);
    free(account->hash);
    free(account);
}

static bool is_user(Json *object) {
    return streq(json_get_string(object, "kind"), KIND_USER);
}

/* Takes over the spec. */
static Json *desired_account_new(Json *object, Json *spec) {
    return JSON_OBJECT({"kind", json_ref(json_get(object, "kind"))},
                       {"metadata", JSON_OBJECT({"name", json_string(kube_object_name(object))})},
                       {"spec", spec});
}

/* The resource with only the fields that owning a name and dropping it need, so that a mistake in the rest of
 * the spec prevents neither. */
static Json *identity_new(Json *object) {
    Json *spec = json_new_object();

    STRV_FOREACH (key, STRV("cluster", "name", "host", "deletionPolicy"))
        json_set(spec, *key, json_ref(json_get(object, "spec", *key)));
    return desired_account_new(object, spec);
}

static char *lower_case(char *text) {
    for (char *p = text; *p; p++)
        *p = (char) tolower((unsigned char) *p);
    return text;
}

/* What the resource stands for in MySQL, or NULL if that is not valid. The databases Shop and shop count as
 * the same, since lower_case_table_names makes them so. */
static char *parse_mysql_name(Json *object, bool *ret_retain) {
    _cleanup_json_ Json *identity = identity_new(object);
    _cleanup_user_spec_ UserSpec user = {};
    DatabaseSpec database;

    if (!is_user(object)) {
        if (database_spec_parse(identity, &database, NULL) < 0)
            return NULL;

        *ret_retain = database.retain;
        return lower_case(xasprintf("database %s", database.name));
    }

    if (user_spec_parse(identity, &user, NULL) < 0)
        return NULL;

    _cleanup_free_ char *host = lower_case(xstrdup(user.host));
    *ret_retain = user.retain;
    return xasprintf("account %s@%s", user.name, host);
}

void account_resource_notify(AccountResource *account) {
    _cleanup_json_ Json *object = resource_handle_object(account->handle);
    _cleanup_free_ char *mysql_name = parse_mysql_name(object, &account->retain);

    if (account->entry && !account_entry_matches(account->entry, object, mysql_name)) {
        account_entry_free(TAKE_PTR(account->entry));
        move_free(TAKE_PTR(account->move));
    }
    if (!mysql_name)
        return;

    if (!account->entry)
        account->entry = account_entry_new(account->handle, object,
                                           json_get_string(object, "spec", "cluster"), mysql_name);
    account_entry_update(account->entry, object);

    /* In these two cases no more passes run, so nothing would keep the desired account up to date. */
    bool finalized = object_is_deleted(object) && !object_has_finalizer(object, FINALIZER);
    if (finalized || !runtime_leads(resource_handle_runtime(account->handle))) {
        account_entry_set_desired(account->entry, NULL);
        account_entry_set_login(account->entry, NULL);
        move_free(TAKE_PTR(account->move));
    }
}

/* NULL unless it exists and is ours. */
static Json *get_connection_secret(const AccountResource *account, Json *object) {
    _cleanup_free_ char *name = connection_secret_name(resource_handle_name(account->handle));
    _cleanup_json_ Json *secret = resource_handle_get(account->handle, &kind_secret, name);

    return child_is_ours(secret, object, LABEL_USER) ? TAKE_PTR(secret) : NULL;
}

/* The last password is kept when its Secret goes, so that grants still converge and applications still
 * connect. */
static void read_password(AccountResource *account, Json *object, const UserSpec *spec) {
    _cleanup_json_ Json *connection = get_connection_secret(account, object);
    _cleanup_free_ char *password = NULL;

    if (spec->secret_name) {
        _cleanup_json_ Json *source = resource_handle_get(account->handle, &kind_secret, spec->secret_name);

        (void) password_from_data(json_get(source, "data"), spec->secret_key, &password, NULL);
    }
    if (!password)
        (void) password_from_data(json_get(connection, "data"), CONNECTION_KEY_PASSWORD, &password, NULL);
    if (password)
        text_replace(&account->password, password);

    if (connection) {
        old_password_done(&account->old_password);
        account->old_password = old_password_find(connection, account->password);
    }
    old_password_expire(&account->old_password, spec->old_password_lifetime, clock_realtime());
    free(TAKE_PTR(account->hash));
}

static void read_hash(AccountResource *account, const UserSpec *spec) {
    _cleanup_json_ Json *source = resource_handle_get(account->handle, &kind_secret, spec->secret_name);
    _cleanup_free_ char *hash = NULL;

    if (password_hash_from_data(json_get(source, "data"), spec->secret_key, &hash, NULL) >= 0) {
        account->hash_changed |= account->hash && !streq(account->hash, hash);
        text_replace(&account->hash, hash);
    }
    free(TAKE_PTR(account->password));
    old_password_done(&account->old_password);
}

static void add_credentials(const AccountResource *account, Json *json) {
    json_set(json, "password", json_string(account->password));
    json_set(json, "oldPassword", json_string(account->old_password.text));
    json_set(json, "hash", json_string(account->hash));
}

/* NULL if the spec is invalid, or the user has no password yet. *ret_login is set only with a result. */
static Json *desired_user(AccountResource *account, Json *object, Json **ret_login) {
    _cleanup_user_spec_ UserSpec user = {};

    if (user_spec_parse(object, &user, NULL) < 0)
        return NULL;

    if (user.hashed)
        read_hash(account, &user);
    else
        read_password(account, object, &user);

    const char *plugin = password_hash_plugin(account->hash);
    if (!account->password && (!plugin || (user.names_plugin && !streq(plugin, user.plugin))))
        return NULL;

    /* The agent gets the grants that spec.binlogReader stands for. An agent that cannot give them then
     * refuses the account, whereas it would ignore a field that it does not know. */
    Json *spec = json_copy(json_get(object, "spec"));
    json_set(spec, "grants", json_ref(user.grants));
    json_set(spec, "binlogReader", NULL);
    json_set(spec, "authPlugin", json_string(plugin ?: user.plugin));

    Json *desired = desired_account_new(object, spec);
    add_credentials(account, desired);
    json_set(desired, "predecessor", json_ref(json_get(object, "status", "predecessor")));
    if (user.hashed || json_length(user.roles) > 0 || json_get_bool(object, "spec", "binlogReader"))
        json_set(desired, "revision", json_int(ACCOUNTS_REVISION));

    *ret_login = JSON_OBJECT({"user", json_string(user.name)}, {"host", json_string(user.host)});
    add_credentials(account, *ret_login);
    return desired;
}

static Json *desired_database(Json *object) {
    DatabaseSpec database;

    if (database_spec_parse(object, &database, NULL) < 0)
        return NULL;
    return desired_account_new(object, json_ref(json_get(object, "spec")));
}

static Json *desired_drop(Json *object) {
    Json *desired = identity_new(object);

    json_set(desired, "drop", json_boolean(true));
    return desired;
}

static Json *desired_lock(Json *object) {
    Json *desired = identity_new(object);

    json_set(desired, "lock", json_boolean(true));
    json_set(desired, "revision", json_int(ACCOUNTS_REVISION));
    return desired;
}

/* The account stays open in the old cluster until applications have another to go to. So a mistake in
 * spec.cluster, or a restore that takes long, locks nobody out. */
static bool may_lock_old_clusters(const AccountResource *account, Json *object) {
    _cleanup_json_ Json *secret = get_connection_secret(account, object);
    _cleanup_json_ Json *connection = connection_decode(json_get(secret, "data"));

    if (object_is_deleted(object) && !account->retain && !object_has_finalizer(object, "orphan"))
        return true;
    return connection_leads_to(connection, json_get_string(object, "spec", "cluster"));
}

static void update_move(AccountResource *account, Json *object) {
    const char *previous = json_get_string(object, "status", "cluster");

    if (!json_get(object, "status", "leaving") &&
        (!previous || streq(previous, json_get_string(object, "spec", "cluster"))))
        return move_free(TAKE_PTR(account->move));

    _cleanup_json_ Json *lock = may_lock_old_clusters(account, object) ? desired_lock(object) : NULL;
    if (!account->move)
        account->move = move_new(account->handle);
    move_update(account->move, object, lock);
}

/* A standby holds what its source holds. A DROP that waited for the cutover would take away, much later, what
 * applications have been using on the source all along. */
static void refuse_drop_on_standby(AccountResource *account, const char *name) {
    const Cluster *cluster = cluster_reference_find(&account->cluster, name);

    if (!cluster || !cluster_awaits_cutover(cluster_observation(cluster).failover))
        return;

    _cleanup_free_ char *message = xasprintf(
        "%s is a standby, so nothing has been dropped in MySQL, and nothing will be after a cutover.", name);
    resource_handle_emit_event(account->handle, true, "NotDropped", message);
    account->drop_refused = true;
    account->drops = false;
}

void account_resource_update_desired(AccountResource *account) {
    if (!account->entry)
        return;

    _cleanup_json_ Json *object = resource_handle_object(account->handle);
    _cleanup_json_ Json *desired = NULL, *login = NULL;
    AccountEntryState entry = account_entry_state(account->entry);

    if (object_is_deleted(object)) {
        /* What a competitor waits for is left to it, and not dropped. */
        account->drops = entry.owns_name && !account->retain && !entry.has_competitor &&
                         !object_has_finalizer(object, "orphan") && !account->drop_refused;
        if (account->drops)
            refuse_drop_on_standby(account, entry.cluster);
        if (account->drops)
            desired = desired_drop(object);
    } else {
        /* The password is read in any case, since the decision needs it for the connection Secret. */
        desired = is_user(object) ? desired_user(account, object, &login) : desired_database(object);
        if (!entry.owns_name || entry.preferred_competitor)
            json_unref(TAKE_PTR(desired));
    }

    account_entry_set_desired(account->entry, desired);
    account_entry_set_login(account->entry, desired ? login : NULL);
    if (is_user(object))
        update_move(account, object);
}

static Confirmation confirmation_of(const AccountEntryState *entry) {
    if (entry->unconfirmed_since == 0)
        return CONFIRMATION_NOT_AWAITED;
    if (time_since(clock_monotonic(), entry->unconfirmed_since) < CONFIRMATION_TIMEOUT)
        return CONFIRMATION_AWAITED;
    return CONFIRMATION_OVERDUE;
}

AccountObservation account_resource_observation(const AccountResource *account) {
    if (!account->entry)
        return (AccountObservation){};

    AccountEntryState entry = account_entry_state(account->entry);
    AccountObservation observation = {
        .competitor = entry.preferred_competitor,
        .drops = account->drops,
        .password = account->password,
        .old_password = account->old_password,
        .has_hash = account->hash,
        .hash_changed = account->hash_changed,
        .result = entry.result,
        .failure = entry.failure,
        .keeps_old_password = entry.keeps_old_password,
        .confirmation = confirmation_of(&entry),
    };

    if (account->move)
        move_observe(account->move, &account->cluster, &observation);

    const Cluster *cluster = cluster_reference_find(&account->cluster, entry.cluster);
    if (!cluster) {
        observation.cluster_missing = cluster_reference_is_synced(&account->cluster);
        return observation;
    }

    ClusterObservation state = cluster_observation(cluster);
    observation.cluster_missing = state.deleted;
    observation.paused = state.paused;
    observation.standby = cluster_awaits_cutover(state.failover);
    observation.router_addresses = state.routing->routers.addresses;
    observation.internal = state.credentials->data[CREDENTIAL_INTERNAL];
    return observation;
}
