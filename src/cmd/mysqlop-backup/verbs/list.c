/* SPDX-License-Identifier: Apache-2.0 */
/* The verbs that look at a store's sources as a whole: list, survey and delete. */

#include <inttypes.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/archiver/progress.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/verbs/verb.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define SURVEY_MAX 10

_printf_(1, 2) static void print_line(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments), *printable = text_printable(text);
    va_end(arguments);
    puts(printable);
}

static void print_source(Json *source) {
    print_line("Source %s, of cluster %s", json_get_string(source, "sourceID"),
               json_get_string(source, "cluster") ?: "unknown");
    JSON_ARRAY_FOREACH (backup, json_get(source, "backups"))
        print_line("  Backup %s, taken at %s by MySQL %s, %" PRIi64 " bytes", json_get_string(backup, "name"),
                   json_get_string(backup, "time"), json_get_string(backup, "serverVersion"),
                   json_get_int(backup, "size"));
    JSON_ARRAY_FOREACH (window, json_get(source, "windows"))
        print_line("  Any time from %s to %s", json_get_string(window, "from"),
                   json_get_string(window, "until"));
    JSON_ARRAY_FOREACH (hole, json_get(source, "holes"))
        print_line("  %s", json_get_string(hole, "message"));
    JSON_ARRAY_FOREACH (damage, json_get(source, "damage"))
        print_line("  Warning: %s", json_as_string(damage));
}

int backup_verb_list(const VerbRequest *request, Json **ret, Error *error) {
    const Config *config = request->config;
    _cleanup_json_ Json *sources = json_new_array();
    _cleanup_strv_ char **ids = NULL;

    if (config->source_id && !request->all)
        strv_append(&ids, config->source_id);
    int r = ids ? 0 : sources_list(request->store, &ids, error);
    if (r < 0)
        return r;

    STRV_FOREACH (id, ids) {
        _cleanup_catalog_ Catalog catalog = {};

        r = catalog_load_current(config, request->store, *id, 0, &catalog, error);
        if (r < 0)
            return r;
        if (catalog.cluster || catalog.unusable_count > 0 || catalog.archive.run_count > 0)
            json_append(sources, catalog_describe(&catalog));
    }

    _cleanup_json_ Json *all =
        JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)}, {"sources", json_ref(sources)});
    _cleanup_free_ char *text = json_format(all);
    if (request->json)
        puts(text);
    else
        JSON_ARRAY_FOREACH (source, sources)
            print_source(source);
    return 0;
}

static int newest_first(const void *a, const void *b) {
    return strcmp(json_get_string(*(Json *const *) b, "lastBackupTime"),
                  json_get_string(*(Json *const *) a, "lastBackupTime"));
}

static int survey_source(const VerbRequest *request, const char *id, Json *sources, Error *error) {
    _cleanup_free_ char *cluster = NULL;
    _cleanup_catalog_ Catalog catalog = {};

    int r = source_read_cluster(request->store, id, &cluster, error);
    if (r < 0 || (cluster && !streq(cluster, request->config->cluster)))
        return r;

    r = catalog_load_backups(request->store, id, &catalog, error);
    if (r >= 0 && catalog.backup_count > 0 && streq(catalog.cluster, request->config->cluster))
        json_append(sources, JSON_OBJECT({"sourceID", json_string(id)},
                                         {"cluster", json_string(catalog.cluster)},
                                         {"backups", json_int((int64_t) catalog.backup_count)},
                                         {"lastBackup", json_string(catalog.backups[catalog.backup_count - 1].name)},
                                         {"lastBackupTime", time_to_json(catalog.backups[catalog.backup_count - 1].time)}));
    return r;
}

int backup_verb_survey(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_json_ Json *sources = json_new_array();
    _cleanup_strv_ char **ids = NULL;

    int r = sources_list(request->store, &ids, error);
    STRV_FOREACH (id, ids)
        if (r >= 0)
            r = survey_source(request, *id, sources, error);
    if (r < 0)
        return r;

    json_object_array_sort(sources, newest_first);
    if (json_length(sources) > SURVEY_MAX)
        json_object_array_del_idx(sources, SURVEY_MAX, json_length(sources) - SURVEY_MAX);
    *ret = JSON_OBJECT({"sources", TAKE_PTR(sources)});
    return 0;
}

int backup_verb_delete(const VerbRequest *request, Json **ret, Error *error) {
    const char *source_id = request->config->source_id;
    _cleanup_strv_ char **left = NULL;

    if (request->all == !!request->name)
        return error_set(error, FAILURE_INVALID, "delete takes the name of a backup, or --all");
    if (request->name && !name_is_valid(request->name))
        return error_set(error, FAILURE_INVALID, "'%s' is not the name of a backup", request->name);

    int r = request->all ? source_remove(request->store, source_id, error)
                         : backup_remove(request->store, source_id, request->name, error);
    if (r < 0)
        return r;

    r = sources_list(request->store, &left, error);
    if (r < 0)
        return r;

    *ret = JSON_OBJECT({"sourcesLeft", json_int((int64_t) strv_length(left))});
    return 0;
}
