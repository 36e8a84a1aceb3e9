/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The interface to the place where backups are kept. A store holds objects under keys, as S3 does, and knows
 * nothing of what the objects contain: that is in format/. An object appears whole or not at all.
 *
 * There are three implementations, and store_open() in open.h picks the one that the environment names:
 *
 *   directory.h      a mounted volume
 *   s3.h             a prefix in an S3 bucket
 *   via-archiver.h   a volume that the archiver has mounted, reached over HTTPS from another pod
 *
 * Every call blocks. A Store has no lock, so each thread opens its own. A missing object is -ENOENT, and any
 * other failure of the store is FAILURE_STORE.
 *
 * A key is one or more names with slashes between them. A "folder" argument is a key followed by a slash, or
 * "" for the whole store. */

#include "cmd/mysqlop-backup/keyring.h"
#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

/* The most that one call reads or writes. S3 wants at least 5 MiB in each part of an upload but the last. */
#define STORE_PART_SIZE ((size_t) 8 * 1024 * 1024)

/* A valid name needs no escaping in a path or a URL, and cannot lead out of its folder. */
bool name_is_valid(const char *s);
bool key_is_valid(const char *s);

typedef struct Store Store;

void store_free(Store *store);
DEFINE_CLEANUP(Store *, store_free)
#define _cleanup_store_ _cleanup_(store_freep)

/* Writes an object of at most STORE_PART_SIZE. A larger object needs an Upload. */
int store_put(Store *store, const char *key, const void *data, size_t size, Error *error);

/* Replaces what *ret held. Reads fewer bytes than size only at the end of the object. */
int store_read(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret, Error *error);

/* Removing an object that does not exist is not an error. */
int store_remove(Store *store, const char *key, Error *error);

/* Removes every object below the folder, and the unfinished uploads there. */
int store_remove_folder(Store *store, const char *folder, Error *error);

typedef struct StoreEntry {
    const char *name; /* the key, without the folder that was listed */
    uint64_t size;
    usec_t modified;
} StoreEntry;

/* Must not call the store. A negative result ends the listing, and is returned from it. */
typedef int (*StoreVisitor)(const StoreEntry *entry, void *userdata, Error *error);

/* Visits every object below the folder, in no particular order. If shallow is set, visits the folder's direct
 * subfolders instead. */
int store_list(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
               Error *error);

typedef struct StoreEntries {
    StoreEntry *items;
    size_t count;
} StoreEntries;

void store_entries_done(StoreEntries *entries);
#define _cleanup_store_entries_ _cleanup_(store_entries_done)

/* Every object below the folder, for a caller that goes on to use the store for each. */
int store_list_all(Store *store, const char *folder, StoreEntries *ret, Error *error);

/* A multipart upload. The object appears when store_complete_upload() succeeds. */
typedef struct Upload {
    /* The caller sets the key, and advances the size and the count after each store_add_part(). */
    char *key;
    uint64_t size;
    unsigned parts;

    /* Private to the S3 store: the upload's ID, and the XML that lists the ETag of each part. */
    char *id;
    Buffer part_list;
} Upload;

void upload_done(Upload *upload);

int store_add_part(Store *store, Upload *upload, const void *data, size_t size, Error *error);
int store_complete_upload(Store *store, Upload *upload, Error *error);

/* Frees the space of the uploads below the folder that were never completed. */
int store_cancel_uploads(Store *store, const char *folder, Error *error);

/* After FAILURE_STORE: whether the cause was no outage, but one that lasts until somebody acts, such as a
 * missing bucket or wrong credentials. */
bool store_refuses(Store *store);

/* The rest is only for implementations. Each has a Store as the first field of its own structure, and
 * provides one operation for each function above of the same name. */
typedef struct StoreOperations {
    int (*put)(Store *store, const char *key, const void *data, size_t size, Error *error);
    int (*read)(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret, Error *error);
    int (*remove)(Store *store, const char *key, Error *error);
    int (*list)(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
                Error *error);
    int (*add_part)(Store *store, Upload *upload, const void *data, size_t size, Error *error);
    int (*complete_upload)(Store *store, Upload *upload, Error *error);
    int (*cancel_uploads)(Store *store, const char *folder, Error *error);
    bool (*refuses)(Store *store); /* optional */
    void (*free)(Store *store);
} StoreOperations;

struct Store {
    const StoreOperations *operations;

    /* The keys with which format/ encrypts and decrypts the objects, or NULL. The store only owns them. */
    Keyring *keyring;
};
