/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The encrypted form of an object, which docs/backup-encryption.md specifies: a header, and then the messages
 * of one libsodium secretstream.
 *
 * The object is cut into blocks of CIPHER_BLOCK_SIZE, of which the last may be shorter. Each block holds one
 * message, and the first holds the header too. So a part of STORE_PART_SIZE is a whole number of blocks, and
 * the start of an object can be read without the rest. Every message authenticates the object's name, which
 * is its key in the store. In this module "key" always means an encryption key.
 *
 * The header has a checksum that needs no key. That tells a damaged key ID from a key that is missing. */

#include <sodium/crypto_secretstream_xchacha20poly1305.h>

#include "cmd/mysqlop-backup/keyring.h"
#include "cmd/mysqlop-backup/store/store.h"

#define CIPHER_BLOCK_SIZE ((size_t) 64 * 1024)
#define CIPHER_HEADER_SIZE 56
#define CIPHER_OWNER_SIZE 8

/* What anybody can tell about an object. */
typedef struct CipherLabel {
    char key_id[KEY_ID_SIZE];
    uint8_t owner[CIPHER_OWNER_SIZE];
} CipherLabel;

/* Whether these first bytes of an object begin like an encrypted one. */
bool cipher_is_encrypted(const Buffer *start);

/* Reads an object's header. Returns 1, or 0 if the object is not encrypted. */
int cipher_read_label(Store *store, const char *name, CipherLabel *ret, Error *error);

/* Whether the object was encrypted with this cluster, "namespace/name", as its owner. */
bool cipher_label_names(const CipherLabel *label, const char *name, const char *cluster);

/* The size, in whole blocks, of the start of an encrypted object that holds the first `size` plain bytes. */
size_t cipher_span(size_t size);

/* The state of one object, which is being either encrypted or decrypted. A zeroed Cipher is unused. */
typedef struct Cipher {
    char *name;
    crypto_secretstream_xchacha20poly1305_state state;
    uint8_t header[CIPHER_HEADER_SIZE];
    bool started, finished; /* whether the first block, and the last, have been handled */
} Cipher;

void cipher_done(Cipher *cipher);
#define _cleanup_cipher_ _cleanup_(cipher_done)

/* Begins an object with the store's current key. `cluster` is its owner, or NULL. Fails with FAILURE_KEY if
 * there is no such key, or if that key has replaced one that the source still needs. */
int cipher_begin(Cipher *cipher, Store *store, const char *name, const char *cluster, Error *error);

/* How many plain bytes fill the next block. Only the last block may get fewer. */
size_t cipher_capacity(const Cipher *cipher);

/* Writes the next block, and returns its size. */
size_t cipher_encrypt_block(Cipher *cipher, const void *data, size_t size, bool last, void *block);

/* Replaces the next blocks of the object by their plain contents. If `last` is set, the object must end with
 * them. Fails with FAILURE_KEY or FAILURE_DAMAGED, or with -EPROTONOSUPPORT for a later format. */
int cipher_decrypt(Cipher *cipher, const Keyring *keyring, const char *name, Buffer *data, bool last,
                   Error *error);
