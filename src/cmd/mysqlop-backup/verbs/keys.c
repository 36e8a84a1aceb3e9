/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define NO_KEY "none"

/* Adds the object to the row of its key. No key would open a damaged object, so that counts nowhere. */
static int count_object(Store *store, const char *source_id, const char *name, Json *rows, Error *error) {
    _cleanup_free_ char *object = xasprintf("%s/%s", source_id, name);
    CipherLabel label;

    int r = cipher_read_label(store, object, &label, error);
    if (r < 0)
        return r == FAILURE_DAMAGED ? 0 : r;

    const char *id = r > 0 ? label.key_id : NO_KEY;
    Json *row = json_find(rows, "id", id);
    if (!row) {
        _cleanup_free_ char *entry = NULL;
        _cleanup_key_ Key key = {};

        if (r > 0)
            (void) keyring_find(store->keyring, id, object, &key, &entry, NULL);
        row = JSON_OBJECT({"sourceID", json_string(source_id)}, {"id", json_string(id)},
                          {"entry", json_string(entry)});
        json_append(rows, row);
    }
    json_set(row, "objects", json_int(json_get_int(row, "objects") + 1));
    return 0;
}

static int count_source(Store *store, const char *source_id, Json **ret, Error *error) {
    _cleanup_free_ char *folder = xasprintf("%s/", source_id);
    _cleanup_json_ Json *rows = json_new_array();
    _cleanup_store_entries_ StoreEntries objects = {};

    int r = store_list_all(store, folder, &objects, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (object, objects.items, objects.count) {
        r = count_object(store, source_id, object->name, rows, error);
        if (r < 0 && r != -ENOENT) /* what has been deleted meanwhile needs no key */
            return r;
    }

    error_done(error);
    *ret = TAKE_PTR(rows);
    return 0;
}

static void print_row(Json *row) {
    const char *id = json_get_string(row, "id");
    _cleanup_free_ char *entry = text_printable(json_get_string(row, "entry")
                                                    ?: streq(id, NO_KEY) ? "(not encrypted)"
                                                                         : "(missing)");

    printf("%-16s  %-16s  %7" PRIi64 "  %s\n", json_get_string(row, "sourceID"), id,
           json_get_int(row, "objects"), entry);
}

int backup_verb_keys(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_json_ Json *all = json_new_array();
    _cleanup_strv_ char **ids = NULL;
    int r;

    if (request->config->source_id && !request->all) {
        strv_append(&ids, request->config->source_id);
    } else {
        r = sources_list(request->store, &ids, error);
        if (r < 0)
            return r;
    }

    STRV_FOREACH (id, ids) {
        _cleanup_json_ Json *rows = NULL;

        r = count_source(request->store, *id, &rows, error);
        if (r < 0)
            return r;
        JSON_ARRAY_FOREACH (row, rows)
            json_append(all, json_ref(row));
    }

    if (request->json) {
        _cleanup_json_ Json *result =
            JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)}, {"keys", json_ref(all)});
        _cleanup_free_ char *text = json_format(result);

        puts(text);
        return 0;
    }

    printf("%-16s  %-16s  %7s  %s\n", "SOURCE", "KEY", "OBJECTS", "ENTRY");
    JSON_ARRAY_FOREACH (row, all)
        print_row(row);
    return 0;
}
