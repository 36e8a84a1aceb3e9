/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/temporary-mysqld.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "cmd/mysqlop-backup/config.h"
#include "lib/base/alloc.h"
#include "lib/base/cgroup.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "mysql/accounts/console.h"
#include "mysql/accounts/system.h"
#include "mysql/binlog/stream.h"
#include "mysql/server/options.h"
#include "mysql/server/process.h"

#define POLL_USEC (25 * USEC_PER_MSEC)
#define SPACE_MIN (4 * MIB)

/* How long a process may take to end after its connections have. */
#define EXIT_USEC USEC_PER_SEC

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
    "loose_validate_password.policy = LOW", /* the component, which a clone of another server may load */
    "loose_validate_password.length = 0",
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

static const char *const no_space_texts[] = {"No space left on device", "Disk quota exceeded",
                                             "error number 28", NULL};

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

/* Starts mysqld with an option that makes it do one task and exit, or if that is NULL, as a server. */
static int spawn(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, const char *task,
                 Error *error) {
    _cleanup_free_ char *defaults = xasprintf("--defaults-file=%s/my.cnf", mysqld->directory);
    _cleanup_free_ char *log = runtime_path(mysqld, "log");

    int r = write_options(mysqld, options, !task, error);
    if (r < 0)
        return r;

    _cleanup_close_ int fd = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot write %s", log);

    r = process_spawn(STRV("mysqld", defaults, task), fd, fd, &mysqld->pid, error);
    running = mysqld->pid;
    return r < 0 ? -ENOEXEC : 0;
}

/* If mysqld has logged an error, replaces the message with the first one. Returns r. */
static int error_from_log(const TemporaryMysqld *mysqld, int r, Error *error) {
    _cleanup_free_ char *path = runtime_path(mysqld, "log"), *line = NULL, *previous = NULL;
    _cleanup_(fclosep) FILE *log = fopen(path, "re");
    size_t size = 0;

    while (log && getline(&line, &size, log) > 0) {
        const char *text = text_strip(line), *message = process_find_error(text);

        /* Some causes, such as an unknown character set, are printed before that word without a level. */
        if (message)
            return error_set(error, r, "%s", streq(message, "Aborting") && previous ? previous : message);
        if (!strstr(text, "] [MY-"))
            text_replace(&previous, text);
    }
    return r;
}

/* Returns the first line of mysqld's output that has one of the texts, or NULL. */
static char *find_in_log(const TemporaryMysqld *mysqld, const char *const *texts) {
    _cleanup_free_ char *path = runtime_path(mysqld, "log"), *line = NULL;
    _cleanup_(fclosep) FILE *log = fopen(path, "re");
    size_t size = 0;

    while (log && getline(&line, &size, log) > 0)
        STRV_FOREACH (text, texts)
            if (strstr(line, *text))
                return TAKE_PTR(line);
    return NULL;
}

int temporary_mysqld_check_space(const char *path, Error *error) {
    struct statvfs st;

    if (statvfs(path, &st) == 0 && st.f_blocks > 0 && (uint64_t) st.f_bavail * st.f_frsize < SPACE_MIN)
        return error_set(error, -ENOSPC, "the volume is full");
    return 0;
}

