/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a stalled log from stalling the program.
 *
 * Standard error is a pipe to the container runtime, or a socket to the journal. When the reader stops, as it
 * does on a node whose disk is full or hung, a write blocks, and an event loop that logs would stop fencing
 * and reporting with it. Once the queue is started, a thread of its own does the writing. What does not fit
 * in the queue is dropped, and the log says how much when it flows again.
 *
 * Private to lib/base/log.c. All of it is safe from any thread. */

#include "lib/base/macro.h"

/* Writes one entry out, and may block. */
typedef void (*LogWriter)(const char *data, size_t size);

/* Called on the queue's thread, after so many bytes were dropped and once there is room to say so. */
typedef void (*LogLossHandler)(size_t lost);

/* At exit, the queue gets a second to drain. */
int log_queue_start(LogLossHandler on_loss);

/* Calls the writer with a copy of the data: later and on the queue's thread, or at once if the queue has not
 * been started. */
void log_queue_put(LogWriter writer, const char *data, size_t size);
