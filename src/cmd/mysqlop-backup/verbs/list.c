/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/list.h"

#include <inttypes.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/archiver/progress.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* The text comes from the store, so control characters must not reach the terminal. */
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
    if (json_get(source, "locked"))
        print_line("  Cannot be read: %s", json_get_string(source, "locked"));
    JSON_ARRAY_FOREACH (backup, json_get(source, "backups"))
        print_line("  Backup %s, taken at %s by MySQL %s, %" PRIi64 " bytes", json_get_string(backup, "name"),
                   json_get_string(backup, "time"), json_get_string(backup, "serverVersion"),
                   json_get_int(backup, "size"));
    JSON_ARRAY_FOREACH (window, json_get(source, "windows"))
        print_line("  Any time from %s to %s", json_get_string(window, "from"),
                   json_get_string(window, "until"));
    JSON_ARRAY_FOREACH (hole, json_get(source, "holes"))
        print_line("  %s", json_get_string(hole, "message"));
    JSON_ARRAY_FOREACH (backup, json_get(source, "backups"))
        if (json_get(backup, "fault"))
            print_line("  Warning: %s", json_get_string(backup, "fault"));
    if (json_get(source, "drills", "success"))
        print_line("  A drill passed at %s. %s", json_get_string(source, "drills", "success", "time"),
                   json_get_string(source, "drills", "success", "message"));
    if (json_get(source, "drills", "failure"))
        print_line("  A drill failed at %s: %s", json_get_string(source, "drills", "failure", "time"),
                   json_get_string(source, "drills", "failure", "message"));
    JSON_ARRAY_FOREACH (damage, json_get(source, "damage"))
        print_line("  Warning: %s", json_as_string(damage));
    JSON_ARRAY_FOREACH (lock, json_get(source, "lockedObjects"))
        print_line("  Locked: %s", json_as_string(lock));
}

int backup_verb_list(const VerbRequest *request, Json **ret, Error *error) {
    const Config *config = request->config;
    _cleanup_json_ Json *sources = json_new_array();
    _cleanup_strv_ char **ids = NULL;
    int r;

    if (config->source_id && !request->all) {
        strv_append(&ids, config->source_id);
    } else {
        r = sources_list(request->store, &ids, error);
        if (r < 0)
            return r;
    }

    STRV_FOREACH (id, ids) {
        _cleanup_catalog_ Catalog catalog = {};

        r = catalog_load_current(config, request->store, *id, 0, &catalog, error);
        if (r >= 0)
            r = catalog_check_keys(&catalog, error);
        if (r == FAILURE_KEY && strv_length(ids) > 1) { /* in a shared store, each has its own keys */
            json_append(sources, JSON_OBJECT({"sourceID", json_string(*id)},
                                             {"locked", json_string(error_message(error, r))}));
            error_done(error);
            continue;
        }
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
