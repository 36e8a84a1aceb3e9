/* SPDX-License-Identifier: Apache-2.0 */

/* Ties the subject of a MySQLDatabase or a MySQLUser to its cluster's roster, and puts its wish together. */

#include <ctype.h>

#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

static bool is_user(Json *object) {
    return streq(json_get_string(object, "kind"), KIND_USER);
}

/* Takes over the spec. */
static Json *wish_new(Json *object, Json *spec) {
    return JSON_OBJECT({"kind", json_ref(json_get(object, "kind"))},
                       {"metadata", JSON_OBJECT({"name", json_string(kube_object_name(object))})},
                       {"spec", spec});
}

/* All that claiming and dropping need, so that a mistake in the rest of the spec is in the way of neither. */
static Json *identity_new(Json *object) {
    Json *spec = json_new_object();

    STRV_FOREACH (key, STRV("cluster", "name", "host", "deletionPolicy"))
        json_set(spec, *key, json_ref(json_get(object, "spec", *key)));
    return wish_new(object, spec);
}

static char *lower_case(char *text) {
    for (char *p = text; *p; p++)
        *p = (char) tolower((unsigned char) *p);
    return text;
}

/* NULL if it names nothing valid. Shop and shop are rivals, since lower_case_table_names makes them one. */
static char *claim_of(Json *object, bool *ret_retain) {
    _cleanup_json_ Json *identity = identity_new(object);
    _cleanup_user_spec_ UserSpec user = {};
    DatabaseSpec database;

    if (!is_user(object) && database_spec_parse(identity, &database, NULL) >= 0) {
        *ret_retain = database.retain;
        return lower_case(xasprintf("database %s", database.name));
    }
    if (!is_user(object) || user_spec_parse(identity, &user, NULL) < 0)
        return NULL;

    _cleanup_free_ char *host = lower_case(xstrdup(user.host));
    *ret_retain = user.retain;
    return xasprintf("account %s@%s", user.name, host);
}

static void tenant_set_wish(Tenant *tenant, Json *wish) {
    _cleanup_free_ char *text = wish ? json_format(wish) : NULL;

    if (!text_replace(&tenant->wish, text))
        return;
    tenant->sent = false;
    tenant->fate = APPLY_PENDING;
    free(TAKE_PTR(tenant->failure));
    roster_resend(tenant->roster);
}

static void tenant_notify(void *state, const Kind *kind) {
    Tenant *tenant = state;
    bool retain;

    if (kind)
        return;

    _cleanup_json_ Json *object = resource_handle_object(tenant->handle);
    _cleanup_free_ char *claim = claim_of(object, &retain);
    const char *cluster = json_get_string(object, "spec", "cluster");

    if (!streq(claim, tenant->claim))
        roster_leave(tenant);
    text_replace(&tenant->claim, claim);
    if (!claim)
        return;

    roster_join(tenant, cluster);
    tenant->holds = streq(json_get_string(object, "status", "cluster"), cluster);
    tenant->deleted = object_is_deleted(object);
    tenant_wake_rivals(tenant);

    /* No pass will keep it up to date. */
    if (!runtime_leads(resource_handle_runtime(tenant->handle)) ||
        (tenant->deleted && !object_has_finalizer(object, FINALIZER)))
        tenant_set_wish(tenant, NULL);
}

static void *tenant_attach(ResourceHandle *handle) {
    _cleanup_json_ Json *object = resource_handle_object(handle);
    Tenant *tenant = new0(Tenant, 1);

    tenant->handle = handle;
    tenant->key = xasprintf("%s %s", json_get_string(object, "kind"), resource_handle_name(handle));
    tenant->created = xstrdup(json_get_string(object, "metadata", "creationTimestamp"));
    return tenant;
}

static void tenant_detach(void *state) {
    Tenant *tenant = state;

    roster_leave(tenant);
    free(tenant->key);
    free(tenant->claim);
    free(tenant->created);
    free(tenant->password);
    free(tenant);
}

