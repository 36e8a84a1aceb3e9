/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/segment.h"

#include <inttypes.h>
#include <stdio.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* One read of this size gets most headers. A long GTID set takes a second read. */
#define HEADER_GUESS CIPHER_BLOCK_SIZE

void segment_header_done(SegmentHeader *header) {
    gtid_set_done(&header->before);
    gtid_set_done(&header->after);
    gtid_set_done(&header->local);
}

static Piece segment_piece(const Segment *segment) {
    Piece piece = {.size = segment->size};

    snprintf(piece.name, sizeof(piece.name), "%012" PRIu64 "-%012" PRIu64 "-%" PRIu64 ".zst", segment->first,
             segment->last, segment->until);
    return piece;
}

bool segment_from_name(const char *name, Segment *ret) {
    _cleanup_strv_ char **parts = strv_split(name, "-.");
    Segment segment = {};

    if (strv_length(parts) != 4 || text_to_u64(parts[0], &segment.first) < 0 ||
        text_to_u64(parts[1], &segment.last) < 0 || text_to_u64(parts[2], &segment.until) < 0 ||
        segment.first > segment.last || segment.last > INT64_MAX / 2 || segment.until > INT64_MAX / 64)
        return false;

    Piece piece = segment_piece(&segment);
    *ret = segment;
    return streq(name, piece.name);
}

char *segment_key(const char *source_id, const Segment *segment) {
    Piece piece = segment_piece(segment);

    return xasprintf("%s/" LAYOUT_BINLOGS "%s", source_id, piece.name);
}

int segment_begin(Store *store, const char *source_id, const Segment *segment, const SegmentHeader *header,
                  Packer **ret, Error *error) {
    _cleanup_free_ char *folder = binlogs_folder(source_id), *key = segment_key(source_id, segment);
    Json *content = JSON_OBJECT({"key", json_string(key)},
                                {"before", gtids_to_json(&header->before)},
                                {"after", gtids_to_json(&header->after)},
                                {"local", header->local.count > 0 ? gtids_to_json(&header->local) : NULL},
                                {"epoch", json_int((int64_t) header->epoch)},
                                {"size", json_int((int64_t) header->size)});

    _cleanup_free_ char *text = document_serialize(content);
    if (strlen(text) > DOCUMENT_SIZE_MAX)
        return error_set(error, -EFBIG, "the set of GTIDs is too long to be stored");

    *ret = packer_new(store, folder, key + strlen(folder), 0);
    packer_write_header(*ret, text);
    return 0;
}

static int parse_header(const char *key, const Buffer *start, SegmentHeader *ret, Error *error) {
    _cleanup_segment_header_ SegmentHeader header = {};
    _cleanup_json_ Json *json = NULL;
    size_t size;

    if (packed_header_size(start, &size) < 0 || size > start->size)
        return error_set(error, FAILURE_DAMAGED, "%s is damaged: it has no header", key);

    int r = document_parse(start->data + PACKED_HEADER_PREFIX_SIZE, size - PACKED_HEADER_PREFIX_SIZE, &json,
                           error);
    if (r < 0)
        return error_wrap(error, r, r == FAILURE_DAMAGED ? "%s is damaged" : "%s", key);

    /* A restore relies on the time in the segment's name. The header repeats the key, so that the header's
     * checksum also detects a segment that was renamed. */
    if (!streq(json_get_string(json, "key"), key) ||
        !gtids_from_json(json_get(json, "before"), &header.before) ||
        !gtids_from_json(json_get(json, "after"), &header.after) ||
        (json_get(json, "local") && !gtids_from_json(json_get(json, "local"), &header.local)) ||
        !count_from_json(json_get(json, "epoch"), &header.epoch) ||
        !count_from_json(json_get(json, "size"), &header.size))
        return error_set(error, FAILURE_DAMAGED,
                         "%s is damaged: its header is not valid, or is another segment's", key);

    segment_header_done(ret);
    *ret = TAKE_STRUCT(header);
    return 0;
}

/* Reads the start of an object, and decrypts it if need be. Returns 1 if it was encrypted. */
static int read_start(Store *store, const char *key, size_t size, Buffer *ret, Error *error) {
    _cleanup_cipher_ Cipher cipher = {};

    int r = store_read(store, key, 0, size, ret, error);
    if (r < 0)
        return r;
    if (!cipher_is_encrypted(ret))
        return 0;

    r = cipher_decrypt(&cipher, store->keyring, key, ret, ret->size < size, error);
    return r < 0 ? r : 1;
}

int segment_read_header(Store *store, const char *source_id, const Segment *segment, SegmentHeader *ret,
                        Error *error) {
    _cleanup_free_ char *key = segment_key(source_id, segment);
    _cleanup_buffer_ Buffer start = {};
    size_t size;

    int r = read_start(store, key, HEADER_GUESS, &start, error);
    if (r < 0)
        return r;

    if (packed_header_size(&start, &size) >= 0 && size > start.size) {
        r = read_start(store, key, cipher_span(size), &start, error);
        if (r < 0)
            return r;
    }

    bool encrypted = r > 0;
    r = parse_header(key, &start, ret, error);
    if (r < 0)
        return r;

    return encrypted ? 0 : document_check_plain(store, key, segment->last, error);
}

static int unpack_binlog(Unpacker *unpacker, const char *key, uint64_t expected_size, int fd, Error *error) {
    if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_wrap(error, errno_negative(), "cannot unpack %s", key);

    for (uint64_t size = 0;;) {
        const void *data;

        ssize_t n = unpacker_read(unpacker, &data, error);
        if (n < 0)
            return (int) n;
        if (n == 0 && size == expected_size)
            return 0;

        size += (uint64_t) n;
        if (n == 0 || size > expected_size)
            return error_set(error, FAILURE_DAMAGED, "%s is damaged: it has the wrong size", key);

        int r = fd_write_all(fd, data, (size_t) n);
        if (r < 0)
            return error_wrap(error, r, "cannot unpack %s", key);
    }
}

int segment_fetch(Store *store, const char *source_id, const Segment *segment, int fd, SegmentHeader *ret,
                  Error *error) {
    _cleanup_free_ char *folder = binlogs_folder(source_id), *key = segment_key(source_id, segment);
    Piece piece = segment_piece(segment);
    const Pieces pieces = {&piece, 1};
    _cleanup_(unpacker_freep) Unpacker *unpacker = unpacker_new(store, folder, &pieces);
    const Buffer *start;

    int r = unpacker_peek(unpacker, &start, error);
    if (r < 0)
        return r;

    r = parse_header(key, start, ret, error);
    if (r < 0)
        return r;

    ret->plain = !unpacker_is_encrypted(unpacker);
    if (ret->plain) {
        r = document_check_plain(store, key, segment->last, error);
        if (r < 0)
            return r;
    }

    return unpack_binlog(unpacker, key, ret->size, fd, error);
}
