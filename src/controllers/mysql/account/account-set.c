/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/account-set.h"

#include <sys/queue.h>

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"

struct AccountEntry {
    LIST_ENTRY(AccountEntry) link;
    AccountSet *set;
    ResourceHandle *handle;
    char *key; /* the resource's kind and name */
    char *cluster;
    char *mysql_name;
    char *created;

    bool owns_name;
    bool deleted;

    char *desired; /* JSON text, which takes less memory than a tree; NULL for none */
    bool sent;     /* this very text was in the last request */
    ApplyResult result;
    char *failure;
};

struct AccountSet {
    char *key;
    LIST_HEAD(, AccountEntry) entries;
    StepTrigger *trigger; /* the cluster's; NULL while there is no such cluster */
    bool changed;
};

/* By the cluster's kube_key(). */
static Hashmap *sets;

static AccountSet *set_ensure(const char *key) {
    AccountSet *set = hashmap_get(sets, key);
    if (set)
        return set;

    if (!sets)
        sets = hashmap_new(NULL);
    set = new0(AccountSet, 1);
    set->key = xstrdup(key);
    hashmap_put(sets, key, set);
    return set;
}

static void set_free_if_unused(AccountSet *set) {
    if (set->trigger || !LIST_EMPTY(&set->entries))
        return;

    hashmap_remove(sets, set->key);
    if (hashmap_size(sets) == 0)
        hashmap_free(TAKE_PTR(sets));
    free(set->key);
    free(set);
}

static void set_note_change(AccountSet *set) {
    set->changed = true;
    if (set->trigger)
        step_trigger_urgent(set->trigger);
}

static void entry_set_result(AccountEntry *entry, ApplyResult result, const char *failure) {
    if (text_replace(&entry->failure, failure) || entry->result != result)
        resource_handle_enqueue(entry->handle);
    entry->result = result;
}

AccountSet *account_set_attach(ResourceHandle *cluster, StepTrigger *trigger) {
    AccountSet *set = set_ensure(resource_handle_key(cluster));

    set->trigger = trigger;
    account_set_wake(set);
    return set;
}

void account_set_detach(AccountSet *set) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        entry_set_result(entry, APPLY_PENDING, NULL);
    account_set_wake(set);

    set->trigger = NULL;
    set_free_if_unused(set);
}

void account_set_wake(const AccountSet *set) {
    const AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        resource_handle_enqueue(entry->handle);
}

bool account_set_take_changed(AccountSet *set) {
    bool changed = set->changed;

    set->changed = false;
    return changed;
}

void account_set_collect(AccountSet *set, Json *desired_accounts) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link) {
        Json *desired = NULL;

        entry->sent = false;
        if (!desired_accounts || !entry->desired)
            continue;
        if (json_parse(entry->desired, strlen(entry->desired), &desired, NULL) < 0)
            continue;

        json_set(desired_accounts, entry->key, desired);
        entry->sent = true;
    }
}

void account_set_take_results(AccountSet *set, Json *outcomes) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link) {
        Json *outcome = json_get(outcomes, entry->key);
        if (!entry->sent || !outcome)
            continue;

        const char *failure = json_get_string(outcome, "error");
        if (!failure)
            entry_set_result(entry, APPLY_DONE, NULL);
        else
            entry_set_result(entry, json_get_bool(outcome, "usable") ? APPLY_PARTIAL : APPLY_FAILED, failure);
    }
}

void account_set_fail(AccountSet *set, const char *failure) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        if (entry->sent)
            entry_set_result(entry, APPLY_FAILED, failure);
}

static bool entries_compete(const AccountEntry *a, const AccountEntry *b) {
    return a != b && streq(a->mysql_name, b->mysql_name);
}

static void entry_wake_competitors(const AccountEntry *entry) {
    const AccountEntry *other;

    LIST_FOREACH (other, &entry->set->entries, link)
        if (entries_compete(entry, other))
            resource_handle_enqueue(other->handle);
}

AccountEntry *account_entry_new(ResourceHandle *handle, Json *object, const char *mysql_name) {
    const char *cluster = json_get_string(object, "spec", "cluster");
    _cleanup_free_ char *set_key = kube_key(resource_handle_namespace(handle), cluster);
    AccountEntry *entry = new0(AccountEntry, 1);

    *entry = (AccountEntry){
        .set = set_ensure(set_key),
        .handle = handle,
        .key = xasprintf("%s %s", json_get_string(object, "kind"), resource_handle_name(handle)),
        .cluster = xstrdup(cluster),
        .mysql_name = xstrdup(mysql_name),
        .created = xstrdup(json_get_string(object, "metadata", "creationTimestamp")),
    };
    LIST_INSERT_HEAD(&entry->set->entries, entry, link);
    return entry;
}

void account_entry_free(AccountEntry *entry) {
    if (!entry)
        return;

    entry_wake_competitors(entry);
    if (entry->desired)
        set_note_change(entry->set);
    LIST_REMOVE(entry, link);
    set_free_if_unused(entry->set);

    free(entry->key);
    free(entry->cluster);
    free(entry->mysql_name);
    free(entry->created);
    free(entry->desired);
    free(entry->failure);
    free(entry);
}

bool account_entry_matches(const AccountEntry *entry, Json *object, const char *mysql_name) {
    return streq(entry->mysql_name, mysql_name) &&
           streq(entry->cluster, json_get_string(object, "spec", "cluster"));
}

void account_entry_update(AccountEntry *entry, Json *object) {
    entry->owns_name = streq(json_get_string(object, "status", "cluster"), entry->cluster);
    entry->deleted = object_is_deleted(object);
    entry_wake_competitors(entry);
}

void account_entry_set_desired(AccountEntry *entry, Json *desired) {
    _cleanup_free_ char *text = desired ? json_format(desired) : NULL;

    if (!text_replace(&entry->desired, text))
        return;

    entry->sent = false;
    entry->result = APPLY_PENDING;
    free(TAKE_PTR(entry->failure));
    set_note_change(entry->set);
}

/* The resource that owns the name keeps it, even against an older one that moves in from another cluster. */
static bool entry_precedes(const AccountEntry *a, const AccountEntry *b) {
    if (a->owns_name != b->owns_name)
        return a->owns_name;

    int order = strcmp(strempty(a->created), strempty(b->created));
    if (order == 0)
        order = strcmp(a->key, b->key);
    return order < 0;
}

/* A competitor that is being deleted counts only while it still owns the name. */
static const AccountEntry *entry_best_competitor(const AccountEntry *entry) {
    const AccountEntry *other, *best = NULL;

    LIST_FOREACH (other, &entry->set->entries, link) {
        if (!entries_compete(entry, other) || (other->deleted && !other->owns_name))
            continue;
        if (!best || entry_precedes(other, best))
            best = other;
    }
    return best;
}

AccountEntryState account_entry_state(const AccountEntry *entry) {
    const AccountEntry *competitor = entry_best_competitor(entry);

    return (AccountEntryState){
        .cluster = entry->cluster,
        .owns_name = entry->owns_name,
        .has_competitor = competitor,
        .preferred_competitor = competitor && entry_precedes(competitor, entry) ? competitor->key : NULL,
        .result = entry->result,
        .failure = entry->failure,
    };
}
