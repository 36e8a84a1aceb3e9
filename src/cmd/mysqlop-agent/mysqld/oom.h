/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells whether the kernel has killed mysqld for lack of memory. To its parent that looks like any other
 * SIGKILL, and Kubernetes says nothing while the container lives on. Where the kernel kills the whole
 * container, as it mostly does under cgroup v2, the daemon learns of it from the pod's status instead. */

#include "lib/base/clock.h"

/* It starts zeroed, just as the cgroup's count of OOM kills does in a new container. */
typedef struct OomWatch {
    uint64_t kills;   /* the cgroup's count of OOM kills when mysqld was last started */
    usec_t killed_at; /* when mysqld was last OOM-killed, on the real-time clock; 0 if never */
} OomWatch;

void oom_watch_start(OomWatch *watch);

/* To be called each time that mysqld exits, with its wait status. Returns a phrase like those of
 * process_describe_exit(), which names the lack of memory if that was the cause. */
char *oom_watch_describe_exit(OomWatch *watch, int status);
