/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/catalog.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define OBJECTS_MAX 100000

/* An object in a backup's folder. */
typedef struct Object {
    char *backup;     /* the backup's name */
    const char *name; /* the object's name, which points into the allocation of `backup` */
    uint64_t size;
    usec_t modified;
} Object;

typedef struct Objects {
    Object *items;
    size_t count;
} Objects;

static void objects_done(Objects *objects) {
    ARRAY_FOREACH (object, objects->items, objects->count)
        free(object->backup);
    free(objects->items);
}

void catalog_done(Catalog *catalog) {
    free(catalog->source_id);
    free(catalog->cluster);
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        manifest_done(backup);
    free(catalog->backups);
    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count) {
        free(unusable->name);
        free(unusable->damage);
    }
    free(catalog->unusable);
    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count) {
        free(locked->name);
        free(locked->message);
    }
    free(catalog->locked);
    free(catalog->source_lock);
    free(catalog->abandoned_lock);
    free(catalog->findings_lock);
    gtid_set_done(&catalog->abandoned);
    findings_done(&catalog->findings);
    archive_done(&catalog->archive);
    *catalog = (Catalog){};
}

static int collect_object(const StoreEntry *entry, void *userdata, Error *error) {
    Objects *objects = userdata;

    if (!strchr(entry->name, '/'))
        return 0;
    if (objects->count >= OBJECTS_MAX)
        return error_set(error, -E2BIG, "the backups have more than %d objects", OBJECTS_MAX);

    char *name = xstrdup(entry->name), *backup = strsep(&name, "/");
    objects->items = xreallocarray(objects->items, objects->count + 1, sizeof(Object));
    objects->items[objects->count++] = (Object){backup, name, entry->size, entry->modified};
    return 0;
}

static int object_compare(const void *a, const void *b) {
    return strcmp(((const Object *) a)->backup, ((const Object *) b)->backup);
}

static const Object *objects_find(const Objects *objects, const char *name) {
    ARRAY_FOREACH (object, objects->items, objects->count)
        if (streq(object->name, name))
            return object;
    return NULL;
}

/* Reads the manifest, and checks that the folder has each piece at the right size. Returns -ENOENT if there
 * is no manifest. */
static int read_backup(Store *store, const char *source_id, const Objects *folder, Manifest *manifest,
                       Error *error) {
    const char *name = folder->items[0].backup;
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_BACKUPS "%s/" LAYOUT_MANIFEST, source_id, name);
    _cleanup_json_ Json *json = NULL;

    if (!objects_find(folder, LAYOUT_MANIFEST))
        return -ENOENT;

    int r = document_read_with_form(store, key, &json, error);
    if (r < 0)
        return r;
    bool plain = r == 0;

    r = manifest_from_json(json, manifest, error);
    if (r < 0)
        return r;
    manifest->plain = plain;
    if (!streq(manifest->name, name) || !streq(manifest->source_id, source_id))
        return error_set(error, FAILURE_DAMAGED, "its manifest is that of another backup");

    ARRAY_FOREACH (piece, manifest->pieces.items, manifest->pieces.count) {
        const Object *object = objects_find(folder, piece->name);

        if (!object || object->size != piece->size)
            return error_set(error, FAILURE_DAMAGED, "%s %s", piece->name,
                             object ? "has the wrong size" : "is missing");
    }
    return 0;
}

static int add_folder(Store *store, Catalog *catalog, const Objects *folder, Error *error) {
    _cleanup_manifest_ Manifest manifest = {};

    int r = read_backup(store, catalog->source_id, folder, &manifest, error);
    if (r >= 0) {
        catalog->backups = xreallocarray(catalog->backups, catalog->backup_count + 1, sizeof(Manifest));
        catalog->backups[catalog->backup_count++] = TAKE_STRUCT(manifest);
        return 0;
    }
    if (r != -ENOENT && r != FAILURE_DAMAGED && r != FAILURE_KEY)
        return r;

    const char *name = folder->items[0].backup;
    usec_t modified = 0;
    ARRAY_FOREACH (object, folder->items, folder->count)
        modified = MAX(modified, object->modified);

    if (r == FAILURE_KEY) {
        catalog->locked = xreallocarray(catalog->locked, catalog->locked_count + 1, sizeof(LockedBackup));
        catalog->locked[catalog->locked_count++] =
            (LockedBackup){xstrdup(name), modified, xstrdup(error_message(error, r))};
        error_done(error);
        return 0;
    }

    UnusableBackup unusable = {xstrdup(name), modified};
    if (r == FAILURE_DAMAGED)
        unusable.damage = xasprintf("backup %s is damaged: %s", unusable.name, error_message(error, r));

    catalog->unusable = xreallocarray(catalog->unusable, catalog->unusable_count + 1, sizeof(UnusableBackup));
    catalog->unusable[catalog->unusable_count++] = unusable;
    error_done(error);
    return 0;
}

