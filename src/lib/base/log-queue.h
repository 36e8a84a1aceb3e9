/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a stalled log from stalling the program.
 *
 * Standard error is a pipe to the container runtime, or a socket to the journal. If the reader stops, as
 * happens on a node whose disk is full or hung, a write blocks. An agent whose event loop blocked there would
 * stop fencing its mysqld and reporting its state. So once the queue is started, a separate thread does the
 * writing. Messages that do not fit in the queue are dropped, and when writing resumes the log says how many
 * bytes were lost.
 *
 * Only lib/base/log.c uses this module. Every function is safe to call from any thread. */

#include "lib/base/macro.h"

/* Writes one entry out, and may block. */
typedef void (*LogWriter)(const char *data, size_t size);

/* Called on the queue's thread with the number of bytes that were dropped, once the queue is empty again. */
typedef void (*LogLossHandler)(size_t lost);

/* Starts the thread. When the program exits, it waits up to a second for the queue to drain. */
int log_queue_start(LogLossHandler on_loss);

/* Calls the writer with a copy of the data: later and on the queue's thread, or at once if the queue has not
 * been started. */
void log_queue_put(LogWriter writer, const char *data, size_t size);
