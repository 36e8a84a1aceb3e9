/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What main.c hands to a verb. Each verb is a module of its own:
 *
 *   snapshot   snapshot/snapshot.h   takes a backup, which verify/verify.h verifies before it is stored
 *   archive    archiver/archiver.h   archives binlogs, and prunes the store
 *   restore    restore/restore.h     makes a data directory from the store
 *   seed       seed/seed.h           makes one from a running server
 *   drill      drill/drill.h         proves that the store restores
 *   export     export/export.h       recovers data on scratch space, from which export/dump.h then dumps
 *   the rest   verbs/NAME.h
 *
 * protocol/backup.h specifies the environment and the result of each. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/store.h"

typedef struct VerbRequest {
    /* Both are NULL for a verb that uses no store. */
    const Config *config;
    Store *store;

    /* From the command line. */
    const char *name;
    const char *since, *until, *grep;
    const char *database;
    char **tables;
    bool all, json;

    /* From the command line of "decrypt", whose `name` is the store. */
    const char *output, *source_id;
    const char *endpoint, *region, *credentials;
    bool path_style;
    char **keys;
} VerbRequest;

/* A verb that has a result for the daemon returns it in *ret. Unlike other functions, a verb may also set
 * *ret when it fails, and main.c then adds the reason and the message to that object. */
typedef int VerbFunction(const VerbRequest *request, Json **ret, Error *error);
