/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/cipher.h"

#include <sodium.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/layout.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define MAGIC "MYOPENC"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define CIPHER_VERSION 1
#define SHORT_HASH_SIZE 8
#define MESSAGE_OVERHEAD crypto_secretstream_xchacha20poly1305_ABYTES
#define TAG_MESSAGE crypto_secretstream_xchacha20poly1305_TAG_MESSAGE
#define TAG_FINAL crypto_secretstream_xchacha20poly1305_TAG_FINAL

typedef struct Header {
    uint8_t magic[MAGIC_SIZE];
    uint8_t version;
    uint8_t key_id[KEY_ID_SIZE / 2];
    uint8_t owner[CIPHER_OWNER_SIZE];
    uint8_t stream[crypto_secretstream_xchacha20poly1305_HEADERBYTES];
    uint8_t checksum[SHORT_HASH_SIZE];
} Header;

static_assert(sizeof(Header) == CIPHER_HEADER_SIZE, "the header has no padding");
static_assert(STORE_PART_SIZE % CIPHER_BLOCK_SIZE == 0, "a part is a whole number of blocks");

static void short_hash(const void *data, size_t size, uint8_t ret[static SHORT_HASH_SIZE]) {
    uint8_t hash[crypto_generichash_BYTES];

    crypto_generichash(hash, sizeof(hash), data, size, NULL, 0);
    memcpy(ret, hash, SHORT_HASH_SIZE);
}

static void owner_hash(const char *name, const char *cluster, uint8_t ret[static CIPHER_OWNER_SIZE]) {
    _cleanup_free_ char *text = xasprintf("%s %s", name, cluster);

    short_hash(text, strlen(text), ret);
}

static int damaged(const char *name, const char *how, Error *error) {
    return error_set(error, FAILURE_DAMAGED, "%s is damaged: %s", name, how);
}

bool cipher_is_encrypted(const Buffer *start) {
    return start->size >= MAGIC_SIZE && memcmp(start->data, MAGIC, MAGIC_SIZE) == 0;
}

static int parse_header(const char *name, const Buffer *start, Header *ret, CipherLabel *ret_label,
                        Error *error) {
    uint8_t checksum[SHORT_HASH_SIZE];
    Header header;

    if (sodium_init() < 0)
        return error_set(error, -EIO, "cannot initialise libsodium");
    if (!cipher_is_encrypted(start))
        return damaged(name, "it is not encrypted", error);
    if (start->size < sizeof(header))
        return damaged(name, "it is truncated", error);

    memcpy(&header, start->data, sizeof(header));
    short_hash(&header, offsetof(Header, checksum), checksum);
    if (memcmp(checksum, header.checksum, sizeof(checksum)) != 0)
        return damaged(name, "the checksum of its encryption header is wrong", error);
    if (header.version != CIPHER_VERSION)
        return error_set(error, -EPROTONOSUPPORT,
                         "%s: its encryption is version %d, and this release reads %d", name, header.version,
                         CIPHER_VERSION);

    *ret = header;
    sodium_bin2hex(ret_label->key_id, KEY_ID_SIZE, header.key_id, sizeof(header.key_id));
    memcpy(ret_label->owner, header.owner, CIPHER_OWNER_SIZE);
    return 0;
}

int cipher_read_label(Store *store, const char *name, CipherLabel *ret, Error *error) {
    _cleanup_buffer_ Buffer start = {};
    Header header;

    int r = store_read(store, name, 0, CIPHER_HEADER_SIZE, &start, error);
    if (r < 0)
        return r;
    if (!cipher_is_encrypted(&start))
        return 0;

    r = parse_header(name, &start, &header, ret, error);
    return r < 0 ? r : 1;
}

bool cipher_label_names(const CipherLabel *label, const char *name, const char *cluster) {
    uint8_t owner[CIPHER_OWNER_SIZE];

    owner_hash(name, cluster, owner);
    return memcmp(owner, label->owner, sizeof(owner)) == 0;
}

size_t cipher_span(size_t size) {
    size_t capacity = CIPHER_BLOCK_SIZE - MESSAGE_OVERHEAD;

    return (CIPHER_HEADER_SIZE + size + capacity - 1) / capacity * CIPHER_BLOCK_SIZE;
}

void cipher_done(Cipher *cipher) {
    free(cipher->name);
    sodium_memzero(cipher, sizeof(*cipher));
}

/* Somebody who has overwritten the only key will probably put it back, and throw the new one away. So nothing
 * is written with a new key unless the key of the source's source.json is there too. */
static int approve_key(Store *store, const char *name, const Key *key, Error *error) {
    _cleanup_free_ char *source = source_document_of(name);
    _cleanup_key_ Key previous = {};
    CipherLabel label;

    if (keyring_has_approved(store->keyring, key))
        return 0;

    int r = cipher_read_label(store, source, &label, error);
    if (r < 0 && r != -ENOENT && r != FAILURE_DAMAGED)
        return r;
    if (r > 0) {
        r = keyring_find(store->keyring, label.key_id, source, &previous, NULL, error);
        if (r < 0)
            return r;
    }

    error_done(error);
    keyring_approve(store->keyring, key);
    return 0;
}