/* The last one stays when its Secret goes, so that grants still converge and applications still connect. */
static void tenant_read_password(Tenant *tenant, Json *object, const UserSpec *spec) {
    _cleanup_free_ char *name = connection_secret_name(resource_handle_name(tenant->handle)),
                        *password = NULL;
    _cleanup_json_ Json *source =
        spec->secret_name ? resource_handle_get(tenant->handle, &kind_secret, spec->secret_name) : NULL;
    _cleanup_json_ Json *connection = resource_handle_get(tenant->handle, &kind_secret, name);

    (void) password_from_data(json_get(source, "data"), spec->secret_key, &password, NULL);
    if (!password && child_is_ours(connection, object, LABEL_USER))
        (void) password_from_data(json_get(connection, "data"), CONNECTION_KEY_PASSWORD, &password, NULL);
    if (password)
        text_replace(&tenant->password, password);
}

static Json *tenant_wish(Tenant *tenant, Json *object) {
    _cleanup_user_spec_ UserSpec user = {};
    DatabaseSpec database;

    if (!is_user(object) ? database_spec_parse(object, &database, NULL) < 0
                         : user_spec_parse(object, &user, NULL) < 0)
        return NULL;
    if (is_user(object))
        tenant_read_password(tenant, object, &user);
    if (is_user(object) && !tenant->password)
        return NULL;

    Json *wish = wish_new(object, json_ref(json_get(object, "spec")));
    json_set(wish, "password", json_string(tenant->password));
    return wish;
}

static const void *tenant_observe(void *state) {
    Tenant *tenant = state;
    AccountObservation *tenancy = &tenant->tenancy;
    ResourceHandle *handle = tenant->handle;
    bool retain = true;

    *tenancy = (AccountObservation){};
    if (!tenant->roster)
        return tenancy;

    _cleanup_json_ Json *object = resource_handle_object(handle);
    _cleanup_json_ Json *wish = tenant->deleted ? identity_new(object) : tenant_wish(tenant, object);
    const Cluster *cluster = tenant->roster->cluster;
    const Tenant *rival = tenant_find_rival(tenant);

    /* What another resource waits for is handed over, and not dropped. */
    free(claim_of(object, &retain));
    tenancy->drops =
        tenant->deleted && tenant->holds && !retain && !rival && !object_has_finalizer(object, "orphan");
    if (tenancy->drops)
        json_set(wish, "drop", json_boolean(true));

    /* Nothing is done before the claim is stored. */
    tenancy->rival = rival && tenant_precedes(rival, tenant) ? rival->key : NULL;
    bool entitled = tenant->deleted ? tenancy->drops : tenant->holds && !tenancy->rival;
    tenant_set_wish(tenant, entitled ? wish : NULL);

    tenancy->cluster_missing =
        cluster ? cluster->deleted
                : runtime_synced(resource_handle_runtime(handle), &mysql_cluster_controller,
                                 resource_handle_namespace(handle));
    tenancy->paused = cluster && cluster->paused;
    tenancy->internal = cluster ? cluster->live.credentials[CREDENTIAL_INTERNAL] : NULL;
    tenancy->password = tenant->password;
    tenancy->fate = tenant->fate;
    tenancy->failure = tenant->failure;
    return tenancy;
}

static void on_database_decide(const Observation *seen, const void *state, Plan *plan) {
    database_decide(seen, plan);
}

static void on_user_decide(const Observation *seen, const void *state, Plan *plan) {
    user_decide(seen, plan);
}

const Controller mysql_database_controller = {
    .name = "mysql",
    .resource = &(const KubeResource){API_GROUP_VERSION, KIND_DATABASE, PLURAL_DATABASE},
    .finalizer = FINALIZER,
    .decide = on_database_decide,
    .attach = tenant_attach,
    .detach = tenant_detach,
    .notify = tenant_notify,
    .observe = tenant_observe,
};

const Controller mysql_user_controller = {
    .name = "mysql",
    .resource = &(const KubeResource){API_GROUP_VERSION, KIND_USER, PLURAL_USER},
    .label = LABEL_USER,
    .kinds = (const Kind *const[]){&kind_secret, NULL},
    .finalizer = FINALIZER,
    .decide = on_user_decide,
    .attach = tenant_attach,
    .detach = tenant_detach,
    .notify = tenant_notify,
    .observe = tenant_observe,
};
