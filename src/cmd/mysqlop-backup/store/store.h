/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Where backups are kept: objects under keys, which appear whole or not at all. Every call blocks, and a
 * store belongs to one thread. A missing object is -ENOENT, and any other fault of the store is
 * FAILURE_STORE. */

#include "cmd/mysqlop-backup/config.h"
#include "lib/base/buffer.h"

/* The most that one call reads or writes. S3 wants at least 5 MiB in each part of an upload but the last. */
#define STORE_PART_SIZE ((size_t) 8 * 1024 * 1024)

typedef struct Store Store;

typedef struct StoreEntry {
    const char *name; /* the key without the folder that was listed */
    uint64_t size;
    usec_t modified;
} StoreEntry;

/* Must not call the store. */
typedef int (*StoreVisitor)(const StoreEntry *entry, void *userdata, Error *error);

typedef struct Upload {
    char *key;
    uint64_t size; /* of the parts so far */
    unsigned parts;
    char *id; /* these two are the store's own */
    Buffer part_list;
} Upload;

static inline void upload_done(Upload *upload) {
    free(upload->key);
    free(upload->id);
    buffer_done(&upload->part_list);
    *upload = (Upload){};
}

/* A folder is empty, or a key and a slash. */
typedef struct StoreType {
    int (*put)(Store *store, const char *key, const void *data, size_t size, Error *error);
    /* Replaces what *ret held. Gives less than size only at the object's end. */
    int (*read)(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret, Error *error);
    /* In no order: every object below the folder, or if shallow the names of its own folders. */
    int (*list)(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
                Error *error);
    int (*remove)(Store *store, const char *key, Error *error); /* a missing one is no error */

    int (*add_part)(Store *store, Upload *upload, const void *data, size_t size, Error *error);
    int (*complete)(Store *store, Upload *upload, Error *error);
    int (*cancel_uploads)(Store *store, const char *folder, Error *error);

    void (*free)(Store *store);
} StoreType;

struct Store {
    const StoreType *call;
};

int store_open(const Config *config, Store **ret, Error *error);
void store_free(Store *store);
DEFINE_CLEANUP(Store *, store_free)
#define _cleanup_store_ _cleanup_(store_freep)

Store *store_directory_new(const char *path);
Store *store_archiver_new(const Config *config);
int store_s3_new(Json *settings, unsigned attempts, Store **ret, Error *error);

/* Sealed JSON. Writing takes the content over. */
int store_write_document(Store *store, const char *key, Json *content, Error *error);
int store_read_document(Store *store, const char *key, Json **ret, Error *error);

/* Everything below the folder, unfinished uploads too. */
int store_remove_folder(Store *store, const char *folder, Error *error);
