/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Defaults that fit mysqld to its pod. Left alone, it sizes itself for the whole node or for a large server.
 */

#include "lib/base/json.h"

/* The pod's request in bytes, which counts where there is no limit. */
#define SIZING_ENV_MEMORY_REQUEST "MYSQLOP_MEMORY_REQUEST"

typedef struct PodSize {
    uint64_t memory;
    uint64_t cpus;
    uint64_t disk; /* free on the member's volume; 0 without one */
} PodSize;

/* Of the container that the caller runs in. */
PodSize pod_size_read(void);

/* Sets the variables that tune the allocator of each program that is started later. Before there are threads.
 */
void sizing_tune_allocator(PodSize pod);

/* An object from an option's name to its value as a string. Not every version of MySQL has every option. The
 * settings are read for the buffer pool and the connections, which take their share first. */
Json *sizing_defaults(PodSize pod, Json *settings);

/* The defaults that follow those two settings, and can be changed along with them. Ends in NULL. */
extern const char *const sizing_dependent_options[];
