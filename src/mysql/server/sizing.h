/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Computes defaults that fit mysqld to its pod's memory, CPUs and disk. Left alone, mysqld sizes itself for
 * the whole node, or for a large server. */

#include "lib/base/json.h"

/* The pod's memory request in bytes, which is used if the container has no memory limit. */
#define SIZING_ENV_MEMORY_REQUEST "MYSQLOP_MEMORY_REQUEST"

typedef struct PodSize {
    uint64_t memory;
    uint64_t cpus;
    uint64_t disk; /* free on the member's volume; 0 without one */
} PodSize;

/* Reads the size of the container that the caller runs in. */
PodSize pod_size_read(void);

/* Sets the environment variables that tune glibc's allocator in the programs that the caller starts later.
 * Call it before any thread is started. */
void sizing_tune_allocator(PodSize pod);

/* Returns an object from an option's name to its value as a string. Not every version of MySQL has every one
 * of these options. `settings` is read for the buffer pool size and max_connections, whose memory is set
 * aside first. */
Json *sizing_defaults(PodSize pod, Json *settings);

/* The defaults that depend on those two settings, and that can be changed along with them at run time. Ends
 * in NULL. */
extern const char *const sizing_dependent_options[];
