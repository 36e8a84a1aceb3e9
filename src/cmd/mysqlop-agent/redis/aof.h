/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds out how much of a Redis member's append-only data can be loaded. Nothing here writes.
 *
 * The data is a directory with a manifest, which lists a base file and the incremental files that follow the
 * base. The incremental files hold commands. The base is usually a snapshot in RDB format, and otherwise
 * holds commands too. A snapshot can be loaded only as a whole. A file of commands can be loaded up to its
 * last complete command outside a transaction.
 *
 * redis-check-aof is not enough for this job: it repairs only the last file, and never a manifest. */

#include "lib/base/error.h"

#define AOF_DIRECTORY "appendonlydir"
#define AOF_MANIFEST "appendonly.aof.manifest"

typedef struct AofFile {
    char *name;
    uint64_t sequence;
    bool base;
    bool missing;
    uint64_t size;
    uint64_t good_size; /* how many bytes from the start can be loaded */
} AofFile;

typedef struct Aof {
    AofFile *files; /* in the order of loading */
    size_t n_files;
    char *new_manifest; /* made from the names of the files, if the stored manifest is damaged */
    char *unreadable;   /* why no part of the data can be loaded, or NULL */
} Aof;

void aof_done(Aof *aof);

/* Called for a snapshot whose checksum does not match. Such a snapshot may be intact, and merely in a format
 * that is newer than this code. Returns whether the server can load the file. */
typedef bool (*AofSnapshotCheck)(const char *path, const void *userdata);

/* A directory that does not exist has no files, and no damage. */
int aof_inspect(const char *directory, AofSnapshotCheck check, const void *userdata, Aof *ret, Error *error);
