/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/rekey.h"

#include <pthread.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* What a listing of the source's folder shows. */
typedef struct Listing {
    char **documents; /* those at the top, apart from source.json */
    char **backups;
    Segments segments;
} Listing;

static void listing_done(Listing *listing) {
    strv_free(listing->documents);
    strv_free(listing->backups);
    segments_done(&listing->segments);
}

static int collect(const StoreEntry *entry, void *userdata, Error *error) {
    Listing *listing = userdata;
    _cleanup_free_ char *backup = backup_name_of(entry->name);
    const char *binlog = text_skip_prefix(entry->name, LAYOUT_BINLOGS);
    Segment segment;

    if (backup && !strv_contains((const char *const *) listing->backups, backup))
        strv_append(&listing->backups, backup);
    if (binlog && segment_from_name(binlog, &segment))
        segments_add(&listing->segments, &segment);
    if (!strchr(entry->name, '/') && text_has_suffix(entry->name, ".json") &&
        !streq(entry->name, LAYOUT_SOURCE))
        strv_append(&listing->documents, entry->name);
    return 0;
}

/* Returns 1 if the object exists, and does not begin like an encrypted one. */
static int is_plain(Store *store, const char *key, Error *error) {
    CipherLabel label;

    int r = cipher_read_label(store, key, &label, error);
    if (r == -ENOENT || r == FAILURE_DAMAGED)
        return 0;
    return r < 0 ? r : r == 0;
}

/* A backup that is still being taken without encryption has only its started.json so far. */
static int backup_is_plain(Store *store, const char *source_id, const char *name, Error *error) {
    _cleanup_free_ char *folder = backup_folder(source_id, name);

    STRV_FOREACH (document, STRV(LAYOUT_STARTED, LAYOUT_MANIFEST)) {
        _cleanup_free_ char *key = xasprintf("%s%s", folder, *document);

        int r = is_plain(store, key, error);
        if (r != 0)
            return r;
    }
    return 0;
}

static int segment_compare(const void *left, const void *right) {
    const Segment *a = left, *b = right;

    return (a->last > b->last) - (a->last < b->last);
}

/* The plain segments come before the encrypted ones, so a binary search finds the last of them. */
static int find_last_plain_segment(Store *store, const char *source_id, Segments *segments, uint64_t *ret,
                                   Error *error) {
    size_t low = 0, high = segments->count;

    if (segments->count > 1)
        qsort(segments->items, segments->count, sizeof(Segment), segment_compare);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        _cleanup_free_ char *key = segment_key(source_id, &segments->items[middle]);

        int r = is_plain(store, key, error);
        if (r < 0)
            return r;
        if (r > 0)
            low = middle + 1;
        else
            high = middle;
    }
    *ret = low > 0 ? segments->items[low - 1].last : 0;
    return 0;
}

static Json *plain_list_new(Json *backups, uint64_t last_segment) {
    return JSON_OBJECT({"backups", json_ref(backups)}, {"lastSegment", json_int((int64_t) last_segment)});
}

static int plain_list_make(Store *store, const char *source_id, Listing *listing, Json **ret, Error *error) {
    _cleanup_json_ Json *backups = json_new_array();
    uint64_t last_segment;
    int r;

    STRV_FOREACH (name, listing->backups) {
        r = backup_is_plain(store, source_id, *name, error);
        if (r < 0)
            return r;
        if (r > 0)
            json_append(backups, json_string(*name));
    }

    r = find_last_plain_segment(store, source_id, &listing->segments, &last_segment, error);
    if (r < 0)
        return r;

    *ret = plain_list_new(backups, last_segment);
    return 0;
}

/* Leaves out what has been deleted since. */
static Json *plain_list_shrink(Json *plain, const Listing *listing) {
    _cleanup_json_ Json *backups = json_new_array();
    uint64_t last_segment = (uint64_t) json_get_int(plain, "lastSegment");
    bool has_segments = false;

    JSON_ARRAY_FOREACH (name, json_get(plain, "backups"))
        if (strv_contains((const char *const *) listing->backups, json_as_string(name)))
            json_append(backups, json_ref(name));
    ARRAY_FOREACH (segment, listing->segments.items, listing->segments.count)
        has_segments = has_segments || segment->last <= last_segment;

    return plain_list_new(backups, has_segments ? last_segment : 0);
}

/* Returns 1 if the object is encrypted with this key. */
static int has_key(Store *store, const char *key, const Key *current, Error *error) {
    CipherLabel label;

    int r = cipher_read_label(store, key, &label, error);
    if (r == -ENOENT || r == FAILURE_DAMAGED)
        return 0;
    return r <= 0 ? r : streq(label.key_id, current->id);
}

/* A damaged or locked document is left as it is, for those who read it to report. */
static int rekey_document(Store *store, const char *key, const Key *current, Error *error) {
    Json *content = NULL;

    int r = has_key(store, key, current, error);
    if (r != 0)
        return r;

    r = document_read(store, key, &content, error);
    if (r == -ENOENT || r == FAILURE_DAMAGED || r == FAILURE_KEY)
        return 0;
    if (r < 0)
        return r;

    return document_write(store, key, content, error);
}

static int rekey(const Config *config, Store *store, Error *error) {
    _cleanup_free_ char *folder = xasprintf("%s/", config->source_id), *key = source_document_of(folder);
    _cleanup_(listing_done) Listing listing = {};
    _cleanup_json_ Json *source = NULL, *plain = NULL;
    _cleanup_key_ Key current = {};

    int r = keyring_current(store->keyring, &current, error);
    if (r < 0)
        return r;

    r = source_register(store, config->source_id, config->cluster, error);
    if (r < 0)
        return r;

    r = document_read(store, key, &source, error);
    if (r < 0)
        return r;

    /* A Job without keys looks at source.json after it has written its started.json. If it finds that
     * document plain and goes on, the listing below is therefore sure to show its backup. */
    if (!json_get(source, "plain")) {
        r = rekey_document(store, key, &current, error);
        if (r < 0)
            return r;
    }

    r = store_list(store, folder, false, collect, &listing, error);
    if (r < 0)
        return r;

    /* These go first, since readers refuse a plain document once source.json has the list. */
    STRV_FOREACH (name, listing.documents) {
        _cleanup_free_ char *document = xasprintf("%s%s", folder, *name);

        r = rekey_document(store, document, &current, error);
        if (r < 0)
            return r;
    }

    if (json_get(source, "plain"))
        plain = plain_list_shrink(json_get(source, "plain"), &listing);
    else
        r = plain_list_make(store, config->source_id, &listing, &plain, error);
    if (r < 0)
        return r;

    r = has_key(store, key, &current, error);
    if (r < 0)
        return r;
    if (r > 0 && json_equal(plain, json_get(source, "plain")))
        return 0;
    if (r == 0 || !json_get(source, "plain"))
        log_info("Encrypting with key %s.", current.id);

    json_set(source, "plain", TAKE_PTR(plain));
    return document_write(store, key, TAKE_PTR(source), error);
}

int source_rekey(const Config *config, Store *store, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    if (!store->keyring)
        return 0;

    pthread_mutex_lock(&lock);
    int r = rekey(config, store, error);
    pthread_mutex_unlock(&lock);

    if (r >= 0)
        error_done(error);
    return r;
}
