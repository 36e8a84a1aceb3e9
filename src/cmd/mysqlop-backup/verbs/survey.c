/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/survey.h"

#include "cmd/mysqlop-backup/format/catalog.h"
#include "lib/base/alloc.h"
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

int backup_verb_survey(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_json_ Json *sources = json_new_array();
    _cleanup_strv_ char **ids = NULL;

    int r = sources_list(request->store, &ids, error);
    if (r < 0)
        return r;

    STRV_FOREACH (id, ids) {
        r = check_source(request->store, *id, request->config->cluster, sources, error);
        if (r < 0)
            return r;
    }

    json_object_array_sort(sources, newest_first);
    if (json_length(sources) > SOURCES_MAX)
        json_object_array_del_idx(sources, SOURCES_MAX, json_length(sources) - SOURCES_MAX);
    *ret = JSON_OBJECT({"sources", TAKE_PTR(sources)});
    return 0;
}