int cipher_begin(Cipher *cipher, Store *store, const char *name, const char *cluster, Error *error) {
    _cleanup_key_ Key key = {};
    Header header = {.version = CIPHER_VERSION};

    int r = keyring_current(store->keyring, &key, error);
    if (r < 0)
        return r;

    r = approve_key(store, name, &key, error);
    if (r < 0)
        return r;

    cipher_done(cipher);
    cipher->name = xstrdup(name);

    memcpy(header.magic, MAGIC, MAGIC_SIZE);
    sodium_hex2bin(header.key_id, sizeof(header.key_id), key.id, strlen(key.id), NULL, NULL, NULL);
    if (cluster)
        owner_hash(name, cluster, header.owner);
    crypto_secretstream_xchacha20poly1305_init_push(&cipher->state, header.stream, key.secret);
    short_hash(&header, offsetof(Header, checksum), header.checksum);
    memcpy(cipher->header, &header, sizeof(header));
    return 0;
}

static size_t header_size(const Cipher *cipher) {
    return cipher->started ? 0 : CIPHER_HEADER_SIZE;
}

size_t cipher_capacity(const Cipher *cipher) {
    return CIPHER_BLOCK_SIZE - header_size(cipher) - MESSAGE_OVERHEAD;
}

/* What each message authenticates besides its contents. */
static Buffer associated_data(const Cipher *cipher) {
    Buffer data = {};

    buffer_append(&data, cipher->header, CIPHER_HEADER_SIZE);
    buffer_puts(&data, cipher->name);
    return data;
}

size_t cipher_encrypt_block(Cipher *cipher, const void *data, size_t size, bool last, void *block) {
    _cleanup_buffer_ Buffer associated = associated_data(cipher);
    size_t block_size = header_size(cipher) + size + MESSAGE_OVERHEAD;

    assert(!cipher->finished && (last ? size <= cipher_capacity(cipher) : size == cipher_capacity(cipher)));

    uint8_t *message = mempcpy(block, cipher->header, header_size(cipher));
    crypto_secretstream_xchacha20poly1305_push(&cipher->state, message, NULL, data, size,
                                               (uint8_t *) associated.data, associated.size,
                                               last ? TAG_FINAL : TAG_MESSAGE);
    cipher->started = true;
    cipher->finished = last;
    return block_size;
}

static int begin_decryption(Cipher *cipher, const Keyring *keyring, const char *name, const Buffer *start,
                            Error *error) {
    _cleanup_key_ Key key = {};
    CipherLabel label;
    Header header;

    int r = parse_header(name, start, &header, &label, error);
    if (r < 0)
        return r;

    r = keyring_find(keyring, label.key_id, name, &key, NULL, error);
    if (r < 0)
        return r;

    cipher->name = xstrdup(name);
    memcpy(cipher->header, &header, sizeof(header));
    crypto_secretstream_xchacha20poly1305_init_pull(&cipher->state, header.stream, key.secret);
    return 0;
}

int cipher_decrypt(Cipher *cipher, const Keyring *keyring, const char *name, Buffer *data, bool last,
                   Error *error) {
    if (!cipher->name) {
        int r = begin_decryption(cipher, keyring, name, data, error);
        if (r < 0)
            return r;
    }

    _cleanup_buffer_ Buffer associated = associated_data(cipher);
    _cleanup_free_ uint8_t *plain = xreallocarray(NULL, CIPHER_BLOCK_SIZE, 1);
    size_t plain_size = 0;

    for (size_t offset = 0; offset < data->size; offset += CIPHER_BLOCK_SIZE) {
        const uint8_t *message = (uint8_t *) data->data + offset + header_size(cipher);
        size_t message_size = MIN(CIPHER_BLOCK_SIZE, data->size - offset) - header_size(cipher);
        unsigned long long size;
        uint8_t tag;

        if (cipher->finished)
            return damaged(name, "it has more data after its end", error);
        if (crypto_secretstream_xchacha20poly1305_pull(&cipher->state, plain, &size, &tag, message,
                                                       message_size, (uint8_t *) associated.data,
                                                       associated.size) < 0)
            return damaged(name,
                           "it fails authentication, so it was changed, cut short, or put in another's place",
                           error);

        cipher->started = true;
        cipher->finished = tag == TAG_FINAL;
        memcpy(data->data + plain_size, plain, size);
        plain_size += size;
    }
    if (last && !cipher->finished)
        return damaged(name, "it is truncated", error);

    data->size = plain_size;
    if (data->data)
        data->data[plain_size] = '\0';
    return 0;
}