static int backup_compare(const void *left, const void *right) {
    const Manifest *a = left, *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int load_backups(Store *store, Catalog *catalog, Error *error) {
    _cleanup_free_ char *folder = xasprintf("%s/" LAYOUT_BACKUPS, catalog->source_id);
    _cleanup_(objects_done) Objects all = {};

    int r = store_list(store, folder, false, collect_object, &all, error);
    if (r < 0 || all.count == 0)
        return r;

    qsort(all.items, all.count, sizeof(Object), object_compare);
    for (size_t begin = 0, end = 0; begin < all.count; begin = end) {
        while (end < all.count && object_compare(&all.items[begin], &all.items[end]) == 0)
            end++;
        r = add_folder(store, catalog, &(Objects){all.items + begin, end - begin}, error);
        if (r < 0)
            return r;
    }
    if (catalog->backup_count > 1)
        qsort(catalog->backups, catalog->backup_count, sizeof(Manifest), backup_compare);
    return 0;
}

static int load_abandoned(Store *store, Catalog *catalog, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_ABANDONED, catalog->source_id);
    _cleanup_json_ Json *json = NULL;

    int r = document_read(store, key, &json, error);
    if (r == -ENOENT) {
        error_done(error);
        return 0;
    }
    if (r < 0)
        return r;

    if (!gtids_from_json(json_get(json, "gtids"), &catalog->abandoned))
        return error_set(error, FAILURE_DAMAGED, "%s has no GTIDs", key);
    return 0;
}

int source_read_cluster(Store *store, const char *source_id, char **ret, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_SOURCE, source_id);
    _cleanup_json_ Json *json = NULL;

    int r = document_read(store, key, &json, error);
    if (r < 0 && r != -ENOENT && r != FAILURE_DAMAGED)
        return r;

    error_done(error);
    *ret = xstrdup(json_get_string(json, "cluster"));
    return 0;
}

/* Passes on the result of reading a document, unless that is locked. */
static int note_lock(int r, char **lock, Error *error) {
    if (r != FAILURE_KEY)
        return r;

    *lock = xstrdup(error_message(error, r));
    error_done(error);
    return 0;
}

int catalog_load_backups(Store *store, const char *source_id, Catalog *ret, Error *error) {
    _cleanup_catalog_ Catalog catalog = {.source_id = xstrdup(source_id), .keyless = !store->keyring};

    int r = source_read_cluster(store, source_id, &catalog.cluster, error);
    r = note_lock(r, &catalog.source_lock, error);
    if (r < 0)
        return r;
    catalog.registered = catalog.cluster;

    r = load_backups(store, &catalog, error);
    if (r < 0)
        return r;

    r = load_abandoned(store, &catalog, error);
    r = note_lock(r, &catalog.abandoned_lock, error);
    if (r < 0)
        return r;

    r = findings_read(store, source_id, &catalog.findings, error);
    r = note_lock(r, &catalog.findings_lock, error);
    if (r < 0)
        return r;

    if (!catalog.cluster && catalog.backup_count > 0)
        catalog.cluster = xstrdup(catalog.backups[0].cluster);
    catalog_done(ret);
    *ret = TAKE_STRUCT(catalog);
    return 0;
}

int catalog_load(Store *store, const char *source_id, Catalog *ret, Error *error) {
    _cleanup_catalog_ Catalog catalog = {};

    int r = catalog_load_backups(store, source_id, &catalog, error);
    if (r < 0)
        return r;

    r = archive_load(store, source_id, &catalog.archive, error);
    if (r < 0)
        return r;

    error_done(error);
    catalog_done(ret);
    *ret = TAKE_STRUCT(catalog);
    return 0;
}

const char *catalog_lock(const Catalog *catalog) {
    return catalog->locked_count > 0 ? catalog->locked[0].message : catalog->archive.lock;
}

/* The archiver keeps source.json encrypted with the current key. If that document is gone, nothing tells an
 * old key that has been dropped from a Secret that is wrong. */
int catalog_check_keys(const Catalog *catalog, Error *error) {
    const char *lock = catalog->source_lock ?: catalog->abandoned_lock;

    if (!lock && (!catalog->registered || catalog->keyless))
        lock = catalog_lock(catalog) ?: catalog->findings_lock;
    return lock ? error_set(error, FAILURE_KEY, "%s", lock) : 0;
}

const LockedBackup *catalog_find_locked(const Catalog *catalog, const char *name) {
    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count)
        if (streq(locked->name, name))
            return locked;
    return NULL;
}

/* A listing may give only whole seconds. */
bool folder_precedes(usec_t modified, const Manifest *backup) {
    return modified + USEC_PER_SEC < backup->completed;
}

const LockedBackup *catalog_locked_after(const Catalog *catalog, const Manifest *backup) {
    const LockedBackup *newest = NULL;

    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count)
        if (!newest || locked->modified > newest->modified)
            newest = locked;
    return newest && backup && folder_precedes(newest->modified, backup) ? NULL : newest;
}

const Manifest *catalog_find(const Catalog *catalog, const char *name) {
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        if (streq(backup->name, name))
            return backup;
    return NULL;
}

