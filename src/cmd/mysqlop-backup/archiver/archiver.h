/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The verb "archive": the long-running process in Deployment <name>-archiver. It copies the cluster's binlogs
 * to the store, applies the retention period, and reports both to the daemon.
 *
 * Calls to a store and to MySQL block, so there are three threads, and none waits for another's I/O:
 *
 *   Thread     Module              Job
 *   main       server.h            runs the event loop: HTTPS requests, and SIGTERM
 *   streamer   binlog-streamer.h   reads binlogs from the cluster, and stores them as segments
 *   pruner     pruner.h            reads the catalog, and deletes what has expired
 *
 * Each thread owns its Store, its connections and the structure of its module. The threads share only the
 * Config, which nobody changes while they run, its Throttle, and the ArchiverState (state.h). Those two have
 * the only locks, and neither takes the other's.
 *
 * This module is the owner. It creates the state and the server, starts the other two threads, and stops and
 * joins them before it frees anything. */

#include "cmd/mysqlop-backup/verbs/verb.h"

int backup_verb_archive(const VerbRequest *request, Json **ret, Error *error);
