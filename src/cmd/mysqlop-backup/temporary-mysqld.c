/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/temporary-mysqld.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>

#include "cmd/mysqlop-backup/config.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "mysql/accounts/console.h"
#include "mysql/accounts/system.h"
#include "mysql/binlog/stream.h"
#include "mysql/server/options.h"
#include "mysql/server/process.h"

#define POLL_USEC (25 * USEC_PER_MSEC)

static volatile sig_atomic_t running; /* the server's PID, for temporary_mysqld_abort() */

static const char *const fixed_lines[] = {
    "skip_networking = ON",
    "loose_mysqlx = OFF",
    "skip_log_bin",
    "gtid_mode = ON",
    "enforce_gtid_consistency = ON",
    "skip_replica_start = ON",
    "event_scheduler = OFF",
    "general_log = OFF",
    "slow_query_log = OFF",
    "log_error_verbosity = 2",
    "default_time_zone = SYSTEM", /* a new data directory has no time zone tables */
    "loose_validate_password = OFF",
    "password_history = 0",
    "password_reuse_interval = 0",
    "innodb_flush_log_at_trx_commit = 0",
    "innodb_doublewrite = OFF",
    "innodb_buffer_pool_load_at_startup = OFF",
    "innodb_buffer_pool_dump_at_shutdown = OFF",
    "auto_generate_certs = OFF",
    "loose_sha256_password_auto_generate_rsa_keys = OFF",
    "caching_sha2_password_auto_generate_rsa_keys = OFF",
    NULL,
};

/* CLONE requires the recipient to have every plugin that is active on the donor. */
static const char *const plugin_lines[] = {
    "plugin_load_add = semisync_source.so",
    "plugin_load_add = semisync_replica.so",
    "plugin_load_add = mysql_clone.so",
    NULL,
};

static const char *const leftovers[] = {"auto.cnf",    "ib_buffer_pool", "ibtmp1",
                                        "#ib_*.dblwr", "#clone",         NULL};

Json *temporary_mysqld_small_settings(Json *settings) {
    Json *small = json_copy(settings);

    json_set(small, "innodb_buffer_pool_size", json_string("64M"));
    json_set(small, "innodb_redo_log_capacity", json_string("8M"));
    json_set(small, "max_connections", json_string("10"));
    json_set(small, "performance_schema", json_string("OFF"));
    return small;
}

static char *runtime_path(const TemporaryMysqld *mysqld, const char *name) {
    return xasprintf("%s/%s", mysqld->directory, name);
}

static int write_file(const TemporaryMysqld *mysqld, const char *name, const char *text, Error *error) {
    _cleanup_free_ char *path = runtime_path(mysqld, name);

    _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot write %s", path);

    int r = fd_write_all(fd, text, strlen(text));
    return r < 0 ? error_wrap(error, r, "cannot write %s", path) : 0;
}

static int write_options(const TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, bool serving,
                         Error *error) {
    _cleanup_json_ Json *settings = json_new_object();
    _cleanup_strv_ char **lines = NULL;
    _cleanup_free_ char *text = NULL;

    JSON_OBJECT_FOREACH (setting, options->settings)
        if (!json_get(options->overrides, setting.key))
            json_set(settings, setting.key, json_ref(setting.value));
    JSON_OBJECT_FOREACH (setting, options->overrides)
        json_set(settings, setting.key, json_ref(setting.value));

    STRV_FOREACH (line, fixed_lines)
        strv_append(&lines, *line);
    STRV_FOREACH (line, plugin_lines)
        if (serving && options->initialize)
            strv_append(&lines, *line);
    if (serving)
        strv_take(&lines, xasprintf("init_file = %s/init.sql", mysqld->directory));
    if (geteuid() == 0)
        strv_append(&lines, "user = root");
    strv_take(&lines, xasprintf("server_id = %u", SERVER_ID_NON_MEMBER));
    strv_take(&lines, xasprintf("datadir = %s", mysqld->data));
    strv_take(&lines, xasprintf("socket = %s/socket", mysqld->directory));
    strv_take(&lines, xasprintf("pid_file = %s/pid", mysqld->directory));
    strv_take(&lines, xasprintf("tmpdir = %s", mysqld->directory));

    int r = options_with_lines(settings, (const char *const *) lines, &text, error);
    if (r < 0)
        return r;

    return write_file(mysqld, "my.cnf", text, error);
}

/* Starts mysqld as a server, or if `serving` is false, only to initialize the data directory. */
static int spawn(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, bool serving, Error *error) {
    _cleanup_free_ char *defaults = xasprintf("--defaults-file=%s/my.cnf", mysqld->directory);
    _cleanup_free_ char *log = runtime_path(mysqld, "log");

    int r = write_options(mysqld, options, serving, error);
    if (r < 0)
        return r;

    _cleanup_close_ int fd = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot write %s", log);

    r = process_spawn(STRV("mysqld", defaults, serving ? NULL : "--initialize-insecure"), fd, fd,
                      &mysqld->pid, error);
    running = mysqld->pid;
    return r < 0 ? -ENOEXEC : 0;
}

