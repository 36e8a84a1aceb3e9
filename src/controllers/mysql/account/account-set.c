/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/account-set.h"

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"

/* By the cluster's kube_key(). A cluster and its tenants come in any order, so neither can own the other. */
static Hashmap *rosters;

static Roster *roster_ensure(const char *key) {
    Roster *roster = hashmap_get(rosters, key);

    if (roster)
        return roster;

    roster = new0(Roster, 1);
    roster->key = xstrdup(key);
    rosters = rosters ?: hashmap_new(NULL);
    hashmap_put(rosters, key, roster);
    return roster;
}

static void roster_collect(Roster *roster) {
    if (roster->cluster || !LIST_EMPTY(&roster->tenants))
        return;

    hashmap_remove(rosters, roster->key);
    if (hashmap_size(rosters) == 0)
        hashmap_free(TAKE_PTR(rosters));
    free(roster->key);
    free(roster);
}

void roster_resend(Roster *roster) {
    roster->due = true;
    if (roster->cluster)
        cluster_schedule(roster->cluster, 0);
}

void roster_wake(Roster *roster) {
    Tenant *tenant;

    LIST_FOREACH (tenant, &roster->tenants, link)
        resource_handle_wake(tenant->handle);
}

void roster_attach(Cluster *cluster) {
    cluster->roster = roster_ensure(resource_handle_key(cluster->handle));
    cluster->roster->cluster = cluster;
    cluster->roster->due = true;
    roster_wake(cluster->roster);
}

void roster_detach(Cluster *cluster) {
    Roster *roster = TAKE_PTR(cluster->roster);
    Tenant *tenant;

    LIST_FOREACH (tenant, &roster->tenants, link)
        tenant_set_fate(tenant, APPLY_PENDING, NULL);
    roster_wake(roster);

    http_request_free(TAKE_PTR(roster->request));
    free(TAKE_PTR(roster->root_failure));
    roster->cluster = NULL;
    roster->paused = roster->deleted = false;
    roster_collect(roster);
}

void roster_join(Tenant *tenant, const char *cluster) {
    _cleanup_free_ char *key = kube_key(resource_handle_namespace(tenant->handle), cluster);

    if (tenant->roster && streq(tenant->roster->key, key))
        return;

    roster_leave(tenant);
    tenant->roster = roster_ensure(key);
    LIST_INSERT_HEAD(&tenant->roster->tenants, tenant, link);
}

void roster_leave(Tenant *tenant) {
    if (!tenant->roster)
        return;

    tenant_wake_rivals(tenant);
    if (tenant->wish)
        roster_resend(tenant->roster);
    free(TAKE_PTR(tenant->wish));
    free(TAKE_PTR(tenant->failure));
    tenant->sent = false;
    tenant->fate = APPLY_PENDING;

    LIST_REMOVE(tenant, link);
    roster_collect(TAKE_PTR(tenant->roster));
}

void tenant_wake_rivals(const Tenant *tenant) {
    const Tenant *other;

    LIST_FOREACH (other, &tenant->roster->tenants, link)
        if (other != tenant && streq(other->claim, tenant->claim))
            resource_handle_wake(other->handle);
}

/* One that is there keeps its place, even against an older one that moves in from another cluster. */
bool tenant_precedes(const Tenant *a, const Tenant *b) {
    if (a->holds != b->holds)
        return a->holds;
    return (strcmp(strempty(a->created), strempty(b->created)) ?: strcmp(a->key, b->key)) < 0;
}

const Tenant *tenant_find_rival(const Tenant *tenant) {
    const Tenant *other, *best = NULL;

    LIST_FOREACH (other, &tenant->roster->tenants, link)
        if (other != tenant && streq(other->claim, tenant->claim) && (other->holds || !other->deleted) &&
            (!best || tenant_precedes(other, best)))
            best = other;
    return best;
}

void tenant_set_fate(Tenant *tenant, ApplyResult fate, const char *failure) {
    if (text_replace(&tenant->failure, failure) || tenant->fate != fate)
        resource_handle_wake(tenant->handle);
    tenant->fate = fate;
}