static bool was_killed(int status) {
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

static int explain_exit(int status, Error *error) {
    _cleanup_free_ char *end = process_describe_exit(status);

    if (was_killed(status) && cgroup_oom_kills(CGROUP_ROOT) > 0)
        return error_set(error, -ENOMEM, "mysqld was killed for lack of memory");
    return error_set(error, -EIO, "mysqld %s", end);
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
    if (was_killed(status))
        return explain_exit(status, error);

    _cleanup_free_ char *end = process_describe_exit(status);
    int r = error_from_log(mysqld, error_set(error, -EIO, "its log has no error"), error);
    return error_wrap(error, r, "mysqld %s", end);
}

int temporary_mysqld_connect(const TemporaryMysqld *mysqld, Sql **ret, Error *error) {
    _cleanup_free_ char *socket = runtime_path(mysqld, "socket");
    const SqlLogin login = {
        .user = ACCOUNT_AGENT, .password = mysqld->password, .socket = socket, .loads_data = true};

    return sql_connect(&login, ret, error);
}

/* Has no timeout, since crash recovery or an upgrade of the data can take any length of time. */
static int log_in(TemporaryMysqld *mysqld, Error *error) {
    _cleanup_free_ char *socket = runtime_path(mysqld, "socket");

    for (;; usleep(POLL_USEC)) {
        int r = reap(mysqld, WNOHANG, error);
        if (r < 0)
            return r;
        if (r > 0)
            return error_set(error, -EIO, "mysqld has stopped");

        r = temporary_mysqld_check_space(mysqld->data, error);
        if (r < 0)
            return r;
        if (!path_exists(socket))
            continue;

        /* mysqld listens on the socket before it is ready, and the connection then waits until it is. */
        r = temporary_mysqld_connect(mysqld, &mysqld->sql, error);
        if (r >= 0 || r == -EACCES)
            return r;
    }
}

static int make_directory(TemporaryMysqld *mysqld, const char *data, Error *error) {
    _cleanup_free_ char *directory = config_path("/tmp/mysqld-XXXXXX");

    if (!mkdtemp(directory))
        return error_wrap(error, errno_negative(), "cannot create a folder in /tmp");

    *mysqld = (TemporaryMysqld){.directory = TAKE_PTR(directory), .data = xstrdup(data)};
    return 0;
}

static int spawn_alone(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, const char *task,
                       Error *error) {
    int r = make_directory(mysqld, options->data, error);
    if (r < 0)
        return r;

    return spawn(mysqld, options, task, error);
}

int temporary_mysqld_validate(const TemporaryMysqldOptions *options, Error *error) {
    _cleanup_temporary_mysqld_ TemporaryMysqld mysqld = {};

    int r = spawn_alone(&mysqld, options, "--validate-config", error);
    if (r < 0)
        return r;

    r = reap(&mysqld, 0, error);
    if (r >= 0)
        return 0;

    /* A mysqld that has logged no error was killed, which says nothing about the settings. */
    _cleanup_free_ char *complaint = find_in_log(&mysqld, STRV("[ERROR] "));
    return complaint ? error_from_log(&mysqld, -EINVAL, error) : r;
}

int temporary_mysqld_version(Version *ret, Error *error) {
    static const char mark[] = " Ver ";
    _cleanup_temporary_mysqld_ TemporaryMysqld mysqld = {};

    int r = spawn_alone(&mysqld, &(TemporaryMysqldOptions){"/"}, "--version", error);
    if (r < 0)
        return r;

    r = reap(&mysqld, 0, error);
    if (r < 0)
        return r;

    _cleanup_free_ char *line = find_in_log(&mysqld, STRV(mark));
    if (!line || version_of_server(strstr(line, mark) + strlen(mark), ret) < 0)
        return error_set(error, -ENOEXEC,
                         "the mysqld of this image is not MySQL " VERSION_OLDEST " or later");
    return 0;
}

int temporary_mysqld_start(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, Error *error) {
    _cleanup_free_ char *password = random_hex(PASSWORD_SIZE / 2), *unused = random_hex(PASSWORD_SIZE / 2);
    _cleanup_free_ char *logins = accounts_start_sql(password, unused),
                        *procedures = console_procedures_sql();
    _cleanup_free_ char *accounts = xasprintf("%s%s", logins, procedures);

    int r = make_directory(mysqld, options->data, error);
    if (r < 0)
        return r;

    r = write_file(mysqld, "init.sql", accounts, error);
    if (r < 0)
        return r;

    if (options->initialize) {
        r = spawn(mysqld, options, "--initialize-insecure", error);
        if (r < 0)
            return r;

        r = reap(mysqld, 0, error);
        if (r < 0)
            return r;
    }

    r = spawn(mysqld, options, NULL, error);
    if (r < 0)
        return r;

    mysqld->password = TAKE_PTR(password);
    return log_in(mysqld, error);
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

int temporary_mysqld_explain(TemporaryMysqld *mysqld, int r, Error *error) {
    if (!mysqld->directory)
        return r;

    /* InnoDB gives back what it could not allocate whole, so the volume need not look full afterwards. */
    _cleanup_free_ char *complaint = find_in_log(mysqld, no_space_texts);
    if (complaint || temporary_mysqld_check_space(mysqld->data, NULL) < 0)
        return error_set(error, -ENOSPC, "the volume is full");

    /* The log is not quoted here, since after a replay its errors may have statements and rows. */
    for (usec_t waited = 0; mysqld->pid > 0 && waited < EXIT_USEC; waited += POLL_USEC) {
        int status;

        if (waitpid(mysqld->pid, &status, WNOHANG) > 0) {
            running = mysqld->pid = 0;
            return explain_exit(status, error);
        }
        usleep(POLL_USEC);
    }
    return r;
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
    free(mysqld->password);
    *mysqld = (TemporaryMysqld){};
}
