/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How far the seed has come. The pod has no API token, so a thread answers the daemon's requests for
 * BACKUP_PATH_SEED, and the daemon writes the status. There is one seed in a process. */

#include "cmd/mysqlop-backup/config.h"

/* The seed does not depend on being watched: if the server cannot start, that is only logged. Stopping is
 * allowed in any case. */
void seed_progress_start(const Config *config);
void seed_progress_stop(void);

/* For any thread, at any time. The stage is a few words for users, such as "copying tables", and is copied. A
 * total of 0 is unknown. */
void seed_progress_set(const char *stage, uint64_t done_bytes, uint64_t total_bytes);

/* SEED_CLONE or SEED_DUMP, once that has been decided. */
void seed_progress_set_method(SeedMethod method);
