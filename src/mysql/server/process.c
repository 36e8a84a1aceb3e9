/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define MAPS_SIZE_MAX ((size_t) 16 * 1024 * 1024)

static int spawn(const char *const *argv, char *const *environment, int stdout_fd, int stderr_fd, pid_t *ret,
                 Error *error) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO);
#if __GLIBC_PREREQ(2, 34)
    /* The SQL connector opens its sockets without O_CLOEXEC. */
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif

    int r = -posix_spawnp(ret, argv[0], &actions, &attributes, (char *const *) argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (r < 0)
        return error_set(error, r, "cannot run %s from this image: %s", argv[0], strerror(-r));
    return 0;
}

int process_spawn(const char *const *argv, int stdout_fd, int stderr_fd, pid_t *ret, Error *error) {
    return spawn(argv, environ, stdout_fd, stderr_fd, ret, error);
}

int process_spawn_preloaded(const char *const *argv, const char *library, int output_fd, pid_t *ret,
                            Error *error) {
    _cleanup_strv_ char **environment = NULL;

    STRV_FOREACH (variable, environ)
        if (!text_skip_prefix(*variable, "LD_PRELOAD="))
            strv_append(&environment, *variable);

    /* Keep what the image already preloads, such as an allocator. */
    strv_take(&environment, xasprintf("LD_PRELOAD=%s %s", library, strempty(getenv("LD_PRELOAD"))));
    return spawn(argv, environment, output_fd, output_fd, ret, error);
}

int process_check_preloaded(pid_t pid, const char *library, Error *error) {
    _cleanup_free_ char *path = xasprintf("/proc/%d/maps", (int) pid), *maps = NULL;

    int r = file_read(path, MAPS_SIZE_MAX, &maps, NULL);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);
    if (!strstr(maps, library))
        return error_set(error, -ELIBACC, "the mysqld of this image does not load %s from LD_PRELOAD",
                         library);
    return 0;
}

char *process_describe_exit(int status) {
    if (WIFSIGNALED(status))
        return xasprintf("was killed by signal %d", WTERMSIG(status));
    return xasprintf("exited with status %d", WEXITSTATUS(status));
}

const char *process_find_error(const char *line) {
    const char *message = strstr(line, "[ERROR] ");

    /* Skip the level, the error code and the subsystem, each of which is in brackets. */
    while (message && *message == '[' && strstr(message, "] "))
        message = strstr(message, "] ") + 2;
    return message;
}

/* Copies a child's log to ours, and returns its first error. */
static char *copy_log(FILE *log) {
    _cleanup_free_ char *line = NULL;
    char *first = NULL;
    size_t size = 0;

    rewind(log);
    while (getline(&line, &size, log) > 0) {
        log_write(line, strlen(line));
        if (!first)
            first = xstrdup(process_find_error(text_strip(line)));
    }
    return first;
}

int process_wait(const char *const *argv, int stdout_fd, char **ret_cause, Error *error) {
    _cleanup_(fclosep) FILE *log = tmpfile();
    int status;
    pid_t pid;

    if (!log)
        return error_wrap(error, errno_negative(), "cannot create a file in /tmp");

    int r = process_spawn(argv, stdout_fd, fileno(log), &pid, error);
    if (r < 0)
        return r;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return errno_negative();

    *ret_cause = copy_log(log);
    return status;
}

int process_run(const char *const *argv, int stdout_fd, Error *error) {
    _cleanup_free_ char *cause = NULL;

    int status = process_wait(argv, stdout_fd, &cause, error);
    if (status <= 0)
        return status;

    _cleanup_free_ char *end = process_describe_exit(status);
    return error_set(error, -EIO, "%s %s%s%s", argv[0], end, cause ? ": " : "", strempty(cause));
}
