/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/store.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/layout.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

int store_open(const Config *config, Store **ret, Error *error) {
    const char *directory = json_get_string(config->store, "directory");

    if (json_get(config->store, "s3"))
        return store_s3_new(json_get(config->store, "s3"), config->attempts, ret, error);

    if (!isempty(directory))
        *ret = store_directory_new(directory);
    else if (!json_get(config->store, "archiver"))
        return error_set(error, FAILURE_INVALID, BACKUP_ENV_STORE " has none of directory, archiver and s3");
    else if (!config->archiver)
        return error_set(error, FAILURE_INVALID, BACKUP_ENV_ARCHIVER " is not set");
    else
        *ret = store_archiver_new(config);
    return 0;
}

void store_free(Store *store) {
    if (store)
        store->call->free(store);
}

int store_write_document(Store *store, const char *key, Json *content, Error *error) {
    _cleanup_free_ char *text = document_seal(content);

    if (strlen(text) > DOCUMENT_SIZE_MAX)
        return error_set(error, -EFBIG, "%s would be too large to read again", key);
    return store->call->put(store, key, text, strlen(text), error);
}

int store_read_document(Store *store, const char *key, Json **ret, Error *error) {
    _cleanup_buffer_ Buffer text = {};

    int r = store->call->read(store, key, 0, DOCUMENT_SIZE_MAX, &text, error);
    if (r < 0)
        return r;

    r = document_open(text.data, text.size, ret, error);
    return r < 0 ? error_wrap(error, r, "%s", key) : 0;
}

static int collect_name(const StoreEntry *entry, void *userdata, Error *error) {
    buffer_append(userdata, entry->name, strlen(entry->name) + 1);
    return 0;
}

int store_remove_folder(Store *store, const char *folder, Error *error) {
    _cleanup_buffer_ Buffer names = {};

    int r = store->call->cancel_uploads(store, folder, error);
    if (r >= 0)
        r = store->call->list(store, folder, false, collect_name, &names, error);

    for (size_t i = 0; r >= 0 && i < names.size; i += strlen(names.data + i) + 1) {
        _cleanup_free_ char *key = xasprintf("%s%s", folder, names.data + i);

        r = store->call->remove(store, key, error);
    }
    return r;
}
