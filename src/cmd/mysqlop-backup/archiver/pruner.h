/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The archiver's thread that deletes from the store. In each round it deletes the backups that the daemon has
 * asked it to, reads the catalog, deletes the backups and segments that have expired, and publishes the
 * catalog for the status. format/retention.h decides what has expired.
 *
 * A round runs at least every 5 minutes, and whenever archiver_state_request_refresh() is called. The thread
 * has its own Store, and touches only its own source. */

#include "cmd/mysqlop-backup/archiver/state.h"
#include "cmd/mysqlop-backup/config.h"

/* Runs on the calling thread until the archiver stops. Errors are reported through the state. */
void pruner_run(const Config *config, ArchiverState *state);
