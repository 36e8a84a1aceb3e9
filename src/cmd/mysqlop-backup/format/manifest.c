/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/manifest.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define PIECE_SIZE_MAX ((uint64_t) 1 << 40)

const char *const manifest_settings[] = {"lower_case_table_names", "innodb_page_size", NULL};

void manifest_done(Manifest *manifest) {
    free(manifest->name);
    free(manifest->source_id);
    free(manifest->cluster);
    gtid_set_done(&manifest->gtids);
    free(manifest->server_version);
    free(manifest->donor);
    json_unref(manifest->settings);
    free(manifest->pieces.items);
    *manifest = (Manifest){};
}

static bool pieces_from_json(Json *array, Pieces *pieces) {
    JSON_ARRAY_FOREACH (json, array) {
        const char *name = json_get_string(json, "name"), *sha256 = strempty(json_get_string(json, "sha256"));
        Piece piece = {};

        if (!name_is_valid(name) || strlen(name) >= PIECE_NAME_SIZE || strlen(sha256) != DIGEST_SIZE - 1 ||
            !count_from_json(json_get(json, "size"), &piece.size) || piece.size > PIECE_SIZE_MAX)
            return false;
        memcpy(piece.name, name, strlen(name));
        memcpy(piece.sha256, sha256, DIGEST_SIZE);
        pieces_add(pieces, &piece);
    }
    return pieces->count > 0;
}

/* A restore passes these settings to mysqld as options. Any other option could load a plugin or run a file,
 * so a manifest must not be able to name one. */
static bool settings_are_valid(Json *settings) {
    uint64_t number;

    JSON_OBJECT_FOREACH (setting, settings)
        if (!strv_contains(manifest_settings, setting.key) ||
            text_to_u64(strempty(json_as_string(setting.value)), &number) < 0)
            return false;
    return json_object_is_type(settings, json_type_object);
}

int manifest_from_json(Json *json, Manifest *ret, Error *error) {
    _cleanup_manifest_ Manifest manifest = {
        .name = xstrdup(json_get_string(json, "name")),
        .source_id = xstrdup(json_get_string(json, "sourceID")),
        .cluster = xstrdup(json_get_string(json, "cluster")),
        .server_version = xstrdup(json_get_string(json, "serverVersion")),
        .donor = xstrdup(json_get_string(json, "donor")),
        .settings = json_ref(json_get(json, "settings")),
        .standby = json_get_bool(json, "standby"),
    };

    if (!settings_are_valid(manifest.settings))
        return error_set(error, FAILURE_DAMAGED, "its manifest has settings that no backup records");
    if (!name_is_valid(manifest.name) || !source_id_is_valid(strempty(manifest.source_id)) ||
        !manifest.server_version || !time_from_json(json_get(json, "startTime"), &manifest.started) ||
        !time_from_json(json_get(json, "time"), &manifest.time) ||
        !time_from_json(json_get(json, "completionTime"), &manifest.completed) ||
        !gtids_from_json(json_get(json, "gtids"), &manifest.gtids) ||
        !count_from_json(json_get(json, "epoch"), &manifest.epoch) ||
        !count_from_json(json_get(json, "tables"), &manifest.tables) ||
        (json_get(json, "pages") && !count_from_json(json_get(json, "pages"), &manifest.pages)) ||
        !count_from_json(json_get(json, "dataSize"), &manifest.data_size) ||
        !pieces_from_json(json_get(json, "pieces"), &manifest.pieces))
        return error_set(error, FAILURE_DAMAGED, "a field of its manifest is missing or not valid");

    *ret = TAKE_STRUCT(manifest);
    return 0;
}

static Json *common_fields(const Manifest *manifest) {
    return JSON_OBJECT({"name", json_string(manifest->name)},
                       {"sourceID", json_string(manifest->source_id)},
                       {"startTime", time_to_json(manifest->started)},
                       {"time", time_to_json(manifest->time)},
                       {"completionTime", time_to_json(manifest->completed)},
                       {"gtids", gtids_to_json(&manifest->gtids)},
                       {"serverVersion", json_string(manifest->server_version)},
                       {"donor", json_string(manifest->donor)},
                       {"tables", json_int((int64_t) manifest->tables)},
                       {"pages", manifest->pages > 0 ? json_int((int64_t) manifest->pages) : NULL},
                       {"dataSize", json_int((int64_t) manifest->data_size)});
}

Json *manifest_to_json(const Manifest *manifest) {
    Json *json = common_fields(manifest), *pieces = json_new_array();

    ARRAY_FOREACH (piece, manifest->pieces.items, manifest->pieces.count)
        json_append(pieces,
                    JSON_OBJECT({"name", json_string(piece->name)},
                                        {"size", json_int((int64_t) piece->size)},
                                        {"sha256", json_string(piece->sha256)}));
    json_set(json, "cluster", json_string(manifest->cluster));
    json_set(json, "epoch", json_int((int64_t) manifest->epoch));
    json_set(json, "standby", manifest->standby ? json_boolean(true) : NULL);
    json_set(json, "settings", json_ref(manifest->settings));
    json_set(json, "pieces", pieces);
    return json;
}

Json *manifest_describe(const Manifest *manifest) {
    Json *json = common_fields(manifest);

    json_set(json, "size", json_int((int64_t) manifest_size(manifest)));
    json_set(json, "verified", json_boolean(true)); /* only a verified copy gets a manifest */
    return json;
}

uint64_t manifest_size(const Manifest *manifest) {
    uint64_t size = 0;

    ARRAY_FOREACH (piece, manifest->pieces.items, manifest->pieces.count)
        size += piece->size;
    return size;
}