/* If mysqld has logged an error, replaces the message with the first one. Returns r. */
static int error_from_log(const TemporaryMysqld *mysqld, int r, Error *error) {
    _cleanup_free_ char *path = runtime_path(mysqld, "log"), *line = NULL;
    _cleanup_(fclosep) FILE *log = fopen(path, "re");
    size_t size = 0;

    while (log && getline(&line, &size, log) > 0) {
        const char *message = process_find_error(text_strip(line));

        if (message)
            return error_set(error, r, "%s", message);
    }
    return r;
}

/* Returns 0 while mysqld runs, 1 if it has exited with status 0, and an error if it has failed. */
static int reap(TemporaryMysqld *mysqld, int flags, Error *error) {
    int status;

    pid_t pid = TEMP_FAILURE_RETRY(waitpid(mysqld->pid, &status, flags));
    if (pid <= 0)
        return pid < 0 ? errno_negative() : 0;

    running = mysqld->pid = 0;
    if (status == 0)
        return 1;

    _cleanup_free_ char *end = process_describe_exit(status);
    int r = error_from_log(mysqld, error_set(error, -EIO, "its log has no error"), error);
    return error_wrap(error, r, "mysqld %s", end);
}

/* Has no timeout, since crash recovery or an upgrade of the data can take any length of time. */
static int log_in(TemporaryMysqld *mysqld, const char *password, Error *error) {
    _cleanup_free_ char *socket = runtime_path(mysqld, "socket");
    SqlLogin login = {.user = ACCOUNT_AGENT, .password = password, .socket = socket};

    for (;; usleep(POLL_USEC)) {
        int r = reap(mysqld, WNOHANG, error);
        if (r < 0)
            return r;
        if (r > 0)
            return error_set(error, -EIO, "mysqld has stopped");
        if (!path_exists(socket))
            continue;

        /* mysqld listens on the socket before it is ready, and the connection then waits until it is. */
        r = sql_connect(&login, &mysqld->sql, error);
        if (r >= 0 || r == -EACCES)
            return r;
    }
}

int temporary_mysqld_start(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, Error *error) {
    _cleanup_free_ char *directory = config_path("/tmp/mysqld-XXXXXX");
    _cleanup_free_ char *password = random_hex(PASSWORD_SIZE / 2), *unused = random_hex(PASSWORD_SIZE / 2);
    _cleanup_free_ char *logins = accounts_start_sql(password, unused),
                        *procedures = console_procedures_sql();
    _cleanup_free_ char *accounts = xasprintf("%s%s", logins, procedures);

    if (!mkdtemp(directory))
        return error_wrap(error, errno_negative(), "cannot create a folder in /tmp");
    *mysqld = (TemporaryMysqld){.directory = TAKE_PTR(directory), .data = xstrdup(options->data)};

    int r = write_file(mysqld, "init.sql", accounts, error);
    if (r < 0)
        return r;

    if (options->initialize) {
        r = spawn(mysqld, options, false, error);
        if (r < 0)
            return r;

        r = reap(mysqld, 0, error);
        if (r < 0)
            return r;
    }

    r = spawn(mysqld, options, true, error);
    if (r < 0)
        return r;

    return log_in(mysqld, password, error);
}

static int remove_leftovers(const char *data) {
    STRV_FOREACH (name, leftovers) {
        _cleanup_free_ char *pattern = xasprintf("%s/%s", data, *name);
        _cleanup_(globfree) glob_t found = {};

        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            int r = tree_remove(found.gl_pathv[i]);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

int temporary_mysqld_stop(TemporaryMysqld *mysqld, Error *error) {
    int r = sql_run(mysqld->sql, error, "SHUTDOWN");

    sql_free(TAKE_PTR(mysqld->sql));
    if (r < 0)
        return r;

    r = reap(mysqld, 0, error);
    if (r < 0)
        return r;

    r = remove_leftovers(mysqld->data);
    return r < 0 ? error_wrap(error, r, "cannot remove temporary files from %s", mysqld->data) : 0;
}

void temporary_mysqld_abort(void) {
    if (running > 0)
        kill(running, SIGKILL);
}

void temporary_mysqld_done(TemporaryMysqld *mysqld) {
    if (mysqld->pid > 0) {
        kill(mysqld->pid, SIGKILL);
        (void) reap(mysqld, 0, NULL);
    }
    sql_free(mysqld->sql);
    if (mysqld->directory)
        (void) tree_remove(mysqld->directory);
    free(mysqld->directory);
    free(mysqld->data);
    *mysqld = (TemporaryMysqld){};
}
