/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/document.h"

#include <inttypes.h>
#include <openssl/sha.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"

/* The checksum covers the exact bytes of the content, so the content is located by its position in this fixed
 * frame, and not by parsing the outer JSON. */
#define FRAME_OPEN "{\"sha256\": \""
#define FRAME_MIDDLE "\", \"content\": "
#define FRAME_CLOSE "}\n"
#define FRAME_HEAD_SIZE (sizeof(FRAME_OPEN FRAME_MIDDLE) - 1 + DIGEST_SIZE - 1)

static char *frame_head(const char *content, size_t size) {
    uint8_t digest[SHA256_DIGEST_LENGTH];

    alloc_check(SHA256((const uint8_t *) content, size, digest));
    _cleanup_free_ char *hex = text_hex(digest, sizeof(digest));
    return xasprintf(FRAME_OPEN "%s" FRAME_MIDDLE, hex);
}

char *document_serialize(Json *content) {
    json_set(content, "version", json_int(LAYOUT_VERSION));
    _cleanup_free_ char *text = json_format(content);
    _cleanup_free_ char *head = frame_head(text, strlen(text));

    json_unref(content);
    return xasprintf("%s%s" FRAME_CLOSE, head, text);
}

int document_parse(const char *text, size_t size, Json **ret, Error *error) {
    _cleanup_json_ Json *json = NULL;

    if (size <= FRAME_HEAD_SIZE + strlen(FRAME_CLOSE))
        return error_set(error, FAILURE_DAMAGED, "the document is truncated");

    const char *content = text + FRAME_HEAD_SIZE;
    size_t content_size = size - FRAME_HEAD_SIZE - strlen(FRAME_CLOSE);
    _cleanup_free_ char *head = frame_head(content, content_size);
    if (memcmp(text, head, FRAME_HEAD_SIZE) != 0 ||
        memcmp(content + content_size, FRAME_CLOSE, strlen(FRAME_CLOSE)) != 0)
        return error_set(error, FAILURE_DAMAGED, "its checksum is wrong");
    if (json_parse_within(content, content_size, JSON_COST_OF_DOCUMENT, &json, NULL) < 0 ||
        json_get_int(json, "version") < 1)
        return error_set(error, FAILURE_DAMAGED, "it is not JSON with a version");
    if (json_get_int(json, "version") > LAYOUT_VERSION)
        return error_set(error, -EPROTONOSUPPORT,
                         "its format is version %" PRIi64 ", and this release reads %d",
                         json_get_int(json, "version"), LAYOUT_VERSION);

    *ret = TAKE_PTR(json);
    return 0;
}

static int write_encrypted(Store *store, const char *key, const char *cluster, const char *text,
                           Error *error) {
    _cleanup_free_ char *object = xreallocarray(NULL, cipher_span(strlen(text)), 1);
    _cleanup_cipher_ Cipher cipher = {};
    size_t size = 0;

    int r = cipher_begin(&cipher, store, key, cluster, error);
    if (r < 0)
        return r;

    for (size_t left = strlen(text); left > 0;) {
        size_t taken = MIN(left, cipher_capacity(&cipher));

        size += cipher_encrypt_block(&cipher, text, taken, taken == left, object + size);
        text += taken;
        left -= taken;
    }
    return store_put(store, key, object, size, error);
}

/* A Job without keys may still be running when encryption is switched on. A backup that has begun is on the
 * list of plain objects, and may end. A document at the top of the source's folder has to stay encrypted. */
static int write_plain(Store *store, const char *key, const char *text, Error *error) {
    _cleanup_free_ char *source = source_document_of(key);
    CipherLabel label;

    int r = strchr(key, '/') == strrchr(key, '/') ? cipher_read_label(store, source, &label, error) : 0;
    if (r < 0 && r != -ENOENT && r != FAILURE_DAMAGED)
        return r;
    if (r > 0)
        return error_set(error, FAILURE_KEY,
                         "cannot write %s: its source is now encrypted with key %s, and this pod has no keys",
                         key, label.key_id);

    error_done(error);
    return store_put(store, key, text, strlen(text), error);
}

