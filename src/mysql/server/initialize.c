/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/initialize.h"

#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/accounts/system.h"
#include "mysql/server/options.h"
#include "mysql/server/paths.h"
#include "mysql/server/process.h"

#define SECRET_SIZE_MAX 4096

static int write_accounts(int fd, Error *error) {
    _cleanup_free_ char *password = NULL, *sql = NULL;
    size_t size;

    int r = file_read(PATH_ROOT_PASSWORD, SECRET_SIZE_MAX, &password, &size);
    if (r < 0)
        return error_wrap(error, r, "cannot read " PATH_ROOT_PASSWORD);

    r = accounts_initial_sql(password, size, &sql, error);
    if (r < 0)
        return r;

    return fd_write_all(fd, sql, strlen(sql));
}

static int write_init_file(Error *error) {
    static const char use[] = "USE mysql;\n";

    _cleanup_close_ int fd = open(PATH_INIT_SQL, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot create " PATH_INIT_SQL);

    int r = write_accounts(fd, error);
    if (r < 0)
        return r;

    r = fd_write_all(fd, use, strlen(use));
    if (r < 0)
        return r;

    return process_run(STRV("mysql_tzinfo_to_sql", "/usr/share/zoneinfo"), fd, error);
}

static int run_initialize(Json *settings, Error *error) {
    _cleanup_free_ char *options = NULL;

    int r = options_for_initializing(settings, &options, error);
    if (r < 0)
        return r;

    r = file_write_atomic(PATH_OPTIONS, options, strlen(options), 0600);
    if (r < 0)
        return r;

    r = write_init_file(error);
    if (r < 0)
        return r;

    r = tree_remove(PATH_DATA);
    if (r < 0)
        return r;

    return process_run(STRV("mysqld", "--defaults-file=" PATH_OPTIONS, "--initialize-insecure",
                            "--init-file=" PATH_INIT_SQL),
                       STDERR_FILENO, error);
}

int initialize_data(Json *settings, Error *error) {
    int r = run_initialize(settings, error);

    unlink(PATH_INIT_SQL); /* it has root's password, so remove it after a failure too */
    if (r < 0)
        return r;

    r = directory_sync(PATH_DATA, "");
    if (r < 0)
        return r;

    return path_sync_parent(PATH_DATA);
}
