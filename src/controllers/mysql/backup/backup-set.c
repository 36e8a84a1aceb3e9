/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/backup-set.h"

#include "controllers/mysql/cluster/timing.h"
#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/text.h"

struct BackupSetItem {
    BackupEntry entry; /* first, so that a pointer in the BackupList is also one to the item */
    BackupSet *set;
    ResourceHandle *handle;
    bool active; /* it had not ended, or still had its Job, when it was last looked at */
};

struct BackupSet {
    char *key;
    ResourceHandle *cluster; /* NULL while none is attached */
    BackupList list;
    bool wake_all;
};

/* By the cluster's kube_key(). */
static Hashmap *sets;

static BackupSet *set_ensure(const char *key) {
    BackupSet *set = hashmap_get(sets, key);
    if (set)
        return set;

    if (!sets)
        sets = hashmap_new(NULL);
    set = new0(BackupSet, 1);
    set->key = xstrdup(key);
    hashmap_put(sets, key, set);
    return set;
}

static void set_free_if_unused(BackupSet *set) {
    if (set->cluster || set->list.count > 0)
        return;

    hashmap_remove(sets, set->key);
    if (hashmap_size(sets) == 0)
        hashmap_free(TAKE_PTR(sets));
    free(set->list.entries);
    free(set->key);
    free(set);
}

BackupSet *backup_set_attach(ResourceHandle *cluster) {
    BackupSet *set = set_ensure(resource_handle_key(cluster));

    set->cluster = cluster;
    set->wake_all = true;
    return set;
}

void backup_set_detach(BackupSet *set) {
    if (!set)
        return;

    ARRAY_FOREACH (entry, set->list.entries, set->list.count)
        resource_handle_enqueue(((BackupSetItem *) *entry)->handle);
    set->cluster = NULL;
    set_free_if_unused(set);
}

const BackupList *backup_set_list(const BackupSet *set) {
    return &set->list;
}

static bool item_is_active(const BackupSetItem *item) {
    ResourceHandle *cluster = item->set->cluster;

    if (!backup_phase_is_final(item->entry.phase) || !resource_handle_synced(cluster, &kind_job) ||
        !resource_handle_synced(cluster, &kind_pod))
        return true;

    _cleanup_json_ Json *job = resource_handle_get(cluster, &kind_job, item->entry.name);
    return job;
}

/* A backup whose Job has just gone is woken once more, since it is looked at only after it has been woken. */
void backup_set_wake(BackupSet *set) {
    ARRAY_FOREACH (entry, set->list.entries, set->list.count) {
        BackupSetItem *item = (BackupSetItem *) *entry;
        if (!set->wake_all && !item->active)
            continue;

        resource_handle_enqueue(item->handle);
        item->active = item_is_active(item);
    }
    set->wake_all = false;
}

void backup_set_note_change(BackupSet *set) {
    set->wake_all = true;
}

BackupSetItem *backup_set_item_new(ResourceHandle *handle, const char *cluster) {
    _cleanup_free_ char *key = kube_key(resource_handle_namespace(handle), cluster);
    BackupSetItem *item = new0(BackupSetItem, 1);

    *item =
        (BackupSetItem){.entry.name = resource_handle_name(handle), .set = set_ensure(key), .handle = handle};

    BackupList *list = &item->set->list;
    list->entries = xreallocarray(list->entries, list->count + 1, sizeof(BackupEntry *));
    list->entries[list->count++] = &item->entry;
    return item;
}

void backup_set_item_free(BackupSetItem *item) {
    if (!item)
        return;

    BackupList *list = &item->set->list;
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i] == &item->entry) {
            list->entries[i] = list->entries[--list->count];
            break;
        }
    resource_handle_enqueue(item->set->cluster);
    set_free_if_unused(item->set);

    free(item->entry.source_id);
    free(item->entry.message);
    json_unref(item->entry.damaged);
    free(item);
}

void backup_set_item_update(BackupSetItem *item, Json *object) {
    BackupEntry *entry = &item->entry;
    Json *status = json_get(object, "status");

    entry->phase = backup_phase(object);
    entry->stalled = object_get_condition(object, BACKUP_CONDITION_STALLED);
    entry->ended = timestamp_or_zero(json_get_string(status, "completionTime"));
    text_replace(&entry->source_id, json_get_string(status, "sourceID"));
    text_replace(&entry->message,
                 entry->phase == BACKUP_FAILED || entry->stalled ? json_get_string(status, "message") : NULL);
    json_unref(entry->damaged);
    entry->damaged = json_ref(json_get(status, "damagedMembers"));
    item->active = true;

    /* Only a few failed backups are kept, so a new failure may make an older one obsolete. */
    if (entry->phase == BACKUP_FAILED)
        item->set->wake_all = true;
    resource_handle_enqueue(item->set->cluster);
}
