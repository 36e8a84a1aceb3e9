/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The keys with which a store is encrypted: the entries of a mounted Secret, or files on a command line.
 *
 * The entry KEYRING_CURRENT encrypts, and every entry decrypts. The files are read again for each object, so
 * a running pod follows a change of its Secret. Each failure here is FAILURE_KEY, and no message quotes a
 * key. */

#include "lib/base/error.h"

#define KEYRING_CURRENT "key"
#define KEYRING_ENCRYPTED_ONLY "encrypted-only" /* if there is such an entry, no plain object is read */

#define KEY_ID_SIZE (16 + 1) /* in hexadecimal, and a NUL */
#define KEY_SIZE 32

/* Both fields are derived from what the user has supplied. The ID is public. */
typedef struct Key {
    char id[KEY_ID_SIZE];
    uint8_t secret[KEY_SIZE];
} Key;

void key_done(Key *key);
#define _cleanup_key_ _cleanup_(key_done)

/* Takes 32 raw bytes, or text. The same 32 bytes give the same key in raw form, in hexadecimal and in base64.
 * Refuses what is evidently not random, with a message that continues a sentence about the file. */
int key_parse(const void *data, size_t size, Key *ret, Error *error);

typedef struct Keyring Keyring;

/* Does no I/O. Each path is a key file, or a directory of them. `origin` is for messages: "Secret NAME". */
Keyring *keyring_new(const char *origin, const char *const *paths);
void keyring_free(Keyring *keyring);
DEFINE_CLEANUP(Keyring *, keyring_free)

/* Reads the files now and never again, so that one may be a pipe. Fails if a path is not a directory and has
 * no key. Such a keyring is only for decrypting. */
int keyring_freeze(Keyring *keyring, Error *error);

const char *keyring_origin(const Keyring *keyring);
bool keyring_is_encrypted_only(const Keyring *keyring);

/* The key that encrypts. */
int keyring_current(const Keyring *keyring, Key *ret, Error *error);

/* Finds the key that `object` is encrypted with, and the name of its entry. The keyring and ret_entry may be
 * NULL. */
int keyring_find(const Keyring *keyring, const char *id, const char *object, Key *ret, char **ret_entry,
                 Error *error);

/* Notes that the key may be used for writing, for a caller that has to check this only once for each key. */
void keyring_approve(Keyring *keyring, const Key *key);
bool keyring_has_approved(const Keyring *keyring, const Key *key);
