/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the input as a key file, and as a stored object of each kind. Since no mutation would get past the
 * authentication, the input is also encrypted, and then read as an object whose writer had the key. Last, its
 * first bytes say how to alter that encrypted object, which must then count as damaged. */

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "cmd/mysqlop-backup/format/segment.h"
#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define SOURCE "0123456789abcdef"
#define KEY "Zq3xV8mN1pL7tR5wY2cB9dF4gH6jK0sA"

__typeof__(keyring_current) __wrap_keyring_current;
__typeof__(keyring_find) __wrap_keyring_find;

int __wrap_keyring_current(const Keyring *keyring, Key *ret, Error *error) {
    return key_parse(KEY, strlen(KEY), ret, error);
}

int __wrap_keyring_find(const Keyring *keyring, const char *id, const char *name, Key *ret, char **ret_entry,
                        Error *error) {
    assert(key_parse(KEY, strlen(KEY), ret, error) == 0);
    return streq(ret->id, id) ? 0 : error_set(error, FAILURE_KEY, "%s has another key", name);
}

/* The store has this under every name. */
static Buffer object;

static int read_object(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret,
                       Error *error) {
    buffer_done(ret);
    if (offset < object.size)
        buffer_append(ret, object.data + offset, MIN(size, object.size - offset));
    return 0;
}

static void read_each_way(Store *store, const char *name) {
    const Segment segment = {1, 2, 3, object.size};
    _cleanup_segment_header_ SegmentHeader header = {};
    _cleanup_close_ int fd = fuzz_memory_file("", 0);
    _cleanup_json_ Json *content = NULL;
    _cleanup_error_ Error error = {};
    CipherLabel label;

    (void) fuzz_accepted(cipher_read_label(store, name, &label, &error), &error);
    (void) fuzz_accepted(document_read(store, name, &content, &error), &error);
    (void) fuzz_accepted(segment_read_header(store, SOURCE, &segment, &header, &error), &error);
    (void) fuzz_accepted(segment_fetch(store, SOURCE, &segment, fd, &header, &error), &error);
}

static void encrypt_input(Store *store, const char *name, const uint8_t *data, size_t size) {
    _cleanup_free_ char *block = new0(char, CIPHER_BLOCK_SIZE);
    _cleanup_cipher_ Cipher cipher = {};

    buffer_done(&object);
    assert(cipher_begin(&cipher, store, name, NULL, NULL) == 0);
    buffer_append(&object, block, cipher_encrypt_block(&cipher, data, size, true, block));
}

static int decrypt_object(Store *store, const char *name, Buffer *ret) {
    _cleanup_cipher_ Cipher cipher = {};

    buffer_done(ret);
    buffer_append(ret, object.data, object.size);
    return cipher_decrypt(&cipher, store->keyring, name, ret, true, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(keyring_freep) Keyring *keyring = keyring_new("the test's keys", NULL);
    Store store = {&(StoreOperations){.read = read_object}, keyring};
    _cleanup_free_ char *name = segment_key(SOURCE, &(Segment){1, 2, 3});
    _cleanup_buffer_ Buffer plain = {};
    _cleanup_error_ Error error = {};
    _cleanup_key_ Key key = {};

    if (fuzz_accepted(key_parse(data, size, &key, &error), &error))
        assert(size >= KEY_SIZE && strlen(key.id) == KEY_ID_SIZE - 1);

    buffer_append(&object, data, size);
    read_each_way(&store, name);

    size = MIN(size, CIPHER_BLOCK_SIZE / 2);
    encrypt_input(&store, name, data, size);
    read_each_way(&store, name);
    assert(decrypt_object(&store, name, &plain) == 0 && plain.size == size &&
           memcmp(plain.data, data, size) == 0);

    if (size >= 3) {
        size_t at = (size_t) (data[0] << 8 | data[1]) % object.size;

        if (data[2] == 0)
            object.size = at;
        else
            ((uint8_t *) object.data)[at] ^= data[2];
        assert(decrypt_object(&store, name, &plain) == FAILURE_DAMAGED);
    }
    buffer_done(&object);
    return 0;
}
