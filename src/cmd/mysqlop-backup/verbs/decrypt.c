/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/decrypt.h"

#include <sys/stat.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "cmd/mysqlop-backup/store/directory.h"
#include "cmd/mysqlop-backup/store/open.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define S3_SCHEME "s3://"
#define PIECE_SIZE ((uint64_t) 512 * STORE_PART_SIZE)
#define LISTINGS_MAX 5
#define PROBLEMS_SHOWN 20

typedef struct Copy {
    Store *from, *to;
    const char *source_id; /* of the source that is being copied */
    size_t backups, segments;
    size_t problems;
    int failure; /* FAILURE_KEY if any key is missing, or else the first problem's code */
} Copy;

static int copy_stream(const Copy *copy, const char *folder, const Pieces *pieces, const char *name,
                       uint64_t piece_size, Pieces *ret, Error *error) {
    _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(copy->from, folder, pieces);
    _cleanup_(packer_freep) Packer *packer = packer_new(copy->to, folder, name, piece_size);

    int r = unpacker_repack(unpacker, packer, error);
    if (r < 0)
        return r;

    return packer_finish(packer, ret, error);
}

/* An Unpacker reads only as much as the manifest says, so it would overlook anything after that. */
static int check_piece_sizes(Store *store, const char *folder, const Pieces *pieces, Error *error) {
    ARRAY_FOREACH (piece, pieces->items, pieces->count) {
        _cleanup_free_ char *key = xasprintf("%s%s", folder, piece->name);
        _cleanup_buffer_ Buffer end = {};

        int r = store_read(store, key, MAX(piece->size, 1) - 1, 2, &end, error);
        if (r == -ENOENT)
            return FAILURE_DAMAGED;
        if (r < 0)
            return r;
        if (end.size != 1)
            return error_set(error, FAILURE_DAMAGED, "%s is damaged: it has the wrong size", key);
    }
    return 0;
}

/* The plain pieces have other sizes and checksums, so the manifest gets a new list of them. */
static int copy_backup(Copy *copy, const char *name, Error *error) {
    _cleanup_free_ char *folder = backup_folder(copy->source_id, name);
    _cleanup_free_ char *key = xasprintf("%s" LAYOUT_MANIFEST, folder);
    _cleanup_manifest_ Manifest manifest = {};
    _cleanup_json_ Json *content = NULL;
    Pieces plain;

    int r = document_read(copy->from, key, &content, error);
    if (r < 0)
        return r;

    r = manifest_from_json(content, &manifest, error);
    if (r < 0)
        return error_wrap(error, r, "%s", key);

    r = check_piece_sizes(copy->from, folder, &manifest.pieces, error);
    if (r < 0)
        return r;

    r = copy_stream(copy, folder, &manifest.pieces, "data-plain.tar.zst", PIECE_SIZE, &plain, error);
    if (r < 0)
        return r;

    free(manifest.pieces.items);
    manifest.pieces = plain;
    _cleanup_json_ Json *changed = manifest_to_json(&manifest);
    json_set(content, "pieces", json_ref(json_get(changed, "pieces")));

    r = document_write(copy->to, key, TAKE_PTR(content), error);
    if (r < 0)
        return r;

    copy->backups++;
    return 0;
}

static int copy_segment(Copy *copy, const char *name, const Segment *segment, Error *error) {
    _cleanup_free_ char *folder = binlogs_folder(copy->source_id);
    _cleanup_segment_header_ SegmentHeader header = {};
    Piece piece = {.size = segment->size};

    /* This also refuses a plain segment that is not from before encryption. */
    int r = segment_read_header(copy->from, copy->source_id, segment, &header, error);
    if (r < 0)
        return r;

    snprintf(piece.name, sizeof(piece.name), "%s", name);
    r = copy_stream(copy, folder, &(Pieces){&piece, 1}, name, 0, NULL, error);
    if (r < 0)
        return r;

    copy->segments++;
    return 0;
}

static int copy_document(const Copy *copy, const char *path, Error *error) {
    _cleanup_free_ char *key = xasprintf("%s/%s", copy->source_id, path);
    Json *content = NULL;

    int r = document_read(copy->from, key, &content, error);
    if (r < 0)
        return r;

    if (streq(path, LAYOUT_SOURCE))
        json_set(content, "plain", NULL);
    return document_write(copy->to, key, content, error);
}

/* A backup's pieces are copied with its manifest. So an unfinished backup is left out. */
static int copy_object(Copy *copy, const StoreEntry *object, Error *error) {
    _cleanup_free_ char *backup = backup_name_of(object->name);
    const char *binlog = text_skip_prefix(object->name, LAYOUT_BINLOGS);
    Segment segment;

    if (backup && streq(object->name + strlen(LAYOUT_BACKUPS) + strlen(backup), "/" LAYOUT_MANIFEST)) {
        int r = copy_backup(copy, backup, error);
        if (r < 0)
            (void) backup_remove(copy->to, copy->source_id, backup, NULL);
        return r;
    }
    if (binlog && segment_from_name(binlog, &segment)) {
        segment.size = object->size;
        return copy_segment(copy, binlog, &segment, error);
    }
    if (!strchr(object->name, '/') && text_has_suffix(object->name, ".json"))
        return copy_document(copy, object->name, error);
    return 0;
}

static void note_problem(Copy *copy, int r, const Error *error) {
    if (copy->problems++ < PROBLEMS_SHOWN)
        log_warning("Not copied: %s", error_message(error, r));
    if (copy->failure == 0 || r == FAILURE_KEY)
        copy->failure = r;
}

