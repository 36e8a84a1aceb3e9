/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/mysqld/oom.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"
#include "lib/base/cgroup.h"
#include "lib/base/quantity.h"
#include "mysql/server/process.h"

void oom_watch_start(OomWatch *watch) {
    watch->kills = cgroup_oom_kills(CGROUP_ROOT);
}

char *oom_watch_describe_exit(OomWatch *watch, int status) {
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL || cgroup_oom_kills(CGROUP_ROOT) <= watch->kills)
        return process_describe_exit(status);

    watch->killed_at = clock_realtime();

    uint64_t limit = cgroup_memory_limit(CGROUP_ROOT);
    if (limit == 0)
        return xstrdup("was killed because the node ran out of memory");
    return xasprintf("was killed for lack of memory, with a limit of %" PRIu64 "Mi", limit / MIB);
}
