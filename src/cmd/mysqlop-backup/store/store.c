/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/store.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define NAME_LENGTH_MAX 253
#define KEY_LENGTH_MAX 600

/* The length of the valid name at the start of s, or 0 if there is none. */
static size_t name_length(const char *s) {
    size_t length = strspn(s, "abcdefghijklmnopqrstuvwxyz0123456789.-");

    return *s == '.' || length > NAME_LENGTH_MAX ? 0 : length;
}

bool name_is_valid(const char *s) {
    return !isempty(s) && !s[name_length(s)];
}

bool key_is_valid(const char *s) {
    if (!s || strlen(s) > KEY_LENGTH_MAX)
        return false;
    while (name_length(s) > 0 && s[name_length(s)] == '/')
        s += name_length(s) + 1;
    return name_is_valid(s);
}

void store_free(Store *store) {
    if (!store)
        return;
    keyring_free(store->keyring);
    store->operations->free(store);
}

int store_put(Store *store, const char *key, const void *data, size_t size, Error *error) {
    return store->operations->put(store, key, data, size, error);
}

int store_read(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret, Error *error) {
    return store->operations->read(store, key, offset, size, ret, error);
}

int store_remove(Store *store, const char *key, Error *error) {
    return store->operations->remove(store, key, error);
}

int store_list(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
               Error *error) {
    return store->operations->list(store, folder, shallow, visit, userdata, error);
}

void upload_done(Upload *upload) {
    free(upload->key);
    free(upload->id);
    buffer_done(&upload->part_list);
    *upload = (Upload){};
}

int store_add_part(Store *store, Upload *upload, const void *data, size_t size, Error *error) {
    return store->operations->add_part(store, upload, data, size, error);
}

int store_complete_upload(Store *store, Upload *upload, Error *error) {
    return store->operations->complete_upload(store, upload, error);
}

int store_cancel_uploads(Store *store, const char *folder, Error *error) {
    return store->operations->cancel_uploads(store, folder, error);
}

bool store_refuses(Store *store) {
    return store->operations->refuses && store->operations->refuses(store);
}

void store_entries_done(StoreEntries *entries) {
    ARRAY_FOREACH (entry, entries->items, entries->count)
        free((char *) entry->name);
    free(TAKE_STRUCT(*entries).items);
}

static int collect_entry(const StoreEntry *entry, void *userdata, Error *error) {
    StoreEntries *entries = userdata;

    /* The array doubles whenever the count is a power of two. */
    if ((entries->count & (entries->count - 1)) == 0)
        entries->items = xreallocarray(entries->items, MAX(entries->count * 2, 1), sizeof(StoreEntry));
    entries->items[entries->count++] = (StoreEntry){xstrdup(entry->name), entry->size, entry->modified};
    return 0;
}

int store_list_all(Store *store, const char *folder, StoreEntries *ret, Error *error) {
    _cleanup_store_entries_ StoreEntries entries = {};

    int r = store_list(store, folder, false, collect_entry, &entries, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(entries);
    return 0;
}

int store_remove_folder(Store *store, const char *folder, Error *error) {
    _cleanup_store_entries_ StoreEntries objects = {};

    int r = store_cancel_uploads(store, folder, error);
    if (r < 0)
        return r;

    r = store_list_all(store, folder, &objects, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (object, objects.items, objects.count) {
        _cleanup_free_ char *key = xasprintf("%s%s", folder, object->name);

        r = store_remove(store, key, error);
        if (r < 0)
            return r;
    }
    return 0;
}