bool catalog_covers(const Catalog *catalog, const GtidSet *have, const GtidSet *wanted) {
    _cleanup_gtid_set_ GtidSet kept = {};

    gtid_set_assign(&kept, wanted);
    gtid_set_remove(&kept, &catalog->abandoned);
    return gtid_set_contains(have, &kept);
}

bool backup_has_abandoned(const Catalog *catalog, const Manifest *backup) {
    _cleanup_gtid_set_ GtidSet common = {};

    gtid_set_assign(&common, &backup->gtids);
    gtid_set_keep(&common, &catalog->abandoned, NULL);
    return common.count > 0;
}

const Manifest *catalog_newest_backup(const Catalog *catalog) {
    for (size_t i = catalog->backup_count; i-- > 0;)
        if (!backup_has_abandoned(catalog, &catalog->backups[i]))
            return &catalog->backups[i];
    return NULL;
}

const BackupFinding *backup_finding(const Catalog *catalog, const Manifest *backup) {
    return findings_of_backup(&catalog->findings, backup->name, backup->time);
}

const BackupFinding *backup_fault(const Catalog *catalog, const Manifest *backup) {
    const BackupFinding *finding = backup_finding(catalog, backup);

    return finding && finding->verdict != VERDICT_RESTORED ? finding : NULL;
}

bool backup_is_sound(const Catalog *catalog, const Manifest *backup) {
    return !backup_fault(catalog, backup) && !backup_has_abandoned(catalog, backup);
}

const Manifest *catalog_proven_backup(const Catalog *catalog) {
    for (size_t i = catalog->backup_count; i-- > 0;) {
        const Manifest *backup = &catalog->backups[i];

        if (backup_finding(catalog, backup) && backup_is_sound(catalog, backup))
            return backup;
    }
    return NULL;
}

static int collect_source(const StoreEntry *entry, void *userdata, Error *error) {
    if (source_id_is_valid(entry->name))
        strv_append(userdata, entry->name);
    return 0;
}

int sources_list(Store *store, char ***ret, Error *error) {
    _cleanup_strv_ char **ids = NULL;

    int r = store_list(store, "", true, collect_source, &ids, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(ids);
    return 0;
}

int source_choose(Store *store, const char *source_id, char **ret, Error *error) {
    _cleanup_strv_ char **ids = NULL, **choices = NULL;

    if (source_id) {
        *ret = xstrdup(source_id);
        return 0;
    }

    int r = sources_list(store, &ids, error);
    if (r < 0)
        return r;

    STRV_FOREACH (id, ids) {
        _cleanup_catalog_ Catalog catalog = {};

        r = catalog_load_backups(store, *id, &catalog, error);
        if (r < 0)
            return r;

        /* A source whose backups are all damaged or locked counts too. A restore should then report
         * that, and not silently take another source. */
        bool damaged = false;
        ARRAY_FOREACH (unusable, catalog.unusable, catalog.unusable_count)
            damaged = damaged || unusable->damage;
        if (catalog.backup_count == 0 && catalog.locked_count == 0 && !damaged)
            continue;

        strv_take(&choices, xasprintf("%s (%s)", *id, catalog.cluster ?: "unknown"));
        source_id = *id;
    }

    _cleanup_free_ char *text = strv_join(choices, ", ");
    if (!source_id)
        return error_set(error, FAILURE_NOT_FOUND, "the store holds no backup");
    if (strv_length(choices) > 1)
        return error_set(error, FAILURE_INVALID, "the store has several sources, so name one by its ID: %s",
                         text);

    *ret = xstrdup(source_id);
    return 0;
}

int source_register(Store *store, const char *source_id, const char *cluster, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_SOURCE, source_id), *known = NULL;

    int r = source_read_cluster(store, source_id, &known, error);
    if (r < 0 || known)
        return r;

    Json *content = JSON_OBJECT({"format", json_string("mysqlop backup store")},
                                {"sourceID", json_string(source_id)},
                                {"cluster", json_string(cluster)});
    return document_write(store, key, content, error);
}

int source_write_abandoned(Store *store, const char *source_id, const GtidSet *set, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/" LAYOUT_ABANDONED, source_id);

    return document_write(store, key, JSON_OBJECT({"gtids", gtids_to_json(set)}), error);
}

int backup_remove(Store *store, const char *source_id, const char *name, Error *error) {
    _cleanup_free_ char *folder = backup_folder(source_id, name),
                        *key = xasprintf("%s" LAYOUT_MANIFEST, folder);

    /* The manifest goes first, since without it the folder no longer counts as a backup. */
    int r = store_remove(store, key, error);
    if (r < 0)
        return r;

    return store_remove_folder(store, folder, error);
}

int source_remove(Store *store, const char *source_id, Error *error) {
    _cleanup_free_ char *backups = xasprintf("%s/" LAYOUT_BACKUPS, source_id),
                        *all = xasprintf("%s/", source_id);

    /* The backups go first. If the archive went first and the deletion were interrupted, a restore would take
     * an old backup for the latest point. */
    int r = store_remove_folder(store, backups, error);
    if (r < 0)
        return r;

    return store_remove_folder(store, all, error);
}
