/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/store-server.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/layout.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static bool folder_is_valid(const char *s) {
    if (isempty(s))
        return true;

    _cleanup_free_ char *key = xstrndup(s, strlen(s) - 1);
    return text_has_suffix(s, "/") && key_is_valid(key);
}

static bool may_change(const char *source_id, const char *key) {
    const char *rest = text_skip_prefix(key, source_id);

    return rest && (text_skip_prefix(rest, "/" LAYOUT_BACKUPS) || streq(rest, "/" LAYOUT_SOURCE) ||
                    streq(rest, "/" LAYOUT_DRILLS));
}

static int print_entry(const StoreEntry *entry, void *userdata, Error *error) {
    buffer_printf(userdata, "%" PRIu64 " %" PRIu64 " %s\n", entry->size, entry->modified, entry->name);
    return 0;
}

static int perform(Store *store, const char *source_id, StoreCall what, HttpCall *call, Buffer *answer,
                   Error *error) {
    bool on_folder = what == STORE_CALL_LIST || what == STORE_CALL_CANCEL_UPLOADS;
    const char *key = strempty(http_call_argument(call, on_folder ? "folder" : "key"));
    Upload upload = {.key = (char *) key}; /* borrows the key; its size is the "offset" argument */
    uint64_t wanted = 0;
    size_t size;
    const char *body = http_call_body(call, &size);

    if (!(on_folder ? folder_is_valid(key) : key_is_valid(key)) ||
        text_to_u64(http_call_argument(call, "offset") ?: "0", &upload.size) < 0 ||
        upload.size > INT64_MAX / 2 || text_to_u64(http_call_argument(call, "size") ?: "0", &wanted) < 0 ||
        wanted > STORE_PART_SIZE)
        return error_set(error, FAILURE_INVALID, "the key, offset or size is not valid");
    if (what != STORE_CALL_READ && what != STORE_CALL_LIST && !may_change(source_id, key))
        return error_set(error, -EPERM, "only the backups of source %s can be changed here", source_id);

    switch (what) {
    case STORE_CALL_PUT:
        return store_put(store, key, body, size, error);
    case STORE_CALL_READ:
        return store_read(store, key, upload.size, wanted, answer, error);
    case STORE_CALL_LIST:
        return store_list(store, key, streq(http_call_argument(call, "shallow"), "1"), print_entry, answer,
                          error);
    case STORE_CALL_REMOVE:
        return store_remove(store, key, error);
    case STORE_CALL_ADD_PART:
        return store_add_part(store, &upload, body, size, error);
    case STORE_CALL_COMPLETE:
        return store_complete_upload(store, &upload, error);
    default:
        return store_cancel_uploads(store, key, error);
    }
}

/* A missing object is 410, since 404 means that the archiver has no such path or serves no volume. Any other
 * failure of the volume is 507, which the client does not retry. */
static unsigned status_of_error(int r) {
    switch (r) {
    case -ENOENT:
        return 410;
    case -EPERM:
        return 403;
    case FAILURE_INVALID:
        return 400;
    default:
        return 507;
    }
}

void store_serve(Store *store, const char *source_id, StoreCall what, HttpCall *call) {
    _cleanup_buffer_ Buffer answer = {};
    _cleanup_error_ Error error = {};

    int r = perform(store, source_id, what, call, &answer, &error);
    if (r < 0)
        http_call_reply(call, status_of_error(r), "text/plain", error_message(&error, r));
    else
        http_call_reply_bytes(call, 200, "application/octet-stream", strempty(answer.data), answer.size);
}
