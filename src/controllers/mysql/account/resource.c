/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/resource.h"

#include <ctype.h>

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/cluster/reference.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

struct AccountResource {
    ResourceHandle *handle;
    ClusterReference cluster;
    AccountEntry *entry; /* NULL while the spec names no valid database or account */
    bool retain;         /* by its deletionPolicy */
    bool drops;          /* its desired account is a DROP */
    char *password;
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
    free(account->password);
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

    if (account->entry && !account_entry_matches(account->entry, object, mysql_name))
        account_entry_free(TAKE_PTR(account->entry));
    if (!mysql_name)
        return;

    if (!account->entry)
        account->entry = account_entry_new(account->handle, object, mysql_name);
    account_entry_update(account->entry, object);

    /* In these two cases no more passes run, so nothing would keep the desired account up to date. */
    bool finalized = object_is_deleted(object) && !object_has_finalizer(object, FINALIZER);
    if (finalized || !runtime_leads(resource_handle_runtime(account->handle)))
        account_entry_set_desired(account->entry, NULL);
}

/* The last password is kept when its Secret goes, so that grants still converge and applications still
 * connect. */
static void read_password(AccountResource *account, Json *object, const UserSpec *spec) {
    _cleanup_free_ char *password = NULL;

    if (spec->secret_name) {
        _cleanup_json_ Json *source = resource_handle_get(account->handle, &kind_secret, spec->secret_name);

        (void) password_from_data(json_get(source, "data"), spec->secret_key, &password, NULL);
    }

    if (!password) {
        _cleanup_free_ char *name = connection_secret_name(resource_handle_name(account->handle));
        _cleanup_json_ Json *connection = resource_handle_get(account->handle, &kind_secret, name);

        if (child_is_ours(connection, object, LABEL_USER))
            (void) password_from_data(json_get(connection, "data"), CONNECTION_KEY_PASSWORD, &password, NULL);
    }

    if (password)
        text_replace(&account->password, password);
}

/* NULL if the spec is invalid, or a user has no password yet. */
static Json *desired_from_spec(AccountResource *account, Json *object) {
    _cleanup_user_spec_ UserSpec user = {};
    DatabaseSpec database;

    if (is_user(object)) {
        if (user_spec_parse(object, &user, NULL) < 0)
            return NULL;

        read_password(account, object, &user);
        if (!account->password)
            return NULL;
    } else if (database_spec_parse(object, &database, NULL) < 0)
        return NULL;

    /* The agent gets the grants that spec.binlogReader stands for. An agent that cannot give them then
     * refuses the account, whereas it would ignore a field that it does not know. */
    Json *spec = json_copy(json_get(object, "spec"));
    json_set(spec, "grants", json_ref(user.grants));
    json_set(spec, "binlogReader", NULL);

    Json *desired = desired_account_new(object, spec);
    json_set(desired, "password", json_string(account->password));
    return desired;
}

static Json *desired_drop(Json *object) {
    Json *desired = identity_new(object);

    json_set(desired, "drop", json_boolean(true));
    return desired;
}

void account_resource_update_desired(AccountResource *account) {
    if (!account->entry)
        return;

    _cleanup_json_ Json *object = resource_handle_object(account->handle);
    _cleanup_json_ Json *desired = NULL;
    AccountEntryState entry = account_entry_state(account->entry);

    if (object_is_deleted(object)) {
        /* What a competitor waits for is left to it, and not dropped. */
        account->drops = entry.owns_name && !account->retain && !entry.has_competitor &&
                         !object_has_finalizer(object, "orphan");
        if (account->drops)
            desired = desired_drop(object);
    } else {
        /* The password is read in any case, since the decision needs it for the connection Secret. */
        desired = desired_from_spec(account, object);
        if (!entry.owns_name || entry.preferred_competitor)
            json_unref(TAKE_PTR(desired));
    }

    account_entry_set_desired(account->entry, desired);
}

AccountObservation account_resource_observation(const AccountResource *account) {
    if (!account->entry)
        return (AccountObservation){};

    AccountEntryState entry = account_entry_state(account->entry);
    AccountObservation observation = {
        .competitor = entry.preferred_competitor,
        .drops = account->drops,
        .password = account->password,
        .result = entry.result,
        .failure = entry.failure,
    };

    const Cluster *cluster = cluster_reference_find(&account->cluster, entry.cluster);
    if (!cluster) {
        observation.cluster_missing = cluster_reference_is_synced(&account->cluster);
        return observation;
    }

    ClusterObservation state = cluster_observation(cluster);
    observation.cluster_missing = state.deleted;
    observation.paused = state.paused;
    observation.router_addresses = state.routing->routers.addresses;
    observation.internal = state.credentials->data[CREDENTIAL_INTERNAL];
    return observation;
}
