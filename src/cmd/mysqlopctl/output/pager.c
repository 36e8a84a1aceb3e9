/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static int pager_start(char *const *command, int input, pid_t *ret) {
    posix_spawn_file_actions_t actions;

    /* Unless the user has set LESS: keep the colours, leave the text on the screen, and quit on Ctrl-C. Under
     * sudo, LESSSECURE keeps less from starting a shell as root. */
    (void) setenv("LESS", "FRXMK", false);
    if (getenv("SUDO_UID"))
        (void) setenv("LESSSECURE", "1", true);

    int r = posix_spawn_file_actions_init(&actions);
    if (r != 0)
        return -r;

    r = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (r == 0)
        r = posix_spawnp(ret, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return -r;
}

int pager_show(const char *text) {
    _cleanup_strv_ char **command = strv_split(getenv("MYSQLOP_PAGER") ?: getenv("PAGER") ?: "less", " \t");
    int ends[2];
    pid_t pid = 0;

    if (strv_length(command) == 0)
        return -ENOENT;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno_negative();

    _cleanup_close_ int output = ends[1];
    int r = pager_start(command, ends[0], &pid);
    close(ends[0]);
    if (r < 0)
        return r;

    /* Ctrl-C is now for the pager to handle, and the user may quit before it has read all the text. */
    sighandler_t on_interrupt = signal(SIGINT, SIG_IGN), on_pipe = signal(SIGPIPE, SIG_IGN);
    (void) fd_write_all(output, text, strlen(text));
    close(TAKE_FD(output));
    (void) waitpid(pid, NULL, 0);
    (void) signal(SIGINT, on_interrupt);
    (void) signal(SIGPIPE, on_pipe);
    return 0;
}
