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
    int64_t revision; /* that the desired account needs of the agent */
    bool keeps_old_password;

    char *login; /* JSON text, or NULL */
    bool login_confirmed;
    usec_t login_applied_at; /* on the primary; 0 until then */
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

static void entry_forget_login_result(AccountEntry *entry) {
    entry->login_confirmed = false;
    entry->login_applied_at = 0;
}

AccountSet *account_set_attach(ResourceHandle *cluster, StepTrigger *trigger) {
    AccountSet *set = set_ensure(resource_handle_key(cluster));

    set->trigger = trigger;
    account_set_wake(set);
    return set;
}

void account_set_detach(AccountSet *set) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link) {
        entry_set_result(entry, APPLY_PENDING, NULL);
        entry_forget_login_result(entry);
    }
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

static void entry_take_outcome(AccountEntry *entry, Json *outcome, int64_t revision) {
    const char *failure = json_get_string(outcome, "error"), *object = json_get_string(outcome, "definerOf");
    bool usable = json_get_bool(outcome, "usable"), keeps = json_get_bool(outcome, "keepsOldPassword");
    _cleanup_free_ char *too_old = NULL;

    if (revision < entry->revision)
        failure = too_old = xasprintf("The agents of %s are too old for this. Run: mysqlopctl restart %s",
                                      entry->cluster, entry->cluster);

    /* The resource is about to go, so an Event is all that can say so. */
    if (object && !failure && entry->result != APPLY_DONE) {
        _cleanup_free_ char *message = xasprintf(
            "The account %s, so it has been locked and not dropped. Once nothing needs it, drop it with DROP USER.",
            object);

        resource_handle_emit_event(entry->handle, true, "AccountLocked", message);
    }

    if (keeps != entry->keeps_old_password)
        resource_handle_enqueue(entry->handle);
    entry->keeps_old_password = keeps;
    if (usable && entry->login && entry->login_applied_at == 0)
        entry->login_applied_at = clock_monotonic();

    if (!failure)
        entry_set_result(entry, APPLY_DONE, NULL);
    else if (json_get_bool(outcome, "foreign"))
        entry_set_result(entry, APPLY_REFUSED, failure);
    else
        entry_set_result(entry, usable ? APPLY_PARTIAL : APPLY_FAILED, failure);
}

void account_set_take_results(AccountSet *set, Json *outcomes, int64_t revision) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        if (entry->sent && json_get(outcomes, entry->key))
            entry_take_outcome(entry, json_get(outcomes, entry->key), revision);
}

void account_set_collect_logins(const AccountSet *set, Json *logins) {
    const AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link) {
        Json *login = NULL;

        if (entry->login && json_parse(entry->login, strlen(entry->login), &login, NULL) >= 0)
            json_set(logins, entry->key, login);
    }
}

static bool entry_awaits_login(const AccountEntry *entry) {
    return entry->login_applied_at > 0 && !entry->login_confirmed;
}

bool account_set_awaits_logins(const AccountSet *set) {
    const AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        if (entry_awaits_login(entry))
            return true;
    return false;
}

void account_set_confirm_logins(AccountSet *set, Json *pending) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        if (entry_awaits_login(entry) && !json_get(pending, entry->key)) {
            entry->login_confirmed = true;
            resource_handle_enqueue(entry->handle);
        }
}

void account_set_fail(AccountSet *set, const char *failure) {
    AccountEntry *entry;

    LIST_FOREACH (entry, &set->entries, link)
        if (entry->sent)
            entry_set_result(entry, APPLY_FAILED, failure);
}

static bool entries_compete(const AccountEntry *a, const AccountEntry *b) {
    return a != b && a->mysql_name && streq(a->mysql_name, b->mysql_name);
}

static void entry_wake_competitors(const AccountEntry *entry) {
    const AccountEntry *other;

    LIST_FOREACH (other, &entry->set->entries, link)
        if (entries_compete(entry, other))
            resource_handle_enqueue(other->handle);
}

AccountEntry *account_entry_new(ResourceHandle *handle, Json *object, const char *cluster,
                                const char *mysql_name) {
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
    free(entry->login);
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
    entry->revision = json_get_int(desired, "revision");
    free(TAKE_PTR(entry->failure));
    set_note_change(entry->set);
}

void account_entry_set_login(AccountEntry *entry, Json *login) {
    _cleanup_free_ char *text = login ? json_format(login) : NULL;

    if (text_replace(&entry->login, text))
        entry_forget_login_result(entry);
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
        .keeps_old_password = entry->keeps_old_password,
        .unconfirmed_since = entry_awaits_login(entry) ? entry->login_applied_at : 0,
    };
}
