/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the pod gives the program: the environment variables of protocol/backup.h, mounted Secrets, bundled
 * files and /tmp. */

#include "cmd/mysqlop-backup/store/throttle.h"
#include "lib/base/json.h"
#include "protocol/backup.h"

/* Read and checked once, at the start. The const strings point into the environment, and are NULL if their
 * variable is unset or empty. */
typedef struct Config {
    Json *store;          /* BACKUP_ENV_STORE */
    Json *settings;       /* the cluster's mysqld settings */
    const char *archiver; /* its host, or host:port */
    const char *source_id;
    const char *record_id;  /* the cluster ID that the members' topology record must have */
    const char *cluster;    /* "namespace/name" */
    const char *peers;      /* the DNS names, separated by commas, that resolve to the members */
    const char *address;    /* on which the archiver listens; NULL is every address */
    const char *name;       /* of the backup to take or to restore */
    const char *key_secret; /* the name of the Secret with the encryption keys */
    usec_t retention;       /* USEC_INFINITY keeps everything */

    char *secrets;          /* the directory with this cluster's Secret */
    char *archiver_secrets; /* the one with which to reach the archiver; in a restore, the source cluster's */
    char *s3_secrets;       /* the one with the S3 credentials; NULL if the environment has them */
    unsigned attempts;      /* the most times that one request to the store is sent */
    usec_t patience;        /* or for how long it is repeated once the store has worked (store/retry.h) */
    Throttle *throttle;     /* for all uploads of the process; NULL unless BACKUP_ENV_BANDWIDTH is set */
} Config;

int config_load(Config *ret, Error *error);

/* For a verb that runs outside a pod. Takes ownership of `store`, which has the form of BACKUP_ENV_STORE. */
Config config_for_host(Json *store, const char *s3_secrets);
void config_done(Config *config);

/* Fails unless each of these variables is set. */
int config_require(const char *const *names, Error *error);

/* The value of an environment variable, or NULL if it is unset or empty. */
const char *config_variable(const char *name);

/* A copy of one of the pod's fixed paths. Tests set $MYSQLOP_ROOT, which is then put in front of the path. */
char *config_path(const char *path);

/* The path of a file or directory that the image has next to the program, or NULL if it is not there. */
char *bundled_file_path(const char *name);

/* Reads one key of a mounted Secret. ret_size may be NULL. */
int secret_read(const char *directory, const char *key, char **ret, size_t *ret_size, Error *error);

typedef struct TlsSecret {
    char *ca, *certificate, *key;
} TlsSecret;

/* Reads the members' CA, certificate and key, which the daemon may renew at any time. Call tls_secret_done()
 * after a failure too. */
int tls_secret_read(const Config *config, TlsSecret *files, Error *error);
void tls_secret_done(TlsSecret *files);

/* Returns the descriptor of a new, unlinked file in the pod's /tmp, or a negative errno. */
int temporary_file_open(Error *error);