/* Copies the objects that are not in `handled`, and adds them to it. Returns 1 if one had been deleted since
 * the listing. */
static int copy_listed(Copy *copy, Json *handled, Error *error) {
    _cleanup_free_ char *folder = xasprintf("%s/", copy->source_id);
    _cleanup_store_entries_ StoreEntries objects = {};
    bool outdated = false;

    int r = store_list_all(copy->from, folder, &objects, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (object, objects.items, objects.count) {
        if (json_get(handled, object->name))
            continue;

        r = copy_object(copy, object, error);
        if (r == -ENOENT)
            outdated = true;
        else if (r == FAILURE_KEY || r == FAILURE_DAMAGED)
            note_problem(copy, r, error);
        else if (r < 0)
            return r;

        if (r != -ENOENT)
            json_set(handled, object->name, json_boolean(true));
        error_done(error);
    }

    r = store_cancel_uploads(copy->to, folder, error);
    return r < 0 ? r : outdated;
}

/* A running archiver deletes segments after merging them, and the next listing has the merged one. */
static int copy_source(Copy *copy, const char *source_id, Error *error) {
    _cleanup_json_ Json *handled = json_new_object();

    copy->source_id = source_id;
    for (unsigned i = 0; i < LISTINGS_MAX; i++) {
        int r = copy_listed(copy, handled, error);
        if (r <= 0)
            return r;
    }
    return error_set(error, FAILURE_STORE,
                     "the store keeps listing objects of source %s that it cannot return", source_id);
}

static int check_keys(char **paths, Error *error) {
    if (!paths)
        return error_set(error, FAILURE_INVALID,
                         "decrypt needs --key, with a key file or a directory of them");

    STRV_FOREACH (path, paths)
        if (access(*path, R_OK) < 0)
            return error_set(error, FAILURE_KEY, "cannot read %s: %s", *path, strerror(errno));
    return 0;
}

static Json *describe_store(const VerbRequest *request) {
    const char *bucket = text_skip_prefix(request->name, S3_SCHEME);
    if (!bucket)
        return JSON_OBJECT({"directory", json_string(request->name)});

    const char *prefix = strchrnul(bucket, '/');
    return JSON_OBJECT({"s3", JSON_OBJECT({"bucket", json_stringf("%.*s", (int) (prefix - bucket), bucket)},
                                          {"prefix", json_string(prefix)},
                                          {"endpoint", json_string(request->endpoint)},
                                          {"region", json_string(request->region)},
                                          {"pathStyle", json_boolean(request->path_style)})});
}

/* Refuses a directory with anything in it, and so also the store itself. */
static int create_output(const char *path, Error *error) {
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_set(error, FAILURE_INVALID, "cannot create %s: %s", path, strerror(errno));

    _cleanup_(closedirp) DIR *directory = opendir(path);
    if (!directory)
        return error_set(error, FAILURE_INVALID, "cannot open %s: %s", path, strerror(errno));

    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!strv_contains(STRV(".", "..", "lost+found"), entry->d_name))
            return error_set(error, FAILURE_INVALID, "%s is not empty", path);
    return 0;
}

static int choose_sources(const VerbRequest *request, Store *store, char ***ret, Error *error) {
    _cleanup_strv_ char **ids = NULL;

    int r = sources_list(store, &ids, error);
    if (r < 0)
        return r;
    if (!ids)
        return error_set(error, FAILURE_NOT_FOUND,
                         "%s is not a store: it has no folder that is named by a source ID", request->name);
    if (request->source_id && !strv_contains((const char *const *) ids, request->source_id))
        return error_set(error, FAILURE_NOT_FOUND, "%s has no source %s", request->name, request->source_id);

    if (request->source_id)
        strv_append(ret, request->source_id);
    else
        *ret = TAKE_PTR(ids);
    return 0;
}

int backup_verb_decrypt(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_store_ Store *from = NULL, *to = NULL;
    _cleanup_strv_ char **ids = NULL;

    if (isempty(request->name) || isempty(request->output))
        return error_set(error, FAILURE_INVALID, "decrypt takes a store, and a directory for the plain copy");
    if (text_skip_prefix(request->name, S3_SCHEME) && strchr(request->name, '?'))
        return error_set(error, FAILURE_INVALID,
                         "the store is " S3_SCHEME
                         "BUCKET/PREFIX, and its settings are options such as --endpoint");

    int r = check_keys(request->keys, error);
    if (r < 0)
        return r;

    _cleanup_(config_done) Config config = config_for_host(describe_store(request), request->credentials);
    r = store_open(&config, &from, error);
    if (r < 0)
        return r;
    from->keyring = keyring_new("the set of key files", (const char *const *) request->keys);
    r = keyring_freeze(from->keyring, error);
    if (r < 0)
        return r;

    r = choose_sources(request, from, &ids, error);
    if (r < 0)
        return r;

    umask(077);
    r = create_output(request->output, error);
    if (r < 0)
        return r;

    to = store_directory_new(request->output);
    Copy copy = {from, to};
    STRV_FOREACH (id, ids) {
        r = copy_source(&copy, *id, error);
        if (r < 0)
            return r;
    }

    log_info("Copied %zu backup(s) and %zu segment(s) to %s.", copy.backups, copy.segments, request->output);
    if (copy.problems > 0)
        return error_set(error, copy.failure, "the copy is incomplete: %zu object(s) could not be decrypted",
                         copy.problems);
    return 0;
}
