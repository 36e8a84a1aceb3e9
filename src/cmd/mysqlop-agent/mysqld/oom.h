/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells whether the kernel has killed mysqld for lack of memory. To its parent that looks like any other
 * SIGKILL, and Kubernetes says nothing while the container lives on. Where the kernel kills the whole
 * container, as it mostly does under cgroup v2, the daemon learns of it from the pod's status instead. */

#include "lib/base/clock.h"

/* Starts zeroed, as does the count of a new container. */
typedef struct OomWatch {
    uint64_t kills;   /* the container's, when mysqld was last started */
    usec_t killed_at; /* on the real-time clock; 0 if mysqld never was */
} OomWatch;

void oom_watch_start(OomWatch *watch);

/* For each end of mysqld, with its wait status. Returns words such as process_describe_exit() does. */
char *oom_watch_describe_exit(OomWatch *watch, int status);
