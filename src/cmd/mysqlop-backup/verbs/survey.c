/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/survey.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* The result has to fit into a termination message. */
#define SOURCES_MAX 10

static int newest_first(const void *a, const void *b) {
    return strcmp(json_get_string(*(Json *const *) b, "lastBackupTime"),
                  json_get_string(*(Json *const *) a, "lastBackupTime"));
}

/* Appends the source to the array if it belongs to the cluster and has a backup. */
static int check_source(Store *store, const char *id, const char *cluster, Json *sources, Error *error) {
    _cleanup_free_ char *owner = NULL;
    _cleanup_catalog_ Catalog catalog = {};

    /* Another cluster's manifests are not read. Without a source.json, only the manifests name the
     * cluster. */
    int r = source_read_cluster(store, id, &owner, error);
    if (r < 0)
        return r;
    if (owner && !streq(owner, cluster))
        return 0;

    r = catalog_load_backups(store, id, &catalog, error);
    if (r < 0)
        return r;
    if (catalog.locked_count > 0)
        return error_set(error, FAILURE_KEY, "%s", catalog.locked[0].message);
    if (catalog.backup_count == 0 || !streq(catalog.cluster, cluster))
        return 0;

    const Manifest *last = &catalog.backups[catalog.backup_count - 1];
    json_append(sources, JSON_OBJECT({"sourceID", json_string(id)},
                                     {"cluster", json_string(catalog.cluster)},
                                     {"backups", json_int((int64_t) catalog.backup_count)},
                                     {"lastBackup", json_string(last->name)},
                                     {"lastBackupTime", time_to_json(last->time)}));
    return 0;
}

/* What a listing shows of a source's backups. */
typedef struct ListedBackups {
    char **names;
    const char *last; /* the one of them whose manifest is the newest */
    usec_t last_modified;
} ListedBackups;

static void listed_backups_done(ListedBackups *backups) {
    strv_free(backups->names);
}

static int collect_backup(const StoreEntry *entry, void *userdata, Error *error) {
    ListedBackups *backups = userdata;

    if (!streq(strchr(entry->name, '/'), "/" LAYOUT_MANIFEST))
        return 0;

    char *name = xstrndup(entry->name, strcspn(entry->name, "/"));
    strv_take(&backups->names, name);
    if (entry->modified >= backups->last_modified) {
        backups->last = name;
        backups->last_modified = entry->modified;
    }
    return 0;
}

/* Whether a document names this cluster, which can be told without its key. */
static int document_names_cluster(Store *store, const char *key, const char *cluster, Error *error) {
    _cleanup_buffer_ Buffer text = {};
    _cleanup_json_ Json *content = NULL;
    CipherLabel label;

    int r = cipher_read_label(store, key, &label, error);
    if (r != 0)
        return r < 0 ? r : cipher_label_names(&label, key, cluster);

    r = store_read(store, key, 0, DOCUMENT_SIZE_MAX, &text, error);
    if (r < 0)
        return r;

    r = document_parse(text.data, text.size, &content, error);
    return r < 0 ? r : streq(json_get_string(content, "cluster"), cluster);
}

/* Goes by source.json, or else by the first manifest that is not damaged. */
static int source_names_cluster(Store *store, const char *id, char **backups, const char *cluster,
                                Error *error) {
    _cleanup_strv_ char **keys = NULL;

    strv_take(&keys, source_document_of(id));
    STRV_FOREACH (name, backups)
        strv_take(&keys, xasprintf("%s/" LAYOUT_BACKUPS "%s/" LAYOUT_MANIFEST, id, *name));

    STRV_FOREACH (key, keys) {
        int r = document_names_cluster(store, *key, cluster, error);
        if (r != -ENOENT && r != FAILURE_DAMAGED)
            return r;
    }
    return 0;
}

/* Like check_source(), for a source whose key is missing. It counts as a predecessor like any other, so the
 * cluster does not start empty, and somebody who has lost the key for good can still choose to start afresh.
 * A manifest is written after the time of its data, so the time from the listing is never too early. */
static int check_locked_source(Store *store, const char *id, const char *cluster, Json *sources,
                               Error *error) {
    _cleanup_free_ char *folder = xasprintf("%s/" LAYOUT_BACKUPS, id);
    _cleanup_free_ char *cause = xstrdup(error_message(error, FAILURE_KEY));
    _cleanup_(listed_backups_done) ListedBackups backups = {};

    int r = store_list(store, folder, false, collect_backup, &backups, error);
    if (r < 0 || !backups.last)
        return r;

    r = source_names_cluster(store, id, backups.names, cluster, error);
    if (r <= 0)
        return r;

    log_warning("The backups of an earlier cluster cannot be read: %s", cause);
    json_append(sources, JSON_OBJECT({"sourceID", json_string(id)},
                                     {"cluster", json_string(cluster)},
                                     {"backups", json_int((int64_t) strv_length(backups.names))},
                                     {"lastBackup", json_string(backups.last)},
                                     {"lastBackupTime", time_to_json(backups.last_modified)}));
    return 0;
}

int backup_verb_survey(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_json_ Json *sources = json_new_array();
    _cleanup_strv_ char **ids = NULL;

    int r = sources_list(request->store, &ids, error);
    if (r < 0)
        return r;

    STRV_FOREACH (id, ids) {
        r = check_source(request->store, *id, request->config->cluster, sources, error);
        if (r == FAILURE_KEY)
            r = check_locked_source(request->store, *id, request->config->cluster, sources, error);
        if (r < 0)
            return r;
        error_done(error);
    }

    json_object_array_sort(sources, newest_first);
    if (json_length(sources) > SOURCES_MAX)
        json_object_array_del_idx(sources, SOURCES_MAX, json_length(sources) - SOURCES_MAX);
    *ret = JSON_OBJECT({"sources", TAKE_PTR(sources)});
    return 0;
}
