/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/open.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/directory.h"
#include "cmd/mysqlop-backup/store/s3.h"
#include "cmd/mysqlop-backup/store/via-archiver.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static int open_implementation(const Config *config, Store **ret, Error *error) {
    Json *s3 = json_get(config->store, "s3");
    if (s3)
        return store_s3_new(s3, config, ret, error);

    const char *directory = json_get_string(config->store, "directory");
    if (!isempty(directory)) {
        *ret = store_directory_new(directory);
        return 0;
    }

    if (!json_get(config->store, "archiver"))
        return error_set(error, FAILURE_INVALID, BACKUP_ENV_STORE " has none of directory, archiver and s3");
    if (!config->archiver)
        return error_set(error, FAILURE_INVALID, BACKUP_ENV_ARCHIVER " is not set");

    *ret = store_archiver_new(config);
    return 0;
}

int store_open(const Config *config, Store **ret, Error *error) {
    int r = open_implementation(config, ret, error);
    if (r < 0)
        return r;

    if (config->key_secret) {
        _cleanup_free_ char *origin = xasprintf("Secret %s", config->key_secret);
        _cleanup_free_ char *directory = config_path(BACKUP_KEYS_DIR);

        (*ret)->keyring = keyring_new(origin, STRV(directory));
    }
    return 0;
}
