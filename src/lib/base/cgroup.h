/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the kernel allows a container, from cgroup v2 or v1. The root is where the container has its own
 * cgroup mounted. Each function returns 0 if there is no limit or it cannot tell. The files are in memory, so
 * an event loop may read them. */

#include "lib/base/macro.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

uint64_t cgroup_memory_limit(const char *root);

/* In whole CPUs, rounded up. */
uint64_t cgroup_cpu_limit(const char *root);

/* How many of the container's processes the kernel has killed for lack of memory. */
uint64_t cgroup_oom_kills(const char *root);
