/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a container's resource limits from cgroup v2 or v1. `root` is where the container's own cgroup is
 * mounted: CGROUP_ROOT, except in tests. Each function returns 0 if there is no limit or the files cannot be
 * read. The kernel serves these files from memory, so an event loop may read them. */

#include "lib/base/macro.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* In bytes. */
uint64_t cgroup_memory_limit(const char *root);

/* In whole CPUs, rounded up. */
uint64_t cgroup_cpu_limit(const char *root);

/* How many of the container's processes the kernel has killed for lack of memory. */
uint64_t cgroup_oom_kills(const char *root);
