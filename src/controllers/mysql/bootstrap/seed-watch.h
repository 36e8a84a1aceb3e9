/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Asks a seed's pod how far it has come, over the same mutual TLS as an agent. It asks only every few
 * seconds, which also limits how often the status is written. */

#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct SeedProgress {
    char *pod_uid;
    const char *method; /* NULL until the seed has chosen one */
    char *stage;
    int percent; /* of that stage; negative if it is unknown */
} SeedProgress;

typedef struct SeedWatch SeedWatch;

SeedWatch *seed_watch_new(ResourceHandle *handle, sd_event *event);
void seed_watch_free(SeedWatch *watch);

/* Follows the seed's pod, if there is one, for as long as this daemon leads. A NULL client ends that. */
void seed_watch_update(SeedWatch *watch, HttpClient *client);

/* NULL until the present pod has answered. */
const SeedProgress *seed_watch_progress(const SeedWatch *watch);
