/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/via-archiver.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define LISTING_MAX ((size_t) 16 * 1024 * 1024)

typedef struct ArchiverStore {
    Store store;
    ArchiverClient client;
} ArchiverStore;

_printf_(4, 5) static int call(Store *store, Transfer *transfer, Error *error, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *target = xvasprintf(format, arguments);
    va_end(arguments);

    transfer->headers = STRV("Content-Type: application/octet-stream");
    int r = archiver_client_request(&((ArchiverStore *) store)->client, target, transfer, error);
    transfer->headers = NULL;
    return r;
}

static int archiver_store_put(Store *store, const char *key, const void *data, size_t size, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"PUT", .body = data, .size = size};

    return call(store, &transfer, error, ARCHIVER_PATH_OBJECT "?key=%s", key);
}

static int archiver_store_read(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret,
                               Error *error) {
    _cleanup_transfer_ Transfer transfer = {"GET", .answer_max = size};

    buffer_done(ret);
    int r = call(store, &transfer, error, ARCHIVER_PATH_OBJECT "?key=%s&offset=%" PRIu64 "&size=%zu", key,
                 offset, size);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(transfer.answer);
    return 0;
}

static int archiver_store_list(Store *store, const char *folder, bool shallow, StoreVisitor visit,
                               void *userdata, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"GET", .answer_max = LISTING_MAX};

    int r = call(store, &transfer, error, ARCHIVER_PATH_FOLDER "?folder=%s&shallow=%d", folder, shallow);
    if (r < 0)
        return r;

    for (char *rest = transfer.answer.data; !isempty(rest);) {
        char *line = strsep(&rest, "\n");
        const char *size = strsep(&line, " "), *modified = strsep(&line, " ");
        StoreEntry entry = {line};

        if (text_to_u64(size, &entry.size) < 0 || text_to_u64(modified, &entry.modified) < 0 ||
            !key_is_valid(line))
            return error_set(error, FAILURE_STORE, "the archiver's listing cannot be read");
        r = visit(&entry, userdata, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int archiver_store_remove(Store *store, const char *key, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"DELETE"};

    return call(store, &transfer, error, ARCHIVER_PATH_OBJECT "?key=%s", key);
}

static int archiver_store_add_part(Store *store, Upload *upload, const void *data, size_t size,
                                   Error *error) {
    _cleanup_transfer_ Transfer transfer = {"PUT", .body = data, .size = size};

    return call(store, &transfer, error, ARCHIVER_PATH_UPLOAD "?key=%s&offset=%" PRIu64, upload->key,
                upload->size);
}

static int archiver_store_complete(Store *store, Upload *upload, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"POST"};

    return call(store, &transfer, error, ARCHIVER_PATH_UPLOAD "?key=%s&offset=%" PRIu64, upload->key,
                upload->size);
}

static int archiver_store_cancel_uploads(Store *store, const char *folder, Error *error) {
    _cleanup_transfer_ Transfer transfer = {"DELETE"};

    return call(store, &transfer, error, ARCHIVER_PATH_UPLOAD "?folder=%s", folder);
}

static void archiver_store_free(Store *store) {
    archiver_client_done(&((ArchiverStore *) store)->client);
    free(store);
}

Store *store_archiver_new(const Config *config) {
    static const StoreOperations operations = {
        .put = archiver_store_put,
        .read = archiver_store_read,
        .list = archiver_store_list,
        .remove = archiver_store_remove,
        .add_part = archiver_store_add_part,
        .complete_upload = archiver_store_complete,
        .cancel_uploads = archiver_store_cancel_uploads,
        .free = archiver_store_free,
    };
    ArchiverStore *via = new0(ArchiverStore, 1);

    via->store.operations = &operations;
    via->client =
        (ArchiverClient){config, {config->attempts, config->patience}, {.throttle = config->throttle}};
    return &via->store;
}
