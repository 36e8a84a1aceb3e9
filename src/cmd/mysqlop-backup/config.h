/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The environment of protocol/backup.h, checked once. Texts are borrowed from it, and NULL if unset. */

#include "lib/base/json.h"
#include "protocol/backup.h"

typedef struct Config {
    Json *store;
    Json *settings;
    const char *archiver;
    const char *source_id;
    const char *record_id; /* Record.cluster of the members */
    const char *cluster;
    const char *peers;
    const char *address;
    const char *name;
    usec_t retention; /* USEC_INFINITY keeps everything */

    char *secrets;          /* the directory */
    char *archiver_secrets; /* the same, of the archiver's cluster */
    unsigned attempts;      /* at each request to the store */
} Config;

int config_load(Config *ret, Error *error);
void config_done(Config *config);

/* Fails unless each of these variables is set. */
int config_require(const char *const *names, Error *error);

const char *config_variable(const char *name);

/* One of the protocol's fixed paths, below $MYSQLOP_ROOT where the program runs outside a pod. */
char *config_path(const char *path);

/* The path of what the image has packed beside the program, or NULL if it is not there. */
char *bundled_file_path(const char *name);

/* A small file of a mounted Secret. ret_size may be NULL. */
int secret_read(const char *directory, const char *key, char **ret, size_t *ret_size, Error *error);

typedef struct TlsFiles {
    char *ca, *certificate, *key;
} TlsFiles;

/* Those of the members, which the daemon may renew at any time. */
int tls_files_read(const Config *config, TlsFiles *files, Error *error);
void tls_files_done(TlsFiles *files);

/* An empty file without a name in the pod's /tmp, or a negative errno. */
int temporary_file_open(Error *error);