int document_write(Store *store, const char *key, Json *content, Error *error) {
    _cleanup_free_ char *cluster = xstrdup(json_get_string(content, "cluster"));
    _cleanup_free_ char *text = document_serialize(content);

    if (strlen(text) > DOCUMENT_SIZE_MAX)
        return error_set(error, -EFBIG, "%s would be too large to read again", key);
    if (store->keyring)
        return write_encrypted(store, key, cluster, text, error);
    return write_plain(store, key, text, error);
}

/* Returns 1 if the document was encrypted, and 0 if it was plain. */
static int read_either_form(Store *store, const char *key, Json **ret, Error *error) {
    _cleanup_buffer_ Buffer text = {};
    _cleanup_cipher_ Cipher cipher = {};

    int r = store_read(store, key, 0, cipher_span(DOCUMENT_SIZE_MAX), &text, error);
    if (r < 0)
        return r;

    bool encrypted = cipher_is_encrypted(&text);
    if (encrypted) {
        r = cipher_decrypt(&cipher, store->keyring, key, &text, true, error);
        if (r < 0)
            return r;
    }

    r = document_parse(text.data, MIN(text.size, DOCUMENT_SIZE_MAX), ret, error);
    return r < 0 ? error_wrap(error, r, "%s", key) : encrypted;
}

static bool plain_list_has(Json *plain, const char *key, uint64_t segment) {
    const char *slash = strchr(key, '/');
    _cleanup_free_ char *backup = slash ? backup_name_of(slash + 1) : NULL;

    JSON_ARRAY_FOREACH (name, json_get(plain, "backups"))
        if (backup && streq(json_as_string(name), backup))
            return true;
    return segment > 0 && segment <= (uint64_t) json_get_int(plain, "lastSegment");
}

int document_check_plain(Store *store, const char *key, uint64_t segment, Error *error) {
    _cleanup_free_ char *source_key = source_document_of(key);
    _cleanup_json_ Json *source = NULL;

    if (!store->keyring)
        return 0;

    /* This is not damage, since the entry may have been added while plain backups were still needed. */
    if (keyring_is_encrypted_only(store->keyring))
        return error_set(error, FAILURE_KEY,
                         "%s is not encrypted, and %s has the entry '" KEYRING_ENCRYPTED_ONLY "'", key,
                         keyring_origin(store->keyring));

    int r = read_either_form(store, source_key, &source, error);
    if (r < 0 && r != -ENOENT && r != FAILURE_DAMAGED)
        return r;

    error_done(error);
    if (r > 0 && json_get(source, "plain") && !plain_list_has(json_get(source, "plain"), key, segment))
        return error_set(
            error, FAILURE_DAMAGED,
            "%s is damaged: it is not encrypted, and is not listed as from before encryption began. "
            "If you have brought it back yourself, delete %s, and the list is made anew",
            key, source_key);
    return 0;
}

static int read_checked(Store *store, const char *key, Json **ret, Error *error) {
    _cleanup_json_ Json *json = NULL;

    int r = read_either_form(store, key, &json, error);
    if (r < 0)
        return r;

    bool encrypted = r > 0;
    if (!encrypted) {
        r = document_check_plain(store, key, 0, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_PTR(json);
    return encrypted;
}

int document_read_with_form(Store *store, const char *key, Json **ret, Error *error) {
    int r = read_checked(store, key, ret, error);

    /* Between the reading of a plain document and its check, the archiver may have encrypted the document and
     * made the list. */
    if (r == FAILURE_DAMAGED && store->keyring)
        return read_checked(store, key, ret, error);
    return r;
}

int document_read(Store *store, const char *key, Json **ret, Error *error) {
    int r = document_read_with_form(store, key, ret, error);

    return MIN(r, 0);
}

Json *time_to_json(usec_t time) {
    _cleanup_free_ char *text = timestamp_format(time, true);

    return json_string(text);
}

Json *gtids_to_json(const GtidSet *set) {
    _cleanup_free_ char *text = gtid_set_format(set);

    return json_string(text);
}

bool time_from_json(Json *json, usec_t *ret) {
    return timestamp_parse(json_as_string(json), ret) >= 0;
}

bool gtids_from_json(Json *json, GtidSet *ret) {
    return json_as_string(json) && gtid_set_parse(json_as_string(json), ret) >= 0;
}

bool count_from_json(Json *json, uint64_t *ret) {
    int64_t number = json_as_int(json, -1);

    *ret = (uint64_t) MAX(number, 0);
    return number >= 0 && number < INT64_MAX / 2;
}
