/* SPDX-License-Identifier: Apache-2.0 */

/* The part of the library preloaded into mysqld that makes it obey no stop signal but the agent's.
 *
 * A clean shutdown of mysqld answers OK to every commit that still waits for a replica. The agent therefore
 * sends SIGTERM only after the commits have drained. A host that shuts down, though, signals every process at
 * once. mysqld cannot be made to ignore that from outside: it blocks its signals and fetches them with
 * sigwaitinfo(), which also returns those whose disposition is SIG_IGN. So this stands in for
 * sigwaitinfo(), and drops a stop signal unless it comes from mysqld's parent, or from mysqld itself, which
 * is how the statement SHUTDOWN works.
 *
 * The library is linked against nothing, and so loads beside any image's C library. */

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

static bool is_foreign_stop(const siginfo_t *info) {
    int number = info->si_signo;

    /* SIGUSR2 restarts mysqld. SIGHUP, which a host sends along with SIGTERM, makes it flush its logs and
     * tables. Waiting commits hold up that flush, and mysqld would not see the agent's signal meanwhile. */
    if (number != SIGTERM && number != SIGQUIT && number != SIGINT && number != SIGUSR2 && number != SIGHUP)
        return false;

    /* Only with these codes has the kernel filled in si_pid. A sender outside the container has the PID 0. */
    if (info->si_code != SI_USER && info->si_code != SI_TKILL)
        return true;
    return info->si_pid == 0 || (info->si_pid != getppid() && info->si_pid != getpid());
}

int sigwaitinfo(const sigset_t *restrict set, siginfo_t *restrict info) {
    static const char notice[] = "mysqld: ignoring a signal that mysqlop-agent did not send.\n";
    siginfo_t own;

    if (!info)
        info = &own;

    for (;;) {
        int number = sigtimedwait(set, info, NULL);
        if (number < 0 || !is_foreign_stop(info))
            return number;

        (void) !write(STDERR_FILENO, notice, sizeof(notice) - 1);
    }
}
