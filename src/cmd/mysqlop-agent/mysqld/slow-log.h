/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Copies mysqld's slow query log to the container's standard output, where `kubectl logs` shows it.
 *
 * mysqld writes this log only to a regular file. That file is on a tmpfs and counts against the pod's memory,
 * so whatever has been copied is punched out of it. */

#include "lib/base/worker.h"

typedef struct SlowLog SlowLog;

/* Deletes the file that an earlier container has left, so it must be called before mysqld starts. */
SlowLog *slow_log_new(WorkerGroup *workers);
void slow_log_free(SlowLog *slow_log);

/* Unless `with_values`, the values in the statements are redacted. */
void slow_log_update(SlowLog *slow_log, usec_t now, bool with_values);
